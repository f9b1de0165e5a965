"""What every problem offers, and the extras that some policies ask for."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import finite_vector
from waylore.draws import CostTable, Draw, all_costs


class Problem(ABC):
    """Says which sets of items are feasible, and finds the cheapest."""

    n_items: int

    def solve(self, costs: ArrayLike) -> Ints:
        """The items of a cheapest solution, given one cost per item."""
        return self._solve(finite_vector(costs, "costs", self.n_items))

    @abstractmethod
    def _solve(self, costs: Floats) -> Ints:
        """`solve`, for costs that are already checked."""

    def decide(self, table: CostTable, draw: Draw) -> Ints:
        """The solution that a learner plays under a draw of its belief."""
        return self._solve(all_costs(table, draw))

    def value(self, items: Ints, costs: Floats) -> float:
        """The expected cost of a solution when the items have these means."""
        return float(np.sum(costs[items]))


@runtime_checkable
class Steerable(Protocol):
    """A problem that can be made to use a given item."""

    def usable_items(self) -> Ints:
        """The items for which `solve_containing` has an answer."""

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        """A cheapest solution among those that hold the item."""
