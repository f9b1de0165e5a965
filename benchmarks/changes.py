"""What a change to a large store costs, as a share of learning its trips.

    WAYLORE_DATA=... python benchmarks/changes.py [TRIPS [MAP [DB]]]

A thousand vans drive copies of 500 simulated trips, on one day after another. Every tenth van logs only its
gauge, so that its battery's size changes what its trips teach. A change is timed in the process that makes
it, in one that has the store open, and in a new command; each time lasts until the next route is answered.
"""

import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import duckdb
from harness import data_folder, print_table

import waylore as wl
from waylore.telemetry.synthetic import START, simulate_trips, write_log

DISTINCT_TRIPS = 500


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


def seconds(*calls):
    start = time.perf_counter()
    for call in calls:
        call()
    return time.perf_counter() - start


def main(folder, n_trips=30_000, name="monaco", db=None):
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
        learn_s = seconds(lambda: fleet.learn(logs))
        status = fleet.status()
    print(f"{status.trips:,} trips with {status.samples:,} samples on {name}: learned in {learn_s:.1f} s.\n")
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
            rows.append([change, *(f"{each:.2f} s, {each / learn_s:.1%}" for each in times_s)])
    print_table(["Change", "In its own process", "In another", "In a new command"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
