"""Matched trips as GeoJSON."""

from typing import Any

import numpy as np

from waylore.arrays import Ints
from waylore.energy.vehicle import Vehicle
from waylore.roads.geometry import path_points
from waylore.telemetry.match import Match
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.observation import Observation, observation_of
from waylore.telemetry.trip import Trip


def _groups(numbers: Ints) -> list[Ints]:
    return np.split(np.arange(len(numbers)), np.flatnonzero(np.diff(numbers)) + 1)


def _lines(match: Match) -> list[list[list[float]]]:
    parts = match.parts()
    ends = parts.starts + parts.fractions
    # A turn in the middle of a road starts a new line, since a line leaves its inner edges at their ends.
    is_cut = (np.diff(parts.piece) > 0) | (ends[:-1] < 1 - 1e-9) | (parts.starts[1:] > 1e-9)
    paths = (
        path_points(match.network, parts.edges[line], parts.starts[line[0]], ends[line[-1]])
        for line in _groups(np.cumsum([False, *is_cut]))
    )
    return [path[:, 1::-1].round(7).tolist() for path in paths]


def _stretches(observation: Observation) -> list[dict[str, Any]]:
    values = observation.keywords
    stretch, duration_s = values["stretch"], values["duration_s"]
    if len(duration_s) == len(stretch):
        duration_s = np.bincount(stretch, duration_s)
    return [
        {
            "edges": observation.edges[parts].tolist(),
            "fractions": values["fractions"][parts].round(4).tolist(),
            "energy_wh": round(float(energy_wh), 3),
            "duration_s": round(float(time_s), 2),
        }
        for parts, energy_wh, time_s in zip(_groups(stretch), values["energy_wh"], duration_s, strict=True)
    ]


def trip_feature(trip: Trip, matcher: Matcher, vehicle: Vehicle) -> dict[str, Any]:
    """A feature with the matched roads, and with energy and time along them where the trip has energy."""
    match = matcher.match(trip.lat, trip.lon)
    parts = match.parts()
    properties = {
        "vehicle": trip.vehicle,
        "trip": trip.label,
        "length_m": round(match.length_m, 1),
        "matched_share": round(match.matched_share, 4),
        "pieces": int(parts.piece[-1]) + 1,
        "edges": parts.edges.tolist(),
        "fractions": parts.fractions.round(4).tolist(),
        "stretches": _stretches(observation_of(trip, matcher, vehicle)) if trip.has_energy else [],
    }
    geometry = {"type": "MultiLineString", "coordinates": _lines(match)}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
