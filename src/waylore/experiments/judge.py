"""What a decision truly costs, and what the best one of its round would have."""

import functools

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.checks import finite_vector
from waylore.errors import InputError
from waylore.experiments.compiled_loop import total_cost
from waylore.problems.base import Enumerable, Problem, TooLarge, incidence
from waylore.problems.custom import CustomProblem

_ROUNDING = 1e-6


class Judge:
    """Scores solutions of `problem` under the means that it was last shown."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._sums_costs = problem, problem.sums_costs
        self._means: Floats = np.empty(0)
        self._unavailable: Array | None = None
        self.best: Ints | None = None
        """None if the round has no solution."""
        self.best_cost = 0.0
        self._solutions: list[Ints] = []
        # A user's solver may be a heuristic, while a list of all solutions leaves no doubt.
        is_users = isinstance(problem, CustomProblem) or not type(problem).__module__.startswith("waylore.")
        if is_users and self._sums_costs and isinstance(problem, Enumerable):
            try:
                self._solutions = problem.all_solutions()
            except TooLarge:
                return
            self._holds = incidence(self._solutions, problem.n_items)

    def show(self, means: Floats, unavailable: Array | None = None) -> None:
        if unavailable is None and self._unavailable is None and np.array_equal(means, self._means):
            return
        problem = self._problem
        self._means, self._unavailable = finite_vector(means, "means", problem.n_items).copy(), unavailable
        if not self._sums_costs:  # Learners repeat themselves, and a value may be an integral.
            self._value = functools.lru_cache(maxsize=256)(self._value_of)
        costs = self._means.copy()
        if unavailable is not None:
            costs[unavailable] = 4 * np.abs(costs).sum() or 1.0
        best = self._solutions[(self._holds @ costs).argmin()] if self._solutions else problem.solve(costs)
        self.best = (
            None if unavailable is not None and unavailable[best].any() else np.asarray(best, np.int64)
        )
        self.best_cost = 0.0 if self.best is None else self._cost(self.best)

    def _value_of(self, items: bytes) -> float:
        return self._problem.value(np.frombuffer(items, dtype=np.int64), self._means)

    def _cost(self, items: Ints) -> float:
        return total_cost(items, self._means) if self._sums_costs else self._value(items.tobytes())

    def cost(self, items: Ints) -> float:
        cost = self._cost(items)
        if cost < self.best_cost and self.best_cost - cost > _ROUNDING * np.abs(self._means[items]).sum():
            raise InputError(
                f"A decision costs {cost:g} under the true means, less than the {self.best_cost:g} of what "
                "`solve` calls best, so the regret would be wrong. Either the decision is not feasible, "
                "or the solver is inexact: then give the problem `all_solutions`, or simulate with an exact "
                "`judge`."
            )
        return cost
