"""Small random graphs with everything that a search must cope with, and an answer by NetworkX."""

import math
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from waylore.search.graph import Graph, group_by, plain_graph


def random_graph(rng, n_nodes, *, restricted=True):
    """Two-way and one-way items, loops, parallels, dead ends and islands, with some turns forbidden."""
    n_roads = int(n_nodes * rng.uniform(0.8, 2.0))
    tail = rng.integers(n_nodes, size=n_roads)
    head = (tail + rng.integers(-4, 5, size=n_roads)) % n_nodes
    two_way = np.flatnonzero(rng.random(n_roads) < 0.7)
    twin = np.concatenate([np.full(n_roads, -1), two_way])
    twin[two_way] = n_roads + np.arange(len(two_way))
    tail, head = np.concatenate([tail, head[two_way]]), np.concatenate([head, tail[two_way]])
    if not restricted:
        return plain_graph(n_nodes, tail, head, twin)

    # An item with forbidden turns leads to a copy of its head, which lacks some ways out.
    remembered = np.flatnonzero(rng.random(len(tail)) < 0.15)
    arrival = head.copy()
    arrival[remembered] = n_nodes + np.arange(len(remembered))
    node_of = np.concatenate([np.arange(n_nodes), head[remembered]])
    allowed = (node_of[:, None] == tail) & (rng.random((len(node_of), len(tail))) < 0.6)
    allowed[tail, np.arange(len(tail))] = True
    arc_tail, arc_item = np.nonzero(allowed)
    end_first, order = group_by(np.concatenate([node_of, n_nodes + arc_item]), n_nodes + len(tail))
    return Graph(
        n_nodes=n_nodes,
        n_states=len(node_of),
        arc_tail=arc_tail.copy(),
        arc_head=arrival[arc_item],
        arc_item=arc_item.copy(),
        twin=twin,
        start_state=np.concatenate([np.arange(n_nodes), arrival]),
        end_first=end_first,
        end_states=np.concatenate([np.arange(len(node_of)), arc_tail])[order],
    )


def grid_graph(side):
    nodes = np.arange(side * side).reshape(side, side)
    one = np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()])
    other = np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()])
    return plain_graph(side * side, np.concatenate([one, other]), np.concatenate([other, one]))


def random_costs(rng, graph):
    """Of any scale and spread, with ties, zeros, negative costs and closed items."""
    n_items = len(graph.twin)
    costs = rng.lognormal(rng.uniform(-9, 9), rng.uniform(0, 2), n_items)
    if rng.random() < 0.3:
        costs = rng.integers(3, size=n_items).astype(float)
    for special in (0.0, -1.0, np.inf):
        costs[rng.random(n_items) < rng.choice([0, 0.1])] = special
    return costs


def random_trips(rng, graph, count):
    def place(terminal):
        inside = terminal >= graph.n_nodes
        return int(terminal), float(rng.choice([0, 1, 0.5, rng.random(), rng.random()])) if inside else 0.0

    origins = rng.integers(len(graph.start_state), size=count)
    destinations = rng.integers(len(graph.start_state), size=count)
    destinations = np.where(rng.random(count) < 0.15, origins, destinations)
    for index in np.flatnonzero((origins >= graph.n_nodes) & (rng.random(count) < 0.15)):
        destinations[index] = graph.n_nodes + max(graph.twin[origins[index] - graph.n_nodes], 0)
    return [place(terminal) for terminal in origins], [place(terminal) for terminal in destinations]


def _both_ways(graph, place):
    item = place[0] - graph.n_nodes
    ways = {item: place[1]} if item >= 0 else {}
    if ways and graph.twin[item] >= 0:
        ways[graph.twin[item]] = 1 - place[1]
    return ways


def _stops(graph, terminal):
    return graph.end_states[graph.end_first[terminal] : graph.end_first[terminal + 1]].tolist()


def _same_place(graph, origin, destination):
    ways = _both_ways(graph, origin).items()
    return origin == destination or not ways.isdisjoint(_both_ways(graph, destination).items())


def least_cost(graph, costs, origin, destination):
    if _same_place(graph, origin, destination):
        return 0.0
    costs = np.maximum(costs, 0)
    network = nx.MultiDiGraph()
    network.add_nodes_from(["origin", "destination"])

    def join(tail, head, item=None, share=1.0):
        if item is None or costs[item] < np.inf:
            network.add_edge(tail, head, weight=0.0 if item is None else costs[item] * share)

    for arc in zip(graph.arc_tail.tolist(), graph.arc_head.tolist(), graph.arc_item, strict=True):
        join(*arc)
    starts, stops = _both_ways(graph, origin), _both_ways(graph, destination)
    if not starts:
        join("origin", int(graph.start_state[origin[0]]))
    for state in [] if stops else _stops(graph, destination[0]):
        join(state, "destination")
    for item, fraction in starts.items():
        join("origin", int(graph.start_state[graph.n_nodes + item]), item, 1 - fraction)
        if stops.get(item, -1) >= fraction:
            join("origin", "destination", item, stops[item] - fraction)
    for item, fraction in stops.items():
        for state in _stops(graph, graph.n_nodes + item):
            join(state, "destination", item, fraction)
    return nx.single_source_dijkstra_path_length(network, "origin").get("destination", math.inf)


def shares(path):
    items, enter, leave, _ = path
    driven = np.ones(len(items))
    driven[:1] -= enter
    driven[-1:] -= 1 - leave
    return driven


def check_path(graph, costs, origin, destination, path, rel=1e-12):
    """The path is the cheapest, can be driven from the origin to the destination, and costs what it says."""
    items, enter, leave, cost = path
    assert cost == pytest.approx(least_cost(graph, costs, origin, destination), rel=rel, abs=1e-30)
    if cost == math.inf or _same_place(graph, origin, destination):
        assert len(items) == 0
        return
    driven = np.maximum(costs, 0)[items]
    assert shares(path) @ driven == pytest.approx(cost, rel=rel, abs=1e-15 * driven.sum())
    starts, stops = _both_ways(graph, origin), _both_ways(graph, destination)
    assert enter == pytest.approx(starts[items[0]] if starts else 0.0)
    assert leave == pytest.approx(stops[items[-1]] if stops else 1.0)
    if starts and stops and len(items) == 1:
        return
    following = dict(zip(zip(graph.arc_tail, graph.arc_item, strict=True), graph.arc_head, strict=True))
    states = [graph.start_state[graph.n_nodes + items[0] if starts else origin[0]]]
    for item in items[bool(starts) : len(items) - bool(stops)]:
        states.append(following[states[-1], item])
    assert states[-1] in _stops(graph, graph.n_nodes + items[-1] if stops else destination[0])
    assert all(before != after for before, after in pairwise(sorted(states)))
