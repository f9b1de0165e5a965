"""Random small problems, each with its solutions found by trying every subset."""

from itertools import combinations

import networkx as nx
import numpy as np

from waylore.problems.binary_program import BinaryProgram
from waylore.problems.knapsack import Knapsack
from waylore.problems.matroids import Matroid, SpanningTree, TopK
from waylore.problems.set_cover import SetCover
from waylore.problems.shortest_path import ShortestPath
from waylore.problems.steiner import SteinerTree


def subsets(n, accept):
    return [items for size in range(n + 1) for items in combinations(range(n), size) if accept(list(items))]


def as_set(solutions):
    return {tuple(sorted(map(int, solution))) for solution in solutions}


def multigraph(tail, head, items, kind=nx.MultiGraph):
    graph = kind()
    graph.add_nodes_from([*tail, *head])
    graph.add_edges_from((tail[item], head[item], item, {}) for item in items)
    return graph


def connected_edges(rng, n_nodes, n_edges):
    """A chain through all nodes, and random edges that may be parallel or loops, shuffled."""
    extra = rng.integers(n_nodes, size=(n_edges - n_nodes + 1, 2))
    return rng.permutation(np.vstack([np.c_[: n_nodes - 1, 1:n_nodes], extra])).T


def simple_paths(tail, head, source, target):
    graph = multigraph(tail, head, range(len(tail)), nx.MultiDiGraph)
    return [tuple(key for _, _, key in path) for path in nx.all_simple_edge_paths(graph, source, target)]


def cyclic_path(rng):
    tail, head = connected_edges(rng, 5, 12)
    return ShortestPath(tail, head, 0, 4), simple_paths(tail, head, 0, 4)


def acyclic_path(rng):
    tail, head = np.sort(connected_edges(rng, 5, 11), axis=0)
    tail, head = tail[tail != head], head[tail != head]
    return ShortestPath(tail, head, 0, 4), simple_paths(tail, head, 0, 4)


def steiner(rng, n_groups=1, size=3):
    tail, head = connected_edges(rng, 5, 7)
    groups = [rng.choice(5, size, replace=False).tolist() for _ in range(n_groups)]

    def connects(items):
        graph = multigraph(tail, head, items)
        return all(set(group) <= nx.node_connected_component(graph, group[0]) for group in groups)

    return SteinerTree(tail, head, groups[0] if n_groups == 1 else groups), subsets(7, connects)


def steiner_pairs(rng):
    return steiner(rng, n_groups=2, size=2)


def knapsack(rng):
    tenths = rng.integers(0, 12, 7)
    room = rng.integers(5, 22)
    return Knapsack(tenths / 10, room / 10), subsets(7, lambda items: tenths[items].sum() <= room)


def set_cover(rng):
    holds = rng.random((7, 5)) < 0.35
    holds[rng.integers(7, size=5), np.arange(5)] = True
    problem = SetCover([np.flatnonzero(row) for row in holds])
    return problem, subsets(7, lambda items: holds[items].any(axis=0).all())


def spanning_tree(rng):
    tail, head = connected_edges(rng, 5, 8)
    return SpanningTree(tail, head), subsets(8, lambda items: nx.is_tree(multigraph(tail, head, items)))


def top_k(rng):
    k = int(rng.integers(1, 7))
    return TopK(6, k), subsets(6, lambda items: len(items) == k)


def linear_matroid(rng):
    vectors = rng.integers(-1, 2, (7, 3))
    rank = np.linalg.matrix_rank(vectors)

    def is_independent(items):
        return np.linalg.matrix_rank(vectors[items]) == len(items)

    return Matroid(7, is_independent), subsets(7, lambda items: len(items) == rank and is_independent(items))


def binary_program(rng):
    matrix = rng.integers(-2, 4, (3, 7))
    sums = matrix @ rng.integers(2, size=7)
    lower, upper = sums - [0, 2, np.inf], sums + rng.integers(3, size=3)

    def fits(items):
        totals = matrix[:, items].sum(axis=1)
        return (lower <= totals).all() and (totals <= upper).all()

    return BinaryProgram(matrix, lower=lower, upper=upper), subsets(7, fits)


PATHS = [acyclic_path, cyclic_path]
MATROIDS = [spanning_tree, top_k, linear_matroid]
FAMILIES = [*PATHS, *MATROIDS, steiner, steiner_pairs, knapsack, set_cover, binary_program]


def cheapest_cost(solutions, costs):
    return min(costs[list(solution)].sum() for solution in solutions)
