"""Logs of the town, as bytes."""

import csv
import io
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.fleet.town import town_trips, write


def log_of(vehicle, n_trips=1):
    """Up to four trips, under this vehicle's name."""
    with tempfile.TemporaryDirectory() as folder:
        trips = [replace(trip, vehicle=vehicle) for trip in town_trips()[:n_trips]]
        return write(Path(folder), trips).read_bytes()


def fleet_log(prefix, n_vehicles):
    """Four trips by each of many vehicles."""
    header, rows = log_of("@", 4).split(b"\n", 1)
    return header + b"\n" + b"".join(rows.replace(b"@", f"{prefix}-{i}".encode()) for i in range(n_vehicles))


def samples_of(log):
    texts = ("vehicle", "trip", "time")
    rows = csv.DictReader(io.StringIO(log.decode()))
    return [{name: cell if name in texts else float(cell) for name, cell in row.items()} for row in rows]
