"""An optimality cover, and the question that it answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.problems.base import Problem

_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Cover:
    """The trials that would prove `best` the best: once they confirm the means of the `critical` items,
    nothing beats it, even if every other item costs only its lower bound."""

    solutions: list[Ints]
    """Cheapest first."""
    critical: Ints
    gaps: Floats
    """How much more each of `solutions` costs than `best`."""
    best: Ints
    method: str
    remaining_gap: float | None = None
    """How far `regret` may lie above the least possible: 0 once proved, None for the greedy method."""

    @property
    def regret(self) -> float:
        """The price of trying each solution once."""
        return float(self.gaps.sum())


class Question:
    """Which items must be known, at their means, for no solution to beat the best one?

    A set of known items is a mask. The others are taken to cost their lower bounds.
    """

    def __init__(self, problem: Problem, means: Floats, lower: Floats) -> None:
        self.problem, self.means, self.lower = problem, means, lower
        self.doubt: Floats = means - lower
        self.best = problem.cheapest(means)
        self.optimum = float(means[self.best].sum())

    def gap(self, solution: Ints) -> float:
        return max(float(self.means[solution].sum()) - self.optimum, 0.0)

    def lead(self, solution: Ints, costs: Floats) -> float:
        """By how much the solution, at these costs, beats the optimum, less what rounding could explain."""
        paid, due = costs[solution], self.means[self.best]
        return self.optimum - float(paid.sum() + _TOLERANCE * (np.abs(paid).sum() + np.abs(due).sum()))

    def costs(self, known: Bools) -> Floats:
        return np.where(known, self.means, self.lower)

    def rival(self, known: Bools, thrift: float = 0.0) -> Ints | None:
        """The solution that could still beat the best one by most, if any could.

        With `thrift`, the search counts that share of each unknown item's doubt. It then finds a rival that
        is cheaper to try, but may miss one.
        """
        costs = self.costs(known)
        solution = self.problem.cheapest(costs + thrift * (self.means - costs) if thrift else costs)
        # An inexact solve may find a lead among known items alone; no trial would remove that.
        could_win = self.lead(solution, costs) > 0 and (costs[solution] < self.means[solution]).any()
        return solution if could_win else None

    def items_of(self, solutions: Iterable[Ints]) -> Bools:
        held = np.zeros(len(self.means), dtype=bool)
        for solution in solutions:
            held[solution] = True
        return held

    def cover(self, solutions: Sequence[Ints], critical: Bools, method: str) -> Cover:
        gaps = np.array([self.gap(solution) for solution in solutions])
        order = np.argsort(gaps, kind="stable")
        return Cover([solutions[i] for i in order], np.flatnonzero(critical), gaps[order], self.best, method)


def certifies(problem: Problem, critical: Ints, means: Floats, lower: Floats) -> bool:
    """Whether a cover with these critical items is feasible under the means. Nothing is checked."""
    question = Question(problem, means, lower)
    return question.rival(question.items_of([critical])) is None
