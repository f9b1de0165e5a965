"""Florida's 1.07 million nodes: start-up, memory, and long and short trips.

    WAYLORE_DATA=... python benchmarks/florida.py [MODEL]

The file has no lengths, so they are generated. A short trip ends some 30 edges from its origin.
The first long trips include building the hierarchy.
"""

import resource
import sys
import time
from functools import partial

import numpy as np
from harness import data_folder, print_table, random_trips, time_each

import waylore as wl
from waylore.energy.physics import edge_energy_wh
from waylore.roads.build import build_network
from waylore.search.graph import Links

SHORT_TRIP_EDGES, FIRST_TRIPS = 30, 60
VAN = wl.Vehicle.preset("van")


def florida():
    bare = wl.read_network(data_folder() / "dimacs" / "florida-topology.gr.xz")
    length_m = np.random.default_rng(0).lognormal(5, 0.7, bare.n_edges)
    length_m = (length_m + length_m[bare.reverse]) / 2
    return build_network(tail=bare.tail, head=bare.head, length_m=length_m, reverse=bare.reverse)


def short_trips(links, nodes, count, seed):
    rng, trips = np.random.default_rng(seed), []
    for origin in rng.choice(nodes, count).tolist():
        seen, ring = {origin}, {origin}
        for _ in range(SHORT_TRIP_EDGES):
            beyond = {
                to for at in ring for to in links.others[links.first[at] : links.first[at + 1]].tolist()
            }
            ring = beyond - seen or ring
            seen |= ring
        trips.append((origin, int(rng.choice(list(ring)))))
    return trips


def play(router, true_wh, explore, trips):
    for origin, destination in trips:
        route = router.route(origin, destination, explore=explore)
        if explore:
            router.observe(route, true_wh[route.edges])


def main():
    start_s = time.process_time()
    network = florida()
    router = wl.Router(network, VAN, model=sys.argv[1] if len(sys.argv) > 1 else None, seed=0)
    nodes, true_wh = router.connected_nodes, edge_energy_wh(network, VAN)
    router.route(nodes[0], nodes[1])
    rows = [["File to first route, s", f"{time.process_time() - start_s:.1f}"]]
    best, learning = (partial(play, router, true_wh, explore) for explore in (False, True))
    start_s = time.process_time()
    best(random_trips(nodes, FIRST_TRIPS, 99))
    rows += [[f"The first {FIRST_TRIPS} long trips, s", f"{time.process_time() - start_s:.1f}"]]

    usable = router.connected & ~network.access_only
    links = Links.along(network.n_nodes, network.tail[usable], network.head[usable])
    for name, player, trips in (
        ("Any trip, best known route", (best, 20), partial(random_trips, nodes)),
        ("Any trip, exploring and learning", (learning, 20), partial(random_trips, nodes)),
        ("Short trip, exploring and learning", (learning, 128), partial(short_trips, links, nodes)),
    ):
        rows += [[f"{name}, µs", f"{time_each({name: player}, trips)[name]:,.0f}"]]
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print_table(["", router.model], [*rows, ["Peak memory, GB", f"{peak_gb:.2f}"]])


if __name__ == "__main__":
    main()
