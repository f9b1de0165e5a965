"""When a vehicle drove, stood and charged, and what its meters read meanwhile."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.energy.observation import CHARGING, DRIVING, STANDING, Spans
from waylore.energy.physics import potential_wh
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.meter import Meter, combined, meters_of
from waylore.telemetry.motion import BREAK_S
from waylore.telemetry.stops import PARK_S, find_stops
from waylore.telemetry.trip import Role, Trip

_SHORTEST_CHARGE_S = 15.0


class Activity(NamedTuple):
    kind: Ints
    """Per interval between samples: `DRIVING`, which includes waits in traffic, `STANDING` or `CHARGING`."""
    meters: list[Meter]

    @property
    def gauge(self) -> Meter | None:
        return next((meter for meter in self.meters if meter.wh_per_percent), None)


def _stops(trip: Trip) -> list[list[int]]:
    if trip.role == Role.STOP:
        return [[0, len(trip) - 1]]
    if trip.is_summary:
        return []
    stops: list[list[int]] = find_stops(
        trip.time_s, trip.lat, trip.lon, trip.speed_kph, _SHORTEST_CHARGE_S
    ).tolist()
    return stops


def activity_of(trip: Trip, vehicle: Vehicle) -> Activity:
    """`vehicle` includes its payload."""
    kind, stops, time_s = np.full(len(trip) - 1, DRIVING), _stops(trip), trip.time_s
    # Power is interpolated, so the interval on either side holds some of the stop's.
    for first, last in stops:
        if time_s[last] - time_s[first] > PARK_S:
            kind[max(first - 1, 0) : last + 1] = STANDING
    meters = meters_of(trip, vehicle, kind == STANDING)
    if meters and stops:
        # Without speeds, a stop takes in the last metres of braking, which also charge the battery.
        braking_wh = potential_wh(vehicle.mass_kg, 2.0 if np.isfinite(trip.speed_kph).any() else 12.0)
        for meter in meters:
            least_wh = braking_wh + 0.9 * meter.rounding_wh + meter.wh_per_percent
            for first, last in stops:
                if meter.used_wh[first] - meter.used_wh[last] > least_wh:
                    kind[max(first - 1, 0) : last + 1] = CHARGING
    return Activity(kind, meters)


def _is_read_near(read_s: Floats, at_s: Floats) -> Bools:
    after = np.searchsorted(read_s, at_s - BREAK_S).clip(max=len(read_s) - 1)
    is_near: Bools = np.abs(read_s[after] - at_s) <= BREAK_S
    return is_near


def spans_of(trip: Trip, activity: Activity) -> Spans:
    """A new span begins wherever the activity changes, or a meter starts or stops reading."""
    kind, gauge = activity.kind, activity.gauge
    metering = [meter for meter in activity.meters if meter is not gauge]
    steps_wh = combined(metering, len(kind), 0.0)
    state = 4 * kind + 2 * np.isnan(steps_wh) + (gauge.is_broken if gauge else 0)
    borders = np.concatenate([[0], np.flatnonzero(state[1:] != state[:-1]) + 1, [len(kind)]])
    first, at_s = borders[:-1], trip.time_s[borders]
    metered_wh, (from_percent, to_percent) = (
        np.add.reduceat(steps_wh, first),
        np.full((2, len(first)), np.nan),
    )
    if metering:
        # Between readings that are far apart, a stop's share is only our own guess.
        is_read = _is_read_near(np.unique(np.concatenate([trip.time_s[m.rows] for m in metering])), at_s)
        metered_wh[(kind[first] != DRIVING) & ~(is_read[:-1] & is_read[1:])] = np.nan
    if gauge:
        percent = gauge.shared_out(trip.soc_percent)[borders]
        is_read = _is_read_near(trip.time_s[gauge.rows], at_s)
        is_known = ~gauge.is_broken[first] & ((kind[first] == DRIVING) | (is_read[:-1] & is_read[1:]))
        from_percent[is_known], to_percent[is_known] = percent[:-1][is_known], percent[1:][is_known]
    return Spans(kind[first], at_s[:-1] - trip.start_s, np.diff(at_s), metered_wh, from_percent, to_percent)
