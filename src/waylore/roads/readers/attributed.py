"""Graphs whose nodes and edges carry attributes under OSMnx's names: NetworkX in memory, and GraphML."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import shapely

from waylore.arrays import Floats, Ints
from waylore.errors import InputError
from waylore.roads.account import counted
from waylore.roads.build import MAX_NAME_CHARACTERS, Shapes, build_network
from waylore.roads.classes import NOT_ROADS, SPECIAL_ROADS
from waylore.roads.geometry import on_a_plane
from waylore.roads.labels import compact_labels, text_labels
from waylore.roads.network import Network
from waylore.roads.ragged import runs, starts
from waylore.roads.readers.osm_access import Permission, Rules
from waylore.roads.readers.osm_edges import edge_columns
from waylore.roads.readers.osm_tags import ROAD_KEYS, Direction, directions

Attributes: TypeAlias = Mapping[Any, Any]

_LISTED = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,\[\]]+)""")
_KEYS = ROAD_KEYS | {"name", "ref", "osmid", "reversed"}


class Link(NamedTuple):
    tail: Hashable
    head: Hashable
    attributes: Attributes
    is_directed: bool


def _text(value: Any) -> str:
    """OSMnx lists the values of the ways that it merged. They are joined as OpenStreetMap would."""
    if isinstance(value, str) and value.startswith("["):
        value = ["".join(groups) for groups in _LISTED.findall(value)]
    return ";".join(map(str, value)) if isinstance(value, list | tuple) else str(value).strip()


def _tags(attributes: Attributes) -> dict[str, str]:
    keys = (key for key in attributes if isinstance(key, str) and key.partition(":")[0] in _KEYS)
    texts = ((key, _text(attributes[key])) for key in keys)
    return {key: text for key, text in texts if text not in ("", "nan", "None")}


def _firsts(tags: Iterable[Mapping[str, str]], key: str) -> list[str]:
    return [row.get(key, "").partition(";")[0][:MAX_NAME_CHARACTERS] for row in tags]


def _numbers(rows: Iterable[Attributes], *keys: str) -> Floats:
    """The value under the first of the keys that a row has, or NaN."""
    values = (next((row[key] for key in keys if key in row), None) for row in rows)
    try:
        return np.array([math.nan if value in (None, "") else float(value) for value in values])
    except (TypeError, ValueError) as error:
        raise InputError(f"The attribute {keys[0]!r} must hold numbers: {error}.") from None


def _lines(links: Sequence[Link], xy: Floats, tail: Ints, head: Ints) -> tuple[Ints, Floats]:
    """Each edge's geometry, turned to run from its tail, or else a straight line."""
    lines = shapely.linestrings(np.stack([xy[tail], xy[head]], axis=1))
    for edge, link in enumerate(links):
        line = link.attributes.get("geometry")
        if isinstance(line, str) and line.strip():
            with np.errstate(all="ignore"):
                line = shapely.from_wkt(line, on_invalid="ignore") if line.count("(") == 1 else None
            if line is None:
                raise InputError(f"The geometry from {link.tail!r} to {link.head!r} is not a LINESTRING.")
        if isinstance(line, shapely.LineString) and not line.is_empty:
            lines[edge] = line
    sizes, points = shapely.get_num_coordinates(lines), shapely.get_coordinates(lines)
    start = starts(sizes)
    first, last = start[:-1], start[1:] - 1
    is_turned = np.hypot(*(points[first] - xy[tail]).T) > np.hypot(*(points[last] - xy[tail]).T)
    return start, points[runs(np.where(is_turned, last, first), sizes, 1 - 2 * is_turned)]


def _degrees(points: Floats, crs: str) -> tuple[Floats, Floats, bool]:
    x, y = points.T
    if crs and not re.search(r"epsg:4326\W*(no_defs\W*)?$|\+proj=longlat", crs, re.IGNORECASE):
        from waylore.roads.projection import to_degrees

        return *to_degrees(crs, x, y), True
    return (y, x, True) if crs or (np.abs(points) <= [180, 90]).all() else (*on_a_plane(x, y), False)


