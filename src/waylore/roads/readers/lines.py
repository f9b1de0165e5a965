"""From tagged lines that share points to a graph. OpenStreetMap and GeoJSON both come this way."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.errors import InputError
from waylore.roads.build import MAX_NAME_CHARACTERS, Charger, Shapes, build_network
from waylore.roads.network import Network
from waylore.roads.ragged import runs, starts
from waylore.roads.readers.osm_tags import Access, Tags, directions, is_off_ground


class Attributes:
    """What the tags of each line say, gathered line by line."""

    def __init__(self) -> None:
        self._numbers = array("d")
        self.highways: list[str] = []
        self.names: list[str] = []

    def add(self, tags: Tags) -> bool:
        """Take a line on, unless it is closed in both directions."""
        forward, backward = directions(tags)
        if forward.access == backward.access == Access.CLOSED:
            return False
        off_ground = is_off_ground(tags)
        self._numbers.extend((*forward, off_ground, *backward, off_ground))
        self.highways.append(tags.get("highway", "")[:20])
        self.names.append((tags.get("name") or tags.get("ref", ""))[:MAX_NAME_CHARACTERS])
        return True

    def numbers(self) -> Floats:
        """Access, speed, lanes and being off the ground, by line and direction."""
        return np.frombuffer(self._numbers).reshape(-1, 2, 4)


class Points(NamedTuple):
    """The points of all lines in a row. Points with one id are one place; a NaN latitude is a gap."""

    line: Ints
    id: Ints
    lat: Floats
    lon: Floats
    elevation_m: Floats | None = None

    def take(self, which: Bools) -> "Points":
        heights = None if self.elevation_m is None else self.elevation_m[which]
        return Points(self.line[which], self.id[which], self.lat[which], self.lon[which], heights)


class Marks(NamedTuple):
    """Ids of points with something on them."""

    barriers: Mapping[int, Access] = {}
    forward_signals: Sequence[int] = ()
    backward_signals: Sequence[int] = ()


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


def _count_between(is_marked: Bools, first: Ints, stop: Ints) -> Ints:
    before = starts(is_marked)
    return before[stop] - before[first]


def join_lines(
    points: Points,
    attributes: Attributes,
    line_id: Array,
    marks: Marks = Marks(),  # noqa: B008
    chargers: Sequence[Charger] = (),
    account: Iterable[str] = (),
) -> Network:
    """Cut the lines wherever they meet or a barrier stands, and make an edge of each open direction."""
    points, begins = _without_gaps(points)
    if len(points.id) == 0:
        raise InputError("It holds no roads that a car may use. If it is a download, check that it is whole.")
    ends = np.roll(begins, -1)
    _, place, uses = np.unique(points.id, return_inverse=True, return_counts=True)
    is_shut, is_gated = (
        np.isin(points.id, [point for point, access in marks.barriers.items() if access == level])
        for level in (Access.CLOSED, Access.STOPS_ONLY)
    )
    is_cut = begins | ends | (uses[place] > 1) | is_shut | is_gated
    first, last = np.flatnonzero(is_cut & ~ends), np.flatnonzero(is_cut & ~begins)

    # Each road that ends at a barrier gets a node of its own there, so nothing passes.
    corners = np.column_stack([first, last]).ravel()
    keys = np.where(is_shut[corners], len(uses) + np.arange(len(corners)), place[corners])
    _, example, corner_node = np.unique(keys, return_index=True, return_inverse=True)
    node_point, road_nodes = corners[example], corner_node.reshape(-1, 2)

    numbers = attributes.numbers()
    is_open = numbers[points.line[first], :, 0] != Access.CLOSED
    road, back = np.nonzero(is_open)
    first, last = first[road], last[road]
    line = points.line[first]
    access, speed_kph, lanes, off_ground = numbers[line, back].T
    shape_start = starts(last - first + 1)
    shape = runs(np.where(back, last, first), last - first + 1, 1 - 2 * back)
    forward_signal, backward_signal = (np.isin(points.id, ids) for ids in marks[1:])
    heights = points.elevation_m
    return build_network(
        lat=points.lat[node_point],
        lon=points.lon[node_point],
        elevation_m=None if heights is None else heights[node_point],
        traffic_signal=(forward_signal | backward_signal)[node_point],
        node_id=points.id[node_point],
        tail=road_nodes[road, back],
        head=road_nodes[road, 1 - back],
        speed_kph=speed_kph,
        highway=np.array(attributes.highways)[line],
        lanes=lanes,
        signals=np.where(
            back,
            _count_between(backward_signal, first, last),
            _count_between(forward_signal, first + 1, last + 1),
        ),
        access_only=(access == Access.STOPS_ONLY) | is_gated[first] | is_gated[last],
        off_ground=off_ground,
        reverse=np.where(is_open[road, 1 - back], np.arange(len(road)) + 1 - 2 * back, -1),
        edge_id=line_id[line],
        name=np.array(attributes.names)[line],
        shapes=Shapes(
            shape_start, points.lat[shape], points.lon[shape], None if heights is None else heights[shape]
        ),
        chargers=chargers,
        account=account,
    )
