"""Freeze a store of the present format for the tests: `python -m scripts.freeze_store`.

Run it only while that format is unreleased. A released format's file must never change.
"""

import gzip
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests.fleet.test_frozen import CLOSURE, FOLDER, STATION, drive, street
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.fleet.store import schema

with tempfile.TemporaryDirectory() as scratch:
    path = Path(scratch, "frozen.db")
    with Fleet.create(path, street(), vehicle="car", chargers=[STATION], timezone="Europe/Berlin") as fleet:
        fleet.set_vehicle("Kühlwagen", type="van", battery_kwh=70)
        fleet.learn_samples(drive("Kühlwagen", 0))
        fleet.learn_samples(drive("car-1", 1))
        stop = {"queue_s": 600, "energy_kwh": 10, "charge_s": 1800, "arrival_soc_percent": 20}
        time = datetime(2025, 1, 6, 8, tzinfo=UTC)
        fleet.report_charging([ChargingReport(STATION.id, time=time, vehicle="car-1", **stop)])
        fleet.add_traffic([CLOSURE])
    (FOLDER / f"{schema.VERSION}.db.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
