"""`Fleet.matrix` beside OSRM's table in MLD mode, from coordinates, on one core.

    WAYLORE_DATA=... OSRM_PYTHON=... python benchmarks/matrices.py

The store has learned from simulated trips, and each request has other places, weather, load and hour.
"""

import tempfile
import time
from datetime import timedelta

import numpy as np
from harness import ROUNDS, data_folder, print_table
from osrm_peer import Osrm
from plans import MORNING, learned_fleet, random_points

SIDES = 25, 200, 1000


def compare(fleet, osrm, side):
    rng, times_s = np.random.default_rng(side), []
    for _ in range(1 + (ROUNDS if side < 1000 else 1)):
        points = random_points(fleet, rng, side)
        conditions = {
            "vehicle": f"van-{rng.integers(8)}",
            "temperature_c": rng.uniform(-5, 30),
            "payload_kg": rng.uniform(0, 600),
            "departure": MORNING + timedelta(hours=rng.uniform(0, 200)),
        }
        row = []
        for _ in "new conditions", "the same again":
            began = time.process_time()
            fleet.matrix(points, **conditions)
            row.append(time.process_time() - began)
        table = {"coordinates": [[lon, lat] for lat, lon in points], "annotations": ["duration", "distance"]}
        times_s.append([*row, osrm.cpu_s("Table", [table])])
    new_ms, again_ms, osrm_ms = 1000 * np.median(times_s[1:], axis=0)
    return [f"{ms:,.0f}" for ms in (new_ms, again_ms, osrm_ms)] + [f"{osrm_ms / new_ms:.1f}"]


def main():
    rows = []
    for name in "heidelberg", "porto":
        with tempfile.TemporaryDirectory() as folder, Osrm(data_folder() / "osm" / f"{name}.osm.pbf") as osrm:
            fleet, _, _ = learned_fleet(name, folder, days=5)
            rows += [[f"{name.title()}, {side} by {side}", *compare(fleet, osrm, side)] for side in SIDES]
    print_table(["", "New conditions, ms", "The same again, ms", "OSRM, ms", "OSRM to new conditions"], rows)


if __name__ == "__main__":
    main()
