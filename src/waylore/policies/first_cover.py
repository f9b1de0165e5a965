"""The decisions that give every usable item its first sample."""

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.covers.solution import solution_cover
from waylore.policies.coverage import Coverage
from waylore.problems.base import Problem


class FirstCover:
    """Hands out the solutions of a cover until each has no unseen item left.

    Decisions that are open at once get different solutions, for as long as there are any.
    """

    def __init__(self, problem: Problem, unseen: Bools) -> None:
        self._solutions = solution_cover(problem)
        self._coverage = Coverage(self._solutions, problem.n_items)
        self._unseen = unseen & self._coverage.held
        self._awaited = np.zeros(problem.n_items)

    @property
    def is_done(self) -> bool:
        return not self._unseen.any()

    def choose(self) -> Ints:
        least_awaited = self._unseen & (self._awaited == self._awaited[self._unseen].min())
        items = self._solutions[int(self._coverage.fullest(least_awaited)[0])]
        self._awaited[items] += 1
        return items

    def told(self, items: Ints) -> None:
        self._unseen[items] = False

    def cancelled(self, items: Ints) -> None:
        self._awaited[items] -= 1
