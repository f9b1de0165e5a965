"""The least regret, as a multiple of ln N, that any consistent policy must suffer in the long run."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack, vstack

from waylore.arrays import Floats, Ints
from waylore.checks import number_between
from waylore.covers.cover import Question
from waylore.covers.divergences import Divergence, divergence
from waylore.covers.optimality import checked_bounds
from waylore.highs import Cut, Formulation, Solver, sparse
from waylore.problems.base import Problem, TooLarge, incidence, list_solutions, require_summed_costs

MAX_STEPS = 3_000_000
MAX_COMPARISONS = 500_000_000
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
    lower: ArrayLike = 0.0,
    *,
    noise: str | Divergence = "exponential",
    noise_sd: ArrayLike | None = None,
    time_limit_s: float = 30.0,
) -> LowerBound:
    """The value of Modaresi, Sauré and Vielma's lower bound problem. It lists all solutions.

    Each minimal set D of non-optimal items that would win at its lower bounds needs an item sampled
    K_D ln N times, with K_D = 1 / (|D| max KL(mean, alternative)). The alternative moves each mean of D
    the same share of the way to its bound, just far enough for a solution to tie with the best.
    """
    require_summed_costs(problem, "The regret lower bound")
    deadline = time.monotonic() + number_between(time_limit_s, "time_limit_s", 0, np.inf)
    means, lower = checked_bounds(problem, means, lower)
    kl = divergence(noise, noise_sd, means, lower)
    solutions = list_solutions(problem, "The regret lower bound", "a smaller instance")
    question, holds = Question(problem, means, lower), incidence(solutions, problem.n_items)
    gaps = holds @ means - question.optimum
    rounding = 1e-9 * (holds @ (np.abs(means) + np.abs(lower)) + np.abs(means[question.best]).sum())
    in_optimum = holds[gaps <= rounding].sum(axis=0) > 0
    items = np.flatnonzero(~in_optimum & (question.doubt > 0))
    holds, doubt = holds[:, items], question.doubt[items]
    useful = _cheapest_of_equals(holds, gaps)
    holds, gaps, rounding = holds[useful], gaps[useful], rounding[useful]
    sets, ties_at = _winning_sets(holds, doubt, gaps + rounding)
    if not len(ties_at):
        return LowerBound(0.0, True, 0)
    sizes, members = np.diff(sets.indptr), items[sets.indices]
    share = np.repeat(gaps[ties_at] / (sets @ doubt), sizes)
    divergences = kl(members, means[members], means[members] - share * question.doubt[members])
    samples = 1 / (sizes * np.maximum.reduceat(divergences, sets.indptr[:-1]))
    value, is_exact = _cheapest_plan(holds, gaps, sets, samples, deadline)
    return LowerBound(value, is_exact, len(samples))


def _rows(matrix: csr_array) -> list[Ints]:
    return np.split(matrix.indices, matrix.indptr[1:-1])


def _cheapest_of_equals(holds: csr_array, gaps: Floats) -> Ints:
    rows = _rows(holds)
    cheapest = {rows[index].tobytes(): index for index in np.argsort(-gaps) if len(rows[index])}
    return np.array(sorted(cheapest.values(), key=gaps.__getitem__), dtype=np.int64)


def _winning_sets(holds: csr_array, doubt: Floats, needs: Floats) -> tuple[csr_array, Ints]:
    """The sets D as rows, and for each the cheapest solution that it makes win. Solutions come cheapest first."""
    first_win: dict[tuple[int, ...], int] = {}
    steps, by_doubt = 0, np.argsort(np.argsort(-doubt, kind="stable"))
    for index, row in enumerate(_rows(holds)[: len(needs)]):
        row = row[np.argsort(by_doubt[row])]
        for found in _sufficient_subsets(row.tolist(), doubt[row].tolist(), needs[index]):
            first_win.setdefault(found, index)
            steps += 1
            if steps > MAX_STEPS or len(first_win) * len(needs) > MAX_COMPARISONS:
                raise TooLarge(
                    f"The regret lower bound would have to compare over {len(first_win):,} sets of items with "
                    f"{len(needs):,} solutions. Use a smaller instance, or tighter lower bounds."
                )
    sets = incidence([np.array(found) for found in first_win], len(doubt))
    drops, chunk = (holds * doubt).T.tocsr(), 1 + 2_000_000 // max(len(needs), 1)
    minimal = np.empty(len(first_win), dtype=bool)
    for first in range(0, len(first_win), chunk):
        part = sets[first : first + chunk]
        drop, whole = (part @ drops).toarray(), (part @ doubt)[:, None]
        least = np.minimum.reduceat(doubt[part.indices], part.indptr[:-1])[:, None]
        # A solution that holds the whole set is judged without the set's least doubtful item.
        from_a_part = np.where(drop > whole - least / 2, whole - least, drop)
        minimal[first : first + chunk] = (from_a_part <= needs).all(axis=1)
    return sets[minimal], np.array(list(first_win.values()), dtype=np.int64)[minimal]


def _sufficient_subsets(items: list[int], doubts: list[float], need: float) -> Iterator[tuple[int, ...]]:
    """The minimal subsets whose doubts, which come largest first, add up to more than `need`."""
    rest = [*accumulate(reversed(doubts))][::-1]
    stack: list[tuple[tuple[int, ...], int, float]] = [((), 0, need)]
    while stack:
        chosen, start, missing = stack.pop()
        for index in range(start, len(items)):
            if rest[index] <= missing:
                break
            if doubts[index] > missing:
                yield (*chosen, items[index])
            else:
                stack.append(((*chosen, items[index]), index + 1, missing - doubts[index]))


def _cheapest_plan(
    holds: csr_array, gaps: Floats, sets: csr_array, samples: Floats, deadline: float
) -> tuple[float, bool]:
    """Minimise the gaps of the plays, such that each set has an item sampled as often as the set needs.

    Columns: plays per solution, then a binary per item and level that says the item reaches that level.
    """
    if not samples.any():
        return 0.0, True
    n_solutions, n_items = holds.shape
    # Levels that agree to 12 digits are one.
    mantissa, exponent = np.frexp(samples / samples.max())
    levels, level_of_set = np.unique(np.ldexp(np.round(mantissa, 12), exponent), return_inverse=True)
    keys = sets.indices * np.int64(len(levels)) + np.repeat(level_of_set, np.diff(sets.indptr))
    steps, step_of_entry = np.unique(keys, return_inverse=True)
    item, level = steps // len(levels), levels[steps % len(levels)]
    step, later = np.arange(len(steps)), np.flatnonzero(item[1:] == item[:-1]) + 1
    rise = level.copy()
    rise[later] -= level[later - 1]
    pair, width = np.arange(len(later)), n_solutions + len(steps)
    sampled = hstack([holds.T, sparse((n_items, len(steps)), (item, step, -rise * _SCALE))])
    in_order = sparse(
        (len(later), width), (pair, n_solutions + later - 1, 1), (pair, n_solutions + later, -1)
    )
    satisfied = csr_array((sets.data, n_solutions + step_of_entry, sets.indptr), shape=(len(samples), width))
    columns = _rows(satisfied)

    def separate(values: Floats) -> list[Cut]:
        shortfall = 1 - satisfied @ values
        violated = np.flatnonzero(shortfall > 1e-4)
        worst = violated[np.argsort(-(shortfall * samples)[violated])[:_CUTS_PER_ROUND]]
        return [Cut(columns[row], np.ones(len(columns[row])), 1.0) for row in worst]

    is_step = np.arange(width) >= n_solutions
    formulation = Formulation(
        vstack([sampled, in_order]),
        lower=0,
        most=np.where(is_step, 1, np.inf),
        integer=is_step,
        separate=separate,
    )
    outcome = Solver(formulation).minimise(
        np.append(gaps / gaps.min(), np.zeros(len(steps))), deadline=deadline
    )
    return float(max(outcome.bound, 0.0) * gaps.min() * samples.max() / _SCALE), not outcome.timed_out
