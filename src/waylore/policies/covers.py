"""The cover policies of Modaresi, Sauré and Vielma: explore in cycles that grow exponentially."""

import math
from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between, per_item, unknown_name
from waylore.covers.cover import Cover, certifies
from waylore.covers.optimality import METHODS, cover_finder
from waylore.covers.solution import solution_cover
from waylore.draws import AT_MEAN
from waylore.errors import InputError
from waylore.policies.base import Decision
from waylore.policies.counting import CountingPolicy
from waylore.policies.coverage import Coverage
from waylore.policies.listed import least_at_random
from waylore.problems.base import Problem
from waylore.problems.matroids import MatroidProblem

_WORTH_TRUSTING = 3
"""How many times cheaper a cover must get before samples are trusted in place of the lower bounds."""


class CyclePolicy(CountingPolicy):
    """In cycle i, brings every critical item up to i tries, and then plays the best known solution.

    Cycle 1 starts at turn 1, and cycle i at max(floor(exp(i / cycle)), the previous start + 1).
    """

    needs_one_problem = True

    def __init__(self, cycle: float = 5.0) -> None:
        self.cycle = number_between(cycle, "cycle", 0.1, 1e6)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self._number, self._next_start, self._is_exploring = 0, 1, True

    @abstractmethod
    def _revise(self, means: Floats, key: int) -> None:
        """At a cycle's start, call `_explore_with` if the cover changes."""

    def _explore_with(self, solutions: list[Ints], critical: Ints | None = None) -> None:
        """By default, all that the solutions hold is critical."""
        n_items = self.problem.n_items
        self._solutions, self._coverage = solutions, Coverage(solutions, n_items)
        self._critical = self._coverage.held if critical is None else np.isin(np.arange(n_items), critical)

    def choose(self, turn: int, key: int) -> Ints:
        if turn >= self._next_start:
            self._start_cycle(turn, key)
        if self._is_exploring:
            fullest = self._coverage.fullest(self._critical & (self.tries < self._number))
            if len(fullest):
                cheapest = least_at_random(self._values[fullest], np.ones(len(fullest), dtype=bool), key)
                return self._solutions[int(fullest[cheapest])]
            self._is_exploring = False
        return self._best

    def _start_cycle(self, turn: int, key: int) -> None:
        means = self.belief.checked_costs(AT_MEAN)
        self._best = self._cheapest(means.copy(), key)
        while turn >= self._next_start:
            self._number += 1
            self._next_start = max(int(math.exp((self._number + 1) / self.cycle)), self._next_start + 1)
        self._revise(means, key)
        self._values = np.array([self.problem.value(items, means) for items in self._solutions])
        self._is_exploring = True

    def cancel(self, decision: Decision) -> None:
        super().cancel(decision)
        self._is_exploring = True


class SolutionCover(CyclePolicy):
    """Explores every usable item, through one minimal cover (the authors' Algorithm 1)."""

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self._solutions = []

    def _revise(self, means: Floats, key: int) -> None:
        if not self._solutions:
            self._explore_with(solution_cover(self.problem, key))


class OptimalityCover(CyclePolicy):
    """Explores only the items that prove the best solution best (the authors' Algorithm 2).

    The cover is found anew in each cycle, or with `keep`, only once it no longer proves that.
    `lower` is for a belief that has no lower bounds of its own.

    Noise can make items critical whose samples show them hopeless. So where that makes the cover far cheaper,
    cycle i takes a tried item to cost at least trust / (trust + i) of the way from its bound to its mean.
    With a `trust` of 0 this is the policy of the authors' preprint, and with `keep` too, of their slides.
    """

    def __init__(
        self,
        method: str = "greedy",
        cycle: float = 5.0,
        keep: bool = False,
        time_limit_s: float = 60.0,
        lower: ArrayLike | None = None,
        trust: float = 2.0,
    ) -> None:
        super().__init__(cycle)
        if method not in METHODS:
            raise unknown_name("method", method, METHODS)
        self.method, self.keep, self.lower = method, bool(keep), lower
        self.time_limit_s = number_between(time_limit_s, "time_limit_s", 0, math.inf)
        self.trust = number_between(trust, "trust", 0, 100)
        self.cover: Cover | None = None
        """The cover of the current cycle."""

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        # A matroid's exact cover is quicker than a greedy one.
        quick = "matroid" if isinstance(problem, MatroidProblem) else "greedy"
        self._find_quickly = cover_finder(problem, quick)
        self._find = cover_finder(
            problem, quick if self.method == "greedy" else self.method, self.time_limit_s
        )
        lower = belief.lower if self.lower is None else self.lower
        if lower is None:
            raise InputError(
                f"optimality-cover needs a lower bound on each cost, and this {type(belief).__name__} has "
                "none. Use Empirical(n_items, lower), or pass the policy as OptimalityCover(lower=...)."
            )
        self._lower, self.cover = per_item(lower, "lower", problem.n_items), None

    def must_see(self) -> Bools | None:
        return self.belief.unknown()  # With a prior, even the first cover can be an optimality cover.

    def _revise(self, means: Floats, key: int) -> None:
        means = np.maximum(means, self._lower)
        if self.keep and self.cover and certifies(self.problem, self.cover.critical, means, self._lower):
            return
        self.cover = self._new_cover(means)
        self._explore_with(self.cover.solutions, self.cover.critical)

    def _new_cover(self, means: Floats) -> Cover:
        if not self.trust:
            return self._find(means, self._lower)
        share = (self.tries > 0) * self.trust / (self.trust + self._number)
        raised = np.minimum(self._lower + share * (means - self._lower), means)
        lower, cover = self._lower, self._find_quickly(means, self._lower)
        if _WORTH_TRUSTING * (trusting := self._find_quickly(means, raised)).regret < cover.regret:
            lower, cover = raised, trusting
        return cover if self.method == "greedy" else self._find(means, lower)

    def check(self, decision: Decision, costs: Floats) -> None:
        super().check(decision, costs)
        if (below := costs < self._lower[decision.items]).any():
            item = decision.items[below][0]
            raise InputError(
                f"Item {item} cost {costs[below][0]:g}, below its lower bound of {self._lower[item]:g}. "
                "Give the policy a `lower` that no cost falls below."
            )

    def learn(self, decision: Decision, costs: Floats) -> None:
        if self.lower is not None:
            self.check(decision, costs)
        super().learn(decision, costs)
