"""What the policies share that go by how often each item was tried."""

from dataclasses import replace

import numpy as np

from waylore.arrays import Bools, Floats
from waylore.beliefs.base import Belief
from waylore.beliefs.tallied import TalliedBelief
from waylore.checks import number_between, per_item
from waylore.policies.base import Decision, Policy
from waylore.policies.rules import RulePolicy
from waylore.problems.base import Problem


class CountingPolicy(Policy):
    """Open decisions count as tries, so that those made at once do not all explore the same item."""

    default_belief = "empirical"

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self.tries = np.zeros(problem.n_items)
        if isinstance(belief, TalliedBelief):
            self.tries += belief.samples

    def must_see(self) -> Bools | None:
        untried: Bools = self.tries == 0
        return untried

    def opened(self, decision: Decision) -> None:
        np.add.at(self.tries, decision.items, 1.0)

    def learn_some(self, decision: Decision, costs: Floats, seen: Bools) -> None:
        super().learn_some(decision, costs, seen)
        self.cancel(replace(decision, items=decision.items[~seen]))

    def cancel(self, decision: Decision) -> None:
        np.subtract.at(self.tries, decision.items, 1.0)


class ItemBounds(CountingPolicy, RulePolicy):
    """Confidence bounds from each item's mean and tries. `scale` is the width of the costs' range."""

    def __init__(self, scale: float = 1.0) -> None:
        self.scale = number_between(scale, "scale", 0, 1e100)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self._lower = lower_bounds(belief)


def lower_bounds(belief: Belief) -> Floats:
    """The belief's lower bounds, or minus infinity where it has none."""
    if belief.lower is None:
        return np.full(belief.n_items, -np.inf)
    return per_item(belief.lower, "The belief's lower", belief.n_items)


def largest_size(problem: Problem) -> int:
    """The most items in a solution. On a graph with cycles, where that is NP-hard, the fewest."""
    ones = np.ones(problem.n_items)
    return max(len(problem.cheapest(ones if problem.draws_lazily else -ones)), 1)
