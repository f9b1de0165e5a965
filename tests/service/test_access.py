import asyncio
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.fleet.town import EAST, WEST
from tests.service.logs import log_of
from tests.service.servers import running, trip, upload, wait_for
from waylore.cli.serve import command
from waylore.errors import InputError, WayloreError
from waylore.fleet.fleet import Fleet
from waylore.service import limits
from waylore.service.access import access_for
from waylore.service.app import create_app
from waylore.service.faults import Refusal

TOKEN = "correct-horse-battery-staple"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
def test_only_loopback_goes_without_a_token(host):
    with pytest.raises(InputError, match="needs an API token"):
        access_for(host, None)
    assert access_for(host, TOKEN).token == TOKEN
    assert TOKEN not in repr(access_for(host, TOKEN))


def test_a_proxys_name_needs_a_token_and_a_token_needs_length():
    with pytest.raises(InputError, match="needs an API token"):
        access_for("127.0.0.1", None, ["routes.example"])
    for token in ("", "secret"):
        with pytest.raises(InputError, match="16 to 512"):
            access_for("127.0.0.1", token)


def test_with_a_token_addresses_and_listed_names_are_answered():
    access = access_for("0.0.0.0", TOKEN, ["Routes.Example"])
    for host in ("192.0.2.1:8000", "[2001:db8::1]:8000", "routes.example", "ROUTES.example.:443"):
        access.check("GET", "/", {"host": host})
    with pytest.raises(Refusal, match="Host"):
        access.check("GET", "/", {"host": "other.example"})


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:1", 200),
        ("evil.example", 400),
        ("localhost.evil.example", 400),
        ("evil.example@localhost", 400),
        ("192.0.2.1", 400),
    ],
)
def test_the_host_header_is_checked(client, host, status):
    for path in ("/", "/v1/status", "/openapi.json"):
        assert client.get(path, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_origin_can_neither_read_nor_post(client, headers):
    for response in (
        upload(client, log_of("intruder"), **headers),
        client.get("/v1/status", headers=headers),
        client.options("/v1/trips", headers=headers | {"Access-Control-Request-Method": "POST"}),
    ):
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert "intruder" not in client.get("/v1/vehicles").text


def test_its_own_page_and_links_to_it_are_let_in(server):
    assert server.client.get("/v1/status", headers={"Origin": server.url}).status_code == 200
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert server.client.get("/", headers=link).status_code == 200


@pytest.mark.parametrize(
    "kind", ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data", ""]
)
def test_what_a_form_can_post_is_refused(client, kind):
    for path in ("/v1/trips", "/v1/routes"):
        response = upload(client, b"{}", kind, path)
        assert response.status_code == 415
        assert "Content-Type" in response.json()["detail"]


def test_a_token_guards_all_data(town_db):
    with running("serve", town_db, token=TOKEN) as server:
        client = server.client
        schema = client.get("/openapi.json").json()
        assert schema["security"] == [{"token": []}]
        guarded = [
            (method, path)
            for path in schema["paths"]
            if path != "/v1/health"
            for method in schema["paths"][path]
        ]
        for method, path in [*guarded, ("get", "/metrics")]:
            for header in ("", TOKEN, f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xff"):
                assert client.request(method, path, headers={"Authorization": header}).status_code == 401
        for path in ("//v1/status", "/%761/status", "/page/%2e%2e/v1/status", "/page/%2e%2e/app.py"):
            assert client.get(server.url + path).status_code in (401, 404)
        assert client.get("/v1/status", headers={"Authorization": f"bearer {TOKEN}"}).status_code == 200
        assert client.get("/v1/health").json() == {"status": "ok"}
        assert TOKEN not in server.stop()


def test_a_body_past_the_limit_is_refused(server):
    pieces = iter([b" " * limits.BODY_BYTES, b" "])
    assert "2 MiB" in upload(server.client, pieces, "application/json", "/v1/routes").json()["detail"]
    head = (
        "POST /v1/trips HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\nContent-Length: %d\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=60) as connection:
        connection.sendall((head % (limits.LOG_BYTES + 1)).encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_the_log_holds_no_positions(server):
    client = server.client
    client.post("/v1/routes", json=trip(WEST, EAST))
    client.post("/v1/routes", json=trip(WEST[::-1], EAST))
    client.get("/v1/edges?lat=39.744")
    client.get("/route/39.744,-104.998")
    upload(client, log_of("logged").replace(b"39.7", b"x39.7"))
    client.get("/v1/health")
    log = wait_for(lambda: "GET /v1/health 200" in (text := server.log.read_text())[-60:] and text)
    assert "POST /v1/routes 422" in log
    assert "104.9" not in log
    assert "39.74" not in log


def test_a_crash_is_logged_without_its_message(town_db, monkeypatch, caplog):
    def crash(origin, **_):
        raise KeyError(origin)

    async def post(app):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.post("http://localhost/v1/routes", json=trip(WEST, EAST))

    # Playwright may be running an event loop in this thread.
    with Fleet(town_db) as fleet, ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(fleet, "answer", crash)
        response = pool.submit(asyncio.run, post(create_app(fleet))).result()
    assert (response.status_code, response.json()["error"]) == (500, "internal")
    assert "KeyError in POST /v1/routes" in caplog.text
    assert "104.9" not in caplog.text + response.text


def test_a_port_in_use_is_explained(server, town_db, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(InputError, match="another --port"):
        command(str(town_db), port=httpx.URL(server.url).port)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(WayloreError, match=r"pip install '\.\[service\]'"):
        command("fleet.db")
