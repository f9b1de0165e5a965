"""Distances on the Earth, and places along the real shape of roads."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.roads.network import Network
from waylore.roads.ragged import running_totals, runs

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


def point_at(network: Network, edge: int, fraction: float) -> Floats:
    """Latitude, longitude and height at that share of the edge's length."""
    shape = slice(network.shape_start[edge], network.shape_start[edge + 1])
    place_m, along_m = fraction * network.length_m[edge], network.shape_distance_m[shape]
    columns = (network.shape_lat, network.shape_lon, network.shape_elevation_m)
    return np.array([np.interp(place_m, along_m, column[shape]) for column in columns])


def path_points(
    network: Network, edges: ArrayLike, start_fraction: float = 0.0, end_fraction: float = 1.0
) -> Floats:
    """Rows of latitude, longitude and height along a path; none for a path without edges.

    The first edge is entered at `start_fraction` of its length, and the last is left at `end_fraction`.
    """
    path = np.asarray(edges, dtype=np.int64)
    if len(path) == 0:
        return np.empty((0, 3))
    # Each edge gives its points after the tail, which is the head of the edge before.
    first, stop = network.shape_start[path] + 1, network.shape_start[path + 1]
    along_m = network.shape_distance_m
    start_m, end_m = start_fraction * network.length_m[path[0]], end_fraction * network.length_m[path[-1]]
    stop[-1] = first[-1] + np.searchsorted(along_m[first[-1] : stop[-1]], end_m, side="left")
    first[0] += np.searchsorted(along_m[first[0] : stop[0]], start_m, side="right")
    inner = runs(first, stop - first)
    points = np.empty((len(inner) + 2, 3))
    points[0] = point_at(network, path[0], start_fraction)
    points[-1] = point_at(network, path[-1], end_fraction)
    for axis, column in enumerate((network.shape_lat, network.shape_lon, network.shape_elevation_m)):
        points[1:-1, axis] = column[inner]
    return points
