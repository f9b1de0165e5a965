"""Lower bounds on what is left of a trip, which steer the search. Row i holds for the trip's leg i."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.charging.trip_graph import TripGraph
from waylore.kernels.compiled import kernel
from waylore.search.heap import pop, push


class Bounds(NamedTuple):
    """Each table has a row per leg, one more for the trip's end, and a column per vertex."""

    loss_wh: Floats
    onward: Floats
    """The least cost of driving on."""
    with_stop: Floats
    """The least cost if a station is still to be visited, without any charging."""
    with_charge: Floats
    """The same, if `charge_wh` is still to be charged."""
    charge_wh: float
    least_pace: float
    """The cost of a Wh at the quickest station."""


@kernel
def _spread_back(graph: TripGraph, arc_cost: Floats, left: Floats) -> None:
    """Dijkstra against the arcs, from every vertex where `left` is finite.

    A negative cost counts as zero: the heap has room for each arc to be relaxed only once.
    """
    keys = np.empty(len(arc_cost) + len(left) + 1)
    vertices = np.empty(len(keys), dtype=np.int32)
    size = 0
    for vertex in range(len(left)):
        if left[vertex] < np.inf:
            size = push(keys, vertices, size, left[vertex], vertex)
    while size:
        reached, vertex = keys[0], vertices[0]
        size = pop(keys, vertices, size)
        if reached <= left[vertex]:
            for index in range(graph.into_first[vertex], graph.into_first[vertex + 1]):
                arc = graph.into[index]
                there, cost = graph.tail[arc], reached + max(arc_cost[arc], 0.0)
                if cost < left[there]:
                    left[there] = cost
                    size = push(keys, vertices, size, cost, there)


def cost_left(graph: TripGraph, arc_cost: Floats, n_legs: int, at_stations: Floats | None = None) -> Floats:
    """The least cost to the trip's end. The first places are the legs' ends, and the others are stations.

    With `at_stations`, per leg and station, the least cost to a station plus the value given there.
    """
    left = np.full((n_legs + 1, len(graph.lift_wh)), np.inf)
    if at_stations is None:
        left[n_legs, graph.n_states + n_legs] = 0.0
    else:
        left[:, graph.n_states + n_legs + 1 :] = at_stations
    for leg in reversed(range(n_legs)):
        end = graph.n_states + leg + 1
        left[leg, end] = left[leg + 1, end]
        _spread_back(graph, arc_cost, left[leg])
    return left
