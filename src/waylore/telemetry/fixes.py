"""Which of a track's positions are worth matching."""

import math

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import inlined, kernel
from waylore.roads.geometry import METRES_PER_DEGREE

SPACING_M = 25.0
"""Closer fixes say more about the receiver's noise than about the way."""
TOP_SPEED_MPS = 70.0

_LEAST_STRAY_M = 50.0
_COLD_START_M = 1000.0
_STRAYS_IN_A_ROW = 5


def median(values: Floats) -> float:
    """NumPy's own takes five times as long on a trip's few hundred values."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


@inlined
def apart_m(lat_a: float, lon_a: float, lat_b: float, lon_b: float) -> float:
    """On a plane that touches the Earth between the two, which is exact enough along a track."""
    east = min(abs(lon_b - lon_a), 360 - abs(lon_b - lon_a)) * math.cos(math.radians(lat_a + lat_b) / 2)
    return float(METRES_PER_DEGREE * math.sqrt((lat_b - lat_a) ** 2 + east**2))


@kernel
def steps_m(lat: Floats, lon: Floats) -> Floats:
    """Straight distances from each position to the next."""
    step_m = np.empty(max(len(lat) - 1, 0))
    for row in range(len(step_m)):
        step_m[row] = apart_m(lat[row], lon[row], lat[row + 1], lon[row + 1])
    return step_m


@kernel
def _new_fixes(lat: Floats, lon: Floats) -> tuple[Ints, Floats]:
    """The rows at which a position first appears, and the steps between them."""
    rows, step_m, count = np.empty(len(lat), dtype=np.int64), np.zeros(len(lat) + 1), 0
    for row in range(len(lat)):
        if math.isfinite(lat[row] + lon[row]) and (lat[row] != 0 or lon[row] != 0):
            if count:
                step_m[count] = apart_m(lat[rows[count - 1]], lon[rows[count - 1]], lat[row], lon[row])
            if count == 0 or step_m[count] > 0:
                rows[count] = row
                count += 1
    return rows[:count], step_m[1:count]


@kernel
def _without_strays(lat: Floats, lon: Floats, rows: Ints, step_m: Floats, usual_m: float) -> Ints:
    """Strays leap away and come straight back, or leap at the very start or end."""
    leap_m, is_kept, paired = max(_LEAST_STRAY_M, 3 * usual_m), np.ones(len(rows), dtype=np.bool_), -1
    for out in range(len(step_m)):
        if step_m[out] <= leap_m or out <= paired:
            continue
        for back in range(out + 1, min(out + 1 + _STRAYS_IN_A_ROW, len(step_m))):
            if step_m[back] > leap_m:
                across_m = apart_m(lat[rows[out]], lon[rows[out]], lat[rows[back + 1]], lon[rows[back + 1]])
                if across_m < 0.7 * min(step_m[out], step_m[back]):
                    is_kept[out + 1 : back + 1], paired = False, back
                    break
        if out > paired and step_m[out] > max(_COLD_START_M, 10 * usual_m):
            if out < _STRAYS_IN_A_ROW:
                is_kept[: out + 1] = False
            elif len(step_m) - out <= _STRAYS_IN_A_ROW:
                is_kept[out + 1 :] = False
    return rows[is_kept]


def fresh_fixes(lat: Floats, lon: Floats) -> Ints:
    """The rows at which a new, believable position first appears."""
    lat, lon = np.ascontiguousarray(lat), np.ascontiguousarray(lon)
    rows, step_m = _new_fixes(lat, lon)
    return rows if len(rows) < 3 else _without_strays(lat, lon, rows, step_m, median(step_m))


def track_m(time_s: Floats, lat: Floats, lon: Floats) -> Floats:
    """Per sample, the length of the track so far, without the receiver's jitter and its jumps."""
    if len(rows := fresh_fixes(lat, lon)) < 2:
        return np.zeros(len(time_s))
    rows = rows[spaced(lat[rows], lon[rows])]
    step_m = np.minimum(steps_m(lat[rows], lon[rows]), _COLD_START_M + TOP_SPEED_MPS * np.diff(time_s[rows]))
    along_m: Floats = np.interp(time_s, time_s[rows], np.append(0.0, step_m.cumsum()))
    return along_m


@kernel
def spaced(lat: Floats, lon: Floats) -> Ints:
    """The first position, each one `SPACING_M` from the one kept before, and the last."""
    kept = np.zeros(len(lat), dtype=np.int64)
    count = 1
    for row in range(1, len(lat)):
        before = kept[count - 1]
        if apart_m(lat[before], lon[before], lat[row], lon[row]) >= SPACING_M or row == len(lat) - 1:
            kept[count] = row
            count += 1
    return kept[:count]
