"""One bounded search from all of a fix's candidate places to all of the next one's."""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.roads.geometry import METRES_PER_DEGREE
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
    head_lat: Floats
    head_lon: Floats


class Goal(NamedTuple):
    """Where a search is heading. Its targets lie within `radius_m` of there."""

    lat: float
    lon: float
    radius_m: float
    slack_m: float
    """A target that is this much dearer than the best is of no interest."""


NO_GOAL = Goal(0.0, 0.0, math.inf, math.inf)


class MatchLabels(NamedTuple):
    """Labels at the tail of each edge. They hold only where `stamp` is that of the current search."""

    cost_m: Floats
    parent: Ints
    """The edge before; or, for the edge after a start, -1 - the start's number."""
    stamp: Ints
    key_m: Floats
    """The cost, plus the least that is still to drive. Infinite once the edge is settled."""
    wanted: Ints
    final_m: Floats
    """For a wanted edge, what ending on it adds to its cost."""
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
    return MatchGraph(
        network.length_m,
        network.reverse,
        first,
        onto,
        extra_m,
        network.lat[network.head],
        network.lon[network.head],
    )


def labels_for(graph: MatchGraph, n_starts: int) -> MatchLabels:
    n_edges = len(graph.length_m)
    pushes = len(graph.onto) + n_starts * int(np.diff(graph.first).max()) + 2
    parent, stamp, wanted = np.zeros((3, n_edges), dtype=np.int64)
    cost_m, key_m, final_m = np.zeros((3, n_edges))
    clock, heap_edges = np.zeros(1, dtype=np.int64), np.zeros(pushes, dtype=np.int64)
    return MatchLabels(cost_m, parent, stamp, key_m, wanted, final_m, clock, np.zeros(pushes), heap_edges)


@inlined
def _leave(
    graph: MatchGraph, work: MatchLabels, size: int, edge: int, cost_m: float, parent: int, rest_m: float
) -> int:
    for turn in range(graph.first[edge], graph.first[edge + 1]):
        onto, total_m = graph.onto[turn], cost_m + graph.extra_m[turn]
        is_new = work.stamp[onto] != work.clock[0]
        if is_new or (total_m < work.cost_m[onto] and work.key_m[onto] < math.inf):
            work.stamp[onto], work.cost_m[onto], work.parent[onto] = work.clock[0], total_m, parent
            work.key_m[onto] = total_m + rest_m
            size = push(work.heap_keys, work.heap_edges, size, total_m + rest_m, onto)
    return size


@inlined
def _rest_m(graph: MatchGraph, edge: int, goal: Goal, narrowing: float) -> float:
    """The least that is left to drive from the edge's head."""
    north, east = graph.head_lat[edge] - goal.lat, (graph.head_lon[edge] - goal.lon) * narrowing
    return float(max(METRES_PER_DEGREE * math.sqrt(north * north + east * east) - goal.radius_m, 0.0))


@lean_kernel
def spread(
    graph: MatchGraph,
    work: MatchLabels,
    start_edges: Ints,
    start_places_m: Floats,
    start_costs_m: Floats,
    targets: Ints,
    finals_m: Floats,
    goal: Goal,
    limit_m: float,
) -> None:
    """Label edges by A*, up to the limit. With `targets`, stop once those of interest are settled."""
    work.clock[0] += 1
    size, missing, narrowing = 0, len(targets) or len(graph.length_m), math.cos(math.radians(goal.lat))
    for place, target in enumerate(targets):
        work.wanted[target], work.final_m[target] = work.clock[0], finals_m[place]
    for start in range(len(start_edges)):
        edge = start_edges[start]
        cost_m = start_costs_m[start] + graph.length_m[edge] - start_places_m[start]
        rest_m = _rest_m(graph, edge, goal, narrowing)
        if cost_m + rest_m < limit_m:
            size = _leave(graph, work, size, edge, cost_m, -1 - start, rest_m)
    while size > 0 and missing > 0 and work.heap_keys[0] < limit_m:
        key_m, edge = work.heap_keys[0], work.heap_edges[0]
        size = pop(work.heap_keys, work.heap_edges, size)
        if key_m == work.key_m[edge]:
            work.key_m[edge] = math.inf
            if work.wanted[edge] == work.clock[0]:
                missing -= 1
                limit_m = min(limit_m, work.cost_m[edge] + work.final_m[edge] + goal.slack_m)
            cost_m, rest_m = work.cost_m[edge] + graph.length_m[edge], _rest_m(graph, edge, goal, narrowing)
            if cost_m + rest_m < limit_m:
                size = _leave(graph, work, size, edge, cost_m, edge, rest_m)
