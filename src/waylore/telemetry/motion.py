"""How far and how fast a vehicle had gone at each sample."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import kernel
from waylore.roads.geometry import distance_m
from waylore.telemetry.fixes import apart_m, fresh_fixes, median, spaced, steps_m
from waylore.telemetry.trip import Trip

BREAK_S = 60.0
"""Nothing is known about a longer time without samples."""

_SPEED_WINDOW_S = 6.0
_LEAP_MPS = 15.0


class Motion(NamedTuple):
    odometer_m: Floats
    speed_mps: Floats
    """Empty where it was not asked for."""
    resolution_s: float
    """The usual time between the readings that these come from."""


def running_integral(time_s: Floats, rate: Floats) -> Floats:
    """By the trapezoid rule, and without what lies in breaks."""
    step_s = np.diff(time_s)
    steps = np.where(step_s > BREAK_S, 0.0, step_s * (rate[1:] + rate[:-1]) / 2)
    return np.concatenate([[0.0], np.cumsum(steps)])


def usual_step_s(time_s: Floats) -> float:
    return median(time_s[1:] - time_s[:-1])


@kernel
def _running_median(values: Floats, reach: int) -> Floats:
    """The first and the last value stand in for what lies beyond them."""
    medians, window = np.empty(len(values)), np.empty(2 * reach + 1)
    for middle in range(len(values)):
        for count in range(len(window)):
            value, place = values[min(max(middle - reach + count, 0), len(values) - 1)], count
            while place and window[place - 1] > value:
                window[place] = window[place - 1]
                place -= 1
            window[place] = value
        medians[middle] = window[reach]
    return medians


def _without_leaps(fix_s: Floats, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """The track with each step cut to a speed near that of its neighbours."""
    speed_mps = np.maximum(steps_m(lat, lon) / (fix_s[1:] - fix_s[:-1]), 1e-9)
    usual_mps = _running_median(speed_mps, 2)
    if not (is_leap := speed_mps > usual_mps + _LEAP_MPS).any():
        return lat, lon
    share = np.where(is_leap, usual_mps / speed_mps, 1.0)
    north, east = (np.append(axis[0], (axis[1:] - axis[:-1]) * share).cumsum() for axis in (lat, lon))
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


@kernel
def _with_waits(fix_s: Floats, rows: Ints, lat: Floats, lon: Floats, usual_s: float) -> Floats:
    """Rows of time, lat, lon and odometer. A fix that repeats for longer than usual means a wait."""
    track, count, odometer_m = np.empty((4, 2 * len(rows))), 0, 0.0
    for fix in range(len(rows)):
        if fix:
            step_m = apart_m(lat[fix - 1], lon[fix - 1], lat[fix], lon[fix])
            is_held = fix_s[fix] - fix_s[fix - 1] > 2 * usual_s and rows[fix] - rows[fix - 1] > 1
            if is_held and step_m < _LEAP_MPS * usual_s:
                track[0, count], track[1, count] = fix_s[fix] - usual_s, lat[fix - 1]
                track[2, count], track[3, count] = lon[fix - 1], odometer_m
                count += 1
            odometer_m += step_m
        track[0, count], track[1, count], track[2, count] = fix_s[fix], lat[fix], lon[fix]
        track[3, count] = odometer_m
        count += 1
    return track[:, :count]


def _from_fixes(time_s: Floats, rows: Ints, lat: Floats, lon: Floats, needs_speeds: bool) -> Motion:
    usual_s = usual_step_s(time_s[rows])
    fix_s, lat, lon, along_m = _with_waits(time_s[rows], rows, lat, lon, usual_s)
    odometer_m = np.interp(time_s, fix_s, along_m)
    if not needs_speeds:
        return Motion(odometer_m, np.empty(0), usual_s)
    # Until the next fix is overdue, the last one's speed holds.
    known_s = np.where(time_s < fix_s[-1] + usual_s, np.minimum(time_s, fix_s[-1]), time_s)
    early_s, late_s = (np.clip(known_s + sign * _SPEED_WINDOW_S / 2, fix_s[0], fix_s[-1]) for sign in (-1, 1))
    moved_m = distance_m(*(np.interp(at_s, fix_s, axis) for at_s in (early_s, late_s) for axis in (lat, lon)))
    return Motion(odometer_m, moved_m / np.maximum(late_s - early_s, 1e-3), usual_s)


def motion_of(trip: Trip, needs_speeds: bool = True) -> Motion:
    """From the logged speed, which is finer than the positions; from those if it does not fit them."""
    if trip.is_summary:
        return Motion(np.array([0.0, trip.summary_m]), np.zeros(2), trip.end_s - trip.start_s)
    if len(rows := fresh_fixes(trip.lat, trip.lon)) < 2:
        return Motion(np.zeros(len(trip)), np.zeros(len(trip)), usual_step_s(trip.time_s))
    lat, lon = _without_leaps(trip.time_s[rows], trip.lat[rows], trip.lon[rows])
    if (motion := _from_speeds(trip)) is not None:
        kept = spaced(lat, lon)
        is_close = np.diff(trip.time_s[rows[kept]]) <= BREAK_S
        track_m = steps_m(lat[kept], lon[kept])[is_close].sum()
        if 0.7 * track_m < np.diff(motion.odometer_m[rows[kept]])[is_close].sum() < 1.4 * track_m:
            return motion
    return _from_fixes(trip.time_s, rows, lat, lon, needs_speeds)
