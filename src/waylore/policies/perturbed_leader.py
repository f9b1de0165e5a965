"""Follow the perturbed leader, with geometric resampling (Neu and Bartók, 2013)."""

import math
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between, whole_number
from waylore.errors import InputError
from waylore.kernels.compiled import compiled_methods, lean_kernel
from waylore.kernels.keyed_random import uniform
from waylore.policies.base import Decision
from waylore.policies.counting import largest_size, lower_bounds
from waylore.policies.rules import RulePolicy
from waylore.problems.base import Problem


@compiled_methods
class LeaderRule(NamedTuple):
    losses: Floats
    """Each item's estimated total cost so far."""
    lower: Floats
    scale: float
    patience: float
    """The most resamples, times the learning rate."""

    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        """`memo[i]` counts the draws until item i was chosen again: an estimate of 1 / its chance."""
        _perturb(self.losses, self.scale / level, key, 0, costs)
        size = oracle.cheapest_at_random(costs, key)
        most, draws = math.ceil(self.patience / level), 1
        waiting = _mark(oracle.chosen[:size], memo, most)
        while waiting and draws < most:
            _perturb(self.losses, self.scale / level, key, draws, costs)
            size = oracle.cheapest_at_random(costs, key)
            waiting -= _settle(oracle.chosen[:size], memo, most, draws)
            draws += 1
        _perturb(self.losses, self.scale / level, key, 0, costs)
        return oracle.cheapest_at_random(costs, key)  # type: ignore[no-any-return]

    def note_costs(self, items: Ints, costs: Floats, memo: Floats) -> None:
        _add_losses(self.losses, self.lower, items, costs, memo)


@lean_kernel
def _perturb(losses: Floats, reach: float, key: int, draw: int, costs: Floats) -> None:
    for item in range(len(costs)):
        costs[item] = losses[item] + reach * math.log(uniform(key, draw * len(costs) + item))


@lean_kernel
def _mark(items: Ints, memo: Floats, most: int) -> int:
    memo[:] = 0.0
    for item in items:
        memo[item] = most
    return len(items)


@lean_kernel
def _settle(items: Ints, memo: Floats, most: int, draws: int) -> int:
    count = 0
    for item in items:
        if memo[item] == most:
            memo[item] = draws
            count += 1
    return count


@lean_kernel
def _add_losses(losses: Floats, lower: Floats, items: Ints, costs: Floats, memo: Floats) -> None:
    """Every item costs its lower bound for certain; only the excess is estimated."""
    for item in range(len(losses)):
        losses[item] += lower[item]
    for index in range(len(items)):
        losses[items[index]] += memo[items[index]] * (costs[index] - lower[items[index]])


class PerturbedLeader(RulePolicy):
    """For costs that an adversary picks, from their lower bounds (or else 0) to `scale` above them.

    It solves with each item at its estimated total, less an exponential of mean scale / rate. With d items
    the rate is sqrt((ln d + 1) / (2 d horizon)), unless given. Without a `horizon`, the turn stands in.
    """

    default_belief = "empirical"

    def __init__(self, horizon: int | None = None, scale: float = 1.0, rate: float | None = None) -> None:
        self.horizon = None if horizon is None else whole_number(horizon, "horizon", 1, 10**15)
        self.scale = number_between(scale, "scale", 1e-100, 1e100)
        self.rate = None if rate is None else number_between(rate, "rate", 1e-9, 1e9)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        lower = np.zeros(problem.n_items) if belief.lower is None else lower_bounds(belief)
        patience = 1 / (2 * math.e * largest_size(problem))
        self._rule = LeaderRule(np.zeros(problem.n_items), lower, self.scale, patience)
        self._memo = np.zeros(problem.n_items)

    def level(self, turn: Any) -> Any:
        n_items = self.problem.n_items
        return self.rate or np.sqrt((math.log(n_items) + 1) / (2 * n_items * (self.horizon or turn)))

    def must_see(self) -> None:
        return None

    def learn_some(self, decision: Decision, costs: Floats, seen: Bools) -> None:
        raise InputError("perturbed-leader needs the cost of each item played; use cucb or thompson.")

    def learn_total(self, decision: Decision, total: float) -> None:
        raise InputError("perturbed-leader needs the cost of each item played; use ucb1 or thompson.")
