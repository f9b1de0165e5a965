"""How far and how fast a vehicle had gone at each sample."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.roads.geometry import distance_m
from waylore.telemetry.fixes import fresh_fixes, spaced, steps_m
from waylore.telemetry.trip import Trip

BREAK_S = 60.0
"""Nothing is known about a longer time without samples."""

_SPEED_WINDOW_S = 6.0


class Motion(NamedTuple):
    odometer_m: Floats
    speed_mps: Floats
    resolution_s: float
    """The usual time between the readings that these come from."""


def running_integral(time_s: Floats, rate: Floats) -> Floats:
    """By the trapezoid rule, and without what lies in breaks."""
    step_s = np.diff(time_s)
    steps = np.where(step_s > BREAK_S, 0.0, step_s * (rate[1:] + rate[:-1]) / 2)
    return np.concatenate([[0.0], np.cumsum(steps)])


def usual_step_s(time_s: Floats) -> float:
    return float(np.median(np.diff(time_s)))


def motion_of(trip: Trip) -> Motion:
    """From the logged speed, which is finer than the positions; from those if it does not fit them."""
    rows = fresh_fixes(trip.lat, trip.lon)
    fix_s, lat, lon = trip.time_s[rows], trip.lat[rows], trip.lon[rows]
    has_speed = np.isfinite(trip.speed_kph)
    if has_speed.sum() > 1:
        read_s = trip.time_s[has_speed]
        speed_mps = np.interp(trip.time_s, read_s, np.abs(trip.speed_kph[has_speed]) / 3.6)
        odometer_m = running_integral(trip.time_s, speed_mps)
        kept = spaced(lat, lon)
        is_unbroken = np.diff(np.cumsum(np.diff(trip.time_s, prepend=np.inf) > BREAK_S)[rows[kept]]) == 0
        track_m = steps_m(lat[kept], lon[kept])[is_unbroken].sum()
        if 0.7 * track_m < odometer_m[-1] < 1.4 * track_m:
            return Motion(odometer_m, speed_mps, usual_step_s(read_s))

    # A position that is repeated for longer than usual means that the vehicle stood there.
    usual_s = usual_step_s(fix_s)
    held = np.flatnonzero(np.diff(fix_s) > 2 * usual_s)
    held = held[np.diff(rows)[held] > 1]
    fix_s = np.insert(fix_s, held + 1, fix_s[held + 1] - usual_s)
    lat, lon = np.insert(lat, held + 1, lat[held]), np.insert(lon, held + 1, lon[held])
    odometer_m = np.interp(trip.time_s, fix_s, np.concatenate([[0.0], np.cumsum(steps_m(lat, lon))]))
    early_s, late_s = (
        np.clip(trip.time_s + sign * _SPEED_WINDOW_S / 2, fix_s[0], fix_s[-1]) for sign in (-1, 1)
    )
    moved_m = distance_m(*(np.interp(at_s, fix_s, axis) for at_s in (early_s, late_s) for axis in (lat, lon)))
    return Motion(odometer_m, moved_m / np.maximum(late_s - early_s, 1e-3), usual_s)
