"""What the exact methods share: a greedy start, the optimality cuts, and the time limit.

Each method brings an integer program whose first columns, x, say which items are tried.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.covers.cover import Cover, Question
from waylore.covers.greedy import THRIFTY, greedy_cover, minimal_cover, rivals
from waylore.errors import InputError
from waylore.highs import SLACK, Cut, Formulation, Solver
from waylore.problems.base import Steerable, TooLarge
from waylore.problems.shortest_path import ShortestPath

MAX_ENTRIES = 2_000_000
_MAX_RANGE = 1e14
_START_REGRET = 1000.0  # In the solver's units, whose tolerances are absolute.


class Scope(NamedTuple):
    """What a cover that beats the greedy one can be made of."""

    question: Question
    candidates: Ints
    """The items, beyond those of the best solution, that it could need."""
    least_gaps: Floats
    """No solution that holds a candidate has a smaller gap than this."""
    regret_limit: float

    def x_bounds(self) -> tuple[Bools, Bools]:
        certain = self.question.items_of([self.question.best])
        return certain, certain | self.question.items_of([self.candidates])


class CoverProgram(NamedTuple):
    """Makes the trials hold every item with x = 1. That those items prove optimality is left to the cuts."""

    formulation: Formulation
    gaps: Floats
    """The objective."""
    trials: Callable[[Floats], list[Ints]]


ProgramBuilder: TypeAlias = Callable[[Scope], CoverProgram]


def exact_cover(question: Question, method: str, build: ProgramBuilder, time_limit_s: float) -> Cover:
    deadline = time.monotonic() + time_limit_s
    cover = replace(greedy_cover(question), method=method)
    if cover.regret <= 1e-9 * np.abs(question.means[question.best]).sum():
        return replace(cover, remaining_gap=0.0)
    scope = _scope(question, cover.regret, deadline)
    if scope is None:
        return replace(cover, remaining_gap=cover.regret)
    if method != "enumeration":  # The others write the means into their constraints.
        _check_range(question, cover.regret)
    model = build(scope)
    check_size(model.formulation.matrix.nnz)
    search, unit = _Search(question, model, cover), cover.regret / _START_REGRET
    outcome = Solver(model.formulation.with_separator(search.separate)).minimise(
        model.gaps / unit, cutoff=_START_REGRET - 1e-6, deadline=deadline
    )
    cover = search.cover
    remaining = max(cover.regret - max(outcome.bound, 0.0) * unit, 0.0) if outcome.timed_out else 0.0
    return replace(cover, remaining_gap=remaining)


def check_size(n_entries: int) -> None:
    if n_entries > MAX_ENTRIES:
        raise TooLarge(
            f"An exact cover of this problem needs an integer program with {n_entries:,} entries, and the "
            f"limit is {MAX_ENTRIES:,}. Use method='greedy'."
        )


def _check_range(question: Question, regret: float) -> None:
    smallest = min(np.abs(question.means[question.best]).sum() or regret, regret)
    sizes = np.maximum(np.abs(question.means), np.abs(question.lower))
    if sizes.max() > _MAX_RANGE * smallest:
        raise InputError(
            f"Item {sizes.argmax()} has a mean or bound of size {sizes.max():g}, over {_MAX_RANGE:g} times "
            "the costs that decide the cover. Give it a smaller one, or use method='greedy'."
        )


def lead_cuts(columns: Ints, doubts: Floats, lead: float) -> list[Cut]:
    """The doubts of a rival's tried items must add up to its lead, which takes a least number of them."""
    if lead <= 0:
        return []
    count = 1 + int((np.cumsum(np.sort(doubts)[::-1])[:-1] < lead * (1 - SLACK)).sum())
    return [Cut(columns, np.minimum(doubts / lead, 1.0), 1.0), Cut(columns, np.ones(len(columns)), count)]


def _scope(question: Question, regret_limit: float, deadline: float) -> Scope | None:
    """Leave out the items that no rival holds, and those that cost too much to try. None: out of time."""
    problem, certain = question.problem, question.items_of([question.best])
    candidates, costs = np.flatnonzero(~certain & (question.doubt > 0)), question.costs(certain)
    if not isinstance(problem, Steerable):
        return Scope(question, candidates, np.zeros(len(candidates)), regret_limit)
    candidates = np.intersect1d(candidates, problem.usable_items())
    # The cheapest walk over an edge bounds the paths over it only if no cost is floored on the way.
    if isinstance(problem, ShortestPath) and not problem.is_acyclic and costs.min() < 0:
        return Scope(question, candidates, np.zeros(len(candidates)), regret_limit)
    least_gaps = {}
    for item in candidates.tolist():
        if time.monotonic() >= deadline:
            return None
        if question.lead(problem.solve_containing(item, costs), costs) > 0:
            gap = question.gap(problem.solve_containing(item, question.means))
            if gap <= regret_limit:
                least_gaps[item] = gap
    items = np.array(list(least_gaps), dtype=np.int64)
    return Scope(question, items, np.array(list(least_gaps.values())), regret_limit)


class _Search:
    """Sees each point that the solver proposes, cuts off the wrong ones, and keeps the best cover so far."""

    def __init__(self, question: Question, model: CoverProgram, cover: Cover) -> None:
        self._question, self._model, self.cover = question, model, cover
        self._certain = question.items_of([question.best])
        self._floor = question.costs(self._certain)

    def separate(self, values: Floats) -> Sequence[Cut]:
        question, form = self._question, self._model.formulation
        if form.separate and (cuts := form.separate(values)):
            return cuts
        x = values[: len(question.means)].clip(0, 1)
        if (np.abs(values - np.rint(values))[form.integer] > SLACK).any():
            cuts = self._optimality_cuts(question.problem.cheapest(question.lower + question.doubt * x))
            return [cut for cut in cuts if cut.weights @ x[cut.columns] < cut.least - 1e-3]
        known, trials = x > 0.5, self._model.trials(values)
        self._offer([*trials, *rivals(question, question.items_of([question.best, *trials]), THRIFTY)])
        return [
            cut
            for rival in rivals(question, known)
            for cut in (*self._optimality_cuts(rival), self._one_more(rival, known))
        ]

    def _offer(self, trials: list[Ints]) -> None:
        if sum(map(self._question.gap, trials)) < self.cover.regret:
            self.cover = minimal_cover(self._question, trials, self.cover.method)

    def _optimality_cuts(self, rival: Ints) -> list[Cut]:
        items, counts = np.unique(rival[~self._certain[rival]], return_counts=True)
        return lead_cuts(items, counts * self._question.doubt[items], self._question.lead(rival, self._floor))

    def _one_more(self, rival: Ints, known: Bools) -> Cut:
        """Of the rival's untried items, one must be tried. Unlike the sum, no tolerance can satisfy this.

        The least doubtful ones are left out for as long as the rival would win even with all of them tried.
        """
        question = self._question
        untried, counts = np.unique(rival[~known[rival]], return_counts=True)
        doubts = counts * question.doubt[untried]
        order = np.argsort(doubts)
        too_little = np.cumsum(doubts[order]) < question.lead(rival, question.costs(known)) * (1 - SLACK)
        items = untried[order[~too_little]]
        return Cut(items, np.ones(len(items)), 1.0)
