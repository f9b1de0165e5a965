"""Finding the two directions of one road in a list of directed edges."""

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.roads.geometry import distance_m

_LENGTH_SHARE = 0.25
_LENGTH_SLACK_M = 15.0
_MAX_APART_M = 20.0


def find_reverse(tail: Ints, head: Ints, length_m: Floats, middle: tuple[Floats, Floats] | None) -> Ints:
    """For each edge, an opposite edge of like length whose `middle` (lat, lon) is close by, or -1."""

    def alike(a: Ints, b: Ints) -> Bools:
        tolerance_m = _LENGTH_SLACK_M + _LENGTH_SHARE * np.maximum(length_m[a], length_m[b])
        same: Bools = (tail[a] == head[b]) & (np.abs(length_m[a] - length_m[b]) <= tolerance_m)
        if middle is not None:
            lat, lon = middle
            same &= distance_m(lat[a], lon[a], lat[b], lon[b]) <= _MAX_APART_M
        return same

    reverse = np.full(len(tail), -1)
    ends = np.minimum(tail, head) * (max(tail.max(), head.max()) + 1) + np.maximum(tail, head)
    waiting = np.lexsort((length_m, ends))
    # Neighbours in this order are the candidates. Parallel roads take more rounds, closest lengths first.
    for _ in range(8):
        place = np.flatnonzero(ends[waiting[:-1]] == ends[waiting[1:]])
        place = place[alike(waiting[place], waiting[place + 1])]
        if len(place) == 0:
            break
        gap_m = np.full(len(waiting) + 1, np.inf)
        gap_m[place + 1] = length_m[waiting[place + 1]] - length_m[waiting[place]]
        place = place[(gap_m[place + 1] < gap_m[place]) & (gap_m[place + 1] <= gap_m[place + 2])]
        reverse[waiting[place]], reverse[waiting[place + 1]] = waiting[place + 1], waiting[place]
        waiting = waiting[reverse[waiting] < 0]
    return reverse
