"""Microseconds per decision, update included, on random trips and one core.

    WAYLORE_DATA=... python benchmarks/decisions.py [MAP ...]

Every peer plays rectified Thompson sampling: NumPy draws all costs, the peer finds the path, and NumPy
updates the belief. Peers get the easier graph, without turn restrictions or parallel edges.
"""

import sys
from datetime import datetime, timedelta
from functools import partial
from itertools import count, pairwise

import numpy as np
from harness import CITIES, city, installed, print_table, random_trips, time_each, vector_instructions
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.special import ndtr

import waylore as wl
from waylore.energy.physics import edge_energy_wh

VAN = wl.Vehicle.preset("van")
FLEET = 64
START, TRIP_NUMBERS = datetime(2025, 1, 6), count()
BASELINE = "NumPy + SciPy"


def simple_edges(network):
    """One edge for each pair of nodes, sorted by tail."""
    return np.unique(network.tail * network.n_nodes + network.head, return_index=True)[1]


def edge_finder(tail, head):
    edge_of = {pair: edge for edge, pair in enumerate(zip(tail.tolist(), head.tolist(), strict=True))}
    return lambda nodes: [edge_of[pair] for pair in pairwise(nodes)]


def scipy_search(network, tail, head):
    matrix = csr_array(
        (np.ones(len(tail)), (tail.astype(np.int32), head.astype(np.int32))), (network.n_nodes,) * 2
    )
    edges_along = edge_finder(tail, head)

    def search(costs, origin, destination):
        matrix.data = costs
        previous = dijkstra(matrix, indices=origin, return_predecessors=True)[1].item
        nodes = [destination]
        while nodes[-1] != origin:
            nodes.append(previous(nodes[-1]))
        return edges_along(nodes[::-1])

    return search


def igraph_search(network, tail, head):
    import igraph

    graph = igraph.Graph(network.n_nodes, np.column_stack([tail, head]).tolist(), directed=True)
    return lambda costs, *ends: graph.get_shortest_path(*ends, weights=costs.tolist(), output="epath")


def networkx_search(network, tail, head):
    import networkx as nx

    graph, edges_along = nx.DiGraph(), edge_finder(tail, head)
    graph.add_weighted_edges_from(zip(tail.tolist(), head.tolist(), range(len(tail)), strict=True), "edge")

    def search(costs, *ends):
        cost = costs.tolist()
        return edges_along(
            nx.bidirectional_dijkstra(graph, *ends, lambda _u, _v, data: cost[data["edge"]])[1]
        )

    return search


def routingkit_search(network, tail, head):
    import pyroutingkit

    hierarchy, edges_along = pyroutingkit.CCH(), edge_finder(tail, head)
    arrays = tail.astype(np.uint32), head.astype(np.uint32), *np.float32([network.lat, network.lon])
    hierarchy.build_topology(*arrays, network.n_nodes)

    def search(costs, *ends):
        hierarchy.customize_weights((costs * 1000).astype(np.uint32))
        return edges_along(hierarchy.query(*ends)[1])

    return search


PEERS = {
    BASELINE: ("scipy", scipy_search),
    "NumPy + igraph": ("igraph", igraph_search),
    "NumPy + NetworkX": ("networkx", networkx_search),
    "NumPy + pyroutingkit": ("pyroutingkit", routingkit_search),
}


def peer_player(make_search, network, true_wh):
    kept = simple_edges(network)
    search, true_wh = make_search(network, network.tail[kept], network.head[kept]), true_wh[kept]
    mean = edge_energy_wh(network, VAN)[kept]
    sd, noise_sd = 0.25 * np.abs(mean) + 0.01, 0.1 * np.abs(mean) + 0.01
    rng = np.random.default_rng(0)

    def play(trips):
        for trip in trips:
            score = (mean + sd * rng.standard_normal(len(mean))) / noise_sd
            costs = noise_sd * (score * ndtr(score) + np.exp(-0.5 * score * score) / np.sqrt(2 * np.pi))
            edges = np.array(search(np.maximum(costs, 1e-9), *trip), dtype=np.int64)
            variance = sd[edges] ** 2
            gain = variance / (variance + noise_sd[edges] ** 2)
            mean[edges] += gain * (true_wh[edges] - mean[edges])
            sd[edges] = np.sqrt(variance * (1 - gain))

    return play


def play_singly(router, true_wh, trips):
    for origin, destination in trips:
        route = router.route(origin, destination)
        router.observe(route, true_wh[route.edges])


def play_as_fleet(router, true_wh, trips):
    for first in range(0, len(trips), FLEET):
        for route in router.route_many(*zip(*trips[first : first + FLEET], strict=True)):
            router.observe(route, true_wh[route.edges])


def play_with_conditions(router, true_wh, trips):
    """As a fleet's trips come: each with its own van, temperature and departure."""
    for (origin, destination), number in zip(trips, TRIP_NUMBERS, strict=False):
        route = router.route(
            origin,
            destination,
            vehicle_id=f"van-{number % 20}",
            temperature_c=number * 7 % 30 - 5,
            departure=START + timedelta(minutes=5 * number),
        )
        router.observe(route, true_wh[route.edges])


OURS = {
    "waylore, one route, rectified": ("rectified", play_singly),
    "waylore, one route, pooled": ("pooled", play_singly),
    "waylore, one route, pooled, with conditions": ("pooled", play_with_conditions),
    f"waylore, {FLEET} at a time, rectified": ("rectified", play_as_fleet),
    f"waylore, {FLEET} at a time, pooled": ("pooled", play_as_fleet),
}


def measure(network):
    true_wh = edge_energy_wh(network, VAN) * np.random.default_rng(1).lognormal(0, 0.25, network.n_edges)
    players = {
        name: (peer_player(search, network, true_wh), max(600_000 // network.n_edges, 8))
        for name, (package, search) in PEERS.items()
        if installed(package)
    }
    for name, (model, play) in OURS.items():
        router = wl.Router(network, VAN, model=model, seed=0)
        players[name] = partial(play, router, true_wh), FLEET * max(80_000 // network.n_edges, 3)
    return time_each(players, partial(random_trips, router.connected_nodes))


def main():
    maps = sys.argv[1:] or CITIES
    times = [measure(city(name)) for name in maps]
    print(f"Microseconds per decision, and how many times as fast as {BASELINE}. {vector_instructions()}\n")
    rows = [
        [name, *(f"{us[name]:,.1f} ({us[BASELINE] / us[name]:.1f}x)" for us in times)] for name in times[0]
    ]
    print_table(["", *(name.title() for name in maps)], rows)


if __name__ == "__main__":
    main()
