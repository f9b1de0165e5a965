"""Boosted Gaussian combinatorial Thompson sampling, BG-CTS (Zhang and Combes, 2024)."""

import math
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.base import Belief
from waylore.checks import number_between, whole_number
from waylore.kernels.compiled import compiled_methods, lean_kernel
from waylore.kernels.keyed_random import normal
from waylore.policies.assumed_noise import assumed_sd
from waylore.policies.counting import CountingPolicy, largest_size
from waylore.policies.rules import RulePolicy
from waylore.problems.base import Problem


@compiled_methods
class BoostRule(NamedTuple):
    tries: Floats
    noise_sd: Floats

    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        _shake(costs, self.tries, self.noise_sd, level, key)
        return oracle.cheapest_at_random(costs, key)  # type: ignore[no-any-return]


@lean_kernel
def _shake(costs: Floats, tries: Floats, noise_sd: Floats, boost: float, key: int) -> None:
    for item in range(len(costs)):
        costs[item] += boost * noise_sd[item] / math.sqrt(max(tries[item], 1.0)) * normal(key, item)


class BoostedThompson(CountingPolicy, RulePolicy):
    """Draws each item from N(b, 2 g noise_sd^2 / T), whatever the belief's own posterior.

    g = (1 + margin) (ln t + (m + 2) ln ln t + m / 2 ln(1 + e / margin)) / ln t, where m is `size`, the most
    items in a solution. `noise_sd` is that of a Gaussian belief, or else 1/2, as for a range of 1.
    """

    def __init__(self, noise_sd: float | None = None, margin: float = 0.1, size: int | None = None) -> None:
        self.noise_sd = None if noise_sd is None else number_between(noise_sd, "noise_sd", 0, 1e100)
        self.margin = number_between(margin, "margin", 1e-9, 1e3)
        self.size = None if size is None else whole_number(size, "size", 1)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self._size = self.size or largest_size(problem)
        self._rule = BoostRule(self.tries, assumed_sd(belief, self.noise_sd))

    def level(self, turn: Any) -> Any:
        log, size = np.log(np.maximum(turn, 3)), self._size
        excess = (size + 2) * np.log(log) + size / 2 * math.log1p(math.e / self.margin)
        return np.sqrt(2 * (1 + self.margin) * (1 + excess / log))
