"""A `solve` that works through a formulation."""

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.errors import NoSolution
from waylore.highs import Formulation, Solver
from waylore.problems.base import unusable_item

_TYPICAL_COST, _LARGEST_COST, _TIE_BREAK = 1e4, 1e12, 1e-5


class ProgramOracle:
    """Finds cheapest solutions with a HiGHS model that stays loaded."""

    def __init__(self, formulation: Formulation, n_items: int) -> None:
        self._solver, self._n_items = Solver(formulation), n_items
        # Without these, a tie would go to whichever solution the last solve left nearer, and a seeded run
        # would not repeat. They also keep needless items of zero cost out.
        self._tie_breaks = _TIE_BREAK * np.random.default_rng(0).uniform(0.1, 1, n_items)

    def solve(self, costs: Floats, forced: int | None = None) -> Ints:
        """A cheapest solution, among those that hold the item `forced` if there is one."""
        scaled = np.zeros(self._solver.formulation.n_columns)
        scaled[: self._n_items] = costs / _unit(costs) + self._tie_breaks
        values = self._solver.minimise(scaled, forced=forced).values
        if values is not None:
            return np.flatnonzero(values[: self._n_items] > 0.5)
        if forced is not None:
            raise unusable_item(forced)
        raise NoSolution("No choice of items meets all the constraints; loosen or remove one.")


def _unit(costs: Floats) -> float:
    """The solver's tolerances are absolute, so costs must come in a size that suits them."""
    sizes = np.sort(np.abs(costs[costs != 0]))
    if not len(sizes):
        return 1.0
    return float(max(sizes[len(sizes) // 4] / _TYPICAL_COST, sizes[-1] / _LARGEST_COST))
