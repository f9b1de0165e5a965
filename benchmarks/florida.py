"""Florida's 1.07 million nodes: memory, and whether a short trip costs what it costs in a town.

    WAYLORE_DATA=... python benchmarks/florida.py

The file has no lengths, so they are generated. A short trip ends some 30 edges from its origin.
"""

import resource
import time
from functools import partial

import numpy as np
from decisions import VAN, play_as_fleet, play_singly
from harness import city, data_folder, print_table, random_trips, time_each

import waylore as wl
from waylore.energy.physics import edge_energy_wh
from waylore.roads.build import build_network
from waylore.search.graph import Links

SHORT_TRIP_EDGES = 30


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


def measure(load, model):
    start = time.process_time()
    network = load()
    router = wl.Router(network, VAN, model=model, seed=0)
    nodes, true_wh = router.connected_nodes, edge_energy_wh(network, VAN)
    router.route(nodes[0], nodes[1])
    ready_s = time.process_time() - start

    usable = router.connected & ~network.access_only
    links = Links.along(network.n_nodes, network.tail[usable], network.head[usable])
    singly, as_fleet = partial(play_singly, router, true_wh), partial(play_as_fleet, router, true_wh)
    short_us = time_each(
        {"singly": (singly, 128), "fleet": (as_fleet, 128)}, partial(short_trips, links, nodes)
    )
    long_us = time_each({"singly": (singly, 20)}, partial(random_trips, nodes))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    times_us = [*short_us.values(), *long_us.values()]
    return [f"{network.n_nodes:,}", f"{ready_s:.1f}", *(f"{us:,.0f}" for us in times_us), f"{peak_gb:.2f}"]


def main():
    maps = {"Heidelberg": partial(city, "heidelberg"), "Florida": florida}
    rows = [
        [f"{name}, {model}", *measure(maps[name], model)]
        for name in maps
        for model in ("rectified", "pooled")
    ]
    header = [
        "",
        "Nodes",
        "File to first route, s",
        "Short trip, µs",
        "64 at a time, µs each",
        "Any trip, µs",
    ]
    print_table([*header, "Peak memory so far, GB"], rows)


if __name__ == "__main__":
    main()
