import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import duckdb
import numpy as np
import pytest

from tests.fleet.town import EAST, MORNING, WEST
from tests.service.logs import fleet_log, log_of, samples_of
from tests.service.servers import counts, running, trip, upload, wait_for
from waylore.fleet.fleet import Fleet
from waylore.roads.town import demo_town
from waylore.service import limits


def test_a_trip_counts_once_in_whatever_form_it_comes(client, tmp_path):
    log, before = log_of("resent", 2), client.get("/v1/status").json()["trips"]
    (tmp_path / "log.csv").write_bytes(log)
    duckdb.read_csv(tmp_path / "log.csv").write_parquet(str(tmp_path / "log.parquet"))
    assert counts(upload(client, log)) == (2, 0, 0)
    for response in (
        upload(client, log, "Text/CSV; charset=utf-8"),
        upload(client, gzip.compress(log), "application/gzip"),
        upload(client, gzip.compress(log), **{"Content-Encoding": "gzip"}),
        upload(client, iter([log[:999], log[999:]])),
        upload(client, (tmp_path / "log.parquet").read_bytes(), "application/vnd.apache.parquet"),
        client.post("/v1/trips", json={"samples": samples_of(log)}),
    ):
        assert counts(response) == (0, 2, 0)
    assert client.get("/v1/status").json()["trips"] == before + 2
    assert {"id": "resent", "trips": 2}.items() <= next(
        vehicle for vehicle in client.get("/v1/vehicles").json()["vehicles"] if vehicle["id"] == "resent"
    ).items()


def test_json_samples_are_learned_and_their_keys_checked(client):
    samples = samples_of(log_of("json"))
    misspelt = client.post("/v1/trips", json={"samples": [*samples[:3], samples[3] | {"power": 1}]})
    assert "samples[3].power: unknown key" in misspelt.json()["detail"]
    assert counts(client.post("/v1/trips", json={"samples": samples})) == (1, 0, 0)


def test_predicting_stores_nothing(client):
    before = client.get("/v1/status").json()
    (predicted,) = upload(client, log_of("stranger"), path="/v1/predictions").json()["trips"]
    assert predicted["energy_wh"] == pytest.approx(predicted["measured_wh"], rel=0.5)
    assert client.get("/v1/status").json() == before


@pytest.mark.parametrize("path", ["/v1/trips", "/v1/predictions"])
@pytest.mark.parametrize("log", [b"", b"a,b\n1,2\n", b"\x1f\x8b\x08broken", b"PAR1broken", bytes(range(256))])
def test_a_bad_log_is_refused_and_leaves_no_file(server, path, log):
    response = upload(server.client, log, path=path)
    assert response.status_code == 422
    assert str(server.temporary_folder) not in response.text
    assert not list(server.temporary_folder.iterdir())


def test_a_log_that_unpacks_past_the_limit_is_refused(client):
    rows = gzip.compress(b"1,39.75,-104.98,1\n" * 2**20, 9)
    response = upload(client, gzip.compress(b"time,lat,lon,power_kw\n") + rows * 60, "application/gzip")
    assert response.status_code == 422
    assert "over 1,024 MiB" in response.json()["detail"]


def test_a_mapping_applies_to_logs_and_not_to_json(new_db, tmp_path):
    mapping = tmp_path / "mapping.toml"
    mapping.write_text('[columns]\npower_kw = "battery"\n')
    with running("serve", new_db, "--mapping", mapping) as server:
        assert counts(upload(server.client, log_of("a").replace(b"power_kw", b"battery"))) == (1, 0, 0)
        assert counts(server.client.post("/v1/trips", json={"samples": samples_of(log_of("b"))})) == (1, 0, 0)


def test_routes_and_short_trips_are_answered_while_a_large_log_is_learned(client):
    def stored():
        return client.get("/v1/status").json()["trips"]

    before = stored()
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(upload, client, fleet_log("large", 100))
        wait_for(lambda: stored() > before)
        for _ in range(5):
            assert client.post("/v1/routes", json=trip(WEST, EAST)).status_code == 200
        assert not large.done()
        assert counts(upload(client, log_of("short"))) == (1, 0, 0)
        assert counts(large.result()) == (400, 0, 0)


