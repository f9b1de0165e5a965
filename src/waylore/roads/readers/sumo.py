"""SUMO's `.net.xml`."""

import math
from pathlib import Path
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element

import numpy as np

from waylore.arrays import Floats
from waylore.errors import InputError
from waylore.roads.account import counted
from waylore.roads.build import MAX_NAME_CHARACTERS, Shapes, build_network
from waylore.roads.geometry import on_a_plane
from waylore.roads.labels import text_labels
from waylore.roads.network import Network
from waylore.roads.ragged import running_totals, starts
from waylore.roads.turns import turns_at
from waylore.roads.xml_files import xml_elements

_Point: TypeAlias = tuple[float, ...]
_SAME_POINT_M = 1.0


class _Edge(NamedTuple):
    id: str
    tail: str
    head: str
    car_lanes: set[str]
    speed_kph: float
    lane_length_m: float
    has_own_length: bool
    kind: str
    name: str
    shape: str


class _Parts:
    """The elements of a file that bear on cars."""

    def __init__(self, path: Path) -> None:
        self.edges: list[_Edge] = []
        self.junctions: dict[str, tuple[_Point, bool]] = {}
        self.connections: list[tuple[str, str, str, str]] = []
        self.projection, self.offset = "!", np.zeros(2)
        self.n_closed = 0
        for element in xml_elements(path, ("location", "edge", "junction", "connection")):
            try:
                getattr(self, f"_take_{element.tag}")(element)
            except (KeyError, ValueError) as error:
                fault = f"lacks {error}" if isinstance(error, KeyError) else f"has a bad number ({error})"
                raise InputError(f"Its <{element.tag}> {element.get('id', '')[:80]!r} {fault}.") from None

    def _take_location(self, location: Element) -> None:
        self.projection = location.get("projParameter", "!")
        x, y, *_ = map(float, location.get("netOffset", "0,0").split(","))
        self.offset = np.array([x, y])

    def _take_edge(self, edge: Element) -> None:
        if edge.get("function", "normal") != "normal":
            return
        lanes = {
            lane.get("index", str(i)): lane for i, lane in enumerate(edge.iter("lane")) if _is_for_cars(lane)
        }
        if not lanes:
            self.n_closed += 1
            return
        self.edges.append(
            _Edge(
                id=edge.attrib["id"],
                tail=edge.attrib["from"],
                head=edge.attrib["to"],
                car_lanes=set(lanes),
                speed_kph=3.6 * max(float(lane.attrib["speed"]) for lane in lanes.values()),
                lane_length_m=max(float(lane.get("length", 0)) for lane in lanes.values()),
                has_own_length="length" in edge.attrib,
                kind=edge.get("type", "")[:60].split("|")[0].removeprefix("highway."),
                name=edge.get("name", "")[:MAX_NAME_CHARACTERS],
                shape=edge.get("shape", ""),
            )
        )

    def _take_junction(self, junction: Element) -> None:
        if (kind := junction.get("type", "")) != "internal":
            place = float(junction.attrib["x"]), float(junction.attrib["y"]), float(junction.get("z", 0))
            self.junctions[junction.attrib["id"]] = place, kind.startswith("traffic_light")

    def _take_connection(self, connection: Element) -> None:
        if not connection.attrib["from"].startswith(":") and _is_for_cars(connection):
            lanes = connection.get("fromLane", "0"), connection.get("toLane", "0")
            self.connections.append((connection.attrib["from"], connection.attrib["to"], *lanes))


def _is_for_cars(lane: Element) -> bool:
    cars = {"passenger", "all"}
    if allowed := lane.get("allow", "").split():
        return not cars.isdisjoint(allowed)
    return cars.isdisjoint(lane.get("disallow", "").split())


def _centre_line(edge: _Edge, tail: _Point, head: _Point) -> list[_Point]:
    """From the middle of one junction to the middle of the next, as a vehicle has to drive."""
    try:
        given = [tuple(map(float, point.split(","))) for point in edge.shape.split()]
    except ValueError:
        given = [()]
    if any(len(point) not in (2, 3) for point in given):
        raise InputError(f"The shape of its edge {edge.id[:80]!r} is not a list of x,y or x,y,z.")
    # SUMO leaves out a height of zero; a shape without any has none to give.
    missing_m = 0.0 if any(len(point) == 3 for point in given) else math.nan
    inner = (p for p in given if min(math.dist(p[:2], tail[:2]), math.dist(p[:2], head[:2])) > _SAME_POINT_M)
    return [tail, *((*point, missing_m)[:3] for point in inner), head]


