"""Many queries under costs that stay the same."""

from collections.abc import Sequence

import numpy as np

from waylore.arrays import Floats
from waylore.draws import AT_MEAN, FixedCosts
from waylore.search.ends import Path, Spot
from waylore.search.lazy import LazySearch


class FixedPaths:
    def __init__(self, lazy: LazySearch, costs: Floats) -> None:
        self._lazy, self._table = lazy, FixedCosts(np.maximum(costs, 0.0, dtype=np.float64))

    def path(self, origin: Spot, destination: Spot) -> Path:
        return self._lazy.path(self._table, AT_MEAN, origin, destination)

    def matrix(
        self, origins: Sequence[Spot], destinations: Sequence[Spot], along: Sequence[Floats] = ()
    ) -> Floats:
        """The cost of each cheapest path, then the sum over it of each per-item array in `along`."""
        values = np.column_stack([self._table.costs, *along])
        totals = np.zeros((len(origins), len(destinations), values.shape[1]))
        for row, column in np.ndindex(totals.shape[:2]):
            items, enter, leave, cost = self.path(origins[row], destinations[column])
            shares = np.ones(len(items))
            shares[:1] -= enter
            shares[-1:] -= 1 - leave
            totals[row, column] = [cost, *(shares @ values[items, 1:])]
        return np.moveaxis(totals, 2, 0)
