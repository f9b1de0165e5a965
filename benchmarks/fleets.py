"""Stores on public maps, and random trips on them, for the benchmarks of `Fleet.route`."""

import tempfile
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import numpy as np
from harness import data_folder

import waylore as wl
from waylore.roads.geometry import distance_m
from waylore.telemetry.synthetic import START, simulate_trips, write_log

VANS = [f"van-{number}" for number in range(1, 9)]
SHORTEST_M = 3000


def map_path(name):
    return next((data_folder() / "osm").glob(f"{name}.osm*"))


@contextmanager
def new_fleet(name):
    with (
        tempfile.TemporaryDirectory() as folder,
        wl.Fleet.create(Path(folder, "fleet.db"), map_path(name), flat=True, seed=0) as fleet,
    ):
        yield fleet


def teach(fleet, n_trips):
    """Simulated logs of eight vans, in all weathers and with all loads."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.csv")
        write_log(simulate_trips(fleet.network, wl.Vehicle.preset("van"), n_trips, vehicles=VANS), log)
        fleet.learn(log)


def trip_maker(network):
    """Makes pairs of points a few metres off random through roads, at least 3 km apart."""
    router = wl.Router(network, wl.Vehicle.preset("van"), model="loss")
    edges = np.flatnonzero(router.connected & ~network.access_only & ~network.off_ground)
    first = network.shape_start[edges]
    points = np.column_stack(
        [(axis[first] + axis[first + 1]) / 2 for axis in (network.shape_lat, network.shape_lon)]
    )

    def make(count, seed):
        rng = np.random.default_rng(seed)
        pairs = rng.choice(points, (10 * count, 2)) + rng.normal(0, 2e-5, (10 * count, 2, 2))
        far = distance_m(*pairs[:, 0].T, *pairs[:, 1].T) >= SHORTEST_M
        return [(tuple(origin), tuple(destination)) for origin, destination in pairs[far][:count].tolist()]

    return make


def changing_conditions(count, seed):
    """Another van, load, temperature and hour for each trip."""
    rng = np.random.default_rng(seed)
    return [
        {
            "vehicle": str(rng.choice(VANS)),
            "payload_kg": rng.uniform(0, 800),
            "temperature_c": rng.uniform(-10, 30),
            "departure": START + timedelta(days=30, hours=rng.uniform(0, 168)),
        }
        for _ in range(count)
    ]


def osrm_request(origin, destination, **more):
    return {
        "coordinates": [origin[::-1], destination[::-1]],
        "overview": "full",
        "geometries": "geojson",
        **more,
    }
