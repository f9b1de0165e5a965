import base64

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


def test_a_plan_takes_rows_or_files(client):
    assert client.put("/v1/vehicles/van-1", json={"type": "van"}).is_success
    shift = {"vehicle": "van-1", **place(MIDDLE), "start": "08:00", "end": "12:00", "soc_percent": 80}
    rows = [{"id": "a", **place(WEST), "latest": "08:30"}, {"id": "b", **place(EAST), "earliest": "09:00"}]
    table = f"ID;Lat;Lon;Earliest;Latest\na;{WEST[0]};{WEST[1]};;8:30\nb;{EAST[0]};{EAST[1]};9:00;\n"
    file = {"name": "jobs.csv", "base64": base64.b64encode(table.encode()).decode()}
    body = {"shifts": [shift], "date": "2025-02-03", "temperature_c": 4}
    plans = [client.post("/v1/plan", json=body | {"jobs": jobs}).json() for jobs in (rows, file)]
    assert plans[0] == plans[1]
    assert plans[0]["rounds"][0]["jobs"] == ["a", "b"]
    assert plans[0]["rounds"][0]["arrivals"][1] == "2025-02-03T09:00:00-07:00"
    for jobs, message in ([{"id": "a"}], "lat"), (file | {"base64": "aWQKMQo="}, "jobs.csv"):
        refused = client.post("/v1/plan", json=body | {"jobs": jobs})
        assert (refused.status_code, message in refused.text) == (422, True)
