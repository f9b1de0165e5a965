"""CUCB (Chen, Wang and Yuan, 2013), which Kveton, Wen, Ashkan and Szepesvári (2015) call CombUCB1."""

import math
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.base import Belief
from waylore.kernels.compiled import compiled_methods, lean_kernel
from waylore.policies.counting import ItemBounds
from waylore.problems.base import Problem


@compiled_methods
class ItemBoundRule(NamedTuple):
    tries: Floats
    lower: Floats

    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        _lower_to_bounds(costs, self.tries, self.lower, level)
        return oracle.cheapest_at_random(costs, key)  # type: ignore[no-any-return]


@lean_kernel
def _lower_to_bounds(costs: Floats, tries: Floats, lower: Floats, width: float) -> None:
    for item in range(len(costs)):
        costs[item] = max(costs[item] - width / math.sqrt(max(tries[item], 1.0)), lower[item])


class CUCB(ItemBounds):
    """Solves with each item at max(b - scale sqrt(1.5 ln t / its tries), l)."""

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self._rule = ItemBoundRule(self.tries, self._lower)

    def level(self, turn: Any) -> Any:
        return self.scale * np.sqrt(1.5 * np.log(turn))
