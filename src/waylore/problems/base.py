"""What every problem offers, and the extras that some policies ask for."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from waylore.arrays import Floats, Ints
from waylore.checks import finite_vector, whole_number
from waylore.draws import CostTable, Draw, all_costs
from waylore.errors import InputError, NoSolution
from waylore.highs import Formulation
from waylore.problems.oracle import RESOLUTION

MAX_SOLUTIONS = 100_000
MAX_COST = 1e300
"""Sums of larger costs could overflow."""


class TooLarge(InputError):
    """The problem is above the stated size of a method, such as one that lists every solution."""


class Problem(ABC):
    """Says which sets of items are feasible, and finds the cheapest."""

    n_items: int
    resolution = RESOLUTION
    """The least share of a cost that the solver notices. Policies break ties by adding up to that much."""
    draws_lazily = False
    """Whether `decide` asks only for the costs that it needs."""
    question: Hashable = None
    """What tells this round's solutions from another's, such as a router's two ends."""
    oracle: Any = None
    """The solver as an `Oracle` for compiled loops, if it has that form."""

    def solve(self, costs: ArrayLike) -> Ints:
        """The items of a cheapest solution, given one cost per item."""
        return self._solve(self.checked_costs(costs))

    def checked_costs(self, costs: ArrayLike, name: str = "costs") -> Floats:
        """One finite number per item, small enough to add up."""
        vector = finite_vector(costs, name, self.n_items)
        if np.abs(vector).max(initial=0.0) > MAX_COST:
            item = int(np.abs(vector).argmax())
            raise InputError(
                f"{name}[{item}] is {vector[item]:g}, and sums could overflow; keep sizes below {MAX_COST:g}."
            )
        return vector

    @abstractmethod
    def _solve(self, costs: Floats) -> Ints:
        """`solve`, for costs that are already checked."""

    def cheapest(self, costs: Floats) -> Ints:
        """An unchecked `solve` for costs that a cover made up, which a user cannot be asked to mend."""
        return self._solve(costs)

    def decide(self, table: CostTable, draw: Draw) -> Ints:
        """The solution that a learner plays under a draw of its belief."""
        return self._solve(all_costs(table, draw))

    def arrange(self, items: Ints) -> Ints:
        """The sorted items of a solution, in the order that `solve` would give them."""
        return items

    def value(self, items: Ints, costs: Floats) -> float:
        """The expected cost of a solution when the items have these means."""
        return float(np.take(costs, items).sum())

    @property
    def sums_costs(self) -> bool:
        """Whether a solution costs the sum of its items."""
        return type(self).value is Problem.value

    def _check_steering(self, item: int, costs: ArrayLike) -> tuple[int, Floats]:
        return whole_number(item, "item", 0, self.n_items - 1), self.checked_costs(costs)


@runtime_checkable
class Steerable(Protocol):
    """A problem that can be made to use a given item."""

    def usable_items(self) -> Ints:
        """The items for which `solve_containing` has an answer."""

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        """A cheapest solution among those that hold the item."""


@runtime_checkable
class Enumerable(Protocol):
    """A problem that can list its solutions."""

    def all_solutions(self, limit: int = MAX_SOLUTIONS) -> list[Ints]:
        """Every solution, once. Raises `TooLarge` if there are more than `limit`."""


@runtime_checkable
class Formulated(Protocol):
    """A problem that can be written as an integer program."""

    def formulation(self) -> Formulation:
        """Its whole points, cut down to the first `n_items` columns, are exactly the solutions."""


def unusable_item(item: int) -> NoSolution:
    return NoSolution(f"No solution holds item {item}; pick one of `usable_items()`.")


def too_many_solutions(limit: int) -> TooLarge:
    return TooLarge(f"The problem has more than {limit:,} solutions, which is too many to list.")


def require_summed_costs(problem: Problem, who: str) -> None:
    if not problem.sums_costs:
        raise InputError(
            f"{who} needs a problem whose solutions cost the sum of their items, and "
            f"{type(problem).__name__} is not one. Learn it with thompson or bayes-ucb."
        )


def list_solutions(problem: Problem, who: str, instead: str, limit: int = MAX_SOLUTIONS) -> list[Ints]:
    """All solutions, or an error that says why `who` cannot have them and to use `instead`."""
    if not isinstance(problem, Enumerable):
        raise InputError(
            f"{who} needs a list of all solutions, which {type(problem).__name__} cannot give. "
            f"Give it `all_solutions`, or use {instead}."
        )
    try:
        return problem.all_solutions(limit)
    except TooLarge as error:
        raise TooLarge(f"{who} needs a list of all solutions. {error} Use {instead}.") from None


def incidence(solutions: Sequence[Ints], n_items: int) -> csr_array:
    """One row per solution, which counts how often it holds each item."""
    starts = np.cumsum([0, *map(len, solutions)])
    items = np.concatenate([np.empty(0, dtype=np.int64), *solutions])
    matrix = csr_array((np.ones(len(items)), items, starts), shape=(len(solutions), n_items))
    matrix.sum_duplicates()
    return matrix


def row_items(matrix: csr_array) -> list[Ints]:
    """The reverse of `incidence`, with each item once."""
    return [matrix.indices[start:end] for start, end in pairwise(matrix.indptr.tolist())]
