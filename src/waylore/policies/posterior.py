"""The policies of Åkerblom's thesis: greedy, epsilon-greedy, Thompson sampling and BayesUCB."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between
from waylore.draws import AT_MEAN, MEAN, QUANTILE, SAMPLE, Draw
from waylore.errors import InputError
from waylore.kernels.compiled import compiled_methods, inlined, lean_kernel
from waylore.kernels.keyed_random import uniform
from waylore.policies.base import DrawPolicy
from waylore.policies.rules import CompiledPolicy
from waylore.problems.oracle import RESOLUTION, break_ties

if TYPE_CHECKING:
    from waylore.problems.base import Problem

_NO_ITEMS: Ints = np.empty(0, dtype=np.int64)


@inlined
def _detour(chance: float, key: int) -> float:
    """With this chance a number in (0, 1), and otherwise -1."""
    return uniform(key, 1) if uniform(key, 0) < chance else -1.0


@compiled_methods
class DrawRule(NamedTuple):
    detour_items: Ints
    """If there are any, the level is the chance of a detour over one of them."""

    def choose_with(self, oracle: Any, level: float, key: int, costs: Floats, memo: Floats) -> int:
        if len(self.detour_items) == 0 or _detour(level, key) < 0:
            return oracle.cheapest_at_random(costs, key)  # type: ignore[no-any-return]
        break_ties(costs, key, RESOLUTION)
        _insist_on(costs, self.detour_items[int(_detour(level, key) * len(self.detour_items))])
        return oracle.find_cheapest(costs)  # type: ignore[no-any-return]


@lean_kernel
def _insist_on(costs: Floats, item: int) -> None:
    """Make the item so cheap that the best solution holds it."""
    stake = 0.0
    for other in range(len(costs)):
        stake += abs(costs[other])
    costs[item] = -2 * stake


class LevelPolicy(DrawPolicy):
    """Reads the belief by one kind of draw, at a level that depends only on the turn."""

    kind: int

    @abstractmethod
    def level(self, turn: Any) -> Any:
        """The level of the draw in this turn, or in each of an array of turns."""

    def draw(self, turn: int, key: int) -> Draw:
        return Draw(self.kind, key if self.kind == SAMPLE else 0, float(self.level(turn)))

    def compiled(self) -> CompiledPolicy | None:
        return CompiledPolicy(DrawRule(_NO_ITEMS), self.problem.oracle, self.level, self.kind)


class Greedy(LevelPolicy):
    """Plays the best solution under the posterior mean."""

    kind = MEAN

    def level(self, turn: Any) -> Any:
        return 0.0


class Thompson(LevelPolicy):
    """Plays the best solution under one posterior sample. A `spread` below 1 narrows it, to explore less."""

    kind = SAMPLE

    def __init__(self, spread: float = 1.0) -> None:
        self.spread = number_between(spread, "spread", 0, 10)

    def level(self, turn: Any) -> Any:
        return self.spread


class BayesUCB(LevelPolicy):
    """In round t, puts every item at the lower 1/(t+1) quantile of its posterior."""

    kind = QUANTILE

    def level(self, turn: Any) -> Any:
        from scipy.special import ndtri  # Slow to import, and the router's default policy needs none.

        return ndtri(1 / (turn + 1))


class EpsilonGreedy(Greedy):
    """With probability epsilon / t^decay, plays the greedy solution that holds one item picked at random."""

    def __init__(self, epsilon: float = 0.1, decay: float = 0.0) -> None:
        self.epsilon = number_between(epsilon, "epsilon", 0, 1)
        self.decay = number_between(decay, "decay", 0, 10)

    def start(self, problem: "Problem", belief: Belief) -> None:
        from waylore.problems.base import Steerable  # Slow to import, and a router never gets here.

        super().start(problem, belief)
        if not isinstance(problem, Steerable):
            raise InputError(
                f"epsilon-greedy needs a solution that contains a given item, which {type(problem).__name__} "
                "cannot find. Give it `usable_items` and `solve_containing`, or use thompson."
            )
        self._steerable, self._usable = problem, np.asarray(problem.usable_items(), dtype=np.int64)

    def _chance(self, turn: Any) -> Any:
        return self.epsilon / turn**self.decay

    def detour(self, turn: int, key: int) -> float | None:
        pick = _detour(self._chance(turn), key)
        return pick if pick > 0 else None

    def choose(self, turn: int, key: int) -> Ints:
        pick = self.detour(turn, key)
        usable = self._usable if self.unavailable is None else self._usable[~self.unavailable[self._usable]]
        if pick is not None and len(usable):
            costs = self._for_this_round(self.belief.checked_costs(AT_MEAN).copy(), key)
            items = self._steerable.solve_containing(int(usable[int(pick * len(usable))]), costs)
            if self.is_available(items):
                return items
        return super().choose(turn, key)

    def compiled(self) -> CompiledPolicy | None:
        return CompiledPolicy(DrawRule(self._usable), self.problem.oracle, self._chance)
