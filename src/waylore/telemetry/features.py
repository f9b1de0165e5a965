"""Matched trips as GeoJSON."""

from typing import Any

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.observation import Observation
from waylore.energy.vehicle import Vehicle
from waylore.roads.geometry import coordinates, point_at
from waylore.roads.network import Network
from waylore.telemetry.match import Match
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.observation import observation_of
from waylore.telemetry.summaries import match_trip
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
    """By energy total, or by time total where the trip has no energy."""
    parts = observation.parts
    stretch = parts.energy_stretch if observation.has_energy else parts.time_stretch
    energy_wh = observation.energies.in_wh(observation.vehicle.battery_kwh)[0][parts.energy_stretch]

    def rounded(value: float, digits: int) -> float | None:
        return None if np.isnan(value) else round(float(value), digits)

    return [
        {
            "edges": parts.edges[group].tolist(),
            "fractions": parts.fractions[group].round(4).tolist(),
            "energy_wh": rounded(energy_wh[group[0]], 3),
            "duration_s": rounded(
                observation.times.duration_s[np.unique(parts.time_stretch[group])].sum(), 2
            ),
        }
        for group in _groups(stretch)
    ]


def trip_feature(trip: Trip, matcher: Matcher, vehicle: Vehicle) -> dict[str, Any]:
    """A feature with the matched roads, and the energy and time along them."""
    match = match_trip(trip, matcher)
    parts = match.parts()
    properties = {
        "vehicle": trip.vehicle,
        "trip": trip.label,
        "length_m": round(match.length_m, 1),
        "matched_share": round(match.matched_share, 4),
        "pieces": int(parts.piece[-1]) + 1,
        "edges": parts.edges.tolist(),
        "fractions": parts.fractions.round(4).tolist(),
        "stretches": _stretches(observation_of(trip, matcher, vehicle)),
    }
    geometry = {"type": "MultiLineString", "coordinates": _lines(match)}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
