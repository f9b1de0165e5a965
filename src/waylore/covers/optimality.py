"""The optimality cover: the entry point, and the choice among its methods."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats
from waylore.checks import number_between, per_item, unknown_name
from waylore.covers.compact import compact_model
from waylore.covers.copies import copies_model
from waylore.covers.cover import Cover, Question
from waylore.covers.exact import ProgramBuilder, exact_cover
from waylore.covers.greedy import greedy_cover
from waylore.covers.listing import Listing
from waylore.covers.matroid import matroid_cover
from waylore.errors import InputError
from waylore.problems.base import (
    Enumerable,
    Formulated,
    Problem,
    TooLarge,
    list_solutions,
    require_summed_costs,
)
from waylore.problems.matroids import MatroidProblem
from waylore.problems.shortest_path import ShortestPath

METHODS = ("exact", "greedy", "cuts", "compact", "matroid", "enumeration")
_NEEDS: dict[str, tuple[type, str]] = {
    "cuts": (Formulated, "a problem with a `formulation`"),
    "compact": (ShortestPath, "a ShortestPath"),
    "matroid": (MatroidProblem, "a Matroid, a SpanningTree or a TopK"),
    "enumeration": (Enumerable, "a problem with `all_solutions`"),
}


def optimality_cover(
    problem: Problem,
    means: ArrayLike,
    lower: ArrayLike = 0.0,
    method: str = "exact",
    *,
    time_limit_s: float = 60.0,
) -> Cover:
    """The solutions of least total gap whose trial would prove that the cheapest one under `means` is best.

    `lower` bounds each item's mean from below. An exact method that runs out of time returns the best valid
    cover that it has, with a `remaining_gap` above zero.
    """
    return cover_finder(problem, method, time_limit_s)(*checked_bounds(problem, means, lower))


def checked_bounds(problem: Problem, means: ArrayLike, lower: ArrayLike) -> tuple[Floats, Floats]:
    means, lower = problem.checked_costs(means, "means"), per_item(lower, "lower", problem.n_items)
    if (means < lower).any():
        item = int(np.argmax(means < lower))
        raise InputError(
            f"Item {item} has mean {means[item]:g}, below its lower bound {lower[item]:g}. Give a `lower` "
            "that no cost falls below; for rewards, that is minus the largest possible reward."
        )
    return means, lower


def cover_finder(
    problem: Problem, method: str, time_limit_s: float = 60.0
) -> Callable[[Floats, Floats], Cover]:
    """Check once that the method fits the problem. The result takes means and lower bounds, unchecked."""
    require_summed_costs(problem, "An optimality cover")
    time_limit_s = number_between(time_limit_s, "time_limit_s", 0, np.inf)
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    return partial(_ask, problem, _answerer(problem, method, time_limit_s))


def _ask(problem: Problem, answer: Callable[[Question], Cover], means: Floats, lower: Floats) -> Cover:
    return answer(Question(problem, means, lower))


def _answerer(problem: Problem, method: str, time_limit_s: float) -> Callable[[Question], Cover]:
    if method == "exact":
        return _best_exact(problem, time_limit_s)
    if method == "greedy":
        return greedy_cover
    kind, needed = _NEEDS[method]
    if not isinstance(problem, kind):
        raise InputError(
            f"The {method} method needs {needed}, and this {type(problem).__name__} is not one. "
            "Use method='exact', or 'greedy', which needs only `solve`."
        )
    if method == "matroid":
        return matroid_cover
    build: ProgramBuilder = compact_model if method == "compact" else copies_model
    if method == "enumeration":
        build = Listing(list_solutions(problem, "This exact cover", "method='greedy'"), problem.n_items)
    return partial(exact_cover, method=method, build=build, time_limit_s=time_limit_s)


def _best_exact(problem: Problem, time_limit_s: float) -> Callable[[Question], Cover]:
    """A list of the solutions beats copies of a formulation by far, for as long as it can be made."""
    if isinstance(problem, MatroidProblem):
        return matroid_cover
    if isinstance(problem, ShortestPath) and problem.is_acyclic:
        return _answerer(problem, "compact", time_limit_s)
    if isinstance(problem, Enumerable):
        try:
            return _answerer(problem, "enumeration", time_limit_s)
        except TooLarge:
            if not isinstance(problem, Formulated):
                raise
    if not isinstance(problem, Formulated):
        raise InputError(
            f"An exact cover needs a `formulation` or `all_solutions`, and this {type(problem).__name__} has "
            "neither. Give it one, or use method='greedy', which needs only `solve`."
        )
    return _answerer(problem, "compact" if isinstance(problem, ShortestPath) else "cuts", time_limit_s)
