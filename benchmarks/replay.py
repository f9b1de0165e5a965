"""CPU time to relearn a store's trips from their observations, beside that of another checkout.

    WAYLORE_DATA=... python benchmarks/replay.py OLDER_CHECKOUT [TRIPS]

The older one learns the trips of `changes.py` and replays them. This one migrates that store and does the
same. A replay's time is that of opening the store without its snapshot, less that of opening it with one.
"""

import contextlib
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import waylore as wl


def open_s(db, has_snapshot):
    if not has_snapshot:
        with contextlib.closing(sqlite3.connect(db)) as connection, connection:
            connection.execute("DELETE FROM snapshots")
    with wl.Fleet(db) as fleet:
        start = time.process_time()
        fleet.stations()
        return time.process_time() - start


def replay_s(db):
    open_s(db, False)
    return min(open_s(db, False) - open_s(db, True) for _ in range(3))


def in_older_checkout(db, map_path, logs):
    with wl.Fleet.create(db, map_path, flat=True) as fleet:
        fleet.learn(logs)
    print(replay_s(db))


def main(folder, checkout, n_trips=5000):
    from changes import write_logs
    from harness import data_folder

    db, map_path, n_trips = folder / "fleet.db", data_folder() / "osm" / "monaco.osm.pbf", int(n_trips)
    logs = write_logs(wl.read_network(map_path), n_trips, folder)
    paths = os.pathsep.join([str(Path(checkout, "src")), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, __file__, "--older", db, map_path, logs]
    older_s = float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}))
    start = time.perf_counter()
    with wl.Fleet(db) as fleet:
        status = fleet.status()
    print(f"Upgraded {status.trips:,} trips in {time.perf_counter() - start:.1f} s.")
    assert (status.trips, status.trips_unmatched) == (n_trips, 0)
    own_s = replay_s(db)
    print(f"A replay took {older_s:.2f} s, and now takes {own_s:.2f} s: {older_s / own_s:.1f} times as fast.")


if __name__ == "__main__":
    if sys.argv[1] == "--older":
        in_older_checkout(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), *sys.argv[1:])
