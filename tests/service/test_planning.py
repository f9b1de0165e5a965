from tests.fleet.town import EAST, MIDDLE, MORNING, WEST
from tests.service.servers import place
from waylore.fleet.fleet import Fleet
from waylore.fleet.results import document


def test_a_matrix_is_the_one_that_the_library_gives(client, town_db):
    body = {"origins": [place(WEST), place(MIDDLE)], "destinations": [place(EAST)], "temperature_c": 4}
    answer = client.post("/v1/matrix", json=body | {"departure": MORNING.isoformat()})
    with Fleet(town_db) as fleet:
        assert answer.json() == document(
            fleet.matrix([WEST, MIDDLE], [EAST], temperature_c=4, departure=MORNING)
        )
    too_large = client.post("/v1/matrix", json={"origins": [place(WEST)] * 1001})
    assert (too_large.status_code, "in parts" in too_large.text) == (422, True)
