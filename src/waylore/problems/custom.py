"""A problem made from a user's function."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import indices, whole_number
from waylore.problems.base import Problem


class CustomProblem(Problem):
    """`solve(costs)` gets one cost per item, and returns the indices of a cheapest solution."""

    def __init__(self, n_items: int, solve: Callable[[Floats], ArrayLike]) -> None:
        self.n_items = whole_number(n_items, "n_items", 1)
        self._function = solve

    def _solve(self, costs: Floats) -> Ints:
        return indices(self._function(costs.copy()), "the result of your solve function", self.n_items).copy()
