import pytest

from tests.fleet.town import STATIONS
from tests.service.servers import running
from waylore.fleet.fleet import Fleet


@pytest.fixture(scope="session")
def town_db(tmp_path_factory):
    db = tmp_path_factory.mktemp("service") / "town.db"
    Fleet.create(db, "demo", chargers=STATIONS).close()
    return db


@pytest.fixture(scope="session")
def server(town_db):
    """Shared, so a test that changes the store uses vehicles of its own."""
    with running("serve", town_db, "--access-log") as server:
        yield server


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def new_db(tmp_path):
    db = tmp_path / "new.db"
    Fleet.create(db, "demo", chargers=STATIONS).close()
    return db
