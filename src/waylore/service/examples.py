"""Examples for the API's docs that run as they stand, since they are made from the store's own map.

Those that add data give it to a vehicle named "example", so erasing that undoes them.
"""

import csv
import io
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from waylore.errors import WayloreError
from waylore.fleet.fleet import Fleet
from waylore.roads.geometry import distance_m, point_at

VEHICLE = "example"
_TRIP_M = 1500.0
_START = datetime(2025, 1, 6, 8, tzinfo=UTC)
_SAMPLE_S = 5
_MOST_SAMPLES = 60


def add_examples(schema: dict[str, Any], fleet: Fleet) -> None:
    try:
        origin, destination = _two_places(fleet)
        samples = _samples(fleet, origin, destination)
        bodies = _bodies(fleet, origin, destination, samples)
    except WayloreError:  # The docs must open even if the database is down, or the map's middle is closed.
        return
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            content = operation.get("requestBody", {}).get("content", {})
            if "application/json" in content and (body := bodies.get(f"{method} {path}")):
                content["application/json"]["example"] = body
            elif "text/csv" in content:
                content["text/csv"] = {"schema": {"type": "string"}, "example": _as_csv(samples)}
            for parameter in operation.get("parameters", ()):
                if parameter["name"] == "limit":
                    parameter["example"] = 20
                # Erasing a trip or a closure has none, since one that ran would erase the user's own.
                elif parameter["name"] == "id" and "vehicles" in path:
                    parameter["example"] = VEHICLE


def _two_places(fleet: Fleet) -> tuple[dict[str, float], dict[str, float]]:
    """On bigger roads, in the middle of the map and a short drive from there."""
    network = fleet.network
    edges = np.flatnonzero(fleet.state.router.connected)
    edges = edges[network.road_class[edges] <= np.median(network.road_class[edges])]
    lat, lon = network.lat[network.tail[edges]], network.lon[network.tail[edges]]
    first = np.argmin(distance_m(np.median(lat), np.median(lon), lat, lon))
    second = np.argmin(abs(distance_m(lat[first], lon[first], lat, lon) - _TRIP_M))
    one, other = (point_at(network, edges[index], 0.5).round(6).tolist() for index in (first, second))
    return {"lat": one[0], "lon": one[1]}, {"lat": other[0], "lon": other[1]}


def _samples(fleet: Fleet, origin: dict[str, float], destination: dict[str, float]) -> list[dict[str, Any]]:
    """A drive that goes as predicted, and so teaches next to nothing."""
    ends = ((place["lat"], place["lon"]) for place in (origin, destination))
    route = fleet.route(*ends, departure=_START, explore=False, profile=True)
    assert route.profile is not None
    seconds = np.arange(0, route.duration_s, _SAMPLE_S)[:_MOST_SAMPLES]
    along_m = seconds / max(route.duration_s, 1) * route.length_m
    lon, lat, energy_wh = (
        np.interp(along_m, route.profile.distance_m, column).tolist()
        for column in (*np.array(route.geometry["coordinates"]).T, route.profile.energy_wh)
    )
    return [
        {
            "vehicle": VEHICLE,
            "time": (_START + timedelta(seconds=_SAMPLE_S * row)).isoformat(),
            "lat": round(lat[row], 6),
            "lon": round(lon[row], 6),
            "energy_kwh": round(energy_wh[row] / 1000, 4),
        }
        for row in range(len(seconds))
    ]


def _as_csv(samples: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([*samples[:1], *(row.values() for row in samples)])
    return text.getvalue()


def _bodies(
    fleet: Fleet, origin: dict[str, float], destination: dict[str, float], samples: list[dict[str, Any]]
) -> dict[str, Any]:
    trip = {"origin": origin, "destination": destination}
    vehicle = next((each.id for each in fleet.vehicles(limit=1)), VEHICLE)
    reports = [
        {"station": each.id, "vehicle": VEHICLE, "time": _START.isoformat(), "queue_s": 60}
        for each in fleet.stations()[:1]
    ]
    shift = {"vehicle": vehicle, **origin, "start": "08:00", "end": "16:00", "soc_percent": 90}
    return {
        "post /v1/routes": trip | {"soc_percent": 80},
        "post /v1/routes/batch": {"routes": [trip, trip | {"objective": "time"}]},
        "post /v1/reach": {"origin": origin, "soc_percent": 20},
        "post /v1/matrix": {"origins": [origin, destination]},
        "post /v1/plan": {"jobs": [{"id": "parcel", **destination}], "shifts": [shift], "seconds": 1},
        "post /v1/streets": {"text": max(fleet.network.name[:100].tolist(), key=bool)},
        "post /v1/trips": {"samples": samples},
        "post /v1/charging-reports": {"reports": reports},
        # A closure that has ended is counted, and not stored.
        "post /v1/traffic": {"traffic": [{**origin, "speed_kph": 0, "end": _START.isoformat()}]},
        "post /v1/vehicles": {"vehicles": [{"id": VEHICLE, "battery_kwh": 60}]},
        "put /v1/vehicles/{id}": {"battery_kwh": 60},
        "put /v1/default-vehicle": {"battery_kwh": fleet.state.router.vehicle.battery_kwh},
    }
