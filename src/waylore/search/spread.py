"""Dijkstra's search from many vertices to all."""

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import threaded_kernel
from waylore.search.heap import pop, push


@threaded_kernel
def spread(first: Ints, arcs: Ints, other_end: Ints, arc_cost: Floats, reached: Floats) -> Ints:
    """Lower `reached` from wherever it is finite. Vertex v has the arcs `arcs[first[v]:first[v + 1]]`.

    Returns the arc by which each vertex was reached, or -1. A negative cost counts as zero: the heap has
    room for each arc to be relaxed only once.
    """
    keys = np.empty(len(arc_cost) + len(reached) + 1)
    vertices, came_by = np.empty(len(keys), dtype=np.int32), np.full(len(reached), -1)
    size = 0
    for vertex in range(len(reached)):
        if reached[vertex] < np.inf:
            size = push(keys, vertices, size, reached[vertex], vertex)
    while size:
        so_far, vertex = keys[0], vertices[0]
        size = pop(keys, vertices, size)
        if so_far <= reached[vertex]:
            for index in range(first[vertex], first[vertex + 1]):
                arc = arcs[index]
                there, cost = other_end[arc], so_far + max(arc_cost[arc], 0.0)
                if cost < reached[there]:
                    reached[there], came_by[there] = cost, arc
                    size = push(keys, vertices, size, cost, there)
    return came_by
