"""The service under load, beside `osrm-routed`, and during a long round.

    WAYLORE_DATA=... OSRM_PYTHON=... python benchmarks/service.py [load | osrm | round]

One worker on loopback, on a store that has learned simulated trips and has 200 invented stations. Every
request has fresh random ends. At a fixed rate, a request's latency counts from the moment at which it was
due, so a server that falls behind cannot hide it.
"""

import asyncio
import contextlib
import dataclasses
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
from harness import city, data_folder, print_table
from osrm_peer import Osrm

from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.fleet.fleet import Fleet
from waylore.routing.router import Router
from waylore.telemetry.synthetic import simulate_trips, write_log

VAN = Vehicle.preset("van")
TRIPS, STATIONS, COPIES = 40, 200, 10


def create_store(name, folder, rng):
    """The store, the places on its map, and the trips that it has learned."""
    network, db = city(name), folder / f"{name}.db"
    nodes = Router(network, VAN).connected_nodes
    places = np.array([{"lat": network.lat[node], "lon": network.lon[node]} for node in nodes])
    trips = simulate_trips(network, VAN, TRIPS)
    write_log(trips, folder / "first.csv")
    stations = [
        Station(str(i), place["lat"], place["lon"], rng.choice([11, 22, 50, 150]))
        for i, place in enumerate(rng.choice(places, STATIONS, replace=False))
    ]
    with Fleet.create(db, network, flat=not network.has_heights, chargers=stations) as fleet:
        fleet.learn(folder / "first.csv")
    return db, places, trips


@contextlib.contextmanager
def serving(db):
    command = [sys.executable, "-m", "waylore", "serve", db, "--port", "0"]
    environment = os.environ | {"WAYLORE_API_TOKEN": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
            yield psutil.Process(process.pid), port
        finally:
            process.terminate()


def encoded(path, body):
    data = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(data)}\r\n\r\n{data}".encode()


async def send_all(port, requests, connections, rate=None, stop=lambda: False):
    """Latencies in ms, seconds in all, and the count refused. A bare client leaves the server its core."""
    waiting, latencies_ms, refused = enumerate(requests), [], 0
    streams = [await asyncio.open_connection("127.0.0.1", port) for _ in range(connections)]
    began = time.perf_counter()

    async def client(reader, writer):
        nonlocal refused
        for index, request in waiting:
            if stop():
                break
            due = began + index / rate if rate else time.perf_counter()
            if rate:
                await asyncio.sleep(due - time.perf_counter())
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head.lower())[1]))
            latencies_ms.append(1000 * (time.perf_counter() - due))
            assert head[9:12] in (b"200", b"400", b"422"), head
            refused += head[9:12] != b"200"
            if b"connection: close" in head.lower():
                writer.close()
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.close()

    await asyncio.gather(*(client(*stream) for stream in streams))
    return latencies_ms, time.perf_counter() - began, refused


def upload(port, log):
    began = time.perf_counter()
    with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/v1/trips", log, {"Content-Type": "text/csv"})
        return json.load(connection.getresponse())["learned"], time.perf_counter() - began


async def measure(server, port, places, log, rng):
    def trips(count, soc_range=None):
        return [
            {
                "origin": origin,
                "destination": destination,
                "soc_percent": soc_range and rng.uniform(*soc_range),
            }
            for origin, destination in rng.choice(places, (count, 2))
        ]

    def routes(*arguments):
        return [encoded("/v1/routes", trip) for trip in trips(*arguments)]

    rows = []

    async def row(name, requests, *how, routes_each=1):
        before_s = sum(server.cpu_times()[:2])
        latencies_ms, seconds, refused = await send_all(port, requests, *how)
        cpu_ms = 1000 * (sum(server.cpu_times()[:2]) - before_s)
        figures = [f"{ms:.1f}" for ms in np.percentile(latencies_ms, [50, 99])]
        count = len(latencies_ms) * routes_each
        rows.append(
            [name, f"{count:,}", f"{count / seconds:,.0f}", *figures, f"{cpu_ms / count:.2f}", str(refused)]
        )

    await send_all(port, routes(200), 4)
    await row("Routes, 1 client", routes(2000), 1)
    await row("Routes, 8 clients", routes(5000), 8)
    await row("Routes, offered at 500 a second", routes(5000), 32, 500)
    batches = [encoded("/v1/routes/batch", {"routes": trips(100)}) for _ in range(20)]
    await row("Batches of 100", batches, 1, routes_each=100)
    await row("With enough charge, 1 client", routes(1000, (60, 90)), 1)
    await row(f"Low on charge among {STATIONS} stations, 1 client", routes(200, (10.6, 11.5)), 1)
    requests = routes(6000)
    learning = asyncio.ensure_future(asyncio.to_thread(upload, port, log))
    await row("Routes at 100 a second, while a log is learned", requests, 32, 100, learning.done)
    print_table(
        [
            "Load",
            "Routes",
            "Routes a second",
            "Median, ms",
            "99th percentile, ms",
            "Server CPU a route, ms",
            "Refused",
        ],
        rows,
    )
    learned, seconds = await learning
    print(f"\nThe log had {len(log) / 1e6:.0f} MB and {learned} trips, and took {seconds:.1f} s.")


