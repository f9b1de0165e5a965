"""Lists of lists, stored flat: list i is `values[start[i]:start[i + 1]]`."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints


def starts(sizes: ArrayLike) -> Ints:
    """Where lists of these sizes start, and last the total."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def owners(start: Ints) -> Ints:
    """The list that each value belongs to."""
    return np.repeat(np.arange(len(start) - 1), np.diff(start))


def runs(first: Ints, sizes: Ints, step: Ints | int = 1) -> Ints:
    """`first[i], first[i] + step[i], ...` for `sizes[i]` terms, for each i in turn."""
    start = starts(sizes)
    place: Ints = np.arange(start[-1]) - np.repeat(start[:-1], sizes)
    place *= step if isinstance(step, int) else np.repeat(step, sizes)
    place += np.repeat(first, sizes)
    return place


def running_totals(start: Ints, steps: Floats) -> Floats:
    """Sums from 0 along each list, where `steps[k]` lies between the values k and k + 1."""
    inside = np.concatenate([[0.0], steps])
    inside[start[:-1]] = 0.0
    total = np.cumsum(inside)
    total -= np.repeat(total[start[:-1]], np.diff(start))
    return total
