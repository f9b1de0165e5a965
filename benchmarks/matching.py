"""How exactly tracks are matched, and how the time and memory of `waylore learn` grow with a log.

    WAYLORE_DATA=... python benchmarks/matching.py [accuracy | speed]

Accuracy is measured on simulated drives, whose true roads are known. Speed is that of the whole process, on
the real trips and on ten copies of them in one file.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import numpy as np

import waylore as wl
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.synthetic import random_paths, simulate_drive

DATA = Path(os.environ["WAYLORE_DATA"])
MAPPING = Path(__file__).parent.parent / "examples" / "ved.toml"
CONDITIONS = [(1, 3), (1, 10), (5, 10), (30, 10), (60, 10)]


def share_right(matcher, paths, every_s, noise_sd_m):
    """The length that is both driven and matched, over the greater of the two."""
    rng, network, right_m, all_m = np.random.default_rng(1), matcher.network, 0.0, 0.0
    for path in paths:
        trip = simulate_drive(network, wl.Vehicle.preset("van"), path, rng, noise_sd_m=noise_sd_m)
        trip = trip[np.append(np.arange(0, len(trip) - 1, every_s), -1)]
        parts = matcher.match(trip.lat, trip.lon).parts()
        right_m += parts.length_m[np.isin(parts.edges, path)].sum()
        all_m += max(network.length_m[path].sum(), parts.length_m.sum())
    return right_m / all_m


def accuracy():
    print("| Map | " + " | ".join(f"{every} s, {noise} m" for every, noise in CONDITIONS) + " |")
    print("|---" * (len(CONDITIONS) + 1) + "|")
    maps = {"Denver": "demo"} | {
        name: DATA / "osm" / f"{name.lower()}.osm.pbf" for name in ("Monaco", "Heidelberg", "Porto")
    }
    for name, source in maps.items():
        matcher = Matcher(wl.read_network(source))
        paths = list(itertools.islice(random_paths(matcher.network, np.random.default_rng(0)), 50))
        shares = (share_right(matcher, paths, *condition) for condition in CONDITIONS)
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")


def waylore(*arguments):
    """The command's JSON result, its wall and processor seconds, and its peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "waylore", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return json.loads(output), *seconds, usage.ru_maxrss / 1024


def write_copies(log, copies):
    rows = f"""SELECT log.* REPLACE (DayNum + 400 * copy AS DayNum)
        FROM range({copies}) AS copies(copy), '{DATA}/telemetry/ved-*.csv.gz' AS log"""
    return duckdb.connect().execute(f"COPY ({rows}) TO '{log}'").fetchone()[0]


def speed():
    print("| Rows | Trips learned | Seconds | Processor seconds | Peak MB |\n" + "|---" * 5 + "|")
    roads = DATA / "telemetry" / "ann-arbor-roads.geojson.gz"
    with tempfile.TemporaryDirectory() as folder:
        for run, copies in enumerate((1, 1, 10)):  # The first run compiles.
            log, store = Path(folder, f"{run}.csv.gz"), Path(folder, f"{run}.db")
            # A child's peak memory starts from its parent's, so this process must stay small.
            with ProcessPoolExecutor(1) as pool:
                n_rows = pool.submit(write_copies, log, copies).result()
            waylore("init", store, roads, "--flat", "--vehicle", "car")
            result, wall_s, processor_s, peak_mb = waylore("learn", store, log, "--mapping", MAPPING)
            if run:
                figures = f"{wall_s:.1f} | {processor_s:.1f} | {peak_mb:.0f}"
                print(f"| {n_rows:,} | {result['learned']:,} | {figures} |")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("speed", "accuracy"):
        {"accuracy": accuracy, "speed": speed}[part]()
        print()
