"""Policies whose arithmetic is a rule: a named tuple whose methods run in a compiled loop, and as Python."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import Belief
from waylore.draws import AT_MEAN, MEAN
from waylore.kernels.compiled import default_method
from waylore.policies.base import Decision, Policy
from waylore.problems.oracle import Oracle

if TYPE_CHECKING:
    from waylore.problems.base import Problem


class Rule(Protocol):
    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        """Leave a solution in `oracle.chosen`, and return its size.

        `costs` are the belief's, and may be overwritten. `memo` comes back with the decision's costs.
        """


@default_method
def note_costs(self: Any, items: Ints, costs: Floats, memo: Floats) -> None:
    """Most rules learn only through the belief."""


class CompiledPolicy(NamedTuple):
    rule: Rule
    oracle: Oracle | None
    level: Callable[[Any], Any]
    """From turns to the one number in which they differ, such as a bound's width. It takes arrays too."""
    kind: int = MEAN
    """How the belief is read, at that level."""
    tries: Floats | None = None
    """Counts that the loop must raise for each item played."""
    memo_size: int = 0


class AnyOracle:
    """Any problem's solver, for a rule that runs as Python."""

    def __init__(self, solve: Callable[[Floats, int], Ints]) -> None:
        self._solve = solve

    def cheapest_at_random(self, costs: Floats, key: int) -> int:
        self.chosen = self._solve(costs, key)
        return len(self.chosen)


class RulePolicy(Policy):
    """`start` must set `_rule`, and `_solutions` if the rule picks from a list."""

    _rule: Any
    _solutions: Any = None
    _memo: Floats = np.empty(0)

    def start(self, problem: "Problem", belief: Belief) -> None:
        super().start(problem, belief)
        self._memos: dict[int, Floats] = {}

    @abstractmethod
    def level(self, turn: Any) -> Any:
        """See `CompiledPolicy.level`."""

    def choose(self, turn: int, key: int) -> Ints:
        oracle = self._solutions.without(self.unavailable) if self._solutions else AnyOracle(self._cheapest)
        means = self.belief.checked_costs(AT_MEAN).copy()
        size = self._rule.choose_with(oracle, float(self.level(turn)), key, means, self._memo)
        return oracle.chosen[:size].copy()

    def opened(self, decision: Decision) -> None:
        if len(self._memo):
            self._memos[decision.id] = self._memo.copy()

    def learn(self, decision: Decision, costs: Floats) -> None:
        super().learn(decision, costs)
        if len(self._memo):
            self._rule.note_costs(decision.items, costs, self._memos.pop(decision.id))

    def cancel(self, decision: Decision) -> None:
        self._memos.pop(decision.id, None)

    def compiled(self) -> CompiledPolicy | None:
        oracle, tries = self._solutions or self.problem.oracle, getattr(self, "tries", None)
        return CompiledPolicy(self._rule, oracle, self.level, MEAN, tries, len(self._memo))
