import pytest

from tests.service.logs import fleet_log
from tests.service.servers import running, upload


@pytest.fixture
def own_client(new_db):
    with running("serve", new_db) as server:
        yield server.client


def pages(client, name, **query):
    while True:
        page = client.get(f"/v1/{name}", params=query).json()
        yield page[name]
        if page["next_after"] is None:
            return
        query["after"] = page["next_after"]


def test_vehicles_and_trips_are_listed_set_and_erased(own_client):
    client = own_client
    upload(client, fleet_log("van", 2))
    sheet = {"mass_kg": 3000, "battery_kwh": 60, "charge_curve": [[0, 50], [100, 5]]}
    assert client.put("/v1/vehicles/yard%2F1", json={"type": sheet}).json()["battery_kwh"] == 60
    several = [{"id": "van-0", "battery_kwh": 35}, {"id": "big", "type": "truck"}]
    assert len(client.post("/v1/vehicles", json={"vehicles": several}).json()["vehicles"]) == 2
    assert client.put("/v1/default-vehicle", json={"battery_kwh": 45}).status_code == 200
    listed = [
        [(each["id"], each["battery_kwh"]) for each in page] for page in pages(client, "vehicles", limit=2)
    ]
    assert listed == [[("big", 280), ("van-0", 35)], [("van-1", 45), ("yard/1", 60)]]

    trips = list(pages(client, "trips", limit=3))
    assert [len(page) for page in trips] == [3, 3, 2]
    newest = [each for page in pages(client, "trips", limit=3, newest_first=True) for each in page]
    assert newest[::-1] == [each for page in trips for each in page]
    assert client.delete(f"/v1/trips/{trips[0][0]['id']}").json()["trips"] == 1
    assert client.delete("/v1/vehicles/van-1").json()["trips"] == 4
    assert [len(page) for page in pages(client, "trips", vehicle="van-0")] == [3]
    assert client.delete("/v1/vehicles/van-1").status_code == 422


def test_a_wrong_change_sets_nothing_and_a_type_is_never_a_file(client, tmp_path):
    sheet = tmp_path / "box.toml"
    sheet.write_text("mass_kg = 5000\nbattery_kwh = 90\n")
    assert client.put("/v1/vehicles/unset", json={"type": str(sheet)}).status_code == 422
    several = [{"id": "unset", "type": "car"}, {"id": "other", "battery_kwh": 50_000}]
    refusal = client.post("/v1/vehicles", json={"vehicles": several})
    assert "vehicles[1]: battery_kwh" in refusal.text
    assert (
        client.put("/v1/vehicles/unset", content=b"{}", headers={"Content-Type": "text/plain"}).status_code
        == 415
    )
    assert "unset" not in client.get("/v1/vehicles").text
