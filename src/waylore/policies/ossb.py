"""Optimal sampling for structured bandits, OSSB (Combes, Magureanu and Proutiere, 2017)."""

import math

import numpy as np
from scipy.sparse import csr_array

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between
from waylore.covers.families import BERNOULLI, Family
from waylore.covers.graves_lai import allocate
from waylore.draws import AT_MEAN
from waylore.policies.assumed_noise import assumed_family
from waylore.policies.counting import CountingPolicy, lower_bounds
from waylore.policies.listed import least_at_random
from waylore.problems.base import Problem, incidence, list_solutions, require_summed_costs


class OSSB(CountingPolicy):
    """Tracks the Graves-Lai allocation of the estimated means, and plays the best solution once that is met.

    An item is short while its tries are under (1 + gamma) ln t times its allocation. The policy then plays
    the allocated solution that holds the item furthest behind. But if some item has at most `epsilon` tries
    for each such round so far, it plays the cheapest solution that holds the least tried one.

    The allocation is solved again once the turn has grown by the share `refresh`; the paper's is 0.
    `noise` and `scale` are those of `KLCUCB`. `epsilon` is by default 1 / (2 n_items).
    """

    needs_one_problem = True

    def __init__(
        self,
        noise: str | None = None,
        scale: float | None = None,
        epsilon: float | None = None,
        gamma: float = 0.0,
        refresh: float = 0.1,
    ) -> None:
        self.noise = noise
        self.scale = None if scale is None else number_between(scale, "scale", 1e-100, 1e100)
        self.epsilon = None if epsilon is None else number_between(epsilon, "epsilon", 0, 1)
        self.gamma = number_between(gamma, "gamma", 0, 1e6)
        self.refresh = number_between(refresh, "refresh", 0, 10)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        require_summed_costs(problem, "ossb")
        self._solutions = list_solutions(problem, "ossb", "escb or thompson")
        self._holds = incidence(self._solutions, problem.n_items)
        self._usable = self._holds.sum(axis=0) > 0
        self._family, self._lower = assumed_family(belief, self.noise, self.scale), lower_bounds(belief)
        self._epsilon = 0.5 / problem.n_items if self.epsilon is None else self.epsilon
        self._next_plan, self._explored = 0.0, 0

    def choose(self, turn: int, key: int) -> Ints:
        means = self.belief.checked_costs(AT_MEAN)
        if turn >= self._next_plan:
            self._plan(means)
            self._next_plan = turn * (1 + self.refresh)
        short = self.tries < (1 + self.gamma) * math.log(turn) * self._wanted
        if not short.any():
            return self._cheapest(means.copy(), key)
        self._explored += 1
        item = least_at_random(self.tries, self._usable, key)
        if self.tries[item] <= self._epsilon * self._explored:
            return self._solutions[least_at_random(self._holds @ means, _holding(self._holds, item), key)]
        item = least_at_random(self.tries / np.where(short, self._wanted, 1), short, key)
        index = least_at_random(self._planned_tries / self._plays, _holding(self._planned_holds, item), key)
        self._planned_tries[index] += 1
        return self._planned[index]

    def _plan(self, means: Floats) -> None:
        plan = allocate(self._solutions, self._holds, means, self._lower, _fitted(self._family, means), 0.01)
        self._planned, self._plays = plan.solutions, plan.plays
        self._planned_holds = incidence(plan.solutions, len(means))
        self._planned_tries = np.zeros(len(plan.plays))
        self._wanted = self._planned_holds.T @ plan.plays


def _holding(holds: csr_array, item: int) -> Bools:
    is_held: Bools = holds @ (np.arange(holds.shape[1]) == item) > 0
    return is_held


def _fitted(family: Family, means: Floats) -> Family:
    """A Bernoulli range widened, where it must be, to hold the means."""
    if family.law != BERNOULLI:
        return family
    return family._replace(unit=np.maximum(family.unit, means - family.origin))