def _placement(
    nodes: Sequence[Attributes], links: Sequence[Link], tail: Ints, head: Ints, crs: str
) -> dict[str, Any]:
    """The arguments of `build_network` that say where things are."""
    xy = np.column_stack([_numbers(nodes, "x", "lon", "longitude"), _numbers(nodes, "y", "lat", "latitude")])
    if np.isnan(xy).all():
        return {}
    if not np.isfinite(xy).all():
        raise InputError(f"{np.count_nonzero(~np.isfinite(xy).all(axis=1))} of its nodes lack x or y.")
    start, points = _lines(links, xy, tail, head)
    lat, lon, has_positions = _degrees(np.concatenate([xy, points]), crs)
    n = len(nodes)
    return {
        "lat": lat[:n],
        "lon": lon[:n],
        "shapes": Shapes(start, lat[n:], lon[n:]),
        "has_positions": has_positions,
    }


def _direction(tags: Mapping[str, str]) -> Direction:
    """The edge is there, whatever `oneway` says, and only its lanes depend on that."""
    along, against = directions(tags)
    is_one_way = Permission.CLOSED in (along.rules.car, against.rules.car)
    is_against = tags.get("reversed", "").lower() == "true" or tags.get("oneway") == "-1"
    direction = directions({**tags, "oneway": "-1" if is_against else "yes"})[is_against]
    if not is_one_way:
        direction = against if is_against else along
    if ";" in tags.get("osmid", ""):  # OSMnx marks a merged edge as a bridge if any of its ways is one.
        direction = direction._replace(off_ground=direction.ferry)
    # Someone chose these edges, so special roads stay, though not for through routes.
    if unusual := NOT_ROADS.intersection(tags.get("highway", "").split(";")):
        permission = Permission.CLOSED if unusual - SPECIAL_ROADS else Permission.STOPS_ONLY
        direction = direction._replace(rules=direction.rules.with_those_of(Rules(permission, permission)))
    return direction


def from_attributes(nodes: Mapping[Hashable, Attributes], given: Sequence[Link], crs: str) -> Network:
    """Nodes and edges keep their order. The second directions of undirected edges come last."""
    links = [link for link in given if _direction(_tags(link.attributes)).rules.car != Permission.CLOSED]
    n_dropped = len(given) - len(links)
    if not links:
        raise InputError("It holds no edges that a car may use.")
    links += [Link(link.head, link.tail, *link[2:]) for link in links if not link.is_directed]
    number, node_rows = {name: i for i, name in enumerate(nodes)}, list(nodes.values())
    try:
        tail, head = np.array([(number[link.tail], number[link.head]) for link in links]).T
    except KeyError as error:
        raise InputError(f"An edge names the node {error}, which the graph lacks.") from None
    rows = [link.attributes for link in links]
    tags = [_tags(row) for row in rows]
    placement = _placement(node_rows, links, tail, head, crs)

    weight, length_m = _numbers(rows, "weight"), _numbers(rows, "length", "length_m")
    if not placement and (weight >= 0).all():
        length_m = np.where(np.isnan(length_m), weight, length_m)
    speed_kph = _numbers(rows, "speed_kph")
    kinds: dict[Direction, int] = {}
    kind = np.array([kinds.setdefault(_direction(row), len(kinds)) for row in tags])
    columns = edge_columns(list(kinds), kind)
    columns["speed_kph"] = np.where(speed_kph > 0, speed_kph, columns["speed_kph"])
    elevation_m = _numbers(node_rows, "elevation", "elevation_m")
    n_flat = int(np.isnan(elevation_m).sum())
    return build_network(
        **placement,
        **columns,
        elevation_m=None if n_flat else elevation_m,
        traffic_signal=["traffic_signals" in str(row.get("highway")) for row in node_rows],
        node_id=compact_labels(text_labels([str(name) for name in nodes])),
        tail=tail,
        head=head,
        length_m=length_m,
        edge_id=compact_labels(text_labels(ways)) if all(ways := _firsts(tags, "osmid")) else None,
        name=_firsts(tags, "name"),
        ref=_firsts(tags, "ref"),
        weight=() if np.isnan(weight).all() else np.where(np.isnan(weight), 1.0, weight),
        account=counted(
            ("Dropped {} that cars may not use.", n_dropped, "edge"),
            ("Dropped all heights, because they are missing at {}.", n_flat % len(node_rows), "node"),
        ),
    )


def from_networkx(graph: Any) -> Network:
    """Any of NetworkX's four graph classes."""
    is_directed = graph.is_directed()
    links = [Link(tail, head, attributes, is_directed) for tail, head, attributes in graph.edges(data=True)]
    return from_attributes(dict(graph.nodes(data=True)), links, str(graph.graph.get("crs") or ""))
