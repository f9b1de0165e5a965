"""What every policy offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import Belief
from waylore.draws import Draw
from waylore.problems.base import Problem


@dataclass(frozen=True, eq=False, slots=True)
class Decision:
    """A solution to carry out. `id` counts the learner's decisions from 0."""

    id: int
    items: Ints


class Policy(ABC):
    """Turns a belief into decisions. A learner works on its own copy, so one object can configure many."""

    def start(self, problem: Problem, belief: Belief) -> None:
        """Called once, when the learner is made. Raises `InputError` if the policy cannot work here."""
        self.problem, self.belief = problem, belief

    @abstractmethod
    def choose(self, turn: int, key: int) -> Ints:
        """The items of decision number `turn`, counted from 1. All randomness comes from `key`."""

    def learn(self, decision: Decision, costs: Floats) -> None:
        self.belief.update(decision.items, costs)

    def cancel(self, decision: Decision) -> None:  # noqa: B027 - most policies keep no open decisions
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
