"""Runs `learn` or an upgrade again and again, killing it one write later each time, until it gets through.

Prints what the store holds after each run. Forking spares each run the imports.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import sqlalchemy as sa

from tests.fleet.stores import run_sql
from tests.fleet.town import town_trips, write
from waylore.fleet import learning
from waylore.fleet.fleet import Fleet

HELD = """SELECT label, n_samples, (SELECT count(*) FROM observations WHERE trip = trips.id)
    FROM trips ORDER BY id"""
WRITES = ("INSERT", "UPDATE", "DELETE", "COMMIT", "ALTER", "CREATE", "DROP")


def work_until_killed(db, logs, n_writes):
    writes = itertools.count(1)

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def count(connection, cursor, statement, *_):
        if statement.lstrip().startswith(WRITES) and next(writes) == n_writes:
            os.kill(os.getpid(), signal.SIGKILL)

    with Fleet(db) as fleet:
        fleet.learn(logs) if logs else fleet.status()
    os._exit(0)


def main(db, *logs):
    learning.BATCH_TRIPS = 2
    with tempfile.TemporaryDirectory() as folder, Fleet.create(f"{folder}/warm.db", "demo") as warm:
        warm.learn(write(Path(folder), town_trips()[:1]))
    for n_writes in itertools.count(1):
        if (child := os.fork()) == 0:
            work_until_killed(db, logs, n_writes)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        ((version,),) = run_sql(db, "SELECT version_num FROM alembic_version")
        print(json.dumps([code, version, [list(row) for row in run_sql(db, HELD)]]), flush=True)
        if code != -signal.SIGKILL:
            return


def kill_at_each_write(db, *logs):
    """For each run, its exit code, and the store's format and trips after it."""
    command = [sys.executable, "-m", "tests.fleet.killer", db, *logs]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    return zip(*map(json.loads, output.splitlines()), strict=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
