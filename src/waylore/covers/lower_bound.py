"""The least regret, as a multiple of ln N, that any consistent policy must suffer in the long run."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack, vstack

from waylore.arrays import Floats, Ints
from waylore.checks import number_between, numbers
from waylore.covers.cover import Question
from waylore.covers.exact import lead_cuts
from waylore.covers.families import true_family
from waylore.covers.optimality import checked_bounds
from waylore.covers.winning_sets import Rivals, winning_sets
from waylore.errors import InputError
from waylore.highs import Cut, Formulation, Solver, sparse
from waylore.problems.base import Problem, incidence, list_solutions, require_summed_costs, row_items

Divergence: TypeAlias = Callable[[Ints, Floats, Floats], Floats]
"""From items, their true means and other means to KL(true, other), entry by entry."""

_CUTS_PER_ROUND = 200
_SCALE = 1000.0


@dataclass(frozen=True)
class LowerBound:
    """After N decisions, regret is at least `value * ln N` in the limit."""

    value: float
    is_exact: bool
    """False if the time limit came first. `value` is then too small, and so still a bound."""
    n_sets: int
    """How many sets of items need ruling out."""


def regret_lower_bound(
    problem: Problem,
    means: ArrayLike,
    lower: ArrayLike | None = None,
    *,
    noise: str | Divergence = "exponential",
    noise_sd: ArrayLike | None = None,
    time_limit_s: float = 30.0,
) -> LowerBound:
    """The value of Modaresi, Sauré and Vielma's lower bound problem. It lists all solutions.

    Each minimal set D of non-optimal items that would win at its lower bounds needs an item sampled
    K_D ln N times, with K_D = 1 / (|D| max KL(mean, alternative)). The alternative moves each mean of D
    the same share of the way to its bound, just far enough for a solution to tie with the best.
    `lower` is by default 0, and -1 for Bernoulli rewards.
    """
    require_summed_costs(problem, "The regret lower bound")
    deadline = time.monotonic() + number_between(time_limit_s, "time_limit_s", 0, np.inf)
    if lower is None:
        lower = (
            np.where(problem.checked_costs(means, "means") < 0, -1.0, 0.0) if noise == "bernoulli" else 0.0
        )
    means, lower = checked_bounds(problem, means, lower)
    kl: Divergence
    if callable(noise):
        if noise_sd is not None:
            raise InputError("Give noise_sd with noise='gaussian', and only then.")
        kl = partial(_checked, noise)
    else:
        family = true_family(noise, noise_sd, means, lower)
        kl, lower = family.divergences, np.maximum(lower, family.origin) if noise == "bernoulli" else lower
    solutions = list_solutions(problem, "The regret lower bound", "a smaller instance")
    question, holds = Question(problem, means, lower), incidence(solutions, problem.n_items)
    gaps = holds @ means - question.optimum
    rounding = 1e-9 * (holds @ (np.abs(means) + np.abs(lower)) + np.abs(means[question.best]).sum())
    in_optimum = holds[gaps <= rounding].sum(axis=0) > 0
    items = np.flatnonzero(~in_optimum & (question.doubt > 0))
    holds = holds[:, items]
    useful = _cheapest_of_equals(holds, gaps)
    rivals = Rivals(holds[useful], gaps[useful], (gaps + rounding)[useful], question.doubt[items])
    sets, least_gaps = winning_sets(rivals)
    if not len(least_gaps):
        return LowerBound(0.0, True, 0)
    sizes, members = np.diff(sets.indptr), items[sets.indices]
    share = np.repeat(least_gaps / (sets @ rivals.doubt), sizes)
    divergences = kl(members, means[members], means[members] - share * question.doubt[members])
    samples = 1 / (sizes * np.maximum.reduceat(divergences, sets.indptr[:-1]))
    if not samples.any():
        return LowerBound(0.0, True, len(samples))
    plan, unit = _Plan(rivals, sets, samples / samples.max() * _SCALE), rivals.gaps.min()
    objective = np.append(rivals.gaps / unit, np.zeros(plan.formulation.n_columns - len(rivals.gaps)))
    outcome = Solver(plan.formulation).minimise(objective, deadline=deadline)
    value = float(max(outcome.bound, 0.0) * unit * samples.max() / _SCALE)
    return LowerBound(value, not outcome.timed_out, len(samples))


def _checked(function: Divergence, items: Ints, true: Floats, other: Floats) -> Floats:
    values = numbers(function(items, true, other), "The result of your noise function")
    if values.shape != items.shape or not (values > 0).all():
        raise InputError("Your noise function must return one divergence above zero for each entry.")
    return values


def _cheapest_of_equals(holds: csr_array, gaps: Floats) -> Ints:
    rows = row_items(holds)
    cheapest = {rows[index].tobytes(): index for index in np.argsort(-gaps) if len(rows[index])}
    return np.array(sorted(cheapest.values(), key=gaps.__getitem__), dtype=np.int64)


class _Plan:
    """Plays of the solutions such that each set has an item sampled as often as the set needs.

    Columns: the plays, then binary steps. A step says that an item's samples reach one of the needed levels.
    """

    def __init__(self, rivals: Rivals, sets: csr_array, samples: Floats) -> None:
        n_rivals, n_items = rivals.holds.shape
        mantissa, exponent = np.frexp(samples)  # Levels that agree to nine digits are one.
        levels, level_of_set = np.unique(np.ldexp(np.round(mantissa, 9), exponent), return_inverse=True)
        keys = sets.indices * np.int64(len(levels)) + np.repeat(level_of_set, np.diff(sets.indptr))
        steps, step_of_entry = np.unique(keys, return_inverse=True)
        item, level = steps // len(levels), levels[steps % len(levels)]
        later = np.flatnonzero(item[1:] == item[:-1]) + 1
        rise = level.copy()
        rise[later] -= level[later - 1]
        pair, width = np.arange(len(later)), n_rivals + len(steps)
        sampled = hstack(
            [rivals.holds.T, sparse((n_items, len(steps)), (item, np.arange(len(steps)), -rise))]
        )
        rising = sparse((len(later), width), (pair, n_rivals + later - 1, 1), (pair, n_rivals + later, -1))

        # Whatever makes a solution win holds one of its sets, so at the lowest level that these need, the
        # sampled items must undo its lead. The sets' own rows imply that, but only for whole steps.
        lowest = np.full(n_rivals, len(levels))
        for part, _, holds_all in rivals.drops(sets):
            lowest = np.minimum(lowest, np.where(holds_all, level_of_set[part, None], lowest).min(axis=0))
        cuts = []
        for row, need, floor in zip(row_items(rivals.holds), rivals.needs, lowest, strict=True):
            step = np.searchsorted(steps, row * np.int64(len(levels)) + floor)
            has_step = np.append(item, -1)[step] == row
            lead = rivals.doubt[row].sum() - need
            cuts += lead_cuts(n_rivals + step[has_step], rivals.doubt[row[has_step]], lead)
        self._lead_cuts = cuts
        self._samples = samples
        self._hits = csr_array(
            (sets.data, n_rivals + step_of_entry, sets.indptr), shape=(len(samples), width)
        )
        is_step = np.arange(width) >= n_rivals
        self.formulation = Formulation(
            vstack([sampled, rising]),
            lower=0,
            most=np.where(is_step, 1, np.inf),
            integer=is_step,
            separate=self._separate,
        )

    def _separate(self, values: Floats) -> list[Cut]:
        shortfall = 1 - self._hits @ values
        violated = np.flatnonzero(shortfall > 1e-4)
        worst = violated[np.argsort(-(shortfall * self._samples)[violated])[:_CUTS_PER_ROUND]]
        leads = [cut for cut in self._lead_cuts if cut.weights @ values[cut.columns] < cut.least - 1e-3]
        return leads[:_CUTS_PER_ROUND] or [
            Cut(row, np.ones(len(row)), 1.0) for row in row_items(self._hits[worst])
        ]
