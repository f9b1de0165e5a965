"""Servers that are killed, that share a store, and that lose their database."""

import contextlib
import itertools
import random
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest
from sqlalchemy import make_url

from tests.fleet.stores import postgres_database
from tests.fleet.town import EAST, MORNING, STATIONS, WEST
from tests.service.logs import fleet_log, log_of
from tests.service.servers import counts, running, trip, upload, wait_for
from waylore.fleet.fleet import Fleet


@pytest.fixture
def postgres_db():
    with postgres_database() as url:
        Fleet.create(url, "demo", chargers=STATIONS).close()
        yield url


@pytest.mark.parametrize(("kind", "kills"), [("new_db", 3), ("postgres_db", 1)])
def test_a_killed_server_loses_nothing_that_it_acknowledged(request, kind, kills):
    db, log, rng = request.getfixturevalue(kind), log_of("@", 2), random.Random(0)
    names, sent, acknowledged = map("van-{}".format, itertools.count()), [], []

    def keep_uploading(client):
        with contextlib.suppress(httpx.TransportError):
            while True:
                sent.append(name := next(names))
                assert counts(upload(client, log.replace(b"@", name.encode()))) == (2, 0, 0)
                acknowledged.append(name)

    for _ in range(kills):
        with ThreadPoolExecutor(3) as pool, running("serve", db) as server:
            enough = len(acknowledged) + 4
            uploaders = [pool.submit(keep_uploading, server.client) for _ in range(3)]
            wait_for(lambda enough=enough: len(acknowledged) >= enough, 600)
            time.sleep(rng.uniform(0, 0.1))
            server.stop(signal.SIGKILL)
            for uploader in uploaders:
                uploader.result()

    with running("serve", db) as server:
        stored = {each["id"]: each["trips"] for each in server.client.get("/v1/vehicles").json()["vehicles"]}
        assert [stored.get(name) for name in acknowledged] == [2] * len(acknowledged)
        assert len(sent) > len(acknowledged)
        for name in {*sent} - {*acknowledged} | {acknowledged[-1]}:
            known = stored.get(name, 0)
            assert counts(upload(server.client, log.replace(b"@", name.encode()))) == (2 - known, known, 0)
        status = server.client.get("/v1/status").json()
    assert (status["trips"], status["samples"]) == (2 * len(sent), len(sent) * (log.count(b"\n") - 1))


def test_workers_and_replicas_come_to_the_same_belief(postgres_db):
    def edges(server):
        # A new connection each time, so that any worker may answer.
        query, headers = {"departure": MORNING.isoformat()}, {"Connection": "close"}
        return server.client.get("/v1/edges", params=query, headers=headers).json()

    logs = [fleet_log(f"van{i}", 1) for i in range(6)]
    with running("serve", postgres_db, "--workers", 2) as pair, running("serve", postgres_db) as single:
        with ThreadPoolExecutor(6) as pool:
            jobs = [
                pool.submit(upload, server.client, log, Connection="close")
                for log, server in itertools.product(logs, (pair, single))
            ]
        assert [sum(column) for column in zip(*(counts(job.result()) for job in jobs), strict=True)] == [
            24,
            24,
            0,
        ]
        with Fleet(postgres_db) as fleet, ThreadPoolExecutor(8) as pool:
            replayed = fleet.edges(departure=MORNING)

            def all_caught_up():
                pages = list(pool.map(edges, [single, *[pair] * 23]))
                return all(page["revision"] == replayed.revision for page in pages) and pages

            for page in wait_for(all_caught_up):
                for name in ("energy_wh", "sd_wh", "samples"):
                    assert page["edges"][name] == getattr(replayed, name).round(3).tolist()

        pair.stop(signal.SIGKILL)

        def is_port_free():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", pair.client.base_url.port)) != 0

        wait_for(is_port_free)


def test_routes_outlast_the_database_and_nothing_shows_its_password(postgres_db):
    url = make_url(postgres_db)
    url = url.set(password=url.password or "hunter2-hunter2")
    maintenance = url.set(database="postgres").render_as_string(hide_password=False)
    with (
        running("serve", url.render_as_string(hide_password=False)) as server,
        psycopg.connect(maintenance, autocommit=True) as admin,
    ):
        client = server.client
        admin.execute(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [url.database]
        )
        wait_for(lambda: "last known state" in server.log.read_text())
        failures = [client.get("/v1/health"), client.get("/v1/status"), upload(client, log_of("van"))]
        assert [response.status_code for response in failures] == [503] * 3
        assert url.database not in failures[0].text
        assert client.post("/v1/routes", json=trip(WEST, EAST)).status_code == 200
        admin.execute(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
        wait_for(lambda: client.get("/v1/health").status_code == 200)
        assert counts(upload(client, log_of("van"))) == (1, 0, 0)
        printed = server.stop() + "".join(response.text for response in failures)
    assert f":{url.password}@" not in printed
    assert url.password == url.username or url.password not in printed
    assert server.process.returncode == 0


def test_the_demo_has_learned_and_leaves_nothing_behind():
    with running("demo", "--serve") as server:
        status = server.client.get("/v1/status").json()
        assert status["trips"] >= 100
        assert status["stations"] == 5
        assert "Traceback" not in server.stop(signal.SIGINT)
        assert server.process.returncode == 0
        assert not list(server.temporary_folder.iterdir())
