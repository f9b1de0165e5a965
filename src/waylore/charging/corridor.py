"""The part of a large map in which a charging search looks: near the plain route, and on to each station."""

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.kernels.compiled import lean_kernel
from waylore.routing.turn_graph import TurnGraph, turn_origins
from waylore.search.graph import group_by
from waylore.search.spread import spread

MAX_VERTEX_LEGS = 400_000
"""The search keeps a bound for each leg and vertex. Up to this many, it sees the whole map."""


def corridor(
    graph: TurnGraph, turn_s: Floats, route_edges: Ints, station_vertices: Ints, n_legs: int
) -> Bools:
    """The vertices to keep. `turn_s` is the time of each turn with the edge after it, infinite if shut."""
    n_vertices = len(graph.edge)
    room = MAX_VERTEX_LEGS // n_legs
    if n_vertices <= room:
        return np.ones(n_vertices, dtype=np.bool_)
    on_route = np.isin(graph.edge, route_edges)
    kept, detour_s = on_route.copy(), np.zeros(n_vertices)
    tail, head = turn_origins(graph), graph.onto.astype(np.int64)
    for here, there in ((tail, head), (head, tail)):
        reached_s = np.where(on_route, 0.0, np.inf)
        came_by = spread(*group_by(here, n_vertices), there, turn_s, reached_s)
        on_tree = on_route.copy()
        _keep_ways(came_by, here, station_vertices, on_tree)
        kept, detour_s = kept | on_tree, detour_s + reached_s
    kept[np.argpartition(detour_s, room)[:room]] = True
    return kept


@lean_kernel
def _keep_ways(came_by: Ints, origin: Ints, vertices: Ints, kept: Bools) -> None:
    for vertex in vertices:
        while not kept[vertex] and came_by[vertex] >= 0:
            kept[vertex], vertex = True, origin[came_by[vertex]]
