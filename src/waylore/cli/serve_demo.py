"""`waylore demo --serve`: the page on a temporary store that has learned from a simulated fleet."""

import sys
import tempfile
import threading
import webbrowser
from datetime import timedelta
from pathlib import Path

import numpy as np

from waylore.charging.stations import Station
from waylore.cli.output import warn
from waylore.cli.serve import LOOPBACK, announce, require_service_extra
from waylore.energy.vehicle import Vehicle
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.roads.network import Network
from waylore.telemetry.synthetic import START, simulate_trips, write_log

_TRIPS = 120
# A town is crossed on two percent of a van's battery. This one has to stop now and then.
_SHORT_RANGE_VAN, _SHORT_RANGE_KWH = "short-range-van", 6.0
# Other names and trips than those of the example log, so that dropping that on the page teaches something.
_VANS, _SEED = ("parcel-van", "grocery-van", _SHORT_RANGE_VAN), 1
# Shares of the way north and east through the map, the rated power, and the mean queue.
_STATIONS = {
    "Centre": (0.5, 0.5, 150, 420),
    "South-west": (0.2, 0.15, 50, 60),
    "South-east": (0.15, 0.85, 22, 20),
    "North-west": (0.8, 0.25, 50, 150),
    "North-east": (0.85, 0.85, 50, 40),
}
_REPORTS_EACH = 4


def serve_demo(network: Network, port: int) -> None:
    require_service_extra()
    from waylore.service.server import Service, listen, serve, stopping_quietly

    def on_ready(url: str) -> None:
        announce("a simulated fleet", url)
        if sys.stdout.isatty():  # Opening may wait for a browser that waits for the page.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with (
        stopping_quietly(),
        listen(LOOPBACK, port) as listener,
        tempfile.TemporaryDirectory(prefix="waylore-demo-") as folder,
    ):
        warn(f"Learning from {_TRIPS} simulated trips. The stations are invented, and nothing is kept.")
        serve(Service(str(create_demo_store(network, Path(folder)))), listener, 1, on_ready)


def create_demo_store(network: Network, folder: Path) -> Path:
    db, log = folder / "demo.db", folder / "trips.csv"
    write_log(simulate_trips(network, Vehicle.preset("van"), _TRIPS, seed=_SEED, vehicles=_VANS), log)
    with Fleet.create(db, network, flat=not network.has_heights, chargers=_stations(network)) as fleet:
        fleet.set_vehicle(_SHORT_RANGE_VAN, type="van", battery_kwh=_SHORT_RANGE_KWH)
        for vehicle in ("van-1", "van-2"):  # The example shifts name these.
            fleet.set_vehicle(vehicle, type="van")
        fleet.learn(log)
        rng = np.random.default_rng(_SEED)
        fleet.report_charging(
            [
                ChargingReport(
                    station.id, time=START + timedelta(day), queue_s=rng.exponential(_STATIONS[station.id][3])
                )
                for station in fleet.stations()
                for day in range(_REPORTS_EACH)
            ]
        )
    return db


def _stations(network: Network) -> list[Station]:
    stations = []
    for name, (north, east, power_kw, _) in _STATIONS.items():
        lat, lon = np.quantile(network.lat, north), np.quantile(network.lon, east)
        node = np.argmin(np.hypot(network.lat - lat, network.lon - lon))
        stations.append(Station(name, network.lat[node], network.lon[node], power_kw, f"{name} (invented)"))
    return stations
