"""Matched trips as GeoJSON."""

from typing import Any

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.vehicle import Vehicle
from waylore.roads.geometry import coordinates, point_at
from waylore.roads.network import Network
from waylore.telemetry.match import Match
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.observation import Observation, observation_of
from waylore.telemetry.trip import Trip


def _groups(numbers: Ints) -> list[Ints]:
    return np.split(np.arange(len(numbers)), np.flatnonzero(np.diff(numbers)) + 1)


def _points(network: Network, edge: int, start: float, end: float) -> Floats:
    shape = slice(network.shape_start[edge] + 1, network.shape_start[edge + 1] - 1)
    bends = network.shape_distance_m[shape] / network.length_m[edge]
    return point_at(network, edge, np.array([start, *bends[(start < bends) & (bends < end)], end])).T


def _lines(match: Match) -> list[list[list[float]]]:
    """One line for each piece."""
    parts = match.parts()
    rows = zip(parts.edges, parts.starts, parts.starts + parts.fractions, strict=True)
    shapes = [_points(match.network, *row) for row in rows]
    return [
        coordinates(np.vstack([shapes[piece[0]][0], *(shapes[part][1:] for part in piece)]))
        for piece in _groups(parts.piece)
    ]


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
