"""The optimality cover: the entry point, and the choice among its methods."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats
from waylore.checks import finite_vector, number_between, per_item, unknown_name
from waylore.covers.cover import Cover, Question
from waylore.covers.greedy import greedy_cover
from waylore.errors import InputError
from waylore.problems.base import Problem, require_summed_costs

METHODS = ("greedy",)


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
    number_between(time_limit_s, "time_limit_s", 0, np.inf)
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    return partial(_find, problem)


def _find(problem: Problem, means: Floats, lower: Floats) -> Cover:
    return greedy_cover(Question(problem, means, lower))
