"""What a trip brings besides its roads, under the router's names."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from waylore.arrays import Floats
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.mapping import zone_named
from waylore.telemetry.trip import Trip


def _mean(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else None


def with_payload(vehicle: Vehicle, payload_kg: float) -> Vehicle:
    return replace(vehicle, mass_kg=vehicle.mass_kg + payload_kg)


def conditions_of(trip: Trip, vehicle: Vehicle, time_zone: str) -> dict[str, Any]:
    """The conditions that `Router.observe` and `Router.predict` take."""
    return {
        "vehicle": vehicle,
        "vehicle_id": trip.vehicle,
        "payload_kg": max(_mean(trip.payload_kg) or 0.0, 0.0),  # An empty scale may read below zero.
        "temperature_c": _mean(trip.temperature_c),
        "departure": datetime.fromtimestamp(trip.start_s, zone_named(time_zone)),
    }
