"""From tagged lines that share points to a graph. OpenStreetMap and GIS layers both come this way."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.errors import InputError
from waylore.roads.build import MAX_NAME_CHARACTERS, Charger, Shapes, build_network
from waylore.roads.geometry import distance_m
from waylore.roads.network import Network
from waylore.roads.ragged import runs, starts
from waylore.roads.readers.osm_access import Permission, Rules, Tags
from waylore.roads.readers.osm_edges import edge_columns
from waylore.roads.readers.osm_nodes import Marks
from waylore.roads.readers.osm_tags import Direction, directions

STUB_M = 1.0
"""A rule on a node is put on this much road beside it, so that a vehicle can still drive up to the node."""


class TaggedLines:
    """What the tags of each line say, gathered line by line."""

    def __init__(self) -> None:
        self._numbers: dict[Direction, int] = {}
        self._sides = array("q")
        self.kinds: list[Direction] = []
        self.names: list[str] = []
        self.refs: list[str] = []

    def number(self, direction: Direction) -> int:
        """Its place in `kinds`."""
        number = self._numbers.setdefault(direction, len(self.kinds))
        if number == len(self.kinds):
            self.kinds.append(direction)
        return number

    def add(self, tags: Tags) -> bool:
        """Take a line on, unless it is closed in both directions."""
        forward, backward = directions(tags)
        if forward.rules.car == backward.rules.car == Permission.CLOSED:
            return False
        self._sides.extend((self.number(forward), self.number(backward)))
        self.refs.append(tags.get("ref", "")[:MAX_NAME_CHARACTERS])
        self.names.append(tags.get("name", "")[:MAX_NAME_CHARACTERS] or self.refs[-1])
        return True

    def sides(self) -> Ints:
        """The number of each line's kind, along it and against it."""
        return np.array(self._sides).reshape(-1, 2)


class Points(NamedTuple):
    """The points of all lines in a row. Points with one id are one place; a NaN latitude is a gap."""

    line: Ints
    id: Ints
    lat: Floats
    lon: Floats
    elevation_m: Floats | None = None

    def take(self, which: Bools | Ints) -> "Points":
        heights = None if self.elevation_m is None else self.elevation_m[which]
        return Points(self.line[which], self.id[which], self.lat[which], self.lon[which], heights)


def _without_gaps(points: Points) -> tuple[Points, Bools]:
    """The points that are part of a stretch of road, and which of them begin one."""
    is_repeat = np.zeros(len(points.id), dtype=np.bool_)
    is_repeat[1:] = (points.line[1:] == points.line[:-1]) & (points.id[1:] == points.id[:-1])
    points = points.take(~is_repeat)
    is_known = ~np.isnan(points.lat)
    is_joined = np.zeros(len(points.id) + 1, dtype=np.bool_)
    is_joined[1:-1] = (points.line[1:] == points.line[:-1]) & is_known[1:] & is_known[:-1]
    is_used = is_joined[:-1] | is_joined[1:]
    return points.take(is_used), ~is_joined[:-1][is_used]


def _without_stray_crossings(points: Points, lines: TaggedLines) -> Points:
    """A ferry that meets no other line is one for passengers, or belongs to another map."""
    is_crossing = np.array([kind.ferry for kind in lines.kinds], dtype=np.bool_)[
        lines.sides()[points.line, 0]
    ]
    if not is_crossing.any():
        return points
    ids, uses = np.unique(np.unique([points.id, points.line], axis=1)[0], return_counts=True)
    return points.take(~is_crossing | np.isin(points.line, points.line[np.isin(points.id, ids[uses > 1])]))


def _with_stubs(
    points: Points, begins: Bools, lines: TaggedLines, rules: Mapping[int, Rules]
) -> tuple[Points, Bools, Bools]:
    """Add a point beside each node whose rules ask more than its road's. It repeats the node's id.

    Returns the points, those that begin a stretch, and those that were added.
    """
    ends, sides = np.roll(begins, -1), lines.sides()
    marked = np.flatnonzero(np.isin(points.id, [id_ for id_, rule in rules.items() if rule.car]))
    _, place, uses = np.unique(points.id[marked], return_inverse=True, return_counts=True)
    stubs = []
    for point, is_junction in zip(marked.tolist(), uses[place] > 1, strict=True):
        own = [lines.kinds[kind].rules for kind in sides[points.line[point]]]
        if any(rule.car and rule.with_those_of(rules[points.id[point]]) != rule for rule in own):
            stubs += [(point, point - 1)] * bool(is_junction and not begins[point])
            stubs += [(point, point + 1)] * bool(not ends[point] and (is_junction or not begins[point]))
    node, neighbour = np.array(stubs, dtype=np.int64).reshape(-1, 2).T
    where = np.maximum(node, neighbour)
    is_added = np.insert(np.zeros_like(begins), where, True)
    longer = points.take(np.insert(np.arange(len(begins)), where, node))
    apart_m = distance_m(points.lat[node], points.lon[node], points.lat[neighbour], points.lon[neighbour])
    share = STUB_M / np.maximum(apart_m, 3 * STUB_M)
    for column, old in zip(longer[2:], points[2:], strict=True):
        if column is not None and old is not None:
            column[is_added] += share * (old[neighbour] - old[node])
    return longer, np.insert(begins, where, False), is_added


