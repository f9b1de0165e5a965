"""Which of a track's positions are worth matching."""

import math

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import kernel
from waylore.roads.geometry import METRES_PER_DEGREE, distance_m

SPACING_M = 25.0
"""Closer fixes say more about the receiver's noise than about the way."""

_LEAST_STRAY_M = 50.0
_COLD_START_M = 1000.0
_STRAYS_IN_A_ROW = 5


def steps_m(lat: Floats, lon: Floats) -> Floats:
    """Straight distances from each position to the next."""
    return distance_m(lat[:-1], lon[:-1], lat[1:], lon[1:])


def _strays(lat: Floats, lon: Floats) -> list[int]:
    """Fixes that leap away and come straight back, or leap at the very start or end."""
    step_m = steps_m(lat, lon)
    usual_m = float(np.median(step_m))
    leaps = np.flatnonzero(step_m > max(_LEAST_STRAY_M, 3 * usual_m))
    strays: list[int] = []
    paired: set[int] = set()
    for place, out in enumerate(leaps.tolist()):
        if out in paired:
            continue
        for back in leaps[place + 1 : place + 1 + _STRAYS_IN_A_ROW].tolist():
            if back - out > _STRAYS_IN_A_ROW:
                break
            across_m = distance_m(lat[out], lon[out], lat[back + 1], lon[back + 1])
            if across_m < 0.7 * min(step_m[out], step_m[back]):
                strays += range(out + 1, back + 1)
                paired.update(range(out, back + 1))
                break
        if out not in paired and step_m[out] > max(_COLD_START_M, 10 * usual_m):
            if out < _STRAYS_IN_A_ROW:
                strays += range(out + 1)
            elif len(step_m) - out <= _STRAYS_IN_A_ROW:
                strays += range(out + 1, len(lat))
    return strays


def fresh_fixes(lat: Floats, lon: Floats) -> Ints:
    """The rows at which a new, believable position first appears."""
    rows = np.flatnonzero(np.isfinite(lat) & np.isfinite(lon) & ((lat != 0) | (lon != 0)))
    rows = rows[(np.diff(lat[rows], prepend=np.inf) != 0) | (np.diff(lon[rows], prepend=np.inf) != 0)]
    return rows if len(rows) < 3 else np.delete(rows, _strays(lat[rows], lon[rows]))


def track_m(time_s: Floats, lat: Floats, lon: Floats) -> Floats:
    """Per sample, the length of the track so far, without the receiver's jitter."""
    if len(rows := fresh_fixes(lat, lon)) < 2:
        return np.zeros(len(time_s))
    rows = rows[spaced(lat[rows], lon[rows])]
    along_m: Floats = np.interp(time_s, time_s[rows], np.append(0.0, steps_m(lat[rows], lon[rows]).cumsum()))
    return along_m


@kernel
def spaced(lat: Floats, lon: Floats) -> Ints:
    """The first position, each one `SPACING_M` from the one kept before, and the last."""
    kept = np.zeros(len(lat), dtype=np.int64)
    count = 1
    for row in range(1, len(lat)):
        before = kept[count - 1]
        east = (lon[row] - lon[before]) * math.cos(math.radians(lat[row]))
        if METRES_PER_DEGREE * math.hypot(lat[row] - lat[before], east) >= SPACING_M or row == len(lat) - 1:
            kept[count] = row
            count += 1
    return kept[:count]
