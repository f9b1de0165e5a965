"""What must hold in every `Network`. Kernels rely on it, and test no bounds of their own."""

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.checks import finite_vector, indices, positive
from waylore.errors import InputError
from waylore.roads.network import QUARTERS_PER_WEEK, ROAD_CLASSES, Network

MIN_ELEVATION_M, MAX_ELEVATION_M = -500.0, 9000.0

_LIMITS = ("max_height_m", "max_width_m", "max_length_m", "max_weight_kg")
_GROUPS = (
    {"lat": "f", "lon": "f", "elevation_m": "f", "traffic_signal": "b", "node_id": "iU"},
    {"tail": "i", "head": "i", "length_m": "f", "speed_kph": "f", "road_class": "i", "is_link": "b"}
    | {"lanes": "i", "signals": "i", "access_only": "b", "reverse": "i", "edge_id": "iU", "name": "U"}
    | {"off_ground": "b", "ref": "U", "roundabout": "b", "toll": "b", "ferry": "b", "no_hgv": "b"}
    | {"hgv_access_only": "b"}
    | dict.fromkeys(_LIMITS, "f"),
    {"shape_lat": "f", "shape_lon": "f", "shape_elevation_m": "f", "shape_distance_m": "f"},
    {"charger_id": "U", "charger_lat": "f", "charger_lon": "f", "charger_power_kw": "f", "charger_name": "U"},
    {"shape_start": "i"},
    {"forbidden_start": "i"},
    {"forbidden_edges": "i"},
    {"timed_start": "i"},
    {"timed_edges": "i"},
    {"timed_over_kg": "f", "timed_access_only": "b"},
    {"weight": "f"},
)
"""Arrays of equal length, with the kinds of value that each may hold."""


def check_range(values: Floats, name: str, low: float, high: float, remedy: str = "") -> None:
    """Refuse NaN, and values outside `low` to `high`."""
    if len(values) and not low <= values.min() <= values.max() <= high:
        first = int(np.argmin((values >= low) & (values <= high)))
        raise InputError(
            f"{name}[{first}] is {values[first]:g}, but must be from {low:g} to {high:g}.{remedy}"
        )


def check_positions(lat: Floats, lon: Floats, prefix: str = "") -> None:
    """Refuse what cannot be degrees."""
    remedy = " Give degrees in WGS 84, and check that latitude and longitude are not swapped."
    check_range(lat, f"{prefix}lat", -90, 90, remedy)
    check_range(lon, f"{prefix}lon", -180, 180, remedy)


def check_lists(start: Ints, name: str, n_values: int, least: int) -> None:
    """Refuse offsets that do not cut `n_values` values into lists of at least `least`."""
    if len(start) == 0 or start[0] != 0 or start[-1] != n_values or (np.diff(start) < least).any():
        raise InputError(f"{name} must rise from 0 to {n_values} in steps of {least} or more.")


def _check_layout(network: Network) -> None:
    for group in _GROUPS:
        count = np.size(getattr(network, next(iter(group))))
        for name, kinds in group.items():
            array: Array = getattr(network, name)
            if array.shape != (count,):
                raise InputError(f"{name} has shape {array.shape}, but needs {count} values.")
            if array.dtype.kind not in kinds or (array.dtype.kind in "if" and array.itemsize != 8):
                raise InputError(f"{name} cannot hold values of type {array.dtype}.")


def _check_edges(network: Network) -> None:
    indices(network.tail, "tail", network.n_nodes)
    indices(network.head, "head", network.n_nodes)
    indices(network.road_class, "road_class", len(ROAD_CLASSES))
    positive(finite_vector(network.length_m, "length_m"), "length_m")
    positive(finite_vector(network.speed_kph, "speed_kph"), "speed_kph")
    finite_vector(network.weight, "weight", network.n_edges if len(network.weight) else None)
    for name in _LIMITS:
        check_range(getattr(network, name), name, 0, np.inf)
    edge = np.flatnonzero(network.reverse != -1)
    back = indices(network.reverse[edge], "reverse", network.n_edges)
    if (network.reverse[back] != edge).any() or (network.tail[back] != network.head[edge]).any():
        raise InputError("reverse must pair edges that join the same nodes in opposite directions.")


def _check_runs(network: Network, kind: str, least: int) -> None:
    start = getattr(network, f"{kind}_start")
    edges = indices(getattr(network, f"{kind}_edges"), f"{kind}_edges", network.n_edges)
    check_lists(start, f"{kind}_start", len(edges), least)
    joined = network.head[edges[:-1]] == network.tail[edges[1:]]
    joined[start[1:-1] - 1] = True
    if not joined.all():
        first = int(np.argmin(joined))
        raise InputError(
            f"A restriction has edge {edges[first + 1]} after {edges[first]}, which it does not join."
        )


def _check_timed_rules(network: Network) -> None:
    _check_runs(network, "timed", 1)
    sizes, hours = np.diff(network.timed_start), network.timed_hours
    if (sizes > 2).any():
        raise InputError("A timed rule names one edge, or two for a turn.")
    finite_vector(network.timed_over_kg, "timed_over_kg", len(sizes))
    if hours.shape != (len(sizes), QUARTERS_PER_WEEK) or hours.dtype != np.bool_:
        raise InputError(f"timed_hours needs {QUARTERS_PER_WEEK} truth values for each timed rule.")


def validate(network: Network) -> Network:
    """`network` itself, or an error that names the broken rule."""
    _check_layout(network)
    check_positions(network.lat, network.lon)
    check_positions(network.shape_lat, network.shape_lon, "shape_")
    check_positions(network.charger_lat, network.charger_lon, "charger_")
    for name in ("elevation_m", "shape_elevation_m"):
        check_range(getattr(network, name), name, MIN_ELEVATION_M, MAX_ELEVATION_M, " Give metres.")
    _check_edges(network)
    if len(network.shape_start) != network.n_edges + 1:
        raise InputError(f"shape_start needs {network.n_edges + 1} values: one more than there are edges.")
    check_lists(network.shape_start, "shape_start", len(network.shape_lat), 2)
    finite_vector(network.shape_distance_m, "shape_distance_m")
    _check_runs(network, "forbidden", 2)
    _check_timed_rules(network)
    return network
