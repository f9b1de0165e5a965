"""The service under load: `WAYLORE_DATA=... python benchmarks/service.py [MAP]`.

One worker on loopback, on a store that has learned simulated trips and has 200 invented stations. Every
request has fresh random ends and the default options. At a fixed rate, a request's latency counts from the
moment at which it was due, so a server that falls behind cannot hide it.
"""

import asyncio
import contextlib
import dataclasses
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
from harness import data_folder, print_table

from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.fleet.fleet import Fleet
from waylore.roads.read import read_network
from waylore.routing.router import Router
from waylore.telemetry.synthetic import simulate_trips, write_log

VAN = Vehicle.preset("van")
TRIPS, STATIONS, COPIES = 100, 200, 4


def create_store(network, places, folder, rng):
    """The store, and a large log that it has not seen."""
    trips = simulate_trips(network, VAN, TRIPS)
    write_log(trips, folder / "first.csv")
    copies = [
        dataclasses.replace(trip, vehicle=f"{trip.vehicle}-{i}") for i in range(COPIES) for trip in trips
    ]
    write_log(copies, folder / "large.csv")
    stations = [
        Station(str(i), place["lat"], place["lon"], rng.choice([11, 22, 50, 150]))
        for i, place in enumerate(rng.choice(places, STATIONS, replace=False))
    ]
    with Fleet.create(folder / "fleet.db", network, flat=not network.has_heights, chargers=stations) as fleet:
        fleet.learn(folder / "first.csv")
    return folder / "fleet.db", (folder / "large.csv").read_bytes()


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


async def load(port, requests, connections, rate=None, stop=lambda: False):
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
            await asyncio.sleep(due - time.perf_counter())
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            latencies_ms.append(1000 * (time.perf_counter() - due))
            assert head[9:12] in (b"200", b"422"), head
            refused += head[9:12] != b"200"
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
        latencies_ms, seconds, refused = await load(port, requests, *how)
        cpu_ms = 1000 * (sum(server.cpu_times()[:2]) - before_s)
        figures = [f"{ms:.1f}" for ms in np.percentile(latencies_ms, [50, 99])]
        count = len(latencies_ms) * routes_each
        rows.append(
            [name, f"{count:,}", f"{count / seconds:,.0f}", *figures, f"{cpu_ms / count:.2f}", str(refused)]
        )

    await load(port, routes(200), 4)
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


def main():
    network = read_network(sys.argv[1] if sys.argv[1:] else data_folder() / "osm" / "heidelberg.osm.pbf")
    places = np.array(
        [{"lat": network.lat[n], "lon": network.lon[n]} for n in Router(network, VAN).connected_nodes]
    )
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        db, log = create_store(network, places, Path(folder), rng)
        with serving(db) as (server, port):
            asyncio.run(measure(server, port, places, log, rng))


if __name__ == "__main__":
    main()