def load(folder, rng):
    db, places, trips = create_store("heidelberg", folder, rng)
    copies = [
        dataclasses.replace(trip, vehicle=f"{trip.vehicle}-{i}") for i in range(COPIES) for trip in trips
    ]
    write_log(copies, log := folder / "large.csv")
    with serving(db) as (server, port):
        asyncio.run(measure(server, port, places, log.read_bytes(), rng))


@contextlib.contextmanager
def osrm_serving(name):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with Osrm(data_folder() / "osm" / f"{name}.osm.pbf") as peer:
        options = "--algorithm", "mld", "--threads", "1", "--ip", "127.0.0.1", "--port", str(port)
        with subprocess.Popen(
            [peer.programs / "osrm-routed", *options, peer.data],
            stdout=subprocess.PIPE,
            env=os.environ | {"DISABLE_ACCESS_LOGGING": "1"},
        ) as process:
            try:
                assert any(b"waiting for requests" in line for line in process.stdout)
                yield psutil.Process(process.pid), port
            finally:
                process.terminate()


def osrm(folder, rng):
    """Both give the whole shape as GeoJSON. They take turns on the same trips, with four clients."""

    def theirs(*ends):
        path = "/route/v1/driving/{lon},{lat};".format(**ends[0]) + "{lon},{lat}".format(**ends[1])
        return f"GET {path}?overview=full&geometries=geojson HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

    def ours(**options):
        return lambda *ends: encoded("/v1/routes", {"origin": ends[0], "destination": ends[1], **options})

    rows = []
    for name in ("heidelberg", "porto"):
        db, places, _ = create_store(name, folder, rng)
        with serving(db) as own, osrm_serving(name) as peer:
            players = {
                "`osrm-routed`, MLD": (peer, theirs),
                "`/v1/routes`, fastest, no exploring": (own, ours(objective="time", explore=False)),
                "`/v1/routes`, all defaults": (own, ours()),
            }
            figures = {label: [] for label in players}
            for trips in rng.choice(places, (6, 600, 2)):
                for label, ((server, port), request) in players.items():
                    requests, before_s = [request(*ends) for ends in trips], sum(server.cpu_times()[:2])
                    seconds = asyncio.run(send_all(port, requests, 4))[1]
                    figures[label].append(np.array([seconds, sum(server.cpu_times()[:2]) - before_s]) / 600)
        medians = {label: np.median(values[1:], axis=0) for label, values in figures.items()}
        peer_s = next(iter(medians.values()))[0]
        for label, (wall_s, cpu_s) in medians.items():
            rows.append([name, label, f"{1 / wall_s:,.0f}", f"{1000 * cpu_s:.2f}", f"{peer_s / wall_s:.2f}"])
    print_table(["Map", "Server", "Routes a second", "Server CPU a route, ms", "Times OSRM"], rows)


async def during_rounds(port, places, n_rounds, rng):
    def trip(**options):
        origin, destination = rng.choice(places, 2)
        return encoded("/v1/routes", {"origin": origin, "destination": destination, **options})

    def nearby(count):
        """A delivery area, ordered by angle, so that one day's driving covers it."""
        points = np.array([[place["lat"], place["lon"]] for place in places])
        offsets = points - np.median(points, axis=0)
        chosen = rng.choice(np.flatnonzero(np.hypot(*offsets.T) < 0.05), count, replace=False)
        return places[chosen[np.argsort(np.arctan2(*offsets[chosen].T))]].tolist()

    health = b"GET /v1/health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    routes, rounds = [trip() for _ in range(6000)], [trip(via=nearby(100), soc_percent=20) for _ in range(12)]
    await send_all(port, [*routes[:100], rounds[-1]], 1)
    planning = asyncio.ensure_future(send_all(port, rounds[: 2 * n_rounds], n_rounds))
    (routes_ms, *_), (health_ms, *_), (rounds_ms, _, refused) = await asyncio.gather(
        send_all(port, routes[100:], 8, 20, planning.done),
        send_all(port, [health] * 3000, 4, 10, planning.done),
        planning,
    )
    figures = np.median(rounds_ms), np.median(routes_ms), max(routes_ms), max(health_ms)
    return [str(n_rounds), *(f"{ms / 1000:.3f}" for ms in figures), str(len(routes_ms)), str(refused)]


def long_round(folder, rng):
    """Plain routes at 20 a second and health checks at 10, while rounds of 100 places need charging stops."""
    db, places, _ = create_store("porto", folder, rng)
    with serving(db) as (server, port):
        rows = [asyncio.run(during_rounds(port, places, n_rounds, rng)) for n_rounds in (1, 4)]
        memory_mb = server.memory_info().rss / 1e6
    header = [
        "Rounds at once",
        "A round, s",
        "Median route, s",
        "Slowest route, s",
        "Slowest health check, s",
    ]
    print_table([*header, "Routes", "Rounds refused"], rows)
    print(f"\nThe server then held {memory_mb:,.0f} MB.")


if __name__ == "__main__":
    for key, part in {"load": load, "osrm": osrm, "round": long_round}.items():
        if sys.argv[1:] in ([], [key]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch), np.random.default_rng(0))
