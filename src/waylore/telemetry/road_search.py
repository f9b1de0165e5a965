"""One bounded search from all of a fix's candidate places to all of the next one's."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.roads.network import Network
from waylore.roads.ragged import starts
from waylore.roads.turns import turns_at
from waylore.search.heap import pop, push

U_TURN_M = 60.0
"""What turning round counts for. Without it, noise is explained by dips into side streets."""
FORBIDDEN_TURN_M = 150.0
"""Drivers do take forbidden turns, and maps do invent them, so they are dear rather than closed."""


class MatchGraph(NamedTuple):
    """From edge e one can go on to `onto[first[e]:first[e + 1]]`, at a surcharge of `extra_m`."""

    length_m: Floats
    reverse: Ints
    first: Ints
    onto: Ints
    extra_m: Floats


class MatchLabels(NamedTuple):
    """Labels at the tail of each edge. They hold only where `stamp` is that of the current search."""

    cost_m: Floats
    parent: Ints
    """The edge before; or, for the edge after a start, -1 - the start's number."""
    stamp: Ints
    wanted: Ints
    clock: Ints
    heap_keys: Floats
    heap_edges: Ints


def match_graph(network: Network) -> MatchGraph:
    origin, onto = turns_at(network.tail, network.head, np.ones(network.n_nodes, dtype=np.bool_)).T.copy()
    first = starts(np.bincount(origin, minlength=network.n_edges))
    pairs = network.forbidden_start[:-1][np.diff(network.forbidden_start) == 2]
    forbidden = network.forbidden_edges[pairs] * network.n_edges + network.forbidden_edges[pairs + 1]
    extra_m = U_TURN_M * (onto == network.reverse[origin])
    extra_m += FORBIDDEN_TURN_M * np.isin(origin * network.n_edges + onto, forbidden)
    return MatchGraph(network.length_m, network.reverse, first, onto, extra_m)


def labels_for(graph: MatchGraph, n_starts: int) -> MatchLabels:
    n_edges = len(graph.length_m)
    pushes = len(graph.onto) + n_starts * int(np.diff(graph.first).max()) + 2
    parent, stamp, wanted = np.zeros((3, n_edges), dtype=np.int64)
    clock, heap_edges = np.zeros(1, dtype=np.int64), np.zeros(pushes, dtype=np.int64)
    return MatchLabels(np.zeros(n_edges), parent, stamp, wanted, clock, np.zeros(pushes), heap_edges)


@inlined
def _leave(graph: MatchGraph, work: MatchLabels, size: int, edge: int, cost_m: float, parent: int) -> int:
    for turn in range(graph.first[edge], graph.first[edge + 1]):
        onto, total_m = graph.onto[turn], cost_m + graph.extra_m[turn]
        if work.stamp[onto] != work.clock[0] or total_m < work.cost_m[onto]:
            work.stamp[onto], work.cost_m[onto], work.parent[onto] = work.clock[0], total_m, parent
            size = push(work.heap_keys, work.heap_edges, size, total_m, onto)
    return size


@lean_kernel
def spread(
    graph: MatchGraph,
    work: MatchLabels,
    start_edges: Ints,
    start_places_m: Floats,
    start_costs_m: Floats,
    targets: Ints,
    limit_m: float,
) -> None:
    """Label edges by Dijkstra's method, up to the limit. With `targets`, stop once they are settled."""
    work.clock[0] += 1
    size, missing = 0, len(targets) or len(graph.length_m)
    for target in targets:
        work.wanted[target] = work.clock[0]
    for start in range(len(start_edges)):
        edge = start_edges[start]
        if start_costs_m[start] < limit_m:
            rest_m = graph.length_m[edge] - start_places_m[start]
            size = _leave(graph, work, size, edge, start_costs_m[start] + rest_m, -1 - start)
    while size > 0 and missing > 0 and work.heap_keys[0] < limit_m:
        cost_m, edge = work.heap_keys[0], work.heap_edges[0]
        size = pop(work.heap_keys, work.heap_edges, size)
        if cost_m == work.cost_m[edge]:
            missing -= work.wanted[edge] == work.clock[0]
            size = _leave(graph, work, size, edge, cost_m + graph.length_m[edge], edge)
