"""Stores written by each released schema must open, whole, for ever.

A file in `frozen/` never changes. For a new schema, `scripts/freeze_store.py` adds one with the same things.
"""

import contextlib
import gzip
import math
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.fleet.killer import kill_at_each_write
from tests.fleet.stores import postgres_database, run_sql
from tests.fleet.town import belief, counts
from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.fleet.fleet import Fleet
from waylore.fleet.store import schema, versions
from waylore.fleet.store.address import parse_address
from waylore.fleet.store.database import Database
from waylore.fleet.traffic.entries import TrafficEntry
from waylore.roads.build import build_network

FOLDER = Path(__file__).with_name("frozen")
FROZEN = sorted(FOLDER.glob("*.db.gz"))
STATION = Station("yard", 50.005, 8.0001, 50, "Hof")
CLOSURE = TrafficEntry(lat=50.002, lon=8, speed_kph=0, start=datetime(2190, 1, 1), end=datetime(2190, 1, 2))


def street():
    return build_network(
        tail=[0, 1, 1, 2],
        head=[1, 0, 2, 1],
        lat=[50, 50.005, 50.01],
        lon=[8, 8, 8],
        elevation_m=[100, 104, 102],
        speed_kph=50,
        name="Große Straße",
    )


def drive(vehicle, day):
    return [
        {
            "vehicle": vehicle,
            "trip": f"day {day}",
            "time": 1_736_150_400 + 86_400 * day + second,
            "lat": round(50.0005 + second / 10_000, 6),
            "lon": 8,
            "power_kw": round(8 + math.sin(second / 5), 2),
            "temperature_c": 4,
            "payload_kg": 100,
        }
        for second in range(90)
    ]


def copy_to_postgres(path, url, version, monkeypatch):
    """Put the rows into the tables that this version's migrations make."""
    with (
        monkeypatch.context() as patch,
        contextlib.closing(Database(parse_address(path))) as source,
        contextlib.closing(Database(parse_address(url))) as target,
        source.reading() as reading,
        target.changing_schema() as writing,
    ):
        patch.setattr(schema, "VERSION", version)
        versions.migrate(writing)
        tables = sa.MetaData()
        tables.reflect(reading)
        for table in tables.sorted_tables:
            rows = [dict(row) for row in reading.execute(table.select()).mappings()]
            if rows and table.name != schema.VERSION_TABLE:
                writing.execute(table.insert(), rows)


@pytest.fixture(params=FROZEN, ids=lambda path: path.name[:4])
def frozen_file(request, tmp_path):
    path = tmp_path / request.param.stem
    path.write_bytes(gzip.decompress(request.param.read_bytes()))
    return path


@pytest.fixture(params=["sqlite", "postgres"])
def frozen(request, frozen_file, monkeypatch):
    if request.param == "sqlite":
        yield frozen_file
    else:
        with postgres_database() as url:
            copy_to_postgres(frozen_file, url, frozen_file.stem, monkeypatch)
            yield url


def test_the_present_schema_is_frozen_too():
    assert FROZEN[-1].name == f"{schema.VERSION}.db.gz"


def test_a_released_store_opens_whole(frozen, frozen_file, tmp_path):
    check_is_whole(frozen, tmp_path)
    with Fleet(frozen) as fleet:
        closures = [(each.name, each.speed_kph, each.start, len(each.edges)) for each in fleet.traffic()]
    assert closures == [("Große Straße", 0, "2190-01-01T00:00:00+01:00", 2)] * (frozen_file.stem != "0001")
    with contextlib.closing(Database(parse_address(frozen))) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


@pytest.mark.parametrize("frozen_file", FROZEN[:1], indirect=True, ids=["0001"])
def test_a_kill_at_any_write_of_the_upgrade_loses_nothing(frozen, tmp_path):
    codes, formats, held = kill_at_each_write(frozen)
    assert (codes[-1], formats[-1]) == (0, schema.VERSION)
    assert formats.count("0001") > 15
    assert all(rows == [["day 0", 90, 1], ["day 1", 90, 1]] for rows in held)
    check_is_whole(frozen, tmp_path)


def check_is_whole(frozen, tmp_path):
    rows = drive("Kühlwagen", 0) + drive("car-1", 1)
    with Fleet(frozen) as fleet:
        status, vehicles, (station,) = fleet.status(), fleet.vehicles(), fleet.stations()
        assert (status.timezone, status.default_vehicle) == ("Europe/Berlin", "car")
        assert [
            (trip.vehicle, trip.trip, trip.start, trip.samples, trip.fault) for trip in fleet.trips()
        ] == [
            ("Kühlwagen", "day 0", "2025-01-06T09:00:00+01:00", 90, None),
            ("car-1", "day 1", "2025-01-07T09:00:00+01:00", 90, None),
        ]
        assert [(each.id, each.type, each.battery_kwh) for each in vehicles] == [
            ("Kühlwagen", "van", 70),
            ("car-1", "car", 58),
        ]
        assert (station.id, station.name, station.power_kw, station.reports) == ("yard", "Hof", 50, 1)
        assert fleet.network.name.tolist() == ["Große Straße"] * 4
        assert counts(fleet.learn_samples(rows)) == (0, 2, 0)
        default = Vehicle(**vehicles[1].parameters)
        with Fleet.create(tmp_path / "new.db", street(), vehicle=default, timezone="Europe/Berlin") as new:
            new.set_vehicle("Kühlwagen", type=Vehicle(**vehicles[0].parameters))
            new.learn_samples(rows)
            assert np.allclose(belief(fleet), belief(new), rtol=1e-4)
        assert counts(fleet.learn_samples(drive("car-1", 2))) == (1, 0, 0)
    report = "SELECT queue_s, energy_kwh, charge_s, arrival_soc_percent FROM charging_reports"
    assert run_sql(frozen, report) == [(600, 10, 1800, 20)]