def _crossing_kph(points: Points, begins: Bools, line: Ints, duration_s: Floats) -> Floats:
    """The speeds at which these lines take these times."""
    steps_m = distance_m(points.lat[:-1], points.lon[:-1], points.lat[1:], points.lon[1:]) * ~begins[1:]
    return 3.6 * np.maximum(np.bincount(points.line[1:], steps_m)[line], 0.01) / duration_s


def _count_between(is_marked: Bools, first: Ints, stop: Ints) -> Ints:
    before = starts(is_marked)
    return before[stop] - before[first]


def join_lines(
    points: Points,
    lines: TaggedLines,
    line_id: Array,
    marks: Marks,
    chargers: Sequence[Charger],
    account: Iterable[str] = (),
) -> Network:
    """Cut the lines wherever they meet or a node has rules, and make an edge of each open direction."""
    points, begins = _without_gaps(_without_stray_crossings(points, lines))
    if len(points.id) == 0:
        raise InputError("It holds no roads that a car may use. If it is a download, check that it is whole.")
    points, begins, is_added = _with_stubs(points, begins, lines, marks.rules)
    ends = np.roll(begins, -1)
    _, place, uses = np.unique(points.id, return_inverse=True, return_counts=True)
    is_shut = np.isin(points.id, marks.shut())
    is_cut = begins | ends | (uses[place] > 1) | is_shut
    first, last = np.flatnonzero(is_cut & ~ends), np.flatnonzero(is_cut & ~begins)

    # Each road that ends at a barrier gets a node of its own there, so nothing passes.
    place[is_added] = len(uses) + np.arange(is_added.sum())
    corners = np.column_stack([first, last]).ravel()
    keys = np.where(is_shut[corners], place.max() + 1 + np.arange(len(corners)), place[corners])
    _, example, corner_node = np.unique(keys, return_index=True, return_inverse=True)
    node_point, road_nodes = corners[example], corner_node.reshape(-1, 2)

    road_kinds = lines.sides()[points.line[first]]
    is_open = np.array([kind.rules.car != Permission.CLOSED for kind in lines.kinds])[road_kinds]
    road, back = np.nonzero(is_open)
    first, last, kind = first[road], last[road], road_kinds[road, back]
    line = points.line[first]
    for stub in np.flatnonzero((is_added[first] | is_added[last]) & (points.id[first] == points.id[last])):
        plain = lines.kinds[kind[stub]]
        rules = plain.rules.with_those_of(marks.rules[points.id[first[stub]]])
        kind[stub] = lines.number(plain._replace(rules=rules))
    columns = edge_columns(lines.kinds, kind)
    duration_s = np.array([kind.duration_s for kind in lines.kinds])[kind]
    if (is_timed := np.isfinite(duration_s)).any():
        columns["speed_kph"][is_timed] = _crossing_kph(points, begins, line[is_timed], duration_s[is_timed])

    shape = runs(np.where(back, last, first), last - first + 1, 1 - 2 * back)
    forward_signal, backward_signal = (np.isin(points.id, ids) & ~is_added for ids in marks.signals.values())
    heights = points.elevation_m
    return build_network(
        **columns,
        lat=points.lat[node_point],
        lon=points.lon[node_point],
        elevation_m=None if heights is None else heights[node_point],
        traffic_signal=(forward_signal | backward_signal)[node_point],
        node_id=points.id[node_point],
        tail=road_nodes[road, back],
        head=road_nodes[road, 1 - back],
        signals=np.where(
            back,
            _count_between(backward_signal, first, last),
            _count_between(forward_signal, first + 1, last + 1),
        ),
        reverse=np.where(is_open[road, 1 - back], np.arange(len(road)) + 1 - 2 * back, -1),
        edge_id=line_id[line],
        name=np.array(lines.names)[line],
        ref=np.array(lines.refs)[line],
        shapes=Shapes(
            starts(last - first + 1),
            points.lat[shape],
            points.lon[shape],
            None if heights is None else heights[shape],
        ),
        chargers=chargers,
        account=account,
    )
