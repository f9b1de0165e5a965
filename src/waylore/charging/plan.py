"""A whole trip: its legs, its charging stops, and the charge along the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.charging.curve import PLUG_IN_S, charge_clocks, clock_s
from waylore.charging.itinerary import CAUTION, Itinerary
from waylore.charging.stations import Station
from waylore.routing.route import Route


@dataclass(frozen=True)
class ChargingStop:
    station: Station
    after_leg: int
    distance_m: float
    arrival_soc_percent: float
    departure_soc_percent: float
    """Charge up to this level, whatever the charge on arrival turns out to be."""
    energy_kwh: float
    queue_s: float
    charge_s: float

    @property
    def duration_s(self) -> float:
        return self.queue_s + PLUG_IN_S + self.charge_s


@dataclass(frozen=True, eq=False)
class Charge:
    """The battery along a plan. Arrays have a row per point; a stop is two rows at one distance."""

    reserve_percent: float
    reserve_probability: float
    """A lower bound on the chance that the whole trip keeps the reserve."""
    refused_wh: float
    """Regeneration that is lost because the battery is full."""
    leg_arrival_soc_percent: tuple[float, ...]
    distance_m: Floats = field(repr=False)
    elevation_m: Floats = field(repr=False)
    soc_percent: Floats = field(repr=False)
    low_percent: Floats = field(repr=False)
    high_percent: Floats = field(repr=False)
    """With `low_percent`, a 90% band."""

    @property
    def start_soc_percent(self) -> float:
        return float(self.soc_percent[0])

    @property
    def lowest_soc_percent(self) -> float:
        return float(self.soc_percent.min())

    @property
    def arrival_soc_percent(self) -> float:
        return float(self.soc_percent[-1])

    @property
    def arrival_low_percent(self) -> float:
        return float(self.low_percent[-1])

    @property
    def arrival_high_percent(self) -> float:
        return float(self.high_percent[-1])


@dataclass(frozen=True, eq=False)
class Plan:
    legs: tuple[Route, ...]
    """A new leg begins at each place visited and at each charging stop."""
    drives: tuple[Route, ...] = field(repr=False)
    """The legs, joined from one charging stop to the next."""
    energy_wh: float
    """Expected net use of the battery. Regeneration that a full battery refuses does not lower it."""
    low_wh: float
    high_wh: float
    stops: tuple[ChargingStop, ...] = ()
    charge: Charge | None = None

    @cached_property
    def points(self) -> Floats:
        """Rows of latitude, longitude and height."""
        return np.concatenate([drive.points for drive in self.drives])

    @property
    def edges(self) -> Ints:
        return np.concatenate([leg.edges for leg in self.legs])

    @property
    def length_m(self) -> float:
        return sum(drive.length_m for drive in self.drives)

    @property
    def driving_s(self) -> float:
        return sum(drive.duration_s for drive in self.drives)

    @property
    def duration_s(self) -> float:
        return self.driving_s + sum(stop.duration_s for stop in self.stops)


def _band_scores(drive: Route) -> Floats:
    """The drive's own expectation and interval, as charges in deviations of its stretch."""
    used_wh = np.array([[drive.energy_wh], [drive.high_wh], [drive.low_wh]])
    scores: Floats = (drive.energy_wh - used_wh) / (CAUTION * drive.sd_wh or 1.0)
    return scores


def assemble(
    itinerary: Itinerary,
    departures_wh: Sequence[float],
    stations: Sequence[tuple[Station, float, float]] = (),
) -> Plan:
    """The plan that leaves with these charges. Each stop has a station, its queue, and its power in kW."""
    constraints, profiles, stretches = itinerary.constraints, itinerary.profiles, itinerary.stretches
    bands_wh = [
        stretch.charge_wh(level_wh, _band_scores(drive))
        for stretch, level_wh, drive in zip(stretches, departures_wh, itinerary.drives, strict=True)
    ]
    energy_wh, high_wh, low_wh = sum(departures_wh) - np.sum([band[:, -1] for band in bands_wh], axis=0)
    ends_m = np.cumsum([0.0, *(profile.distance_m[-1] for profile in profiles)])
    bands_percent = [np.maximum(band_wh * (100 / constraints.full_wh), 0.0) for band_wh in bands_wh]

    stops, leg_arrivals, driven_m = list[ChargingStop](), [], 0.0
    for index, leg in enumerate(itinerary.legs):
        done = len(stops)
        driven_m += leg.length_m
        leg_arrivals.append(float(np.interp(driven_m, profiles[done].distance_m, bands_percent[done][0])))
        if index in itinerary.stops:
            station, queue_s, power_kw = stations[done]
            levels_wh = np.array([bands_wh[done][0, -1], departures_wh[done + 1]])
            clock = charge_clocks(leg.conditions.vehicle, np.array([power_kw]))[0]
            stop = ChargingStop(
                station=station,
                after_leg=index,
                distance_m=float(ends_m[done + 1]),
                arrival_soc_percent=constraints.percent(levels_wh[0]),
                departure_soc_percent=constraints.percent(levels_wh[1]),
                energy_kwh=float(levels_wh[1] - levels_wh[0]) / 1000,
                queue_s=queue_s,
                charge_s=float(np.diff(clock_s(clock, levels_wh / constraints.full_wh))[0]),
            )
            stops.append(stop)
            driven_m = 0.0

    probability = itinerary.first_probability
    if stops or constraints.arrival_wh > constraints.reserve_wh:
        pairs = zip(itinerary.stretches_for(constraints.reserve_wh), departures_wh, strict=True)
        probability = math.prod(stretch.probability(level_wh) for stretch, level_wh in pairs)
    soc_percent, low_percent, high_percent = np.concatenate(bands_percent, axis=1)
    charge = Charge(
        reserve_percent=constraints.percent(constraints.reserve_wh),
        reserve_probability=probability,
        refused_wh=sum(
            max(level_wh - each.useful_wh, 0.0)
            for each, level_wh in zip(stretches, departures_wh, strict=True)
        ),
        leg_arrival_soc_percent=tuple(leg_arrivals),
        distance_m=np.concatenate(
            [each.distance_m + end for each, end in zip(profiles, ends_m, strict=False)]
        ),
        elevation_m=np.concatenate([profile.elevation_m for profile in profiles]),
        soc_percent=soc_percent,
        low_percent=low_percent,
        high_percent=high_percent,
    )
    drives = tuple(itinerary.drives)
    return Plan(itinerary.legs, drives, float(energy_wh), float(low_wh), float(high_wh), tuple(stops), charge)
