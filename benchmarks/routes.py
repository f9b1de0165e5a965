"""`Fleet.route` beside OSRM, from coordinates to a shape, in process and on one core.

    WAYLORE_DATA=... OSRM_PYTHON=... python benchmarks/routes.py [MAP ...]

The store has learned 300 simulated trips. Each kind of request has a `Fleet` of its own. They take turns,
on fresh trips of 3 km or more.
"""

import sys
import time
from contextlib import ExitStack, suppress

import numpy as np
from fleets import changing_conditions, map_path, new_fleet, osrm_request, teach, trip_maker
from harness import ROUNDS, print_table, vector_instructions
from osrm_peer import Osrm

import waylore as wl

N_TRIPS = 300
CALLS = {
    '`objective="time", explore=False`': ({"objective": "time", "explore": False}, False),
    "All defaults": ({}, False),
    "Another van, load, temperature and hour each time": ({}, True),
    "The same, with a starting charge": ({"soc_percent": 80}, True),
}


def cpu_s(fleet, trips, options, is_changing, seed):
    conditions = changing_conditions(len(trips), seed) if is_changing else [{}] * len(trips)
    start_s = time.process_time()
    for trip, given in zip(trips, conditions, strict=True):
        with suppress(wl.NoRoute):  # A few places lie behind a limit that bars a van.
            fleet.route(*trip, **options, **given)
    return time.process_time() - start_s


def measure(name):
    """Median microseconds per route. The first round only warms up."""
    times = {player: [] for player in ("OSRM", *CALLS)}
    with new_fleet(name) as store, Osrm(map_path(name)) as osrm, ExitStack() as stack:
        teach(store, 300)
        make_trips = trip_maker(store.network)
        fleets = {player: stack.enter_context(wl.Fleet(store.label, seed=0)) for player in CALLS}
        for seed in range(1 + ROUNDS):
            trips = make_trips(N_TRIPS, seed)
            times["OSRM"].append(osrm.cpu_s("Route", [osrm_request(*trip) for trip in trips]))
            for player, call in CALLS.items():
                times[player].append(cpu_s(fleets[player], trips, *call, seed))
    return {player: np.median(values[1:]) / N_TRIPS * 1e6 for player, values in times.items()}


def main():
    maps = sys.argv[1:] or ["heidelberg", "porto"]
    times = [measure(name) for name in maps]
    print(f"Microseconds per route, and how many times as fast as OSRM. {vector_instructions()}\n")
    rows = [
        [player, *(f"{us[player]:,.0f} ({us['OSRM'] / us[player]:.2f}x)" for us in times)]
        for player in times[0]
    ]
    print_table(["", *(name.title() for name in maps)], rows)


if __name__ == "__main__":
    main()
