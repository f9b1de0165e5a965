"""A whole trip: its legs, its charging stops, and the charge along the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.charging.curve import PLUG_IN_S, charge_clocks, clock_s
from waylore.charging.itinerary import Itinerary
from waylore.charging.risk import Stretch
from waylore.charging.schedule import schedule
from waylore.charging.stations import Station
from waylore.routing.places import Waypoint
from waylore.routing.profile import Profile
from waylore.routing.route import INTERVAL_SCORE, Route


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
    energy_wh: Floats = field(repr=False)
    """Used since the start. Regeneration that a full battery refuses does not lower it."""
    soc_percent: Floats = field(repr=False)
    low_percent: Floats = field(repr=False)
    high_percent: Floats = field(repr=False)
    """With `low_percent`, a 90% band for what the gauge shows."""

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


@dataclass(frozen=True)
class Fastest:
    """The quickest way to make the same trip: what a slower route has traded for its energy."""

    duration_s: float
    energy_wh: float
    length_m: float

    @classmethod
    def of(cls, plan: "Plan") -> Self:
        return cls(plan.duration_s, plan.energy_wh, plan.length_m)


@dataclass(eq=False)
class Plan:
    itinerary: Itinerary = field(repr=False)
    energy_wh: float
    """Expected net use of the battery. Regeneration that a full battery refuses does not lower it."""
    low_wh: float
    high_wh: float
    stops: tuple[ChargingStop, ...] = ()
    charge: Charge | None = None
    fastest: Fastest | None = None
    waypoints: Sequence[Waypoint] = ()
    """Where each place of the request meets the roads."""
    length_m: float = field(init=False)
    driving_s: float = field(init=False)
    duration_s: float = field(init=False)

    def __post_init__(self) -> None:
        self.length_m = self.driving_s = 0.0
        for drive in self.itinerary.drives:
            self.length_m += drive.length_m
            self.driving_s += drive.duration_s
        self.duration_s = self.driving_s + sum(self.itinerary.visit_s)
        for stop in self.stops:
            self.duration_s += stop.duration_s

    @property
    def time_interval_s(self) -> tuple[float, float]:
        """A 90% interval for `duration_s`. The legs share their errors, and stops take the expected time."""
        low_s = high_s = self.duration_s
        for leg in self.legs:
            low_s, high_s = low_s + leg.low_s - leg.duration_s, high_s + leg.high_s - leg.duration_s
        return low_s, high_s

    @property
    def legs(self) -> tuple[Route, ...]:
        """A new leg begins at each place visited and at each charging stop."""
        return self.itinerary.legs

    @property
    def drives(self) -> Sequence[Route]:
        """The legs, joined from one charging stop to the next."""
        return self.itinerary.drives

    @property
    def points(self) -> Floats:
        """Rows of latitude, longitude and height."""
        return _joined([drive.points for drive in self.drives])

    @property
    def edges(self) -> Ints:
        return _joined([leg.edges for leg in self.legs])


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def without_battery(itinerary: Itinerary) -> Plan:
    """The plan for a request that gives no starting charge."""
    drive, standing, stood_h = itinerary.drives[0], itinerary.task.standing, sum(itinerary.visit_s) / 3600
    driving_wh, standing_wh = drive.energy_wh, standing.mean_w * stood_h
    spread_wh = INTERVAL_SCORE * standing.sd_w * stood_h
    below_wh = math.hypot(drive.low_wh - driving_wh, spread_wh)
    above_wh = math.hypot(drive.high_wh - driving_wh, spread_wh)
    energy_wh = driving_wh + standing_wh
    return Plan(itinerary, energy_wh, energy_wh - below_wh, energy_wh + above_wh)


def _bands_wh(drive: Route, profile: Profile, stretch: Stretch, departure_wh: float) -> Floats:
    """Rows of the expected charge, its interval on the gauge, and its interval by the energy alone."""
    scores = (drive.energy_wh - np.array([drive.high_wh, drive.low_wh])) / (drive.sd_wh or 1.0)
    energy_share = profile.sd_wh[-1] / (stretch.sd_wh[-1] or 1.0)
    return stretch.charge_wh(departure_wh, np.array([0.0, *scores, *(energy_share * scores)])[:, None])


def scheduled(itinerary: Itinerary, stations: Sequence[tuple[Station, float, float]]) -> Plan | None:
    """The safe plan that charges for the least time at these stations, if there is one."""
    constraints, power_kw = itinerary.constraints, np.array([power_kw for _, _, power_kw in stations])
    clocks = charge_clocks(itinerary.legs[0].conditions.vehicle, power_kw)
    departures_wh = schedule(itinerary.stretches, clocks, constraints.start_wh, constraints.confidence)
    return None if departures_wh is None else assemble(itinerary, departures_wh, stations)


def assemble(
    itinerary: Itinerary,
    departures_wh: Sequence[float],
    stations: Sequence[tuple[Station, float, float]] = (),
) -> Plan:
    """The plan that leaves with these charges. Each stop has a station, its queue, and its power in kW."""
    constraints, profiles, stretches = itinerary.constraints, itinerary.profiles, itinerary.stretches
    bands_wh = list(map(_bands_wh, itinerary.drives, profiles, stretches, departures_wh))
    energy_wh, _, _, high_wh, low_wh = sum(departures_wh) - np.sum([band[:, -1] for band in bands_wh], axis=0)
    ends_m = np.cumsum([0.0, *(profile.distance_m[-1] for profile in profiles)])
    bands_percent = [np.maximum(band_wh[:3] * (100 / constraints.full_wh), 0.0) for band_wh in bands_wh]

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
    used_wh = [level_wh - band_wh[0] for level_wh, band_wh in zip(departures_wh, bands_wh, strict=True)]
    earlier_wh = np.cumsum([0.0, *(each[-1] for each in used_wh[:-1])])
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
        energy_wh=np.concatenate(
            [before_wh + each for before_wh, each in zip(earlier_wh, used_wh, strict=True)]
        ),
        soc_percent=soc_percent,
        low_percent=low_percent,
        high_percent=high_percent,
    )
    return Plan(itinerary, float(energy_wh), float(low_wh), float(high_wh), tuple(stops), charge)
