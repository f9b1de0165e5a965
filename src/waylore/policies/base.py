"""What every policy offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import indices
from waylore.draws import AT_MEAN, SAMPLE, Draw, FixedCosts
from waylore.errors import NoSolution
from waylore.problems.oracle import break_ties

if TYPE_CHECKING:  # A router uses policies, and should not wait for the problems' solvers to load.
    from waylore.policies.rules import CompiledPolicy
    from waylore.problems.base import Problem


@dataclass(frozen=True, eq=False, slots=True)
class Decision:
    """A solution to carry out. `id` counts the learner's decisions from 0."""

    id: int
    items: Ints
    context: Floats | None = None
    """What was known about the round when the decision was asked for."""


def frozen(items: Ints) -> Ints:
    copy = np.array(items, dtype=np.int64)
    copy.setflags(write=False)
    return copy


class Policy(ABC):
    """Turns a belief into decisions. A learner works on its own copy, so one object can configure many."""

    default_belief: str | None = None
    """The belief that an experiment file pairs it with. None takes the one that fits the noise."""
    needs_one_problem = False
    """Whether it plans ahead on one set of solutions, and so cannot serve a router or lose items."""
    plays_draws = False
    """Whether a router may call `draw` and `detour` in place of `choose`."""
    counts_repeats = False
    """Whether a router counts `turn` per pair of neighbourhoods, and not over all trips."""
    holds_feedback = False
    """Whether it passes costs on to the belief late. A router then learns from a trip only when it does."""

    found: Ints | None = None
    """For a policy with a stopping rule: the solution that it has declared best, once it has."""
    context: Floats | None = None
    """The context of the round being decided, if it has one."""
    unavailable: Bools | None = None
    """Per item, whether the round being decided must do without it; None if all can be used."""

    def start(self, problem: "Problem", belief: Belief) -> None:
        """Called once, when the learner is made. Raises `InputError` if the policy cannot work here."""
        self.problem, self.belief = problem, belief

    @abstractmethod
    def choose(self, turn: int, key: int) -> Ints:
        """The items of decision number `turn`, counted from 1. All randomness comes from `key`."""

    def cheapest(self, costs: ArrayLike, key: int) -> Ints:
        """A cheapest solution without the unavailable items. The key breaks ties."""
        return self._cheapest(self.problem.checked_costs(costs).copy(), key)

    def _cheapest(self, costs: Floats, key: int) -> Ints:
        items = self.problem.decide(FixedCosts(self._for_this_round(costs, key)), AT_MEAN)
        if not self.is_available(items):
            raise none_available()
        return items

    def _for_this_round(self, costs: Floats, key: int) -> Floats:
        """Change `costs` so that ties fall at random, and an unavailable item outweighs any solution."""
        break_ties(costs, key, self.problem.resolution)
        if self.unavailable is not None:
            costs[self.unavailable] = 4 * np.abs(costs).sum() or 1.0
        return costs

    def is_available(self, items: Ints) -> bool:
        return self.unavailable is None or not self.unavailable[items].any()

    def checked_choice(self, turn: int, key: int) -> Ints:
        """`choose`, as a read-only array of its own. A user's policy has its indices checked."""
        items = self.choose(turn, key)
        if not type(self).choose.__module__.startswith("waylore."):
            items = indices(items, f"The choice of {type(self).__name__}", self.problem.n_items)
        return frozen(items)

    def best(self) -> Ints:
        """The best solution under what is known now."""
        return self.problem.decide(self.belief.table(AT_MEAN), AT_MEAN)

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

    def learn_some(self, decision: Decision, costs: Floats, seen: Bools) -> None:
        """Only the items marked in `seen` gave a cost. `costs` holds one for each of those."""
        self.learn(replace(decision, items=decision.items[seen]), costs)

    def learn_total(self, decision: Decision, total: float) -> None:
        self.belief.update_total(decision.items, total)

    def cancel(self, decision: Decision) -> None:  # noqa: B027
        """The decision will never be told."""

    def compiled(self) -> "CompiledPolicy | None":
        """The started policy for compiled loops, sharing its state, if it has that form."""
        return None


class DrawPolicy(Policy):
    """Plays the best solution under one reading of the belief, so a router draws only the costs it needs."""

    plays_draws = True

    @abstractmethod
    def draw(self, turn: int, key: int) -> Draw: ...

    def detour(self, turn: int, key: int) -> float | None:
        """None, or a number in [0, 1) that picks an item which this decision must use."""
        return None

    def choose(self, turn: int, key: int) -> Ints:
        draw = self.draw(turn, key)
        is_tie_free = draw.kind == SAMPLE and draw.level > 0
        if self.problem.draws_lazily and is_tie_free and self.unavailable is None:
            return self.problem.decide(self.belief.table(draw), draw)
        return self._cheapest(self.belief.checked_costs(draw).copy(), key)


def none_available() -> NoSolution:
    return NoSolution("Every solution holds an unavailable item; skip this round, or allow more items.")
