"""From a trip to what a router needs to predict it: its path and conditions, and nothing measured."""

import math
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from waylore.arrays import Ints
from waylore.energy.observation import CHARGING, DRIVING, Spans
from waylore.energy.physics import potential_wh
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.activity import Activity, activity_of, spans_of
from waylore.telemetry.context import departure_of, mean_of, payload_of, with_payload
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.meter import combined
from waylore.telemetry.summaries import match_trip
from waylore.telemetry.trip import Cause, Trip, TripRejected

LEAST_MATCHED_SHARE = 0.25

_SDS_IN_90_PERCENT = 1.645
_OFF_ROAD_SD_SHARE = 0.3
_END_SPEED_MPS = 50 / 3.6


class Expected(Protocol):
    """What `Router.predict` returns."""

    @property
    def energy_wh(self) -> float: ...
    @property
    def low_wh(self) -> float: ...
    @property
    def high_wh(self) -> float: ...
    @property
    def duration_s(self) -> float: ...


class Forecast(NamedTuple):
    energy_wh: float
    low_wh: float
    high_wh: float
    length_m: float
    duration_s: float


class TripPath(NamedTuple):
    """Use it as `itinerary.forecast(router.predict(itinerary.edges, **itinerary.keywords))`."""

    edges: Ints
    keywords: dict[str, Any]
    length_m: float
    matched_share: float
    scale: float
    """The distance driven over the length of `edges`."""
    edges_rise_wh: float
    trip_rise_wh: float
    """The gain in potential energy along `edges`, and from the trip's first road to its last."""
    ends_sd_wh: float
    """A log may begin and end at speed, and the path does not tell with how much kinetic energy."""
    measured_wh: float | None
    """The log's own net energy, with its stops but without charging. It is for comparison only."""
    is_complete: bool
    """Whether `measured_wh` covers the whole path."""
    spans: Spans

    def forecast(self, route: Expected) -> Forecast:
        """The prediction for `edges`, carried over to the whole trip at the same loss per metre."""
        loss_wh = (route.energy_wh - self.edges_rise_wh) * self.scale
        energy_wh = loss_wh + self.trip_rise_wh
        off_road_sd_wh = _OFF_ROAD_SD_SHARE * (1 - self.matched_share) * loss_wh
        doubt_wh = _SDS_IN_90_PERCENT * np.hypot(off_road_sd_wh, self.ends_sd_wh)
        below_wh, above_wh = (
            float(np.hypot((bound_wh - route.energy_wh) * self.scale, doubt_wh))
            for bound_wh in (route.low_wh, route.high_wh)
        )
        duration_s = route.duration_s * self.scale
        return Forecast(energy_wh, energy_wh - below_wh, energy_wh + above_wh, self.length_m, duration_s)


def _activity(trip: Trip, loaded: Vehicle) -> Activity:
    """A faulty meter does not stand in the way of a prediction."""
    try:
        return activity_of(trip, loaded)
    except TripRejected:
        nothing = np.full(len(trip), np.nan)
        return activity_of(replace(trip, energy_kwh=nothing, soc_percent=nothing), loaded)


def itinerary_of(trip: Trip, matcher: Matcher, vehicle: Vehicle, time_zone: str = "UTC") -> TripPath:
    """The trip's path. Gaps in it are bridged by the shortest way. Raises `TripRejected` if there is none."""
    match = match_trip(trip, matcher)
    if match.matched_share < LEAST_MATCHED_SHARE:
        raise TripRejected(
            f"Only {match.matched_share:.0%} of its {match.length_m / 1000:,.1f} km follow the map's roads. "
            "Use a map that covers it.",
            Cause.OFF_ROAD,
        )
    parts, payload_kg, temperature_c = match.parts(), payload_of(trip), mean_of(trip.temperature_c)
    conditions = {
        "vehicle": vehicle,
        "vehicle_id": trip.vehicle,
        "payload_kg": None if math.isnan(payload_kg) else payload_kg,
        "temperature_c": None if math.isnan(temperature_c) else temperature_c,
        "departure": departure_of(trip, time_zone),
    }
    loaded = with_payload(vehicle, payload_kg)
    activity = _activity(trip, loaded)
    steps_wh = combined(activity.meters, len(trip) - 1, vehicle.battery_kwh)
    begin_m, end_m = parts.heights_m(matcher.network)
    mass_kg = loaded.mass_kg
    return TripPath(
        parts.edges,
        {"fractions": parts.fractions, "starts": parts.starts} | conditions,
        match.length_m,
        match.matched_share,
        match.length_m / float(parts.length_m.sum()),
        potential_wh(mass_kg, float((end_m - begin_m).sum())),
        potential_wh(mass_kg, float(end_m[-1] - begin_m[0])),
        float(np.sqrt(2)) * mass_kg * _END_SPEED_MPS**2 / 7200,
        float(np.nansum(steps_wh[activity.kind != CHARGING])) if activity.meters else None,
        bool(np.isfinite(steps_wh[activity.kind == DRIVING]).all()),
        spans_of(trip, activity),
    )
