"""What a change to a large store costs, as a share of learning its trips.

    WAYLORE_DATA=... python benchmarks/changes.py [TRIPS [COPIES [MAP [DB]]]]

A thousand vans drive copies of 500 simulated trips, on one day after another. Every tenth van logs only its
gauge, so that its battery's size changes what its trips teach. A change is timed in the process that makes
it, in one that has the store open, and in a new command; each time lasts until the next route is answered.

With COPIES, the stored rows are multiplied by SQL, and learning is taken to last that many times as long.
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import duckdb
import numpy as np
from harness import data_folder, print_table

import waylore as wl
from waylore.fleet.store.schema import observations
from waylore.telemetry.synthetic import START, simulate_trips, write_log

sys.path.append(str(Path(__file__).parent.parent))
from tests.fleet.stores import run_sql

DISTINCT_TRIPS = 500
OBSERVED = ", ".join(observations.c.keys()[1:])


def write_logs(network, n_trips, folder):
    names, day = [str(number) for number in range(DISTINCT_TRIPS)], folder / "day.csv"
    write_log(simulate_trips(network, wl.Vehicle.preset("van"), len(names), vehicles=names), day)
    table = duckdb.connect()
    gauge = "round(90 - sum(power_kw) OVER (PARTITION BY vehicle ORDER BY time) / 1800, 1)"
    table.sql(f"SELECT *, {gauge} AS soc_percent FROM '{day}'").create("day")
    (logs := folder / "logs").mkdir()
    for copy in range(n_trips // DISTINCT_TRIPS):
        table.sql(
            f"""SELECT * REPLACE (
                'van-' || (vehicle + {copy % 2 * DISTINCT_TRIPS}) AS vehicle, {copy} AS trip,
                strftime(timezone('UTC', time) + INTERVAL {copy // 2} DAY, '%xT%XZ') AS time,
                CASE WHEN vehicle % 10 > 0 THEN power_kw END AS power_kw)
            FROM day"""
        ).write_parquet(str(logs / f"{copy:05}.parquet"))
    return logs


def multiply_rows(db, copies):
    ((step,),) = run_sql(db, "SELECT revision FROM store")
    for copy in range(1, copies):
        later_s = copy * 86_400 * 100
        run_sql(
            db,
            f"""INSERT INTO trips SELECT id + {copy * step}, vehicle, label, start_s + {later_s},
                end_s + {later_s}, n_samples, samples, kind FROM trips WHERE id <= {step}""",
            f"""INSERT INTO observations (trip, {OBSERVED}) SELECT trip + {copy * step}, {OBSERVED}
                FROM observations WHERE trip <= {step}""",
        )
    run_sql(db, f"UPDATE store SET revision = {copies * step}")


def seconds(*calls):
    """On the clock, and of the processors in this process and its children."""
    start = np.array([time.perf_counter(), sum(os.times()[:4])])
    for call in calls:
        call()
    return np.array([time.perf_counter(), sum(os.times()[:4])]) - start


def main(folder, n_trips=30_000, copies=1, name="monaco", db=None):
    network, db = wl.read_network(data_folder() / "osm" / f"{name}.osm.pbf"), db or str(folder / "fleet.db")
    logs = write_logs(network, int(n_trips), folder)
    nodes = wl.Router(network, wl.Vehicle.preset("van")).connected_nodes
    places = [(network.lat[node].item(), network.lon[node].item()) for node in nodes[:: len(nodes) // 40]]
    stations = [wl.Station(str(number), *place, 50) for number, place in enumerate(places)]
    ends = "--from", "{},{}".format(*places[0]), "--to", "{},{}".format(*places[20])

    def route_by_command():
        subprocess.run([sys.executable, "-m", "waylore", "route", db, *ends], check=True, capture_output=True)

    with wl.Fleet.create(folder / "warm.db", network, flat=True) as fleet:
        fleet.learn(min(logs.iterdir()))
        fleet.route(places[0], places[20])
    with wl.Fleet.create(db, network, flat=True) as fleet:
        learn_s = int(copies) * seconds(lambda: fleet.learn(logs))
        multiply_rows(db, int(copies))
        status = fleet.status()
    print(f"{status.trips:,} trips with {status.samples:,} samples on {name}.")
    print("Learning takes {:.0f} s, and {:.0f} s of processor time.".format(*learn_s))
    print("A cell has the seconds, their share, and the share of the processor time.\n", flush=True)
    route_by_command()
    rows = []
    with wl.Fleet(db) as fleet, wl.Fleet(db) as other:
        first_id = fleet.trips(limit=1)[0].id
        for change, make in {
            "None": lambda: None,
            "The stations": lambda: fleet.set_stations(stations),
            "The battery of a van with a meter": lambda: fleet.set_vehicle("van-1", battery_kwh=45),
            "The battery of a van with only a gauge": lambda: fleet.set_vehicle("van-10", battery_kwh=45),
            "`forget` one trip": lambda: fleet.forget(trip_id=first_id),
            "`forget --before`, the first two days": lambda: fleet.forget(before=START + timedelta(days=2)),
        }.items():
            for each in (fleet, other):
                each.route(places[0], places[20])
            times_s = (
                seconds(make, lambda: fleet.route(places[0], places[20])),
                seconds(lambda: other.route(places[0], places[20])),
                seconds(route_by_command),
            )
            cells = ("{:.2f} s, {:.1%}, {:.1%}".format(each[0], *each / learn_s) for each in times_s)
            rows.append([change, *cells])
    print_table(["Change", "In its own process", "In another", "In a new command"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
