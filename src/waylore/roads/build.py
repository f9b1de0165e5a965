"""A valid `Network` from plain arrays. Every reader ends here."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.checks import finite_vector, indices, numbers, positive, whole_numbers
from waylore.errors import InputError
from waylore.roads.classes import CLASS_LANES, CLASS_SPEED_KPH, DEFAULT_CLASS, LINK_SPEED_KPH, classify
from waylore.roads.geometry import distances_along
from waylore.roads.network import QUARTERS_PER_WEEK, ROAD_CLASSES, Network, neutral_fields
from waylore.roads.ragged import owners, starts
from waylore.roads.twins import find_reverse
from waylore.roads.validation import check_lists, check_positions, validate

MIN_LENGTH_M = 0.01
"""Shorter edges are stretched to this, so that grades and shares of an edge stay finite."""
MAX_NAME_CHARACTERS = 100


class Shapes(NamedTuple):
    """Edge e has the points `start[e]:start[e + 1]`. The first and last are moved onto its nodes."""

    start: ArrayLike
    lat: ArrayLike
    lon: ArrayLike
    elevation_m: ArrayLike | None = None
    """Without, heights run straight from node to node."""


class Charger(NamedTuple):
    """A charging station on a map."""

    id: str
    lat: float
    lon: float
    power_kw: float = np.nan
    name: str = ""


class TimedRule(NamedTuple):
    """An edge, or a turn from one edge to the next, that is forbidden at certain hours."""

    edges: Sequence[int] | Ints
    hours: Bools
    """One value for each quarter hour of the local week, from Monday 00:00."""
    over_kg: float = 0.0
    is_access_only: bool = False


def _column(values: ArrayLike, name: str, count: int, dtype: type[Any]) -> Array:
    """One value per row; a single value stands for all."""
    try:
        array = np.asarray(values, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} holds a value of the wrong kind: {error}.") from None
    if array.ndim == 0:
        return np.full(count, array) if array else np.zeros(count, dtype=array.dtype)
    if array.shape != (count,):
        raise InputError(f"{name} has shape {array.shape}, but needs {count} values.")
    return np.ascontiguousarray(array)


def _filled(values: ArrayLike | None, name: str, default: Array) -> Array:
    """`values`, with the default for None and NaN."""
    if values is None:
        return default
    given = _column(values, name, len(default), np.float64)
    return np.where(np.isnan(given), default, given)


def _labels(values: ArrayLike | None, name: str, count: int) -> Array:
    if values is None:
        return np.arange(count)
    return _column(values, name, count, np.int64 if np.asarray(values).dtype.kind in "iu" else np.str_)


def _names(names: Array) -> Array:
    """Short, since every row is as wide as the widest, and without codes that would steer a terminal."""
    short = names.astype(f"U{np.clip(np.strings.str_len(names).max(initial=0), 1, MAX_NAME_CHARACTERS)}")
    codes = short.view(np.uint32)
    codes[((codes > 0) & (codes < 0x20)) | ((codes >= 0x7F) & (codes <= 0xA0))] = ord(" ")
    return short


def _pinned(values: ArrayLike, name: str, start: Ints, first: Floats, last: Floats) -> Floats:
    pinned = finite_vector(values, name, start[-1]).copy()
    pinned[start[:-1]], pinned[start[1:] - 1] = first, last
    return pinned


def _lay_shapes(
    shapes: Shapes | None, lat: Floats, lon: Floats, tail: Ints, head: Ints
) -> tuple[Ints, Floats, Floats]:
    if shapes is None:
        ends = np.column_stack([tail, head]).ravel()
        return np.arange(0, len(ends) + 1, 2), lat[ends], lon[ends]
    start = _column(whole_numbers(shapes.start, "shapes.start"), "shapes.start", len(tail) + 1, np.int64)
    check_lists(start, "shapes.start", np.size(shapes.lat), 2)
    shape_lat = _pinned(shapes.lat, "shapes.lat", start, lat[tail], lat[head])
    return start, shape_lat, _pinned(shapes.lon, "shapes.lon", start, lon[tail], lon[head])


def _shares(start: Ints, along_m: Floats) -> Floats:
    """Turn distances along each shape into shares of it, in place."""
    along_m /= np.repeat(np.maximum(along_m[start[1:] - 1], 1e-9), np.diff(start))
    along_m[start[1:] - 1] = 1.0
    return along_m


def _middles(start: Ints, share: Floats, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    place, halfway = 2 * owners(start) + share, 2 * np.arange(len(start) - 1) + 0.5
    return np.interp(halfway, place, lat), np.interp(halfway, place, lon)


def _shape_heights(
    shapes: Shapes | None, start: Ints, share: Floats, first_m: Floats, last_m: Floats
) -> Floats:
    if shapes is not None and shapes.elevation_m is not None:
        heights = shapes.elevation_m
    else:
        heights = np.repeat(first_m, np.diff(start)) + share * np.repeat(last_m - first_m, np.diff(start))
    return _pinned(heights, "shapes.elevation_m", start, first_m, last_m)


def build_network(
    *,
    tail: ArrayLike,
    head: ArrayLike,
    lat: ArrayLike | None = None,
    lon: ArrayLike | None = None,
    elevation_m: ArrayLike | None = None,
    traffic_signal: ArrayLike = False,
    node_id: ArrayLike | None = None,
    length_m: ArrayLike | None = None,
    speed_kph: ArrayLike | None = None,
    highway: ArrayLike | None = None,
    road_class: ArrayLike = DEFAULT_CLASS,
    is_link: ArrayLike = False,
    lanes: ArrayLike | None = None,
    signals: ArrayLike | None = None,
    access_only: ArrayLike = False,
    off_ground: ArrayLike = False,
    reverse: ArrayLike | None = None,
    edge_id: ArrayLike | None = None,
    name: ArrayLike = "",
    ref: ArrayLike | None = None,
    roundabout: ArrayLike | None = None,
    toll: ArrayLike | None = None,
    ferry: ArrayLike | None = None,
    max_height_m: ArrayLike | None = None,
    max_width_m: ArrayLike | None = None,
    max_length_m: ArrayLike | None = None,
    max_weight_kg: ArrayLike | None = None,
    no_hgv: ArrayLike | None = None,
    hgv_access_only: ArrayLike | None = None,
    weight: ArrayLike = (),
    shapes: Shapes | None = None,
    forbidden: Iterable[Sequence[int]] = (),
    timed: Sequence[TimedRule] = (),
    chargers: Sequence[Charger] = (),
    has_positions: bool = True,
    drives_left: bool = False,
    account: Iterable[str] = (),
) -> Network:
    """A network whose edge i runs from node `tail[i]` to node `head[i]`. Arguments are `Network`'s fields.

    A single value stands for all nodes or edges. A missing or NaN length is that of the shape (1 m without
    positions); a missing or NaN speed or lane count is that of the class. `highway` gives classes by their
    OpenStreetMap names. `forbidden` lists runs of edges that may not be driven in a row.
    """
    if np.size(tail) == 0:
        raise InputError("The network has no edges.")
    if (lat is None) != (lon is None):
        raise InputError("Give both lat and lon, or neither.")
    tails = indices(tail, "tail")
    n_edges = len(tails)
    heads = _column(indices(head, "head"), "head", n_edges, np.int64)
    known = lat if lat is not None else node_id
    n_nodes = np.size(known) if known is not None else int(max(tails.max(), heads.max())) + 1
    indices(tails, "tail", n_nodes), indices(heads, "head", n_nodes)
    lats = np.zeros(n_nodes) if lat is None else finite_vector(lat, "lat")
    lons = np.zeros(n_nodes) if lon is None else finite_vector(lon, "lon", n_nodes)
    check_positions(lats, lons)

    if lat is None:  # Untouched zeros take no memory, which counts on graphs of millions of edges.
        start = np.arange(0, 2 * n_edges + 1, 2)
        shape_lat, shape_lon, along_m = (
            np.zeros(2 * n_edges),
            np.zeros(2 * n_edges),
            np.tile([0.0, 1.0], n_edges),
        )
    else:
        start, shape_lat, shape_lon = _lay_shapes(shapes, lats, lons, tails, heads)
        along_m = distances_along(start, shape_lat, shape_lon)
    lengths = positive(_filled(length_m, "length_m", along_m[start[1:] - 1]), "length_m", or_zero=True)
    lengths = np.maximum(finite_vector(lengths, "length_m"), MIN_LENGTH_M)
    share = _shares(start, along_m)
    heights = _column(0.0 if elevation_m is None else elevation_m, "elevation_m", n_nodes, np.float64)
    if elevation_m is None:
        shape_heights = np.zeros(len(share))
    else:
        finite_vector(heights, "elevation_m")
        shape_heights = _shape_heights(shapes, start, share, heights[tails], heights[heads])
    if reverse is None:
        middles = None if shapes is None else _middles(start, share, shape_lat, shape_lon)
        reverse = find_reverse(tails, heads, lengths, middles)
    share *= np.repeat(lengths, np.diff(start))

    if highway is not None:
        road_class, is_link = classify(_column(highway, "highway", n_edges, np.str_))
    classes = indices(_column(road_class, "road_class", n_edges, np.int64), "road_class", len(ROAD_CLASSES))
    links = _column(is_link, "is_link", n_edges, np.bool_)
    lights = _column(traffic_signal, "traffic_signal", n_nodes, np.bool_)
    rare: dict[str, Any] = neutral_fields(n_edges)
    given = {"ref": ref, "roundabout": roundabout, "toll": toll, "ferry": ferry, "no_hgv": no_hgv}
    given |= {"max_height_m": max_height_m, "max_width_m": max_width_m, "max_length_m": max_length_m}
    given |= {"max_weight_kg": max_weight_kg, "hgv_access_only": hgv_access_only}
    for field, values in given.items():
        if values is not None:
            rare[field] = _column(values, field, n_edges, rare[field].dtype.type)
    rare["ref"] = _names(rare["ref"])
    network = Network(
        **rare,
        lat=lats,
        lon=lons,
        elevation_m=heights,
        traffic_signal=lights,
        node_id=_labels(node_id, "node_id", n_nodes),
        tail=tails,
        head=heads,
        length_m=lengths,
        speed_kph=_filled(
            speed_kph, "speed_kph", np.where(links, LINK_SPEED_KPH[classes], CLASS_SPEED_KPH[classes])
        ),
        road_class=classes,
        is_link=links,
        lanes=np.clip(_filled(lanes, "lanes", np.where(links, 1, CLASS_LANES[classes])), 1, 99).astype(
            np.int64
        ),
        signals=_column(lights[heads] if signals is None else signals, "signals", n_edges, np.int64),
        access_only=_column(access_only, "access_only", n_edges, np.bool_),
        off_ground=_column(off_ground, "off_ground", n_edges, np.bool_),
        reverse=_column(reverse, "reverse", n_edges, np.int64),
        edge_id=_labels(edge_id, "edge_id", n_edges),
        name=_names(_column(name, "name", n_edges, np.str_)),
        shape_start=start,
        shape_lat=shape_lat,
        shape_lon=shape_lon,
        shape_elevation_m=shape_heights,
        shape_distance_m=share,
        forbidden_start=starts([]),
        forbidden_edges=np.empty(0, dtype=np.int64),
        weight=numbers(weight, "weight"),
        charger_id=np.array([charger.id for charger in chargers], dtype=np.str_),
        charger_lat=numbers([charger.lat for charger in chargers], "charger_lat"),
        charger_lon=numbers([charger.lon for charger in chargers], "charger_lon"),
        charger_power_kw=numbers([charger.power_kw for charger in chargers], "charger_power_kw"),
        charger_name=_names(np.array([charger.name for charger in chargers], dtype=np.str_)),
        has_heights=elevation_m is not None,
        has_positions=has_positions and lat is not None,
        drives_left=drives_left,
    )
    return with_restrictions(network, forbidden, timed, account)


def with_restrictions(
    network: Network, forbidden: Iterable[Sequence[int]], timed: Sequence[TimedRule], account: Iterable[str]
) -> Network:
    """The network with these forbidden runs of edges and this account for its own, and more timed rules."""
    sequences = list(forbidden)
    if any(np.shape(rule.hours) != (QUARTERS_PER_WEEK,) for rule in timed):
        raise InputError(
            f"A timed rule needs {QUARTERS_PER_WEEK} hours: one for each quarter hour of a week."
        )
    own = np.split(network.timed_edges, network.timed_start[1:])[:-1]
    timed = [
        *map(TimedRule, own, network.timed_hours, network.timed_over_kg, network.timed_access_only),
        *timed,
    ]
    restricted = dataclasses.replace(
        network,
        forbidden_start=starts([len(edges) for edges in sequences]),
        forbidden_edges=whole_numbers([edge for edges in sequences for edge in edges], "forbidden"),
        timed_start=starts([len(rule.edges) for rule in timed]),
        timed_edges=whole_numbers([edge for rule in timed for edge in rule.edges], "timed"),
        timed_over_kg=numbers([rule.over_kg for rule in timed], "over_kg"),
        timed_access_only=np.array([rule.is_access_only for rule in timed], dtype=np.bool_),
        timed_hours=np.array([rule.hours for rule in timed], dtype=np.bool_).reshape(-1, QUARTERS_PER_WEEK),
        account=tuple(account),
    )
    return validate(restricted)
