"""Shortest paths where costs may be negative."""

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import kernel


@kernel
def bellman_ford(
    n_nodes: int, tail: Ints, head: Ints, arcs: Ints, costs: Floats, source: int, target: int, acyclic: bool
) -> tuple[Ints, bool]:
    """The cheapest path over `arcs` and False, or the arcs of a negative cycle and True.

    The target must be reachable. Arcs in topological order, marked `acyclic`, need a single sweep.
    """
    distance = np.full(n_nodes, np.inf)
    parent = np.full(n_nodes, -1)
    visit = np.full(n_nodes, -1)
    distance[source] = 0.0
    # Rounding must not turn a cycle of zero cost into a negative one.
    slack = 0.0 if acyclic else 1e-13
    start, on_cycle, walks, changed = target, False, 0, True
    while changed and not on_cycle:
        changed = False
        for arc in arcs:
            cost = distance[tail[arc]] + costs[arc]
            if cost + slack * (abs(cost) + abs(costs[arc])) < distance[head[arc]]:
                distance[head[arc]], parent[head[arc]] = cost, arc
                changed = not acyclic
        # A loop among the parents is a negative cycle, and shows up long before sweep number n.
        first_walk = walks
        for node in range(n_nodes if changed else 0):
            while visit[node] < first_walk and parent[node] >= 0:
                visit[node] = walks
                node = tail[parent[node]]
            if visit[node] == walks:
                start, on_cycle = node, True
            walks += 1
    found = np.empty(n_nodes, dtype=np.int64)
    count, node = 0, start
    while parent[node] >= 0 and (count == 0 or node != start):
        count += 1
        found[n_nodes - count] = parent[node]
        node = tail[parent[node]]
    return found[n_nodes - count :].copy(), on_cycle
