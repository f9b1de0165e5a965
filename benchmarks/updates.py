"""Microseconds for one update of the pooled model, against the map's size, the history and the trip's length.

WAYLORE_DATA=... python benchmarks/updates.py
"""

import time

import numpy as np
from harness import CITIES, city, print_table

import waylore as wl

# A label, the edges in each trip, and the trips. The row's router goes through these in turn.
STAGES = [
    ("50 edges, first 2,000 trips", 50, 2000),
    (None, 50, 20_000),
    ("50 edges, 20,000 later", 50, 2000),
    ("500 edges", 500, 2000),
]


def measure(network):
    router, rng = wl.Router(network, wl.Vehicle.preset("van"), seed=0), np.random.default_rng(0)
    true_wh = router.edge_estimates().energy_wh + rng.exponential(5, network.n_edges)
    for label, length, count in STAGES:
        seconds = []
        for first in rng.integers(network.n_edges - length, size=count):
            edges = np.arange(first, first + length)
            energy_wh, start = rng.normal(true_wh[edges], 3), time.perf_counter()
            router.observe(edges, energy_wh)
            seconds.append(time.perf_counter() - start)
        if label:
            yield f"{np.median(seconds) * 1e6:.0f}"


if __name__ == "__main__":
    header = ["Median µs", *(label for label, _, _ in STAGES if label)]
    print_table(header, [[name.title(), *measure(city(name))] for name in CITIES])
