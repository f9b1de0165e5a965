"""Finding the best solution at a given confidence: CLUCB (Chen, Lin, King, Lyu and Chen, 2014)."""

import math

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between
from waylore.draws import AT_MEAN
from waylore.errors import InputError
from waylore.policies.assumed_noise import assumed_sd
from waylore.policies.base import Decision
from waylore.policies.counting import CountingPolicy
from waylore.policies.listed import least_at_random
from waylore.problems.base import Problem, require_summed_costs


class CLUCB(CountingPolicy):
    """Explores until the best solution is known, whatever the regret. `found` then holds it, and is played.

    With chance `confidence`, it is within `tolerance` of the best. Each item's mean gets a radius of
    noise_sd sqrt(2 ln(4 n_items t^3 / (1 - confidence)) / its samples). The leader is judged at the dear ends
    and all other items at the cheap ends. While a rival then wins, the policy plays whichever of the two
    holds the widest radius that they do not share. `noise_sd` is as for `BoostedThompson`.
    """

    needs_one_problem = True

    def __init__(
        self, confidence: float = 0.95, tolerance: float = 0.0, noise_sd: float | None = None
    ) -> None:
        self.confidence = number_between(confidence, "confidence", 0, 1 - 1e-15)
        self.tolerance = number_between(tolerance, "tolerance", 0, math.inf)
        self.noise_sd = None if noise_sd is None else number_between(noise_sd, "noise_sd", 0, 1e100)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        require_summed_costs(problem, "clucb")
        self._sd = assumed_sd(belief, self.noise_sd)
        self._samples, self.found = self.tries.copy(), None

    def choose(self, turn: int, key: int) -> Ints:
        if self.found is not None:
            return self.found
        means, n_items = self.belief.checked_costs(AT_MEAN), self.problem.n_items
        width = self._sd * math.sqrt(2 * math.log(4 * n_items * turn**3 / (1 - self.confidence)))
        leader = self._cheapest(means.copy(), key)
        in_leader = np.bincount(leader, minlength=n_items) > 0
        harsh = means + np.where(in_leader, width, -width) / np.sqrt(np.maximum(self._samples, 1))
        rival = self._cheapest(harsh.copy(), key)
        differ = in_leader != (np.bincount(rival, minlength=n_items) > 0)
        # Where the solver floors costs at zero, so must the proof.
        harsh = np.maximum(harsh, 0.0) if self.problem.draws_lazily else harsh
        if not differ.any() or harsh[leader].sum() - harsh[rival].sum() <= self.tolerance:
            self.found = leader
            return leader
        widest = least_at_random(-width / np.sqrt(np.maximum(self.tries, 1)), differ, key)
        return leader if in_leader[widest] else rival

    def learn(self, decision: Decision, costs: Floats) -> None:
        super().learn(decision, costs)
        np.add.at(self._samples, decision.items, 1.0)

    def learn_total(self, decision: Decision, total: float) -> None:
        raise InputError("clucb needs the cost of each item played; use thompson.")
