"""Distances on the Earth, and places along the real shape of roads."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.roads.network import Network
from waylore.roads.ragged import running_totals

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180


def distance_m(lat_a: ArrayLike, lon_a: ArrayLike, lat_b: ArrayLike, lon_b: ArrayLike) -> Floats:
    """Great-circle distances, by the haversine formula."""
    north, east = np.radians(np.subtract(lat_b, lat_a)), np.radians(np.subtract(lon_b, lon_a))
    narrowing = np.cos(np.radians(lat_a)) * np.cos(np.radians(lat_b))
    haversine = np.sin(north / 2) ** 2 + narrowing * np.sin(east / 2) ** 2
    metres: Floats = 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1.0)))
    return metres


def distances_along(start: Ints, lat: Floats, lon: Floats) -> Floats:
    """Each point's distance from the start of its line. Line i is the points `start[i]:start[i + 1]`."""
    return running_totals(start, distance_m(lat[:-1], lon[:-1], lat[1:], lon[1:]))


def on_a_plane(x_m: Floats, y_m: Floats) -> tuple[Floats, Floats]:
    """Stand-in latitudes and longitudes near (0, 0), which keep the shape of a map that lies nowhere."""
    metres_per_degree = max(METRES_PER_DEGREE, np.ptp(x_m) / 80, np.ptp(y_m) / 80)
    return (y_m - y_m.min()) / metres_per_degree, (x_m - x_m.min()) / metres_per_degree


def road_edges(network: Network) -> Ints:
    """One edge for each road: of a two-way road, the direction that comes first."""
    return np.flatnonzero((network.reverse < 0) | (network.reverse >= np.arange(network.n_edges)))


def point_at(network: Network, edge: int, fraction: float | Floats) -> Floats:
    """Latitude, longitude and height at that share of the edge's length; for several shares, a row each."""
    shape = slice(network.shape_start[edge], network.shape_start[edge + 1])
    place_m, along_m = fraction * network.length_m[edge], network.shape_distance_m[shape]
    columns = (network.shape_lat, network.shape_lon, network.shape_elevation_m)
    return np.array([np.interp(place_m, along_m, column[shape]) for column in columns])


def bearing_deg(lat_a: float, lon_a: float, lat_b: float, lon_b: float) -> float:
    """The direction of a short step, clockwise from north."""
    return math.degrees(math.atan2((lon_b - lon_a) * math.cos(math.radians(lat_a)), lat_b - lat_a)) % 360


def bearing_at(network: Network, edge: int, fraction: float) -> float:
    """The direction of the edge's shape at that share of its length."""
    first, stop = network.shape_start[edge : edge + 2].tolist()
    inner_m = network.shape_distance_m[first + 1 : stop - 1]
    point = first + int(inner_m.searchsorted(fraction * network.length_m[edge]))
    lat, lon = network.shape_lat[point : point + 2].tolist(), network.shape_lon[point : point + 2].tolist()
    return bearing_deg(lat[0], lon[0], lat[1], lon[1])


def turn_deg(before_deg: float, after_deg: float) -> float:
    """The angle from one bearing to another, from -180 to 180. Right is positive."""
    return (after_deg - before_deg + 180) % 360 - 180


def line_string(points: Floats) -> dict[str, Any]:
    """Rows that start with latitude and longitude, as GeoJSON."""
    return {"type": "LineString", "coordinates": coordinates(points)}


def coordinates(points: Floats) -> list[list[float]]:
    """Rows that start with latitude and longitude, as GeoJSON has them, to a centimetre."""
    positions: list[list[float]] = points.round(7)[:, 1::-1].tolist()
    return positions
