"""The upper confidence bounds that the cover paper compares with. Costs are minimised, so they point down."""

import math
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between, unknown_name
from waylore.errors import InputError
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import compiled_methods, lean_kernel
from waylore.policies.base import Decision
from waylore.policies.counting import ItemBounds
from waylore.policies.cucb import CUCB
from waylore.policies.listed import SolutionList, least_at_random, solution_list, take
from waylore.policies.rules import RulePolicy
from waylore.problems.base import Problem, list_solutions, require_summed_costs
from waylore.problems.oracle import RESOLUTION

_INSTEAD = "ucb-item or thompson"
_TIES = ("random", "cheapest")
_TRIES, _TOLD, _MEAN = range(3)


def _log_turns(turn: Any) -> Any:
    return np.log(np.maximum(turn - 1, 1))


@compiled_methods
class ArmRule(NamedTuple):
    arms: Floats

    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        memo[0] = arm = _most_hopeful_arm(self.arms, oracle.bounds, oracle.allowed, level, key)
        self.arms[_TRIES, arm] += 1
        return take(oracle, arm)

    def note_costs(self, items: Ints, costs: Floats, memo: Floats) -> None:
        arm, total = int(memo[0]), 0.0
        for cost in costs:
            total += cost
        self.arms[_TOLD, arm] += 1
        self.arms[_MEAN, arm] += (total - self.arms[_MEAN, arm]) / self.arms[_TOLD, arm]


@lean_kernel
def _most_hopeful_arm(arms: Floats, bounds: Floats, allowed: Bools, width: float, key: int) -> int:
    """Until every arm was tried and one was told, the arms take turns."""
    is_any_untried = is_any_told = False
    for arm in range(len(bounds)):
        is_any_untried |= allowed[arm] and arms[_TRIES, arm] == 0
        is_any_told |= allowed[arm] and arms[_TOLD, arm] > 0
    for arm in range(len(bounds)):
        if is_any_untried or not is_any_told:
            bounds[arm] = arms[_TRIES, arm]
        else:
            bounds[arm] = (
                arms[_MEAN, arm] - width / math.sqrt(arms[_TRIES, arm]) if arms[_TOLD, arm] else np.inf
            )
    return least_at_random(bounds, allowed, key)


class UCB1(RulePolicy):
    """Treats each solution as an arm: its mean total - scale sqrt(2 ln(n-1) / its tries).

    The bound suits totals between 0 and 1; `scale` is the width of their true range.
    """

    default_belief = "empirical"

    def __init__(self, scale: float = 1.0) -> None:
        self.scale = number_between(scale, "scale", 0, 1e100)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        require_summed_costs(problem, "ucb1")
        self._solutions = solution_list(list_solutions(problem, "ucb1", _INSTEAD))
        self._rule, self._memo = ArmRule(np.zeros((3, len(self._solutions.bounds)))), np.zeros(1)
        self._has_totals = False

    def level(self, turn: Any) -> Any:
        return self.scale * np.sqrt(2 * _log_turns(turn))

    def must_see(self) -> None:
        return None

    def best(self) -> Ints:
        if not self._has_totals:
            return super().best()
        _, told, mean = self._rule.arms
        size = take(self._solutions, int(np.where(told > 0, mean, np.inf).argmin()))
        items: Ints = self._solutions.chosen[:size].copy()
        return items

    def learn_some(self, decision: Decision, costs: Floats, seen: Bools) -> None:
        raise InputError("ucb1 needs each solution's whole cost; tell a total, or use ucb-item or thompson.")

    def learn_total(self, decision: Decision, total: float) -> None:
        self._rule.note_costs(decision.items, np.array([total]), self._memos.pop(decision.id))
        self._has_totals = True

    def cancel(self, decision: Decision) -> None:
        self._rule.arms[_TRIES, int(self._memos.pop(decision.id)[0])] -= 1


@compiled_methods
class SolutionBoundRule(NamedTuple):
    tries: Floats
    floors: Floats
    tie_share: float
    """The share of a solution's mean that is added to its bound, so that the cheapest wins a tie."""

    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        return _most_hopeful(self, oracle, costs, level, key)


@lean_kernel
def _most_hopeful(
    rule: SolutionBoundRule, solutions: SolutionList, means: Floats, width: float, key: int
) -> int:
    for solution in range(len(solutions.bounds)):
        total, fewest = 0.0, np.inf
        for index in range(solutions.first[solution], solutions.first[solution + 1]):
            item = unsigned(solutions.items[unsigned(index)])
            total, fewest = total + means[item], min(fewest, rule.tries[item])
        bound = max(total - width / math.sqrt(max(fewest, 1.0)), rule.floors[solution])
        solutions.bounds[solution] = bound + rule.tie_share * total
    return take(solutions, least_at_random(solutions.bounds, solutions.allowed, key))


class UCBSolution(ItemBounds):
    """Minimises max(b(S) - scale sqrt(2 ln(n-1) / the fewest tries of an item of S), l(S)) over all S.

    Many solutions tie at their lower bounds. `ties="cheapest"` takes the one of least b(S).
    """

    def __init__(self, scale: float = 1.0, ties: str = "random") -> None:
        super().__init__(scale)
        if ties not in _TIES:
            raise unknown_name("rule for ties", ties, _TIES)
        self.ties = ties

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        require_summed_costs(problem, "ucb-solution")
        self._solutions = solution_list(list_solutions(problem, "ucb-solution", _INSTEAD))
        tie_share = 1e4 * RESOLUTION if self.ties == "cheapest" else 0.0
        self._rule = SolutionBoundRule(self.tries, self._solutions.sums(self._lower), tie_share)

    def level(self, turn: Any) -> Any:
        return self.scale * np.sqrt(2 * _log_turns(turn))


class UCBItem(CUCB):
    """Solves with each item at max(b - scale sqrt((size + 1) ln(n-1) / its tries), l)."""

    def __init__(self, size: float = 1.0, scale: float = 1.0) -> None:
        super().__init__(scale)
        self.size = number_between(size, "size", 0, 1e9)

    def level(self, turn: Any) -> Any:
        return self.scale * np.sqrt((self.size + 1) * _log_turns(turn))
