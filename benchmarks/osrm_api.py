"""The same URLs, sent to `waylore serve` and to `osrm-routed` in MLD mode.

    WAYLORE_DATA=... OSRM_PYTHON=... python benchmarks/osrm_api.py [MAP ...]

Each has one worker and four clients. They take turns on fresh random places, and the first turn only warms
up. The figure is the server's CPU time, which other work on the machine disturbs least.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import print_table
from service import create_store, osrm_serving, send_all, serving

TURNS = 3
# The service, the number of places, the options, and the number of requests in a turn.
KINDS = {
    "Route": ("route", 2, "", 400),
    "Route with steps": ("route", 2, "?steps=true&overview=full", 200),
    "Table, 10 by 10": ("table", 10, "?annotations=duration,distance", 60),
    "Table, 100 by 100": ("table", 100, "?annotations=duration,distance", 6),
    "Nearest": ("nearest", 1, "", 1500),
}


def request(service, places, options):
    coordinates = ";".join("{lon:.6f},{lat:.6f}".format(**place) for place in places)
    return f"GET /{service}/v1/driving/{coordinates}{options} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def cpu_ms(server, port, requests):
    before_s = sum(server.cpu_times()[:2])
    refused = asyncio.run(send_all(port, requests, 4))[2]
    assert refused < 0.05 * len(requests)
    return 1000 * (sum(server.cpu_times()[:2]) - before_s) / len(requests)


def measure(name, rng):
    with tempfile.TemporaryDirectory() as folder:
        db, places, _ = create_store(name, Path(folder), rng)
        with serving(db) as own, osrm_serving(name) as peer:
            for label, (service, n_places, options, count) in KINDS.items():
                turns = []
                for chosen in rng.choice(places, (1 + TURNS, count, n_places)):
                    requests = [request(service, each, options) for each in chosen]
                    turns.append([cpu_ms(*server, requests) for server in (own, peer)])
                own_ms, peer_ms = np.mean(turns[1:], axis=0)
                yield [name, label, f"{own_ms:.2f}", f"{peer_ms:.2f}", f"{peer_ms / own_ms:.2f}"]


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows = [row for name in sys.argv[1:] or ("heidelberg", "porto") for row in measure(name, rng)]
    print_table(["Map", "Request", "waylore, ms", "OSRM, ms", "Times as fast"], rows)
