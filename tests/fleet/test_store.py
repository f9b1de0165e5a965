import contextlib
import shutil
import socket
import sqlite3
import traceback
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url

from tests.fleet.stores import postgres_database, run_sql
from tests.fleet.town import belief, town_trips
from waylore.errors import InputError, WayloreError
from waylore.fleet.errors import StoreError
from waylore.fleet.fleet import Fleet
from waylore.fleet.store import schema, versions
from waylore.fleet.store.address import parse_address
from waylore.fleet.store.database import Database
from waylore.roads.build import build_network


def test_the_migrations_make_exactly_the_tables_that_the_code_expects(db, fleet):
    with contextlib.closing(Database(parse_address(db))) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Pretends to be a release with one more migration, whose body the test gives."""

    def release(*lines):
        folder = shutil.copytree(versions._MIGRATIONS, tmp_path / "migrations")
        header = (
            f"from alembic import op\nrevision, down_revision = '9000', '{schema.VERSION}'\ndef upgrade():"
        )
        (folder / "versions" / "v9000_next.py").write_text("\n    ".join([header, *lines]))
        monkeypatch.setattr(versions, "_MIGRATIONS", folder)
        monkeypatch.setattr(schema, "VERSION", "9000")

    return release


def test_an_older_store_is_migrated_on_opening(db, fleet, log, next_release):
    fleet.learn(log(town_trips()[0]))
    next_release("op.execute('ALTER TABLE trips ADD COLUMN note TEXT')")
    with Fleet(db) as upgraded:
        assert upgraded.status().trips == 1
    assert run_sql(db, "SELECT note FROM trips") == [(None,)]


def test_a_migration_that_fails_changes_nothing(db, fleet, next_release):
    version = schema.VERSION
    next_release("op.execute('DROP TABLE snapshots')", "op.execute('DROP TABLE absent')")
    with pytest.raises(StoreError):
        Fleet(db)
    assert run_sql(db, "SELECT count(*) FROM snapshots", "SELECT * FROM alembic_version") == [(version,)]


def test_a_newer_store_is_refused_untouched_even_by_a_running_process(db, fleet, log):
    run_sql(db, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer waylore"):
        fleet.learn(log(town_trips()[0]))
    fleet.close()
    before = None if "://" in db else Path(db).read_bytes()
    with pytest.raises(InputError, match="newer waylore"):
        Fleet(db)
    assert run_sql(db, "SELECT revision FROM store") == [(0,)]
    assert before is None or Path(db).read_bytes() == before


def test_init_never_overwrites_a_store(db, fleet, log):
    fleet.learn(log(town_trips()[0]))
    with pytest.raises(InputError, match="already holds a store"):
        Fleet.create(db, "demo")
    assert fleet.status().trips == 1


def test_other_files_are_neither_overwritten_nor_opened(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes\n" * 50)
    with contextlib.closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in before:
        with pytest.raises(InputError):
            Fleet.create(path, "demo")
        with pytest.raises(InputError):
            Fleet(path)
    with pytest.raises(InputError, match="There is no store"):
        Fleet(tmp_path / "absent.db")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_refused_init_leaves_nothing(tmp_path):
    level = build_network(tail=[0, 1], head=[1, 0], lat=[50, 50.01], lon=[8, 8])
    for options, message in [
        ({}, "--flat"),
        ({"flat": True, "timezone": "Mars/Base"}, "time zone"),
        ({"flat": True, "vehicle": "vann"}, "'van'"),
    ]:
        with pytest.raises(InputError, match=message):
            Fleet.create(tmp_path / "a.db", level, **options)
    assert list(tmp_path.iterdir()) == []
    with Fleet.create(tmp_path / "a.db", level, flat=True) as fleet:
        assert not fleet.status().has_heights


def test_any_file_name_will_do(tmp_path):
    path = tmp_path / "fl öt?mode=ro#%20@home.db"
    Fleet.create(path, "demo").close()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM snapshots",
        "UPDATE snapshots SET arrays = substr(arrays, 1, 500)",
        "UPDATE snapshots SET basis = 'another release'; UPDATE observations SET basis = 'x', arrays = NULL",
        "DELETE FROM snapshots; DELETE FROM observations",
    ],
)
def test_the_belief_is_rebuilt_from_the_trips_alone(db, fleet, log, damage):
    fleet.learn(log(*town_trips()[:3]))
    before = belief(fleet)
    fleet.close()
    assert run_sql(db, "SELECT count(*) FROM snapshots") == [(1,)]
    run_sql(db, *damage.split(";"))
    with Fleet(db) as reopened:
        assert np.array_equal(belief(reopened), before)
    assert run_sql(db, "SELECT count(arrays) FROM observations") == [(3,)]


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/fleet",
        "postgres://me@127.0.0.1:{port}/fleet?password=hunter2",
        "postgresql://me:hunter2%40x@127.0.0.1:{port}/fleet?nonsense=1",
        "postgresql://me:x@hunter2@127.0.0.1:{port}/fleet",
        "postgresql://me@127.0.0.1:{port}/fleet?password=x@hunter2",
        "postgresql://me:hunter2",
        "postgresql:/me:hunter2@127.0.0.1:{port}/fleet",
        "mysql://me:hunter2@127.0.0.1:{port}/fleet",
        "host=127.0.0.1 port={port} password=hunter2",
    ],
)
def test_no_error_shows_the_password(form):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        db = form.format(port=closed.getsockname()[1])
        for attempt in (Fleet, lambda db: Fleet.create(db, "demo")):
            with pytest.raises(WayloreError) as raised:
                attempt(db)
            assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_an_open_store_does_not_show_its_password():
    with postgres_database() as url:
        parsed = make_url(url)
        password = parsed.password or "hunter2"
        with Fleet.create(
            parsed.set(password=password).render_as_string(hide_password=False), "demo"
        ) as fleet:
            assert f":{password}@" not in f"{fleet!r} {fleet.label} {fleet.status()}"
            assert parsed.database in fleet.label


@pytest.mark.parametrize(
    ("given", "expected"),
    [({}, ("Europe/London", True)), ({"timezone": "UTC", "driving_side": "right"}, ("UTC", False))],
)
def test_the_zone_and_the_side_follow_the_place_unless_given(tmp_path, given, expected):
    london = build_network(lat=[51.5, 51.501], lon=[-0.1, -0.1], tail=[0, 1], head=[1, 0])
    with Fleet.create(tmp_path / "a.db", london, flat=True, **given) as fleet:
        assert (fleet.status().timezone, fleet.network.drives_left) == expected
        assert (fleet.update_map(london, flat=True).timezone, fleet.network.drives_left) == expected
