"""A problem with what is known of its truth, and the instances on which papers compare bandit policies."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats
from waylore.checks import number_between, whole_number
from waylore.experiments.graphs import bridge_graph, chain_graph, grid_graph
from waylore.problems.base import Problem
from waylore.problems.matching import BipartiteMatching
from waylore.problems.shortest_path import ShortestPath


@dataclass(frozen=True)
class Case:
    """None leaves a value to `[environment]`, or to its defaults."""

    problem: Problem
    means: Floats | None = None
    noise: str = "gaussian"
    noise_sd: float | None = None
    lower: ArrayLike | None = None
    prior_mean: Floats | None = None
    prior_sd: float | None = None
    classes: Mapping[str, ArrayLike] = field(default_factory=dict)
    is_random: bool = False
    rewards: bool = False
    """Whether the means, also those in the file, are gains rather than costs."""
    exact: Callable[[Floats], Problem] | None = None
    """Given the noise, the problem that `problem` only approximates."""


def _chain(nodes: int = 30, density: float = 0.25, seed: int = 0) -> Case:
    """A step of the chain costs 10, and skipping ahead 11 a node. The prior says 11 a node for both."""
    tail, head = chain_graph(nodes, density, seed)
    prior_mean, is_step = 11.0 * (head - tail), head - tail == 1
    return Case(
        ShortestPath(tail, head, 0, nodes - 1),
        np.where(is_step, 10.0, prior_mean),
        noise_sd=2.0,
        prior_mean=prior_mean,
        prior_sd=math.sqrt(8),
        classes={"chain": np.flatnonzero(is_step), "skip": np.flatnonzero(~is_step)},
    )


def _matching(size: int = 5, best: float = 0.7, other: float = 0.5) -> Case:
    """A complete bipartite graph with Bernoulli rewards, whose diagonal pays more often than the rest."""
    left, right = np.divmod(np.arange(whole_number(size, "size", 1, 1000) ** 2), size)
    chances = np.where(
        left == right, number_between(best, "best", 0, 1), number_between(other, "other", 0, 1)
    )
    return Case(BipartiteMatching(left, right), -chances, "bernoulli", lower=-1.0)


def _grid(size: int = 4, best: float = 0.4, other: float = 0.6) -> Case:
    """Paths down and right across a grid. Its Bernoulli costs are lower on the left and bottom sides."""
    tail, head = grid_graph(size)
    is_cheap = (head % (size + 1) == 0) | (tail >= size * (size + 1))
    chances = np.where(is_cheap, number_between(best, "best", 0, 1), number_between(other, "other", 0, 1))
    return Case(ShortestPath(tail, head, 0, head.max()), chances, "bernoulli", lower=0.0)


def _binomial_bridge(stages: int = 20, seed: int = 0) -> Case:
    """The paths of Russo et al.'s tutorial. Means and times are log-normal, each logarithm of variance 1."""
    tail, head = bridge_graph(stages)
    return Case(
        ShortestPath(tail, head, 0, head.max()),
        np.random.default_rng(seed).lognormal(-0.5, 1.0, len(tail)),
        "log-normal",
        noise_sd=1.0,
        prior_mean=np.ones(len(tail)),
        prior_sd=math.sqrt(math.e - 1),
    )


STANDARD_CASES: dict[str, Callable[..., Case]] = {
    "chain": _chain,
    "matching": _matching,
    "grid": _grid,
    "binomial-bridge": _binomial_bridge,
}
