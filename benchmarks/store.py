"""Time for the commands on a store, and for routes while a log is learned.

    WAYLORE_DATA=... python benchmarks/store.py [commands | serving]

Commands are timed as whole processes, with kernels and bytecode already on disk. The logs for Porto and
Heidelberg are simulated. With WAYLORE_TEST_POSTGRES set, learning is timed on that server too.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
from harness import city, data_folder

import waylore as wl
from waylore.telemetry.synthetic import simulate_trips, write_log

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT))
from tests.fleet.stores import postgres_database  # noqa: E402

ROUTES_PER_S = 100


def run(*arguments):
    """Wall and CPU seconds of one command."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "waylore", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""})
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def show(name, *arguments, repeats=1):
    """With repeats, the median after a run that warms up."""
    times = [run(*arguments) for _ in range(repeats + (repeats > 1))][-repeats:]
    print("| {} | {:.2f} | {:.2f} |".format(name, *np.median(times, axis=0)), flush=True)


def simulated_log(network, n_trips, path):
    write_log(simulate_trips(network, wl.Vehicle.preset("van"), n_trips), path)
    return path


def ten_fleets(logs, folder):
    """Copies of the real logs, each under other vehicle names."""
    folder.mkdir()
    for copy in range(10):
        duckdb.sql(f"SELECT * REPLACE (VehId || '-{copy}' AS VehId) FROM '{logs}'").write_csv(
            str(folder / f"{copy}.csv")
        )
    return folder


def commands(folder):
    data, porto, db = data_folder(), folder / "porto.db", folder / "ved.db"
    print("| Command | Wall s | CPU s |\n|---|---:|---:|")
    show("`--help`", "--help", repeats=5)

    roads = data / "telemetry" / "ann-arbor-roads.geojson.gz", "--flat", "--vehicle", "car"
    logs = *sorted((data / "telemetry").glob("ved-*.csv.gz")), "--mapping", ROOT / "examples" / "ved.toml"
    run("init", empty := folder / "empty.db", *roads)
    run("learn", shutil.copy(empty, folder / "warm.db"), *logs)
    show("`learn`, the 376 real trips", "learn", shutil.copy(empty, db), *logs)
    show("The same again, all duplicates", "learn", db, *logs)
    if os.environ.get("WAYLORE_TEST_POSTGRES"):
        with postgres_database() as url:
            run("init", url, *roads)
            show("The same on PostgreSQL", "learn", url, *logs)
    archive = ten_fleets(data / "telemetry" / "ved-*.csv.gz", folder / "archive"), *logs[-2:]
    for workers in (1, 2):
        arguments = shutil.copy(empty, folder / f"{workers}.db"), *archive, "--workers", workers
        show(f"Ten times the rows, `--workers {workers}`", "learn", *arguments)
    show("`predict`, those trips", "predict", db, *logs)
    show("`forget` one of them", "forget", db, "--vehicle", "10", "--id", first_trip(db, "10"))

    show("`init`, Porto", "init", porto, data / "osm" / "porto.osm.pbf", "--flat")
    trip = "--from", "41.15,-8.61", "--to", "41.18,-8.66"
    show("`route`, Porto, before any learning", "route", porto, *trip, repeats=5)
    with wl.Fleet(porto) as fleet:
        log = simulated_log(fleet.network, 50, folder / "porto.csv")
    show("`learn`, Porto, 50 trips", "learn", porto, log)
    show("`route`, Porto, after them", "route", porto, *trip, repeats=5)
    show("The same with `--soc-percent 60`", "route", porto, *trip, "--soc-percent", 60, repeats=3)
    show("`status`, Porto", "status", porto)


def first_trip(db, vehicle):
    with wl.Fleet(db) as fleet:
        return fleet.trips(vehicle=vehicle)[0].id


def route_at_a_steady_rate(fleet, trips, is_done):
    """Milliseconds from when each route was due until its answer."""
    waits_ms, start = [], time.perf_counter()
    while not is_done(len(waits_ms)):
        due = start + len(waits_ms) / ROUTES_PER_S
        time.sleep(max(due - time.perf_counter(), 0))
        fleet.route(*trips[len(waits_ms) % len(trips)])
        waits_ms.append((time.perf_counter() - due) * 1000)
    return waits_ms


def serving(folder):
    network = city("heidelberg")
    nodes = np.random.default_rng(0).choice(
        wl.Router(network, wl.Vehicle.preset("van")).connected_nodes, (999, 2)
    )
    trips = np.stack([network.lat[nodes], network.lon[nodes]], axis=2).tolist()
    log = simulated_log(network, 300, folder / "heidelberg.csv")
    with (
        wl.Fleet.create(folder / "heidelberg.db", network, flat=True) as fleet,
        ThreadPoolExecutor(1) as pool,
    ):
        fleet.follow()
        fleet.learn(simulated_log(network, 2, folder / "first.csv"))
        start = time.process_time()
        for trip in trips:
            fleet.route(*trip)
        cpu_ms = (time.process_time() - start) / len(trips) * 1000
        print(f"\n`Fleet.route` on Heidelberg takes {cpu_ms:.2f} ms of CPU. At {ROUTES_PER_S} a second:\n")
        print("| Meanwhile | Routes | Median ms | 99th percentile ms |\n|---|---:|---:|---:|")
        cases = {"Nothing": route_at_a_steady_rate(fleet, trips, lambda count: count == 500)}
        learning = pool.submit(fleet.learn, log)
        waits_ms = route_at_a_steady_rate(fleet, trips, lambda _: learning.done())
        cases[f"Another thread learns {learning.result().learned} trips"] = waits_ms
    for name, waits_ms in cases.items():
        print("| {} | {} | {:.1f} | {:.1f} |".format(name, len(waits_ms), *np.percentile(waits_ms, [50, 99])))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (commands, serving):
            if sys.argv[1:] in ([], [part.__name__]):
                part(Path(scratch))
