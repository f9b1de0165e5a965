"""A `solve` that works through a formulation."""

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.errors import NoSolution
from waylore.highs import Formulation, Solver
from waylore.problems.base import unusable_item

PROGRAM_RESOLUTION = 1e-6

# In the solver's units.
_TYPICAL_COST, _LARGEST_COST, _LEAST_STAKE, _TIE_BREAK = 1e4, 1e7, 1e2, 1e-5


class ProgramOracle:
    """Finds cheapest solutions with a HiGHS model that stays loaded."""

    def __init__(self, formulation: Formulation, n_items: int) -> None:
        self._solver, self._n_items = Solver(formulation), n_items
        # Without these, a tie would go to whichever solution the last solve left nearer, and a seeded run
        # would not repeat. They also keep needless items of zero cost out.
        self._tie_breaks = _TIE_BREAK * np.random.default_rng(0).uniform(0.1, 1, n_items)

    def solve(self, costs: Floats, forced: int | None = None) -> Ints:
        """A cheapest solution, among those that hold the item `forced` if there is one."""
        while True:
            unit = _unit(costs)
            chosen = self._choose(costs / unit, forced)
            # No solution saves more than this stake, so larger costs, such as 1e18 for "never", are settled.
            # If they dwarfed the stake, cut them down and look again.
            stake = np.abs(costs[chosen != (costs < 0)]).sum()
            if not 0 < stake < _LEAST_STAKE * unit:
                return np.flatnonzero(chosen)
            costs = costs.clip(-2 * stake, 2 * stake)

    def _choose(self, costs: Floats, forced: int | None) -> Bools:
        scaled = np.zeros(self._solver.formulation.n_columns)
        scaled[: self._n_items] = costs + self._tie_breaks
        values = self._solver.minimise(scaled, forced=forced).values
        if values is not None:
            return values[: self._n_items] > 0.5
        if forced is not None:
            raise unusable_item(forced)
        raise NoSolution("No choice of items meets all the constraints; loosen or remove one.")


def _unit(costs: Floats) -> float:
    """The solver's tolerances are absolute, so costs must come in a size that suits them."""
    sizes = np.sort(np.abs(costs[costs != 0]))
    if not len(sizes):
        return 1.0
    return float(max(sizes[len(sizes) // 4] / _TYPICAL_COST, sizes[-1] / _LARGEST_COST))
