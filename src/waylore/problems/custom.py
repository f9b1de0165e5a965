"""A problem made from a user's functions."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import indices, whole_number
from waylore.errors import InputError
from waylore.highs import Formulation
from waylore.problems.base import MAX_SOLUTIONS, Problem, too_many_solutions


class CustomProblem(Problem):
    """`solve(costs)` gets one cost per item, maybe negative, and returns the indices of a cheapest solution.

    Each further argument opens the policies and methods that need it. `solve_containing(item, costs)` returns
    a cheapest solution that holds one of `usable_items` (by default, any item). `all_solutions()` yields
    every solution once. `formulation` is the problem as an integer program.
    """

    def __init__(
        self,
        n_items: int,
        solve: Callable[[Floats], ArrayLike],
        *,
        solve_containing: Callable[[int, Floats], ArrayLike] | None = None,
        usable_items: ArrayLike | None = None,
        all_solutions: Callable[[], Iterable[ArrayLike]] | None = None,
        formulation: Formulation | None = None,
    ) -> None:
        self.n_items = whole_number(n_items, "n_items", 1)
        if not callable(solve):
            raise InputError(f"solve must be a function from costs to item indices, not {solve!r}.")
        self._function = solve
        # The protocols ask whether a method exists, so each one is attached only if it can work.
        if solve_containing is not None:
            usable = np.arange(self.n_items) if usable_items is None else usable_items
            self._usable = np.unique(indices(usable, "usable_items", self.n_items))
            self._steer = solve_containing
            self.solve_containing, self.usable_items = self._solve_containing, self._usable_items
        elif usable_items is not None:
            raise InputError("usable_items lists what solve_containing can be asked for; give that too.")
        if all_solutions is not None:
            self._enumerate, self.all_solutions = all_solutions, self._all_solutions
        if formulation is not None:
            self._program, self.formulation = _checked(formulation, self.n_items), self._formulation

    def _items(self, result: ArrayLike, function: str) -> Ints:
        listed = sorted(result) if isinstance(result, set | frozenset) else result
        return indices(listed, f"the result of your {function} function", self.n_items).copy()

    def _solve(self, costs: Floats) -> Ints:
        return self._items(self._function(costs.copy()), "solve")

    def _usable_items(self) -> Ints:
        return self._usable.copy()

    def _solve_containing(self, item: int, costs: Floats) -> Ints:
        item, costs = self._check_steering(item, costs)
        items = self._items(self._steer(item, costs.copy()), "solve_containing")
        if item not in items:
            raise InputError(
                f"Your solve_containing function was asked for item {item}, but its result lacks it. "
                "If no solution holds that item, leave it out of usable_items."
            )
        return items

    def _all_solutions(self, limit: int = MAX_SOLUTIONS) -> list[Ints]:
        solutions = list(islice(self._enumerate(), limit + 1))
        if len(solutions) > limit:
            raise too_many_solutions(limit)
        return [self._items(solution, "all_solutions") for solution in solutions]

    def _formulation(self) -> Formulation:
        return self._program


def _checked(formulation: Formulation, n_items: int) -> Formulation:
    if not isinstance(formulation, Formulation) or formulation.n_columns < n_items:
        raise InputError(f"formulation must be a waylore.Formulation with at least {n_items} columns.")
    least, most = formulation.least, formulation.most
    if not (formulation.integer & (least >= 0) & (most <= 1))[:n_items].all():
        raise InputError(f"The first {n_items} columns of formulation are the items; make them binary.")
    if not np.isfinite([least, most]).all():
        raise InputError("Give every column of formulation a finite `least` and `most`.")
    return formulation
