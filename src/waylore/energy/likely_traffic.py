"""A guess from the map alone at how much traffic takes each turn."""

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.physics import travel_time_s
from waylore.kernels.compiled import kernel
from waylore.roads.network import Network
from waylore.search.graph import group_by
from waylore.search.heap import pop, push

TURN_S, SIGNAL_S = 3.0, 5.0
"""What a right angle and a signal add to the trips that make up the guessed traffic."""
TREE_EDGES = 4096
"""Each guessed origin sends trips to this many of its nearest edges, whatever the map's size."""
MOST_TREES, LEAST_TREES = 700, 192


def likely_flows(network: Network, before: Ints, after: Ints, right_angles: Floats) -> Floats:
    """Roughly the share of a town's trips that take each of these turns, which are ordered by `before`."""
    edge_s = travel_time_s(network.length_m, network.speed_kph) + SIGNAL_S * network.signals
    tree_edges = min(TREE_EDGES, network.n_edges)
    n_trees = min(max(32 * network.n_edges // tree_edges, LEAST_TREES), MOST_TREES, network.n_edges)
    origins = (np.arange(n_trees) * 0.6180339887498949 % 1 * network.n_edges).astype(np.int64)
    cost_s = edge_s[after] + TURN_S * right_angles
    trips = _count_trips(group_by(before, network.n_edges)[0], before, after, cost_s, origins, tree_edges)
    return trips * network.n_edges / (n_trees * tree_edges**2)


@kernel
def _count_trips(
    first: Ints, before: Ints, after: Ints, cost: Floats, origins: Ints, tree_edges: int
) -> Floats:
    """Per turn, the quickest trips over it from each origin to the nearest `tree_edges` edges."""
    n_edges = len(first) - 1
    trips, distance, beyond = np.zeros(len(after)), np.zeros(n_edges), np.zeros(n_edges)
    stamp, came_by, settled = (
        np.full(n_edges, -1),
        np.zeros(n_edges, np.int64),
        np.zeros(tree_edges, np.int64),
    )
    keys, edges = np.zeros(len(after) + 2), np.zeros(len(after) + 2, np.int64)
    for tree, origin in enumerate(origins):
        stamp[origin], distance[origin] = tree, 0.0
        size, count = push(keys, edges, 0, 0.0, origin), 0
        while size and count < tree_edges:
            reached, edge = keys[0], edges[0]
            size = pop(keys, edges, size)
            if reached > distance[edge]:
                continue
            settled[count], beyond[edge] = edge, 1.0
            count += 1
            for turn in range(first[edge], first[edge + 1]):
                onto = after[turn]
                if stamp[onto] != tree or reached + cost[turn] < distance[onto]:
                    stamp[onto], distance[onto], came_by[onto] = tree, reached + cost[turn], turn
                    size = push(keys, edges, size, distance[onto], onto)
        for index in range(count - 1, 0, -1):
            turn = came_by[settled[index]]
            # The cap keeps the few streets beside an origin from looking like trunk roads.
            trips[turn] += min(beyond[settled[index]], tree_edges / 8)
            beyond[before[turn]] += beyond[settled[index]]
    return trips