def _forbidden_turns(parts: _Parts, tail: list[int], head: list[int], n_nodes: int) -> list[list[int]]:
    if not parts.connections:
        return []
    number = {edge.id: i for i, edge in enumerate(parts.edges)}
    allowed = {
        (number[a], number[b])
        for a, b, lane_a, lane_b in parts.connections
        if a in number and b in number
        if lane_a in parts.edges[number[a]].car_lanes and lane_b in parts.edges[number[b]].car_lanes
    }
    turns = turns_at(np.array(tail), np.array(head), np.ones(n_nodes, dtype=np.bool_))
    return [turn for turn in turns.tolist() if tuple(turn) not in allowed]


def _degrees(parts: _Parts, points: Floats) -> tuple[Floats, Floats, bool]:
    if not parts.projection.strip().startswith("+"):
        return *on_a_plane(points[:, 0], points[:, 1]), False
    from waylore.roads.projection import to_degrees

    return *to_degrees(parts.projection, *(points[:, :2] - parts.offset).T), True


def read_sumo(path: Path) -> Network:
    """The edges with a lane for cars, under their own ids. Turns without a connection are forbidden."""
    parts = _Parts(path)
    edges = parts.edges
    if not edges:
        raise InputError("It holds no edge with a lane for passenger cars.")
    used = {name for edge in edges for name in (edge.tail, edge.head)}
    if absent := used - parts.junctions.keys():
        raise InputError(f"An edge names the junction {min(absent)[:80]!r}, which the file lacks.")
    node = {name: i for i, name in enumerate(name for name in parts.junctions if name in used)}
    places, is_signal = zip(*(parts.junctions[name] for name in node), strict=True)
    tail, head = [node[edge.tail] for edge in edges], [node[edge.head] for edge in edges]
    lines = [_centre_line(edge, places[a], places[b]) for edge, a, b in zip(edges, tail, head, strict=True)]
    points = np.array([*places, *(point for line in lines for point in line)])
    if not np.isfinite(points[:, :2]).all():
        raise InputError("A junction or shape has a coordinate that is not a finite number.")
    lat, lon, has_positions = _degrees(parts, points)

    n, start = len(node), starts([len(line) for line in lines])
    steps_m = np.hypot(*np.diff(points[n:, :2], axis=0).T)
    along_m, z = np.concatenate([[0.0], np.cumsum(steps_m + 1e-3)]), points[n:, 2]
    z = np.interp(along_m, along_m[~np.isnan(z)], z[~np.isnan(z)])
    line_m = running_totals(start, steps_m)[start[1:] - 1] * [not edge.has_own_length for edge in edges]
    forbidden = _forbidden_turns(parts, tail, head, n)
    return build_network(
        lat=lat[:n],
        lon=lon[:n],
        elevation_m=points[:n, 2] if z.any() else None,
        traffic_signal=is_signal,
        node_id=text_labels(list(node)),
        tail=tail,
        head=head,
        length_m=np.maximum(line_m, [edge.lane_length_m for edge in edges]),
        speed_kph=[edge.speed_kph or math.nan for edge in edges],
        highway=[edge.kind.removesuffix("_bridge").removesuffix("_tunnel") for edge in edges],
        lanes=[len(edge.car_lanes) for edge in edges],
        off_ground=[edge.kind.endswith(("_bridge", "_tunnel")) for edge in edges],
        edge_id=text_labels([edge.id for edge in edges]),
        name=[edge.name for edge in edges],
        shapes=Shapes(start, lat[n:], lon[n:], z),
        forbidden=forbidden,
        has_positions=has_positions,
        account=counted(
            ("Forbade {} without a connection for cars.", len(forbidden), "turn"),
            ("Dropped {} without a lane for cars.", parts.n_closed, "edge"),
        ),
    )
