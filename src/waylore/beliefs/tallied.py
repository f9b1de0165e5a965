"""What the beliefs share that need only each item's count, mean and spread of samples."""

from abc import abstractmethod

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief, PosteriorTable
from waylore.checks import finite_vector, indices, numbers, whole_number, whole_numbers
from waylore.draws import QUANTILE, Draw
from waylore.errors import InputError
from waylore.kernels.compiled import lean_kernel

MAX_ITEMS = 50_000_000
LARGEST_COST = 1e100
"""Squares of larger costs could overflow."""

# Rows of a tally. SQUARES is the sum of squared distances from AVERAGE; FLOOR and CEILING bound each cost.
COUNT, AVERAGE, SQUARES, FLOOR, CEILING = range(5)


@lean_kernel
def add_to_tally(tally: Floats, items: Ints, costs: Floats, only_check: bool) -> int:
    """Welford's update. Returns -1, or changes nothing and returns the place of the first bad entry."""
    for index in range(len(items)):
        item = items[index]
        if not (0 <= item < tally.shape[1] and tally[FLOOR, item] <= costs[index] <= tally[CEILING, item]):
            return index
    for index in range(0 if only_check else len(items)):
        item = items[index]
        surprise = costs[index] - tally[AVERAGE, item]
        tally[COUNT, item] += 1
        tally[AVERAGE, item] += surprise / tally[COUNT, item]
        tally[SQUARES, item] += surprise * (costs[index] - tally[AVERAGE, item])
    return -1


class TalliedBelief(Belief):
    vague = False
    """Whether there is no prior, so that an item's costs mean nothing until it has a sample."""

    def __init__(self, n_items: int) -> None:
        self.n_items = whole_number(n_items, "n_items", 1, MAX_ITEMS)
        self._tally = np.zeros((5, self.n_items))
        self._tally[FLOOR], self._tally[CEILING] = -LARGEST_COST, LARGEST_COST

    def _set_lower(self, lower: Floats) -> None:
        self.lower = self._tally[FLOOR] = lower

    @property
    def samples(self) -> Ints:
        """How many costs of each item were seen."""
        counts: Ints = self._tally[COUNT].astype(np.int64)
        return counts

    @abstractmethod
    def evidence(self) -> tuple[Floats, Floats]:
        """Per item, the standard error of its mean, and how many samples that is worth with the prior."""

    @property
    def sd(self) -> Floats:
        """The standard error of each item's mean."""
        return self.evidence()[0]

    @abstractmethod
    def _compiled(self) -> PosteriorTable:
        """With scratch of its own, so that threads may read at once."""

    def compiled_for(self, kind: int) -> PosteriorTable | None:
        return None if kind == QUANTILE else self._compiled()  # Their quantiles come from SciPy.

    def unknown(self) -> Bools | None:
        return self._tally[COUNT] == 0 if self.vague else None

    def checked_costs(self, draw: Draw) -> Floats:
        is_ours = type(self).costs.__module__.startswith("waylore.")
        return self.costs(draw) if is_ours else super().checked_costs(draw)

    def update(self, items: Ints, costs: Floats) -> None:
        self._take(items, costs, only_check=False)

    def check(self, items: Ints, costs: Floats) -> None:
        self._take(items, costs, only_check=True)

    def _take(self, items: Ints, costs: Floats, *, only_check: bool) -> None:
        items, costs = whole_numbers(items, "items"), numbers(costs, "costs")
        wrong = add_to_tally(self._tally, items, costs, only_check) if costs.shape == items.shape else 0
        if wrong >= 0:
            indices(items, "items", self.n_items)
            finite_vector(costs, "costs", len(items))
            raise InputError(self._out_of_bounds(int(items[wrong]), float(costs[wrong])))

    def _out_of_bounds(self, item: int, cost: float) -> str:
        if abs(cost) > LARGEST_COST:
            return f"Item {item} cost {cost:g}, beyond the limit of {LARGEST_COST:g}; use a larger unit."
        return (
            f"Item {item} cost {cost:g}, below its lower bound of {self._tally[FLOOR, item]:g}. Give the "
            "belief a `lower` that no cost falls below; for rewards, that is minus the largest reward."
        )
