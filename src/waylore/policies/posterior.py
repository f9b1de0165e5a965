"""The policies of Åkerblom's thesis: greedy, epsilon-greedy, Thompson sampling and BayesUCB."""

from statistics import NormalDist
from typing import TYPE_CHECKING

from waylore.arrays import Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between
from waylore.draws import AT_MEAN, QUANTILE, SAMPLE, Draw
from waylore.errors import InputError
from waylore.kernels.keyed_random import uniform
from waylore.policies.base import DrawPolicy

if TYPE_CHECKING:
    from waylore.problems.base import Problem


class Greedy(DrawPolicy):
    """Plays the best solution under the posterior mean."""

    def draw(self, turn: int, key: int) -> Draw:
        return AT_MEAN


class Thompson(DrawPolicy):
    """Plays the best solution under one posterior sample. A `spread` below 1 narrows it, to explore less."""

    def __init__(self, spread: float = 1.0) -> None:
        self.spread = number_between(spread, "spread", 0, 10)

    def draw(self, turn: int, key: int) -> Draw:
        return Draw(SAMPLE, key, self.spread)


class BayesUCB(DrawPolicy):
    """In round t, puts every item at the lower 1/(t+1) quantile of its posterior."""

    def draw(self, turn: int, key: int) -> Draw:
        return Draw(QUANTILE, 0, NormalDist().inv_cdf(1 / (turn + 1)))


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
        self._steerable, self._usable = problem, problem.usable_items()

    def detour(self, turn: int, key: int) -> float | None:
        return uniform(key, 1) if uniform(key, 0) < self.epsilon / turn**self.decay else None

    def choose(self, turn: int, key: int) -> Ints:
        pick = self.detour(turn, key)
        if pick is None or not len(self._usable):
            return super().choose(turn, key)
        item = int(self._usable[int(pick * len(self._usable))])
        return self._steerable.solve_containing(item, self.belief.costs(AT_MEAN))
