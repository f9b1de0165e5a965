"""ESCB-2 (Combes, Talebi, Proutiere and Lelarge, 2015)."""

import math
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between, whole_number
from waylore.draws import AT_MEAN
from waylore.errors import InputError
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import compiled_methods, lean_kernel
from waylore.policies.counting import ItemBounds
from waylore.policies.escb_program import least_bound
from waylore.policies.listed import SolutionList, least_at_random, solution_list, take
from waylore.policies.rules import CompiledPolicy
from waylore.problems.base import MAX_SOLUTIONS, Formulated, Problem, list_solutions, require_summed_costs
from waylore.problems.oracle import break_ties

_SOLVER_RESOLUTION = 1e-6


@compiled_methods
class EllipsoidRule(NamedTuple):
    tries: Floats
    doubts: Floats
    """Scratch: 1 / T."""

    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        return _most_hopeful(self, oracle, costs, level, key)


@lean_kernel
def _most_hopeful(rule: EllipsoidRule, solutions: SolutionList, means: Floats, width: float, key: int) -> int:
    for item in range(len(means)):
        rule.doubts[item] = 1 / max(rule.tries[item], 1.0)
    for solution in range(len(solutions.bounds)):
        total = doubt = 0.0
        for index in range(solutions.first[solution], solutions.first[solution + 1]):
            item = unsigned(solutions.items[unsigned(index)])
            total, doubt = total + means[item], doubt + rule.doubts[item]
        solutions.bounds[solution] = total - width * math.sqrt(doubt)
    return take(solutions, least_at_random(solutions.bounds, solutions.allowed, key))


class ESCB(ItemBounds):
    """Minimises b(S) - scale sqrt(f / 2 * the sum over S of 1 / T), with f = ln t + log_log ln ln t.

    It lists up to `max_listed` solutions. With more, each decision solves an integer program.
    """

    def __init__(self, scale: float = 1.0, log_log: float = 0.0, max_listed: int = MAX_SOLUTIONS) -> None:
        super().__init__(scale)
        self.log_log = number_between(log_log, "log_log", 0, 1e9)
        self.max_listed = whole_number(max_listed, "max_listed", 0, MAX_SOLUTIONS)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        require_summed_costs(problem, "escb")
        self._rule = EllipsoidRule(self.tries, np.empty(problem.n_items))
        try:
            listed = list_solutions(problem, "escb", "cucb or thompson", self.max_listed)
            self._solutions = solution_list(listed)
        except InputError:
            if not isinstance(problem, Formulated):
                raise
            self._solutions, self._formulation = None, problem.formulation()

    def level(self, turn: Any) -> Any:
        return self.scale * np.sqrt((np.log(turn) + self.log_log * np.log(np.maximum(np.log(turn), 1))) / 2)

    def choose(self, turn: int, key: int) -> Ints:
        if self._solutions:
            return super().choose(turn, key)
        means = self.belief.checked_costs(AT_MEAN).copy()
        break_ties(means, key, _SOLVER_RESOLUTION)
        doubts = 1 / np.maximum(self.tries, 1)
        items = least_bound(self._formulation, means, doubts, self.level(turn), self.unavailable)
        return self.problem.arrange(items)

    def compiled(self) -> CompiledPolicy | None:
        return super().compiled() if self._solutions else None
