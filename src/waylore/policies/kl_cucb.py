"""KL-UCB (Garivier and Cappé, 2011), applied to each item."""

import math
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.base import Belief
from waylore.checks import number_between
from waylore.covers.families import BERNOULLI, GAUSSIAN, Family, kl, variance_at
from waylore.kernels.compiled import compiled_methods, inlined, lean_kernel
from waylore.policies.assumed_noise import assumed_family
from waylore.policies.counting import CountingPolicy, lower_bounds
from waylore.policies.rules import RulePolicy
from waylore.problems.base import Problem


@inlined
def _least_mean(law: int, mean: float, budget: float, guess: float) -> float:
    """The least q with KL(mean, q) <= budget, by Newton's method on ln q, in which KL is convex."""
    if law == GAUSSIAN:
        return mean - math.sqrt(2 * budget)
    if mean <= 0 or budget <= 0:
        return mean
    other = guess if 0 < guess < mean else mean / 2
    for _ in range(200):
        step = (kl(law, mean, other) - budget) * variance_at(law, other) / (other * (mean - other))
        other *= math.exp(max(step, -2.0))
        if abs(step) < 1e-7 * (1 - other / mean) or other < 1e-100 * mean:
            break
    return other


@compiled_methods
class DivergenceRule(NamedTuple):
    tries: Floats
    lower: Floats
    family: Family
    guesses: Floats
    """Each item's last bound, from which the next is found in a step or two."""

    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        _lower_to_bounds(self, costs, level)
        return oracle.cheapest_at_random(costs, key)  # type: ignore[no-any-return]


@lean_kernel
def _lower_to_bounds(rule: DivergenceRule, costs: Floats, level: float) -> None:
    law, origin, unit = rule.family
    for item in range(len(costs)):
        mean = (costs[item] - origin[item]) / unit[item]
        inside = min(mean, 1.0) if law == BERNOULLI else mean
        bound = rule.guesses[item] = _least_mean(
            law, inside, level / max(rule.tries[item], 1.0), rule.guesses[item]
        )
        costs[item] = max(origin[item] + unit[item] * (bound + (mean - inside)), rule.lower[item])


class KLCUCB(CountingPolicy, RulePolicy):
    """Solves with each item at the least q for which T KL(b, q) <= ln t + log_log ln ln t.

    Under `"bernoulli"` noise, costs lie from their lower bound to `scale` above it. Under `"gaussian"`,
    `scale` is their deviation. `"exponential"` needs none.
    """

    def __init__(self, noise: str | None = None, scale: float | None = None, log_log: float = 0.0) -> None:
        self.noise = noise
        self.scale = None if scale is None else number_between(scale, "scale", 1e-100, 1e100)
        self.log_log = number_between(log_log, "log_log", 0, 1e6)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        family = assumed_family(belief, self.noise, self.scale)
        self._rule = DivergenceRule(self.tries, lower_bounds(belief), family, np.zeros(problem.n_items))

    def level(self, turn: Any) -> Any:
        return np.log(turn) + self.log_log * np.log(np.maximum(np.log(turn), 1))
