import pytest

from tests.fleet.town import town_trips, write
from tests.service.page.browsers import chromium
from tests.service.servers import running
from waylore.charging.stations import Station
from waylore.fleet.fleet import Fleet

STATIONS = [
    Station("west", 39.744, -104.998, 50, "Market"),
    Station("middle", 39.75, -104.98, 50, "Park"),
    Station("east", 39.766, -104.976, 50, "Depot"),
]


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def taught_db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with Fleet.create(folder / "town.db", "demo", chargers=STATIONS) as fleet:
        fleet.learn(write(folder, town_trips()), workers=1)
        # Of another type, or a plan for any van would be one for this.
        fleet.set_vehicle("tiny", type="car", battery_kwh=1.2)
    return folder / "town.db"


@pytest.fixture(scope="session")
def server(taught_db):
    """Shared, so a test that changes the store uses vehicles of its own."""
    with running("serve", taught_db, "--access-log") as server:
        yield server
