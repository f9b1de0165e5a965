"""Closures and live speeds."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints


class Traffic(NamedTuple):
    """Row i holds `edge[i]` to `speed_kph[i]` between two Unix times. A speed of 0 closes it.

    Where rows overlap, the slowest counts.
    """

    edge: Ints
    speed_kph: Floats
    start_s: Floats
    end_s: Floats


NO_TRAFFIC = Traffic(np.empty(0, dtype=np.int64), np.empty(0), np.empty(0), np.empty(0))
