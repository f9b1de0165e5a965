"""What the benchmarks of the searches share."""

import importlib.util
import os
import platform
import sys
import time
from pathlib import Path

import numpy as np
from llvmlite import binding

import waylore as wl

CITIES = ["monaco", "heidelberg", "porto"]
ROUNDS = 5


def data_folder():
    return Path(os.environ.get("WAYLORE_DATA") or sys.exit("Set WAYLORE_DATA to the folder of public data."))


def city(name):
    return wl.read_network(data_folder() / "osm" / f"{name}.osm.pbf")


def installed(package):
    try:
        if importlib.util.find_spec(package):
            return True
    except ModuleNotFoundError:
        pass
    print(f"Skipping {package}, which is not installed.", file=sys.stderr)
    return False


def vector_instructions():
    features = binding.get_host_cpu_features()
    found = [name for name in ("avx512f", "avx2", "sse4.2", "sve", "neon") if features.get(name)]
    processor = f"{platform.machine()} {binding.get_host_cpu_name()}"
    return f"Processor: {processor}, with {', '.join(found) or 'no vector instructions'}."


def random_trips(nodes, count, seed):
    return [tuple(trip) for trip in np.random.default_rng(seed).choice(nodes, (count, 2)).tolist()]


def time_each(players, make_trips):
    """Median CPU microseconds per trip for each `name: (play, count)`. They take turns, on fresh trips.

    The first round only warms up. Only this thread counts: idle threads spin on after a call of BLAS.
    """
    times = {name: [] for name in players}
    for seed in range(1 + ROUNDS):
        for name, (play, count) in players.items():
            trips = make_trips(count, seed)
            start = time.thread_time()
            play(trips)
            times[name].append((time.thread_time() - start) / count * 1e6)
    return {name: float(np.median(values[1:])) for name, values in times.items()}


def print_table(header, rows):
    for row in header, ["---"] + ["---:"] * (len(header) - 1), *rows:
        print("| " + " | ".join(row) + " |")
