"""What every policy offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import indices
from waylore.draws import Draw

if TYPE_CHECKING:  # A router uses policies, and should not wait for the problems' solvers to load.
    from waylore.problems.base import Problem


@dataclass(frozen=True, eq=False, slots=True)
class Decision:
    """A solution to carry out. `id` counts the learner's decisions from 0."""

    id: int
    items: Ints


def frozen(items: Ints) -> Ints:
    copy = np.array(items, dtype=np.int64)
    copy.setflags(write=False)
    return copy


class Policy(ABC):
    """Turns a belief into decisions. A learner works on its own copy, so one object can configure many."""

    def start(self, problem: "Problem", belief: Belief) -> None:
        """Called once, when the learner is made. Raises `InputError` if the policy cannot work here."""
        self.problem, self.belief = problem, belief

    @abstractmethod
    def choose(self, turn: int, key: int) -> Ints:
        """The items of decision number `turn`, counted from 1. All randomness comes from `key`."""

    def checked_choice(self, turn: int, key: int) -> Ints:
        """`choose`, as a read-only array of its own. A user's policy has its indices checked."""
        items = self.choose(turn, key)
        if not type(self).choose.__module__.startswith("waylore."):
            items = indices(items, f"The choice of {type(self).__name__}", self.problem.n_items)
        return frozen(items)

    def must_see(self) -> Bools | None:
        """The items that need a sample before `choose` can work. The learner first plays a cover of them."""
        return self.belief.unknown()

    def opened(self, decision: Decision) -> None:  # noqa: B027 - most policies keep no open decisions
        """A decision was handed out, be it this policy's choice or one of the first cover."""

    def check(self, decision: Decision, costs: Floats) -> None:
        """Raise the `InputError` that `learn` would, and change nothing."""
        self.belief.check(decision.items, costs)

    def learn(self, decision: Decision, costs: Floats) -> None:
        self.belief.update(decision.items, costs)

    def cancel(self, decision: Decision) -> None:  # noqa: B027
        """The decision will never be told."""


class DrawPolicy(Policy):
    """Plays the best solution under one reading of the belief. These policies also drive a `Router`."""

    @abstractmethod
    def draw(self, turn: int, key: int) -> Draw: ...

    def detour(self, turn: int, key: int) -> float | None:
        """None, or a number in [0, 1) that picks an item which this decision must use."""
        return None

    def choose(self, turn: int, key: int) -> Ints:
        draw = self.draw(turn, key)
        return self.problem.decide(self.belief.table(draw), draw)
