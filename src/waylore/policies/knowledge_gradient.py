"""The online knowledge gradient (Ryzhov, Powell and Frazier, 2012), by Monte Carlo."""

import contextlib

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.beliefs.gamma_exponential import GammaExponential
from waylore.checks import whole_number
from waylore.draws import AT_MEAN, SAMPLE, Draw
from waylore.kernels.compiled import kernel
from waylore.policies.horizon import HorizonPolicy
from waylore.policies.listed import least_at_random
from waylore.problems.base import Enumerable, Problem, TooLarge, require_summed_costs


@kernel
def expected_drops(holds: Bools, totals: Floats, shifts: Floats) -> Floats:
    """Per solution, by how much the least of `totals` is expected to fall once that solution is seen.

    `shifts[item]` samples the change in the item's mean. It averages zero, so the drop is measured against
    the new total of today's best solution: that has the same expectation and far less noise.
    """
    n_solutions, n_samples = len(totals), shifts.shape[1]
    best = np.argmin(totals)
    drops, lead, gain = np.zeros(n_solutions), np.empty(n_samples), np.empty(n_samples)
    for played in range(n_solutions):
        gain[:] = 0.0
        for rival in range(n_solutions):
            lead[:] = totals[best] - totals[rival]
            for item in range(len(shifts)):
                if holds[played, item] and holds[best, item] != holds[rival, item]:
                    sign = 1.0 if holds[best, item] else -1.0
                    for sample in range(n_samples):
                        lead[sample] += sign * shifts[item, sample]
            for sample in range(n_samples):
                gain[sample] = max(gain[sample], lead[sample])
        drops[played] = gain.sum() / n_samples
    return drops


class KnowledgeGradient(HorizonPolicy):
    """Minimises b(S) - (turns left) E[drop in the least expected cost after seeing S].

    It weighs all solutions if there are at most `shortlist`. Otherwise it weighs the latest that were best
    under the mean or under a posterior draw, and each turn makes one such draw.
    """

    default_belief, needs_one_problem = "gamma-exponential", True

    def __init__(self, horizon: int | None = None, samples: int = 128, shortlist: int = 64) -> None:
        super().__init__(horizon)
        self.samples = whole_number(samples, "samples", 1, 100_000)
        self.shortlist = whole_number(shortlist, "shortlist", 2, 2_000)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        require_summed_costs(problem, "knowledge-gradient")
        self._recent: dict[bytes, Ints] = {}
        self._is_complete = False
        if isinstance(problem, Enumerable):
            with contextlib.suppress(TooLarge):
                self._weigh(problem.all_solutions(self.shortlist))
                self._is_complete = True

    def _weigh(self, solutions: list[Ints]) -> None:
        self._solutions = solutions
        self._items, columns = np.unique(np.concatenate(solutions), return_inverse=True)
        self._holds = np.zeros((len(solutions), len(self._items)), dtype=bool)
        self._holds[np.repeat(np.arange(len(solutions)), [len(items) for items in solutions]), columns] = True

    def _refresh(self, key: int) -> None:
        before = set(self._recent)
        for draw in Draw(SAMPLE, key, 1.0), AT_MEAN:
            items = self._cheapest(self.belief.checked_costs(draw).copy(), key)
            self._recent[items.tobytes()] = self._recent.pop(items.tobytes(), items)
        while len(self._recent) > self.shortlist:
            del self._recent[next(iter(self._recent))]
        if self._recent.keys() != before:
            self._weigh(list(self._recent.values()))

    def choose(self, turn: int, key: int) -> Ints:
        if not self._is_complete:
            self._refresh(key)
        totals = self._holds @ self.belief.checked_costs(AT_MEAN)[self._items]
        drops = expected_drops(self._holds, totals, self._shifts(key))
        scores = totals - self._turns_left(turn) * drops
        return self._solutions[least_at_random(scores, np.ones(len(scores), dtype=bool), key)]

    def _shifts(self, key: int) -> Floats:
        """Samples of the change in each item's mean that one more cost would bring."""
        rng, size = np.random.default_rng(key), (len(self._items), self.samples)
        sd, weight = (values[self._items, None] for values in self._evidence())
        if not isinstance(self.belief, GammaExponential):
            return rng.standard_normal(size) * sd / np.sqrt(weight + 1)
        # The next cost over the mean is weight times a Lomax variate of shape weight + 1.
        ratios = weight * np.expm1(rng.standard_exponential(size) / (weight + 1))
        return (ratios - 1) * sd * np.sqrt(weight) / (weight + 1)
