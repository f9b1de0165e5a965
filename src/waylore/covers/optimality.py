"""The optimality cover: the entry point, and the choice among its methods."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats
from waylore.checks import finite_vector, number_between, per_item, unknown_name
from waylore.covers.compact import compact_model
from waylore.covers.copies import copies_model
from waylore.covers.cover import Cover, Question
from waylore.covers.exact import ModelBuilder, exact_cover
from waylore.covers.listing import Listing
from waylore.covers.matroid import matroid_cover
from waylore.covers.greedy import greedy_cover
from waylore.errors import InputError
from waylore.problems.base import Enumerable, Formulated, Problem, list_solutions, require_summed_costs
from waylore.problems.matroids import MatroidProblem
from waylore.problems.shortest_path import ShortestPath

METHODS = ("exact", "greedy", "cuts", "compact", "matroid", "enumeration")
_FEW_SOLUTIONS = 30_000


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
    means, lower = finite_vector(means, "means", problem.n_items), per_item(lower, "lower", problem.n_items)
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
    def need(fits: bool, what: str) -> None:
        if not fits:
            raise InputError(
                f"The {method} method needs {what}, which this {type(problem).__name__} is not. "
                "Use method='greedy', which needs only `solve`."
            )

    def search(name: str, build: ModelBuilder) -> Callable[[Question], Cover]:
        return partial(exact_cover, method=name, build=build, time_limit_s=time_limit_s)

    is_path = isinstance(problem, ShortestPath)
    if method == "greedy":
        return greedy_cover
    if method == "matroid" or (method == "exact" and isinstance(problem, MatroidProblem)):
        need(isinstance(problem, MatroidProblem), "a Matroid, a SpanningTree or a TopK")
        return matroid_cover
    if method == "enumeration":
        return search(method, Listing(list_solutions(problem, "The enumeration method", "method='greedy'")))
    if method == "exact" and not (isinstance(problem, ShortestPath) and problem.is_acyclic):
        if not isinstance(problem, Formulated):
            need(isinstance(problem, Enumerable), "a problem with a `formulation` or `all_solutions`")
            return _answerer(problem, "enumeration", time_limit_s)
        with suppress(InputError):
            return search("enumeration", Listing(list_solutions(problem, "", "", _FEW_SOLUTIONS)))
    if method == "compact" or (method == "exact" and is_path):
        need(is_path, "a ShortestPath")
        return search("compact", compact_model)
    need(isinstance(problem, Formulated), "a problem with a `formulation`")
    return search("cuts", copies_model)
