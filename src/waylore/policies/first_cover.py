"""The decisions that give every usable item its first sample."""

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.covers.solution import solution_cover
from waylore.policies.base import Policy
from waylore.policies.coverage import Coverage


class FirstCover:
    """Hands out the solutions of a cover until each has no unseen item left.

    Decisions that are open at once get different solutions, for as long as there are any.
    """

    def __init__(self, policy: Policy, unseen: Bools, key: int) -> None:
        self._policy, n_items = policy, policy.problem.n_items
        self._solutions = solution_cover(policy.problem, key)
        self._coverage = Coverage(self._solutions, n_items)
        self._unseen = unseen & self._coverage.held
        self._awaited = np.zeros(n_items)

    @property
    def is_done(self) -> bool:
        return not self._unseen.any()

    def choose(self, key: int) -> Ints | None:
        """None if this round's items allow nothing new."""
        least_awaited = self._unseen & (self._awaited == self._awaited[self._unseen].min())
        if self._policy.unavailable is None:
            return self._solutions[int(self._coverage.fullest(least_awaited)[0])]
        for items in self._solutions:
            if least_awaited[items].any() and self._policy.is_available(items):
                return items
        items = self._policy.cheapest(np.where(self._unseen, -1.0, 0.5 / len(self._unseen)), key)
        return items if self._unseen[items].any() else None

    def opened(self, items: Ints) -> None:
        self._awaited[items] += 1

    def closed(self, items: Ints, seen: Ints) -> None:
        self._awaited[items] -= 1
        self._unseen[seen] = False