def test_uploads_past_the_limit_wait_and_broken_ones_free_their_place(server):
    head = (
        b"POST /v1/trips HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\nContent-Length: 99\r\n\r\n"
    )
    with ExitStack() as connections:
        for _ in range(limits.UPLOADS.open):
            address = "127.0.0.1", server.client.base_url.port
            connections.enter_context(socket.create_connection(address)).sendall(head + b"time")
        wait_for(lambda: len(list(server.temporary_folder.iterdir())) == limits.UPLOADS.open)
        assert upload(server.client, b"time").status_code == 429
    wait_for(lambda: not list(server.temporary_folder.iterdir()))
    assert counts(upload(server.client, log_of("patient"))) == (1, 0, 0)
    assert "ERROR" not in server.log.read_text()


def test_charging_reports_teach_once(client):
    def queue_s():
        stations = client.get("/v1/stations").json()["stations"]
        return next(station["expected_queue_s"] for station in stations if station["id"] == "depot")

    before = queue_s()
    report = {"station": "depot", "time": "2025-02-03T08:00", "queue_s": 3000}
    wrong = client.post("/v1/charging-reports", json={"reports": [report, report | {"queue_s": -1}]})
    assert "reports[1]: queue_s" in wrong.json()["detail"]
    for expected in ({"stored": 1, "duplicates": 0}, {"stored": 0, "duplicates": 1}):
        assert client.post("/v1/charging-reports", json={"reports": [report]}).json() == expected
    assert queue_s() > before


def test_pages_of_edges_add_up_to_the_librarys(client, town_db):
    upload(client, log_of("paged"))
    query, edges, wh_per_km = {"departure": MORNING.isoformat(), "driven_only": True, "offset": 0}, [], []
    while query["offset"] is not None:
        page = client.get("/v1/edges", params=query | {"limit": 17}).json()
        edges += page["edges"]["edge"]
        wh_per_km += page["edges"]["wh_per_km"]
        query["offset"] = page["next_offset"]
    with Fleet(town_db) as fleet:
        learned = fleet.edges(departure=MORNING)
    assert edges == np.flatnonzero(learned.samples).tolist()
    assert wh_per_km == pytest.approx(learned.wh_per_km[edges], abs=1e-3)
    assert "vehicel" in client.get("/v1/edges?vehicel=1").json()["detail"]


def test_road_shapes_hold_each_edge_once(client):
    roads, town = client.get("/v1/roads").json(), demo_town()
    assert sorted(edge for edge in roads["edge"] + roads["reverse"] if edge >= 0) == list(range(town.n_edges))
    firsts = roads["point_start"][:-1]
    for steps, degrees in ((roads["lat_steps"], town.lat), (roads["lon_steps"], town.lon)):
        assert np.cumsum(steps)[firsts] / 1e6 == pytest.approx(degrees[town.tail[roads["edge"]]], abs=1e-6)
    assert "OpenStreetMap" in roads["credit"]


def test_json_lines_without_a_vehicle_and_the_report_on_them(client):
    rows = [{name: row[name] for name in ("time", "lat", "lon")} for row in samples_of(log_of("any"))]
    lines = "\n".join(map(json.dumps, rows)).encode()
    result = upload(client, lines, "application/x-ndjson", path="/v1/trips?vehicle=diesel").json()
    assert (result["learned"], result["energy_km"], result["time_only_km"] > 0) == (1, 0, True)
    electric = client.get("/v1/report?type=truck&temperature_c=-5").json()["electrification"]
    assert (electric["type"], [each["id"] for each in electric["vehicles"]]) == ("truck", ["diesel"])
    page = client.get("/v1/report?format=html")
    assert (page.headers["content-type"], "diesel" in page.text) == ("text/html; charset=utf-8", True)
    assert "Unknown vehicle preset" in client.get("/v1/report?type=van.toml").json()["detail"]
