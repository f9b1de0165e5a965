"""The instances on which Modaresi, Sauré and Vielma compare policies."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.checks import number_between, whole_number
from waylore.covers.optimality import optimality_cover
from waylore.problems.base import Problem
from waylore.problems.knapsack import Knapsack
from waylore.problems.set_cover import SetCover
from waylore.problems.shortest_path import ShortestPath
from waylore.problems.steiner import SteinerTree


@dataclass(frozen=True, eq=False)
class Instance:
    """A problem with its true means. `classes` names groups of items, for the table of tries."""

    problem: Problem
    means: Floats
    lower: Floats
    classes: dict[str, Ints]
    noise: str = "exponential"


def _paths(arcs: list[tuple[int, int, float, str]], target: int) -> Instance:
    """Paths from node 0, given rows of (tail, head, mean, class)."""
    tail, head, means, labels = map(np.array, zip(*arcs, strict=True))
    classes = {str(label): np.flatnonzero(labels == label) for label in dict.fromkeys(labels)}
    return Instance(ShortestPath(tail, head, 0, target), means, np.zeros(len(means)), classes)


def _classed(problem: Problem, means: Floats, lower: float = 0.0, noise: str = "exponential") -> Instance:
    """Items fall into the best solution, the rest of a greedy critical set, and all others."""
    cover = optimality_cover(problem, means, lower, "greedy")
    classes = {
        "optimal": np.sort(cover.best),
        "critical": np.setdiff1d(cover.critical, cover.best),
        "other": np.setdiff1d(np.arange(problem.n_items), np.union1d(cover.critical, cover.best)),
    }
    filled = {label: items for label, items in classes.items() if len(items)}
    return Instance(problem, means, np.full(problem.n_items, lower), filled, noise)


def _scaled_means(problem: Problem, rng: np.random.Generator) -> tuple[Floats, float]:
    """Means from 0.1, 0.2, ..., 1, times the factor that makes the dearest solution cost 1; that factor."""
    means = rng.integers(1, 11, problem.n_items) / 10
    factor = 1 / problem.value(problem.solve(-means), means)
    return means * factor, factor


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number(seed, "seed"))


def example_1(k: int = 3) -> Instance:
    """A triangular grid with a cheap diagonal: exponentially many paths over k (k + 2) arcs."""
    side = whole_number(k, "k", 1, 300) + 1
    arcs = [(i * side + i, (i + 1) * side + i + 1, 0.03, "optimal") for i in range(k)]
    for i in range(k):
        for j in range(i, k):
            label = "beside the diagonal" if i == j else "far from it"
            corner = i * side + j + 1
            arcs += [(corner - 1, corner, 0.1, label), (corner, corner + side, 0.1, label)]
    return _paths(arcs, side * side - 1)


def example_2(k: int = 20, c: float = 0.1, e: float = 0.01, m: float = 0.4) -> Instance:
    """A direct arc of cost c, and a rival whose two ends alone cost more, so its k detours never matter."""
    c, e, m = (number_between(value, name, 1e-12, 1e12) for name, value in [("c", c), ("e", e), ("m", m)])
    ends = (c + e) / 2
    arcs = [(0, 1, c, "optimal"), (0, 2, ends, "critical"), (3, 1, ends, "critical"), (2, 3, e, "bridge")]
    for node in range(4, 4 + whole_number(k, "k", 0, 100_000)):
        arcs += [(2, node, m, "detour"), (node, 3, m, "detour")]
    return _paths(arcs, 1)


def twin_layers(layers: int = 10) -> Instance:
    """A direct arc of 0.1 against 2^layers paths that all cost 0.2."""
    layers = whole_number(layers, "layers", 1, 10_000)
    scenarios = [[0], *([2 * layer, 2 * layer + 1] for layer in range(1, layers + 1)), [1]]
    mean = 0.2 / (layers + 1)
    arcs = [(*ends, mean, "layered") for here, there in pairwise(scenarios) for ends in product(here, there)]
    return _paths([(0, 1, 0.1, "optimal"), *arcs], 1)


def layered(layers: int = 5, width: int = 4, fan: int = 3, seed: int = 0) -> Instance:
    """Layers of `width` nodes between a source and a target; each node leads to `fan` of the next layer."""
    layers, width = whole_number(layers, "layers", 1, 100), whole_number(width, "width", 1, 30)
    fan, rng = whole_number(fan, "fan", 1, width), _generator(seed)
    nodes = np.arange(2, 2 + layers * width).reshape(layers, width)
    arcs = [(0, node) for node in nodes[0]]
    for here, there in pairwise(nodes):
        arcs += [(tail, head) for tail in here for head in np.sort(rng.choice(there, fan, replace=False))]
    tail, head = np.transpose([*arcs, *((node, 1) for node in nodes[-1])])
    problem = ShortestPath(tail, head, 0, 1)
    return _classed(problem, _scaled_means(problem, rng)[0])


def steiner(edges: int = 18, pairs: int = 3, seed: int = 0) -> Instance:
    """A random connected graph with two nodes for every three edges, and pairs of nodes to connect."""
    edges, rng = whole_number(edges, "edges", 5, 500), _generator(seed)
    n_nodes = math.ceil(2 * edges / 3)
    pairs = whole_number(pairs, "pairs", 1, n_nodes // 2)
    tree = [(int(rng.integers(node)), node) for node in range(1, n_nodes)]
    others = sorted(set(combinations(range(n_nodes), 2)) - set(tree))
    tail, head = np.concatenate([tree, rng.choice(others, edges - len(tree), replace=False)]).T
    problem = SteinerTree(tail, head, rng.choice(n_nodes, (pairs, 2), replace=False).tolist())
    return _classed(problem, _scaled_means(problem, rng)[0])


def knapsack(items: int = 20, seed: int = 0) -> Instance:
    """Weights from 1 to 10, of which a quarter fits. A value is uniform from 0 to twice its mean."""
    rng = _generator(seed)
    weights = rng.integers(1, 11, whole_number(items, "items", 1, 1_000))
    problem = Knapsack(weights, int(max(weights.sum() // 4, weights.max())))
    values, factor = _scaled_means(problem, rng)
    return _classed(problem, -values, -2 * factor, "uniform")


def set_cover(items: int = 16, elements: int = 12, seed: int = 0) -> Instance:
    """Each element lies in a random quarter of the sets, and in two at least."""
    items, elements = whole_number(items, "items", 2, 500), whole_number(elements, "elements", 1, 500)
    rng = _generator(seed)
    covers = np.array([rng.permutation(items) < max(items // 4, 2) for _ in range(elements)])
    problem = SetCover([np.flatnonzero(column) for column in covers.T], elements)
    return _classed(problem, _scaled_means(problem, rng)[0])


GENERATORS: dict[str, Callable[..., Instance]] = {
    "example-1": example_1,
    "example-2": example_2,
    "layers": layered,
    "twin-layers": twin_layers,
    "steiner": steiner,
    "knapsack": knapsack,
    "set-cover": set_cover,
}
