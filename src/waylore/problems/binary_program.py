"""Any choice of items under linear constraints."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.errors import InputError
from waylore.highs import Formulation
from waylore.problems.base import MAX_SOLUTIONS, Problem, TooLarge, too_many_solutions
from waylore.problems.program import PROGRAM_RESOLUTION, ProgramOracle

ROUNDING = 1e-12
"""A sum may pass its limit by this share, so that 0.1 + 0.2 fits into 0.3."""
_MAX_PARTIAL_CELLS = 20_000_000


class BinaryProgram(Problem):
    """The solutions are the 0-1 vectors x with `lower <= matrix @ x <= upper`. Column i is item i.

    `matrix` may be a SciPy sparse array.
    """

    resolution = PROGRAM_RESOLUTION

    def __init__(self, matrix: Any, *, lower: ArrayLike = -math.inf, upper: ArrayLike = math.inf) -> None:
        self._formulation = Formulation(matrix, lower=lower, upper=upper)
        self.n_items = self._formulation.n_columns
        if not self.n_items:
            raise InputError(f"{type(self).__name__} needs at least one item.")

    @cached_property
    def _oracle(self) -> ProgramOracle:
        return ProgramOracle(self._formulation, self.n_items)

    def _solve(self, costs: Floats) -> Ints:
        return self._oracle.solve(costs)

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        item, costs = self._check_steering(item, costs)
        return self._oracle.solve(costs, item)

    def usable_items(self) -> Ints:
        return self._usable.copy()

    @cached_property
    def _usable(self) -> Ints:
        costs = np.full(self.n_items, -1.0)
        while costs[solution := self._solve(costs)].any():
            costs[solution] = 0.0
        return np.flatnonzero(costs == 0)

    def formulation(self) -> Formulation:
        return self._formulation

    def all_solutions(self, limit: int = MAX_SOLUTIONS) -> list[Ints]:
        """Decide item by item, and keep the partial choices that each row by itself could still accept."""
        form = self._formulation
        columns = form.matrix.tocsc()
        may_rise, may_fall = columns.maximum(0).sum(axis=1), columns.minimum(0).sum(axis=1)
        rounding = ROUNDING * (may_rise - may_fall)
        lower, upper = form.lower - rounding, form.upper + rounding
        if ((may_rise < lower) | (may_fall > upper)).any():
            return []
        # With limits on one side only, every partial choice ends in a solution, so their count is telling.
        one_sided = not may_fall.any() and ((lower <= 0).all() or (may_rise <= upper).all())
        sums = np.zeros((1, form.n_rows))
        chosen = np.zeros((1, -(-self.n_items // 8)), dtype=np.uint8)
        for item in range(self.n_items):
            entries = slice(columns.indptr[item], columns.indptr[item + 1])
            rows, weights = columns.indices[entries], columns.data[entries]
            may_rise[rows] -= np.maximum(weights, 0)
            may_fall[rows] -= np.minimum(weights, 0)
            low, high = (lower - may_rise)[rows], (upper - may_fall)[rows]
            left, taken = (
                ((s >= low) & (s <= high)).all(axis=1) for s in (sums[:, rows], sums[:, rows] + weights)
            )
            n_left, count = int(left.sum()), int(left.sum() + taken.sum())
            if count > limit and (one_sided or item == self.n_items - 1):
                raise too_many_solutions(limit)
            if count > 20 * limit + 10_000 or count * (form.n_rows + chosen.shape[1]) > _MAX_PARTIAL_CELLS:
                raise TooLarge(
                    f"The first {item + 1} items already combine in {count:,} ways, too many to list."
                )
            sums, chosen = (np.concatenate([array[left], array[taken]]) for array in (sums, chosen))
            sums[n_left:, rows] += weights
            chosen[n_left:, item // 8] |= 128 >> item % 8
        return [np.unpackbits(bits).nonzero()[0] for bits in chosen]
