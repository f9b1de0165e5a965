"""Which solutions of a cover hold the most items that still need a sample."""

from collections.abc import Sequence

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.kernels.compiled import lean_kernel
from waylore.problems.base import incidence


class Coverage:
    """Keeps each solution's count from call to call, since a cover may hold millions of entries."""

    def __init__(self, solutions: Sequence[Ints], n_items: int) -> None:
        holders = incidence(solutions, n_items).tocsc()
        self._first, self._holders = holders.indptr.astype(np.int64), holders.indices.astype(np.int64)
        self.held: Bools = np.diff(self._first) > 0
        """Per item, whether any solution holds it."""
        self._counted, self._counts = np.zeros(n_items, dtype=bool), np.zeros(len(solutions), dtype=np.int64)

    def fullest(self, wanted: Bools) -> Ints:
        """The solutions that hold the most wanted items; none if no solution holds any."""
        _recount(self._first, self._holders, wanted, self._counted, self._counts)
        return np.flatnonzero(self._counts == self._counts.max(initial=1))


@lean_kernel
def _recount(first: Ints, holders: Ints, wanted: Bools, counted: Bools, counts: Ints) -> None:
    for item in range(len(counted)):
        if wanted[item] != counted[item]:
            counted[item] = wanted[item]
            for index in range(first[item], first[item + 1]):
                counts[holders[index]] += 1 if wanted[item] else -1
