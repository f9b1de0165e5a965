"""A vehicle that is to be forgotten, and the search for what is left of it."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.fleet.stores import run_sql
from tests.fleet.town import MORNING, town_trips
from waylore.fleet.requests import ChargingReport

SECRET = "driver-who-left"


def learn_secret(fleet, log, db):
    """Returns that vehicle's name and pieces of its stored samples."""
    trips = town_trips()
    fleet.learn(log(*trips[:2], *(replace(trip, vehicle=SECRET) for trip in trips[4:]), *trips[2:4]))
    fleet.report_charging([ChargingReport("depot", time=MORNING, queue_s=60, vehicle=SECRET)])
    query = f"SELECT samples FROM trips WHERE vehicle = '{SECRET}'"
    rows = run_sql(db, query)
    return [SECRET.encode(), *(row.samples[at : at + 24] for row in rows for at in range(300, 3000, 300))]


def traces(pieces, content):
    return [piece for piece in pieces if piece in content]


def files_of(fleet):
    path = Path(fleet.label)
    return b"".join(each.read_bytes() for each in (path, path.with_name(f"{path.name}-wal")) if each.exists())


def table_files(db):
    if run_sql(db, "SHOW is_superuser") != [("on",)]:
        pytest.skip("reading the server's files takes a superuser")
    query = """SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class
        WHERE oid >= 16384 AND relkind IN ('r', 'i', 't')"""
    return b"".join(row[0] for row in run_sql(db, "CHECKPOINT", query))
