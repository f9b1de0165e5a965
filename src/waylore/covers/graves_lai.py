"""The Graves-Lai bound for semi-bandit feedback (Combes, Talebi, Proutiere and Lelarge, 2015)."""

import math
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, eye_array, hstack

from waylore.arrays import Floats, Ints
from waylore.checks import number_between
from waylore.covers.families import EXPONENTIAL, GAUSSIAN, Family, kl, true_family
from waylore.covers.optimality import checked_bounds
from waylore.errors import InputError
from waylore.highs import Cut, Formulation, Solver
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.problems.base import Problem, incidence, list_solutions, require_summed_costs

_CUTS_PER_ROUND = 100


@dataclass(frozen=True, eq=False)
class Allocation:
    """After N decisions, regret is at least `value * ln N` in the limit."""

    value: float
    is_exact: bool
    """False if the time limit came first. `value` is then too small, and so still a bound."""
    solutions: list[Ints]
    plays: Floats
    """How often each of `solutions` is played, as a multiple of ln N, by a policy that attains the bound."""


def graves_lai_bound(
    problem: Problem,
    means: ArrayLike,
    lower: ArrayLike | None = None,
    *,
    noise: str = "exponential",
    noise_sd: ArrayLike | None = None,
    time_limit_s: float = 30.0,
) -> Allocation:
    """The tight lower bound on the regret of consistent policies, for independent items. It lists solutions.

    It is the least total gap of plays whose samples tell the truth from every set of means that leaves the
    best solution's items alone and makes another best. Means may fall to `lower`: by default to 0 under
    exponential noise, and else as far as the noise allows.
    """
    require_summed_costs(problem, "The Graves-Lai bound")
    deadline = time.monotonic() + number_between(time_limit_s, "time_limit_s", 0, np.inf)
    if lower is None and noise != "exponential":
        means, lower = problem.checked_costs(means, "means"), np.full(problem.n_items, -np.inf)
    else:
        means, lower = checked_bounds(problem, means, 0.0 if lower is None else lower)
    family = true_family(noise, noise_sd, means, lower)
    solutions = list_solutions(problem, "The Graves-Lai bound", "a smaller instance")
    return allocate(solutions, incidence(solutions, problem.n_items), means, lower, family, 1e-6, deadline)


def allocate(
    solutions: list[Ints],
    holds: csr_array,
    means: Floats,
    lower: Floats,
    family: Family,
    tolerance: float,
    deadline: float = math.inf,
) -> Allocation:
    """By cutting planes: each round finds the means that the samples so far rule out least."""
    totals = holds @ means
    gaps = totals - totals.min()
    is_best = gaps <= 1e-9 * (holds @ np.abs(means)).max()
    lower = lower if family.law == GAUSSIAN else np.maximum(lower, family.origin)
    items = np.flatnonzero((holds[is_best].sum(axis=0) == 0) & (means > lower) & (holds.sum(axis=0) > 0))
    others = np.flatnonzero(~is_best)
    holds, gaps = holds[others][:, items], gaps[others]
    origin, unit = family.origin[items], family.unit[items]
    centre, floor = (means[items] - origin) / unit, (lower[items] - origin) / unit
    can_win = holds @ (means - lower)[items] > gaps * (1 + 1e-9)
    rivals, needs = holds[can_win], gaps[can_win]
    if not len(needs):
        return Allocation(0.0, True, [], np.empty(0))
    first, members = rivals.indptr.astype(np.int64), rivals.indices.astype(np.int64)

    def hardest_means(samples: Floats) -> csr_array:
        """Per rival, each item's divergence under the means that make it win and are hardest to rule out."""
        divergences = np.empty(len(members))
        _confuse(family.law, centre, floor, unit, samples, first, members, needs, divergences)
        return csr_array((divergences, members, first), shape=rivals.shape)

    # The unknowns are the plays and each item's samples, in a unit that brings the cuts' weights near 1.
    scale = 1 / np.maximum(hardest_means(np.ones(len(items))).max(axis=0).toarray().ravel(), 1e-12)
    play_unit, plays = float(np.median(scale)), np.zeros(len(others))

    def weakest_cuts(values: Floats) -> list[Cut]:
        plays[:] = np.maximum(values[: len(plays)], 0.0) * play_unit
        samples = values[len(plays) :] * play_unit
        found = hardest_means(np.maximum(samples, 0.0) + 1e-3 * tolerance * scale)
        evidence = found @ samples
        weakest = np.lexsort((found @ scale, evidence))[:_CUTS_PER_ROUND]
        rows = (slice(first[rival], first[rival + 1]) for rival in weakest if evidence[rival] < 1 - tolerance)
        return [Cut(len(plays) + members[row], found.data[row] * play_unit, 1.0) for row in rows]

    sampled = hstack([holds.T, -eye_array(len(items))])
    program = Formulation(sampled, lower=0, most=np.inf, integer=False, separate=weakest_cuts)
    objective = np.append(gaps / gaps.mean(), np.zeros(len(items)))
    outcome = Solver(program).minimise(objective, deadline=deadline)
    if outcome.bound == np.inf:
        raise InputError("The gaps are too unlike in size for the Graves-Lai bound; round the nearest means.")
    used = np.flatnonzero(plays > 1e-9 * plays.max())
    return Allocation(
        float(gaps @ plays), not outcome.timed_out, [solutions[i] for i in others[used]], plays[used]
    )


@inlined
def _lowered(law: int, mean: float, floor: float, pull: float) -> float:
    """The mean q at which the slope of KL(mean, q) is -pull."""
    if law == GAUSSIAN:
        return max(mean - pull, floor)
    if law == EXPONENTIAL:
        return max(2 * mean / (1 + math.sqrt(1 + 4 * pull * mean)), floor)
    return max(2 * mean / (1 + pull + math.sqrt((1 - pull) ** 2 + 4 * pull * (1 - mean))), floor)


@lean_kernel
def _confuse(
    law: int,
    means: Floats,
    floor: Floats,
    unit: Floats,
    samples: Floats,
    first: Ints,
    members: Ints,
    needs: Floats,
    divergences: Floats,
) -> None:
    """Minimise the sum of samples * KL while a rival's cost falls by its gap: bisect on the multiplier."""
    for rival in range(len(needs)):
        low, high = -80.0, 80.0
        for _ in range(45):
            middle, drop = (low + high) / 2, 0.0
            price = math.exp(middle) / needs[rival]
            for item in members[first[rival] : first[rival + 1]]:
                pull = price * unit[item] / samples[item]
                drop += unit[item] * (means[item] - _lowered(law, means[item], floor[item], pull))
            low, high = (middle, high) if drop < needs[rival] else (low, middle)
        for index in range(first[rival], first[rival + 1]):
            item = members[index]
            pull = math.exp(high) / needs[rival] * unit[item] / samples[item]
            divergences[index] = kl(law, means[item], _lowered(law, means[item], floor[item], pull))
