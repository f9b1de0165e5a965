"""Many queries under costs that stay the same."""

from collections.abc import Callable, Sequence

import numpy as np

from waylore.arrays import Floats, Ints


class FixedPaths:
    def __init__(self, path: Callable[..., tuple[Ints, float, float, float]]) -> None:
        self.path = path

    def matrix(
        self,
        origins: Sequence[tuple[int, float]],
        destinations: Sequence[tuple[int, float]],
        along: Sequence[Floats] = (),
    ) -> Floats:
        """The cost of each cheapest path, then the sum over it of each per-item array in `along`."""
        totals = np.zeros((1 + len(along), len(origins), len(destinations)))
        for row, origin in enumerate(origins):
            for column, destination in enumerate(destinations):
                items, enter, leave, cost = self.path(origin, destination)
                shares = np.ones(len(items))
                shares[:1] -= enter
                shares[-1:] -= 1 - leave
                totals[:, row, column] = [cost, *(shares @ values[items] for values in along)]
        return totals
