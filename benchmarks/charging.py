"""Time for charging plans: `WAYLORE_DATA=... python benchmarks/charging.py [MAP]`.

Routes are balanced, as a fleet gets them. Stations are invented and placed at random. The router learns
a trip before every plan, so that nothing which depends on the belief can be left over from the plan before.
"""

import contextlib
import dataclasses
import os
import sys
import time
from pathlib import Path

import numpy as np

from waylore.charging.constraints import NotEnoughCharge
from waylore.charging.planner import TripPlanner
from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.errors import NoRoute
from waylore.roads.geometry import point_at
from waylore.roads.read import read_network
from waylore.routing.router import Router

PLANS = 60
VAN = Vehicle.preset("van")
TINY = dataclasses.replace(VAN, battery_kwh=1, charge_curve=None)
# The vehicle, the stations, the places visited on the way, and the range of the starting charge.
CASES = {
    "No starting charge": (VAN, 200, 0, None),
    "The plain route is safe": (VAN, 200, 0, (60, 90)),
    "Low on charge": (VAN, 200, 0, (10.4, 11.5)),
    "Low on charge, 2,000 stations": (VAN, 2000, 0, (10.4, 11.5)),
    "No safe plan": (VAN, 200, 0, (5, 9)),
    "A round of 10 places": (VAN, 200, 10, (12, 25)),
    "A 1 kWh battery": (TINY, 200, 0, (50, 80)),
}


def make_planner(network, vehicle, n_stations, rng):
    router = Router(network, vehicle, seed=0)
    edges = rng.choice(np.flatnonzero(router.connected), n_stations, replace=False)
    stations = [
        Station(str(edge), *point_at(network, edge, rng.random())[:2], rng.choice([11, 11, 22, 22, 50, 150]))
        for edge in edges
    ]
    return TripPlanner(router, stations, seed=0)


def time_plans(planner, n_via, start_percent, rng):
    """Rows of milliseconds and stops. The first plans, which load the kernels, are left out."""
    router, rows = planner.router, []
    while len(rows) < PLANS + 3:
        with contextlib.suppress(NoRoute):  # Some places lie behind a limit that the van does not pass.
            trip = router.route(*rng.choice(router.connected_nodes, 2, replace=False))
            router.observe(trip, trip.edge_energy_wh * rng.normal(1.05, 0.05))
        origin, destination, *via = rng.choice(router.connected_nodes, 2 + n_via, replace=False)
        soc_percent = start_percent and rng.uniform(*start_percent)
        stops, began = 0, time.process_time()
        try:
            plan = planner.plan(origin, destination, via=via, soc_percent=soc_percent, objective="balanced")
            stops = len(plan.stops)
        except NotEnoughCharge:
            pass
        except NoRoute:
            continue
        rows.append((1000 * (time.process_time() - began), stops))
    return np.array(rows[3:])


def main(name="heidelberg.osm.pbf"):
    network = read_network(Path(os.environ["WAYLORE_DATA"]) / "osm" / name)
    print(f"| Plans on {name}, 200 stations | Mean stops | Median ms | 95th percentile | Slowest |")
    print("|---|---|---|---|---|")
    for label, (vehicle, n_stations, n_via, start_percent) in CASES.items():
        rng = np.random.default_rng(0)
        times_ms, stops = time_plans(
            make_planner(network, vehicle, n_stations, rng), n_via, start_percent, rng
        ).T
        figures = " | ".join(f"{value:.2f}" for value in np.percentile(times_ms, [50, 95, 100]))
        print(f"| {label} | {stops.mean():.1f} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
