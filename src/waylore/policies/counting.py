"""What the policies share that go by how often each item was tried."""

import numpy as np

from waylore.arrays import Bools, Floats
from waylore.beliefs.base import Belief
from waylore.beliefs.tallied import TalliedBelief
from waylore.checks import per_item
from waylore.policies.base import Decision, Policy
from waylore.problems.base import Problem


class CountingPolicy(Policy):
    """Open decisions count as tries, so that those made at once do not all explore the same item."""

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

    def cancel(self, decision: Decision) -> None:
        np.subtract.at(self.tries, decision.items, 1.0)


def lower_bounds(belief: Belief) -> Floats:
    """The belief's lower bounds, or minus infinity where it has none."""
    if belief.lower is None:
        return np.full(belief.n_items, -np.inf)
    return per_item(belief.lower, "The belief's lower", belief.n_items)
