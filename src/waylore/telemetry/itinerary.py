"""From a trip to what a router needs to predict it: its path and conditions, and nothing measured."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from waylore.arrays import Ints
from waylore.energy.physics import potential_wh
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.context import conditions_of
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.meter import meter_of
from waylore.telemetry.trip import Trip, TripRejected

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
    """The log's own net energy, without parking and charging. It is for comparison only."""
    is_complete: bool
    """Whether `measured_wh` covers the whole path."""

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


def _measured(trip: Trip, vehicle: Vehicle) -> tuple[float | None, bool]:
    try:
        meter = meter_of(trip, vehicle)
    except TripRejected:
        return None, False
    return meter.total_wh, not (meter.is_broken & ~meter.is_parked).any()


def itinerary_of(trip: Trip, matcher: Matcher, vehicle: Vehicle, time_zone: str = "UTC") -> TripPath:
    """The trip's path. Gaps in it are bridged by the shortest way. Raises `TripRejected` if there is none."""
    match = matcher.match(trip.lat, trip.lon)
    if match.matched_share < LEAST_MATCHED_SHARE:
        raise TripRejected(
            f"Only {match.matched_share:.0%} of its {match.length_m / 1000:,.1f} km follow the map's roads. "
            "Use a map that covers it."
        )
    parts, conditions = match.parts(), conditions_of(trip, vehicle, time_zone)
    begin_m, end_m = parts.heights_m(matcher.network)
    mass_kg = vehicle.mass_kg + conditions["payload_kg"]
    return TripPath(
        parts.edges,
        {"fractions": parts.fractions, "starts": parts.starts} | conditions,
        match.length_m,
        match.matched_share,
        match.length_m / float(parts.length_m.sum()),
        potential_wh(mass_kg, float((end_m - begin_m).sum())),
        potential_wh(mass_kg, float(end_m[-1] - begin_m[0])),
        float(np.sqrt(2)) * mass_kg * _END_SPEED_MPS**2 / 7200,
        *_measured(trip, vehicle),
    )
