"""All solutions of a problem, for the policies that give each a bound of its own."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.kernels.compiled import lean_kernel
from waylore.kernels.keyed_random import uniform
from waylore.policies.base import none_available
from waylore.problems.oracle import RESOLUTION, TIE_ITEMS, keep


class SolutionList(NamedTuple):
    chosen: Ints
    first: Ints
    items: Ints
    """Solution s is `items[first[s] : first[s + 1]]`."""
    allowed: Bools
    bounds: Floats
    """Scratch: a rule writes each solution's bound here."""

    def sums(self, values: Floats) -> Floats:
        """Per solution, the sum of its items' values."""
        owner = np.repeat(np.arange(len(self.bounds)), np.diff(self.first))
        return np.bincount(owner, values[self.items], len(self.bounds)).astype(np.float64)

    def without(self, unavailable: Bools | None) -> "SolutionList":
        if unavailable is None:
            return self
        allowed = self.sums(unavailable.astype(np.float64)) == 0
        if not allowed.any():
            raise none_available()
        return self._replace(allowed=allowed)


def solution_list(solutions: list[Ints]) -> SolutionList:
    first, count = np.cumsum([0, *map(len, solutions)]), len(solutions)
    chosen, items = np.empty(np.diff(first).max(), dtype=np.int64), np.concatenate(solutions).astype(np.int64)
    return SolutionList(chosen, first, items, np.ones(count, dtype=bool), np.empty(count))


@lean_kernel
def least_at_random(bounds: Floats, allowed: Bools, key: int) -> int:
    """Of the allowed places where the bound is least, to within rounding, one at random."""
    least = np.inf
    for index in range(len(bounds)):
        least = min(least, bounds[index] if allowed[index] else np.inf)
    limit, n_tied = least + RESOLUTION * abs(least), 0
    for index in range(len(bounds)):
        n_tied += allowed[index] and bounds[index] <= limit
    skipped = int(uniform(key, TIE_ITEMS) * n_tied)
    for index in range(len(bounds)):
        skipped -= allowed[index] and bounds[index] <= limit
        if skipped < 0:
            return index
    return 0


@lean_kernel
def take(solutions: SolutionList, index: int) -> int:
    return keep(solutions.items[solutions.first[index] : solutions.first[index + 1]], solutions.chosen)
