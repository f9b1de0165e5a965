"""The turns between edges, and a guess from the map alone at how much traffic takes each."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.physics import sum_steps, travel_time_s
from waylore.kernels.compiled import kernel
from waylore.roads.network import Network
from waylore.roads.turns import turns_at
from waylore.search.graph import group_by
from waylore.search.heap import pop, push

TURN_S, SIGNAL_S = 3.0, 5.0
"""What a right angle and a signal add to the trips that make up the guessed traffic."""
TREE_EDGES = 4096
"""Each guessed origin sends trips to this many of its nearest edges, whatever the map's size."""
MOST_TREES, LEAST_TREES = 700, 192


class Turns(NamedTuple):
    """Pairs of edges that can be driven in a row, ordered by the first. U-turns are left out."""

    before: Ints
    after: Ints
    sharpness: Floats
    """0 straight on, 1 for a right angle or more."""
    flow: Floats
    """Roughly the share of a town's trips that take this turn."""
    bends: Floats
    """Per edge, the right angles that its own shape adds up to."""


def find_turns(network: Network) -> Turns:
    before, after = turns_at(network.tail, network.head, np.ones(network.n_nodes, dtype=bool), np.inf).T
    pairs = network.forbidden_start[:-1][np.diff(network.forbidden_start) == 2]
    forbidden = network.forbidden_edges[pairs] * network.n_edges + network.forbidden_edges[pairs + 1]
    allowed = (after != network.reverse[before]) & ~np.isin(before * network.n_edges + after, forbidden)
    before, after = before[allowed], after[allowed]

    east = np.diff(network.shape_lon) * np.cos(np.radians(network.shape_lat[1:]))
    bearing = np.arctan2(east, np.diff(network.shape_lat))
    leaving, arriving = bearing[network.shape_start[:-1]], bearing[network.shape_start[1:] - 2]
    sharpness = _right_angles(leaving[after] - arriving[before])
    kinks = np.append(0.0, _right_angles(np.diff(bearing)))
    kinks[network.shape_start[:-1]] = 0.0

    edge_s = travel_time_s(network.length_m, network.speed_kph) + SIGNAL_S * network.signals
    tree_edges = min(TREE_EDGES, network.n_edges)
    n_trees = min(max(32 * network.n_edges // tree_edges, LEAST_TREES), MOST_TREES, network.n_edges)
    origins = (np.arange(n_trees) * 0.6180339887498949 % 1 * network.n_edges).astype(np.int64)
    cost_s = edge_s[after] + TURN_S * sharpness
    trips = _count_trips(group_by(before, network.n_edges)[0], before, after, cost_s, origins, tree_edges)
    flow = trips * network.n_edges / (n_trees * tree_edges**2)
    return Turns(before, after, sharpness, flow, sum_steps(network, kinks))


def _right_angles(change: Floats) -> Floats:
    angles: Floats = np.minimum(np.abs((change + np.pi) % (2 * np.pi) - np.pi) / (np.pi / 2), 1.0)
    return angles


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
