"""Runs `learn` again and again, killing it one SQL statement later each time, until it gets through.

Prints what the store holds after each run. Forking spares each run the imports.
"""

import itertools
import json
import os
import signal
import sys
import tempfile

import sqlalchemy as sa

from tests.fleet.stores import run_sql
from waylore.fleet import learning
from waylore.fleet.fleet import Fleet

HELD = """SELECT label, n_samples, (SELECT count(*) FROM observations WHERE trip = trips.id)
    FROM trips ORDER BY id"""


def learn_until_killed(db, log, n_writes):
    writes = itertools.count(1)

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def count(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE", "COMMIT")) and next(writes) == n_writes:
            os.kill(os.getpid(), signal.SIGKILL)

    with Fleet(db) as fleet:
        fleet.learn(log)
    os._exit(0)


def main(db, log):
    learning.BATCH_TRIPS = 2
    with tempfile.TemporaryDirectory() as folder, Fleet.create(f"{folder}/warm.db", "demo") as warm:
        warm.learn(log)
    for n_writes in itertools.count(1):
        if (child := os.fork()) == 0:
            learn_until_killed(db, log, n_writes)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps([code, [list(row) for row in run_sql(db, HELD)]]), flush=True)
        if code != -signal.SIGKILL:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
