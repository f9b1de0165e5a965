"""What a trip brings besides its roads."""

import math
from dataclasses import replace
from datetime import datetime

import numpy as np

from waylore.arrays import Floats
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.mapping import zone_named
from waylore.telemetry.trip import Trip


def mean_of(values: Floats) -> float:
    """NaN if the log has none."""
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else math.nan


def payload_of(trip: Trip) -> float:
    payload_kg = mean_of(trip.payload_kg)
    return 0.0 if payload_kg < 0 else payload_kg  # An empty scale may read below zero.


def with_payload(vehicle: Vehicle, payload_kg: float) -> Vehicle:
    return replace(vehicle, mass_kg=vehicle.mass_kg + payload_kg) if payload_kg > 0 else vehicle


def departure_of(trip: Trip, time_zone: str) -> datetime:
    return datetime.fromtimestamp(trip.start_s, zone_named(time_zone))
