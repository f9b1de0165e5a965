"""No request holds up another, and work that nobody waits for stops."""

import contextlib
import json
import mimetypes
import select
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import make_url

from tests.fleet.stores import postgres_database
from tests.fleet.town import EAST, MIDDLE, WEST
from tests.service.logs import log_of
from tests.service.servers import place, running, trip, upload, wait_for
from waylore.cancellation import Cancellation, Cancelled, check_cancelled
from waylore.fleet.fleet import Fleet
from waylore.service import limits, server

ROUND = trip(WEST, EAST, via=[place(MIDDLE)] * 100, soc_percent=20)


@pytest.fixture
def endless(town_db, monkeypatch):
    """Starts a server in this process, whose rounds go on until they are cancelled."""
    answer, rounds = Fleet.answer, []

    def never(fleet, request):
        if not request.via:
            return answer(fleet, request)
        rounds.append(ended := threading.Event())
        with contextlib.suppress(Cancelled):
            while not time.sleep(0.01):
                check_cancelled()
        return ended.set()

    monkeypatch.setattr(Fleet, "answer", never)
    monkeypatch.setattr(server, "_start_logging", lambda: None)
    monkeypatch.setattr(server.gc, "freeze", lambda: None)
    monkeypatch.setattr(limits, "STOP_GRACE_S", 0.1)

    @contextlib.contextmanager
    def start():
        running = uvicorn.Server(uvicorn.Config(server.Service(str(town_db)).open(), **server.SETTINGS))
        with server.listen("127.0.0.1", 0) as listener, ThreadPoolExecutor(1) as pool:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            pool.submit(running.run, [listener])
            try:
                with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                    yield running, client, rounds
            finally:
                running.should_exit = True

    return start


def test_long_work_holds_up_no_route_and_stops_with_the_server(endless, monkeypatch):
    monkeypatch.setattr(limits, "LONG_WORK", limits.LONG_WORK._replace(at_work=2, open=2))
    with ThreadPoolExecutor(2) as pool, endless() as (running, client, rounds):
        waiting = [pool.submit(client.post, "/v1/routes", json=ROUND) for _ in range(2)]
        wait_for(lambda: len(rounds) == 2)
        assert client.post("/v1/routes", json=trip(WEST, EAST)).status_code == 200
        assert client.post("/v1/routes", json=trip(WEST, EAST, soc_percent=80)).status_code == 200
        assert client.get("/v1/health").status_code == 200
        refused = client.post("/v1/routes", json=ROUND)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        running.should_exit = True  # As SIGTERM does.
        assert all("is stopping" in each.result().json()["detail"] for each in waiting)
        assert all(ended.wait(60) for ended in rounds)


def test_work_stops_when_its_client_leaves(endless):
    with endless() as (_, client, rounds):
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as impatient:
            body = json.dumps(ROUND)
            head = "POST /v1/routes HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            impatient.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            wait_for(lambda: rounds)
        assert rounds[0].wait(60)


def test_work_stops_when_its_budget_is_spent(endless, monkeypatch):
    monkeypatch.setattr(limits, "LONG_WORK", limits.LONG_WORK._replace(budget_s=0.5))
    with endless() as (_, client, rounds):
        response = client.post("/v1/routes", json=ROUND)
        assert (response.status_code, response.json()["error"]) == (503, "over_budget")
        assert rounds[0].wait(60)


@pytest.mark.parametrize("first", [b"", b"GET /v1/health HTTP/1.1\r\nHost: localhost\r\n\r\n"])
def test_headers_that_trickle_in_are_cut_off(endless, monkeypatch, first):
    monkeypatch.setattr(limits, "HEAD_S", 0.3)
    with endless() as (_, client, _), socket.create_connection(("127.0.0.1", client.base_url.port)) as slow:
        if first:
            slow.sendall(first)
            while not slow.recv(4096).endswith(b"}"):
                pass
        slow.sendall(b"GET /v1/health HTTP/1.1\r\nX-Slow: ")

        def is_cut_off():
            try:
                slow.sendall(b"a")
            except ConnectionError:
                return True

        wait_for(is_cut_off, 20)


def test_a_real_round_heeds_cancellation(town_db):
    cancellation = Cancellation()
    cancellation.cancel("Enough.")
    with Fleet(town_db) as fleet:
        fleet.status()
        with cancellation.applied(), pytest.raises(Cancelled):
            fleet.route(WEST, EAST, via=[MIDDLE, WEST] * 50, soc_percent=20)


@contextlib.contextmanager
def relay(url):
    """The database behind a relay that passes nothing on while its event is clear."""
    target, flowing = make_url(url), threading.Event()
    flowing.set()

    def carry(near):
        with contextlib.suppress(OSError), near, socket.create_connection((target.host, target.port)) as far:
            while True:
                source = select.select([near, far], [], [])[0][0]
                flowing.wait()
                if not (data := source.recv(2**16)):
                    return
                (far if source is near else near).sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=carry, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        near = target.set(host="127.0.0.1", port=listener.getsockname()[1])
        try:
            yield near.render_as_string(hide_password=False), flowing
        finally:
            flowing.set()
            listener.shutdown(socket.SHUT_RDWR)


def test_while_the_database_hangs_health_is_503_routes_are_answered_and_sigterm_works():
    with postgres_database() as direct, relay(direct) as (db, flowing):
        Fleet.create(direct, "demo").close()
        with running("serve", db) as served:
            client = served.client
            assert client.get("/v1/health").status_code == 200
            flowing.clear()
            with ThreadPoolExecutor(4) as pool:
                checks = pool.map(lambda _: client.get("/v1/health", timeout=15), range(4))
                assert client.post("/v1/routes", json=trip(WEST, EAST), timeout=15).status_code == 200
                assert [check.status_code for check in checks] == [503] * 4
            assert samples(client)["waylore_store_lag_seconds", ()] > 1
            flowing.set()
            wait_for(lambda: client.get("/v1/health").status_code == 200)
            flowing.clear()
            assert client.get("/v1/health", timeout=15).status_code == 503
            assert "Traceback" not in served.stop(signal.SIGTERM)
            assert served.process.returncode == 0


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (each.name, tuple(each.labels.values())): each.value for family in families for each in family.samples
    }


def test_metrics_add_up_over_workers_and_hold_no_position_or_name(new_db):
    with running("serve", new_db, "--workers", 2) as served:
        client, anew = served.client, {"Connection": "close"}
        for _ in range(10):
            client.post("/v1/routes", json=trip(WEST, EAST), headers=anew)
        client.get(f"/route/v1/driving/{WEST[1]},{WEST[0]};{EAST[1]},{EAST[0]}")
        client.get(f"/no/such/{WEST[0]}")
        client.request("X-SECRET-VAN", "/v1/status")
        upload(client, log_of("secret-van"))
        counted = "waylore_request_duration_seconds_count", ("POST /v1/routes", "200")
        wait_for(lambda: samples(client).get(counted) == 10)
        assert samples(client)["waylore_trips_total", ("learned",)] == 1
        labels = str(list(samples(client))).lower()
    assert [secret for secret in ("39.7", "104.9", "secret") if secret in labels] == []


def test_scripts_keep_their_type_whatever_the_system_says(endless):
    mimetypes.add_type("text/plain", ".js")
    with endless() as (_, client, _):
        for path in ("/page/main.js", "/leaflet/leaflet.js"):
            assert client.get(path).headers["content-type"].startswith("text/javascript")
