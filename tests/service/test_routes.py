import json
from dataclasses import fields

import pytest

from tests.fleet.town import EAST, MIDDLE, MORNING, WEST
from tests.service.servers import place, trip, upload
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.fleet.results import document
from waylore.routing.request import RouteRequest
from waylore.service import limits
from waylore.service.schemas import ReportBody, RouteBody


@pytest.mark.parametrize(("body", "request_type"), [(RouteBody, RouteRequest), (ReportBody, ChargingReport)])
def test_every_option_of_the_library_is_offered(body, request_type):
    assert set(body.model_fields) == {field.name for field in fields(request_type)}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "time", "profile": True, "temperature_c": 15},
        {"soc_percent": 10.5, "payload_kg": 500},
    ],
)
def test_a_route_is_the_one_that_the_library_gives(client, town_db, options):
    body = trip(WEST, EAST, explore=False, departure=MORNING.isoformat(), **options)
    served = client.post("/v1/routes", json=body).json()
    with Fleet(town_db) as fleet:
        assert served == document(fleet.route(WEST, EAST, explore=False, departure=MORNING, **options))
    assert served["low_wh"] < served["energy_wh"] < served["high_wh"]
    assert bool(served["stops"]) == ("soc_percent" in options)


def test_a_round_returns_to_its_start(client):
    body = {"origin": place(WEST), "via": [place(MIDDLE), place(EAST)], "round_trip": True}
    route = client.post("/v1/routes", json=body).json()
    assert len(route["legs"]) == 3
    assert route["geometry"]["coordinates"][0] == pytest.approx(route["geometry"]["coordinates"][-1])


def test_too_little_charge_names_a_charge_that_does(client):
    refused = client.post("/v1/routes", json=trip(EAST, WEST, soc_percent=10))
    assert (refused.status_code, refused.json()["error"]) == (422, "not_enough_charge")
    assert refused.json()["missing_kwh"] > 0
    enough = trip(EAST, WEST, soc_percent=refused.json()["needed_soc_percent"])
    assert client.post("/v1/routes", json=enough).json()["reserve_probability"] >= 0.95


def test_a_failure_in_a_batch_leaves_the_others(client):
    body = {"routes": [trip(WEST, EAST), trip(WEST[::-1], EAST), trip(WEST, WEST)]}
    far, swapped, empty = client.post("/v1/routes/batch", json=body).json()["routes"]
    assert far["length_m"] > 2000
    assert swapped["error"] == "bad_input"
    assert "swap" in swapped["detail"]
    assert empty["length_m"] == 0


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"soc_precent": 50}, "soc_precent: unknown key"),
        ({"soc_percent": 140}, "soc_percent"),
        ({"soc_percent": "50"}, "soc_percent"),
        ({"soc_percent": True}, "soc_percent"),
        ({"soc_percent": float("nan")}, "soc_percent"),
        ({"payload_kg": 10**400}, "payload_kg"),
        ({"origin": {"lat": 39.75, "lng": -104.98}}, "origin.lng"),
        ({"origin": [39.75, -104.98]}, "origin: must be a JSON object"),
        ({"origin": {"lat": 1e300, "lon": 0}}, "origin"),
        ({"destination": None}, "destination"),
        ({"via": [place(WEST), {"lat": 1}]}, "via[1].lon"),
        ({"via": [place(WEST)] * 101}, "via"),
        ({"departure": 2025}, "departure: must be ISO 8601"),
        ({"departure": "0001-01-01T00:00+14:00"}, "departure"),
        ({"vehicle": "nobody"}, "vehicle 'nobody'"),
        ({"vehicle": "\ud800"}, "vehicle"),
        ({"objective": "scenic"}, "objective"),
    ],
)
def test_bad_input_names_its_field(client, change, named):
    response = upload(client, json.dumps(trip(WEST, EAST) | change), "application/json", "/v1/routes")
    assert (response.status_code, response.json()["error"]) == (422, "bad_input")
    assert named in response.json()["detail"]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff\xfe\x00", b"[" * 100_000, b'{"\\ud800": 1}', b"1" * 10_000],
    ids=lambda body: repr(body[:8]),
)
@pytest.mark.parametrize("path", ["/v1/routes", "/v1/routes/batch", "/v1/trips", "/v1/charging-reports"])
def test_a_broken_body_is_refused(client, path, body):
    response = upload(client, body, "application/json", path)
    assert response.status_code in (400, 422)
    assert response.json()["detail"]


def test_a_wrong_path_or_method_is_called_that(client):
    assert client.post("/v1/route").json()["error"] == "not_found"
    assert client.post("/v1/status").json()["error"] == "method_not_allowed"


def test_an_option_in_the_url_is_not_ignored(client):
    response = client.post("/v1/routes?soc_percent=5", json=trip(WEST, EAST))
    assert response.status_code == 422
    assert "soc_percent" in response.json()["detail"]


@pytest.mark.parametrize(
    ("routes", "named"),
    [
        ([trip(WEST, EAST)] * (limits.BATCH_ROUTES + 1), "routes: List should have at most 1000"),
        ([trip(WEST, EAST, via=[place(MIDDLE)] * 100)] * 50, "limit is 5,000"),
        ([trip(WEST, EAST), trip(WEST, EAST, confidence=95)], "routes[1]: confidence"),
    ],
)
def test_a_bad_batch_is_refused_whole(client, routes, named):
    assert named in client.post("/v1/routes/batch", json={"routes": routes}).json()["detail"]
