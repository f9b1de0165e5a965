"""How exactly tracks are matched, and how fast beside OSRM's `match`.

    WAYLORE_DATA=... OSRM_PYTHON=... python benchmarks/matching.py [accuracy | speed]

Both use simulated drives, whose true roads are known. OSRM runs in MLD mode, in process, with the receiver's
error as its radius. Each side goes from coordinates to the matched roads, and takes turns on the same tracks.
"""

import itertools
import sys
import time

import numpy as np
from harness import city, data_folder, print_table
from osrm_peer import Osrm

import waylore as wl
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.synthetic import random_paths, simulate_drive

CONDITIONS = [(1, 3), (1, 10), (5, 10), (30, 10), (60, 10)]


def tracks(network, every_s, noise_sd_m, seed=0):
    """Fifty true paths, each with its noisy fixes."""
    rng = np.random.default_rng(seed + 1)
    for path in itertools.islice(random_paths(network, np.random.default_rng(seed)), 50):
        trip = simulate_drive(network, wl.Vehicle.preset("van"), path, rng, noise_sd_m=noise_sd_m)
        yield path, trip[np.append(np.arange(0, len(trip) - 1, every_s), -1)]


def share_right(matcher, every_s, noise_sd_m):
    """The length that is both driven and matched, over the greater of the two."""
    right_m = all_m = 0.0
    for path, trip in tracks(matcher.network, every_s, noise_sd_m):
        parts = matcher.match(trip.lat, trip.lon).parts()
        right_m += parts.length_m[np.isin(parts.edges, path)].sum()
        all_m += max(matcher.network.length_m[path].sum(), parts.length_m.sum())
    return right_m / all_m


def accuracy():
    rows = []
    for name in ("Denver", "Monaco", "Heidelberg", "Porto"):
        matcher = Matcher(wl.read_network("demo") if name == "Denver" else city(name.lower()))
        rows.append([name, *(f"{share_right(matcher, *condition):.1%}" for condition in CONDITIONS)])
    print_table(["Map", *(f"{every} s, {noise} m" for every, noise in CONDITIONS)], rows)


def race(matcher, osrm, every_s, noise_sd_m):
    trips = [trip for _, trip in itertools.islice(tracks(matcher.network, every_s, noise_sd_m, seed=5), 20)]
    requests = [
        {
            "coordinates": np.column_stack([trip.lon, trip.lat]).tolist(),
            "timestamps": trip.time_s.astype(int).tolist(),
            "radiuses": [float(noise_sd_m)] * len(trip),
        }
        for trip in trips
    ]
    ours_s, theirs_s = [], []
    for _ in range(3):
        start_s = time.process_time()
        edges = [matcher.match(trip.lat, trip.lon).edges for trip in trips]
        ours_s.append(time.process_time() - start_s)
        theirs_s.append(osrm.cpu_s("Match", requests))
    n_theirs = sum(answer is not None for answer in osrm.answers("Match", requests))
    micros = [f"{1e6 * min(seconds) / sum(map(len, trips)):.1f}" for seconds in (ours_s, theirs_s)]
    return [*micros, f"{min(theirs_s) / min(ours_s):.0f}x", f"{len(edges)}, {n_theirs}"]


def speed():
    rows = []
    for name in ("Heidelberg", "Porto"):
        matcher = Matcher(city(name.lower()))
        with Osrm(data_folder() / "osm" / f"{name.lower()}.osm.pbf") as osrm:
            for every_s, noise_sd_m in ((1, 5), (5, 5), (15, 5), (15, 10), (60, 10)):
                rows.append([name, f"{every_s} s, {noise_sd_m} m", *race(matcher, osrm, every_s, noise_sd_m)])
    print_table(["Map", "Fixes", "waylore, µs a fix", "OSRM, µs a fix", "Ratio", "Tracks matched"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("speed", "accuracy"):
        {"accuracy": accuracy, "speed": speed}[part]()
        print()
