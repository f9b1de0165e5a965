import pytest

from tests.fleet.stores import postgres_database
from tests.fleet.town import STATIONS, write
from waylore.fleet.fleet import Fleet


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """A place for a store, on each kind of database in turn."""
    if request.param == "sqlite":
        yield str(tmp_path / "fleet.db")
    else:
        with postgres_database() as url:
            yield url


@pytest.fixture
def fleet(db):
    with Fleet.create(db, "demo", chargers=STATIONS, seed=0) as fleet:
        yield fleet


@pytest.fixture
def file_fleet(tmp_path):
    """For what does not depend on the kind of database."""
    with Fleet.create(tmp_path / "file.db", "demo", chargers=STATIONS, seed=0) as fleet:
        yield fleet


@pytest.fixture
def log(tmp_path):
    """Writes trips to a new log."""
    return lambda *trips: write(tmp_path, trips)
