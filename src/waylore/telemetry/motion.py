"""How far and how fast a vehicle had gone at each sample."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from waylore.arrays import Floats, Ints
from waylore.roads.geometry import distance_m
from waylore.telemetry.fixes import fresh_fixes, spaced, steps_m
from waylore.telemetry.trip import Trip

BREAK_S = 60.0
"""Nothing is known about a longer time without samples."""

_SPEED_WINDOW_S = 6.0
_LEAP_MPS = 15.0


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


def _running_median(values: Floats, reach: int) -> Floats:
    return np.median(sliding_window_view(np.pad(values, reach, mode="edge"), 2 * reach + 1), axis=1)


def _without_leaps(fix_s: Floats, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """The track with each step cut to a speed near that of its neighbours."""
    speed_mps = np.maximum(steps_m(lat, lon) / np.diff(fix_s), 1e-9)
    usual_mps = _running_median(speed_mps, 2)
    share = np.where(speed_mps > usual_mps + _LEAP_MPS, usual_mps / speed_mps, 1.0)
    north, east = (np.cumsum([axis[0], *(np.diff(axis) * share)]) for axis in (lat, lon))
    return north, east


def _from_speeds(trip: Trip) -> Motion | None:
    is_read = np.isfinite(trip.speed_kph)
    if is_read.sum() < 2:
        return None
    read_s, read_mps = trip.time_s[is_read], np.abs(trip.speed_kph[is_read]) / 3.6
    if (step_s := usual_step_s(read_s)) < _SPEED_WINDOW_S / 3:
        read_mps = _running_median(read_mps, 1)  # Single readings drop out.
    speed_mps = np.interp(trip.time_s, read_s, read_mps)
    return Motion(running_integral(trip.time_s, speed_mps), speed_mps, step_s)


def _from_fixes(time_s: Floats, rows: Ints, lat: Floats, lon: Floats) -> Motion:
    # A position that is repeated for longer than usual means that the vehicle stood there.
    fix_s = time_s[rows]
    usual_s = usual_step_s(fix_s)
    held = np.flatnonzero((np.diff(fix_s) > 2 * usual_s) & (np.diff(rows) > 1))
    held = held[steps_m(lat, lon)[held] < _LEAP_MPS * usual_s]
    fix_s = np.insert(fix_s, held + 1, fix_s[held + 1] - usual_s)
    lat, lon = np.insert(lat, held + 1, lat[held]), np.insert(lon, held + 1, lon[held])
    odometer_m = np.interp(time_s, fix_s, np.concatenate([[0.0], np.cumsum(steps_m(lat, lon))]))
    # Until the next fix is overdue, the last one's speed holds.
    known_s = np.where(time_s < fix_s[-1] + usual_s, np.minimum(time_s, fix_s[-1]), time_s)
    early_s, late_s = (np.clip(known_s + sign * _SPEED_WINDOW_S / 2, fix_s[0], fix_s[-1]) for sign in (-1, 1))
    moved_m = distance_m(*(np.interp(at_s, fix_s, axis) for at_s in (early_s, late_s) for axis in (lat, lon)))
    return Motion(odometer_m, moved_m / np.maximum(late_s - early_s, 1e-3), usual_s)


def motion_of(trip: Trip) -> Motion:
    """From the logged speed, which is finer than the positions; from those if it does not fit them."""
    if trip.is_summary:
        return Motion(np.array([0.0, trip.summary_m]), np.zeros(2), trip.end_s - trip.start_s)
    rows = fresh_fixes(trip.lat, trip.lon)
    lat, lon = _without_leaps(trip.time_s[rows], trip.lat[rows], trip.lon[rows])
    if (motion := _from_speeds(trip)) is not None:
        kept = spaced(lat, lon)
        is_close = np.diff(trip.time_s[rows[kept]]) <= BREAK_S
        track_m = steps_m(lat[kept], lon[kept])[is_close].sum()
        if 0.7 * track_m < np.diff(motion.odometer_m[rows[kept]])[is_close].sum() < 1.4 * track_m:
            return motion
    return _from_fixes(trip.time_s, rows, lat, lon)
