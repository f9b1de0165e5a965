"""From a point on the Earth to a place on a road where a vehicle can stop, and from which it can go on."""

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.errors import InputError
from waylore.kernels.compiled import Direct, lean_kernel
from waylore.roads.connectivity import Connectivity
from waylore.roads.geometry import bearing_at, distance_m, point_at, turn_deg
from waylore.roads.network import MOTORWAY, Network
from waylore.roads.segment_index import SegmentIndex, edges_near, index_segments
from waylore.search.graph import Graph, Place

MAX_DISTANCE_M = 1000.0
"""A point further than this from every road is refused."""
MAX_DETOUR_M = 300.0
"""How much further than a cut-off road a connected one may be, and still be taken instead."""
AT_NODE_M = 0.05
"""A point this near to an edge's end is that node, so that no route starts with a sliver of an edge."""
ON_ROAD_M = 40.0
"""A moving vehicle's position is at most this far from its road."""
MAX_HEADING_ERROR_DEG = 45.0
_CHOICES = (("stop", MAX_DISTANCE_M), ("on ground", MAX_DISTANCE_M), ("any", 5.0))
"""Where there is no place to stop, a motorway serves, and last a tunnel or bridge under the point."""
_METRES_PER_HEADING_DEG = 0.3
_HEADING_CANDIDATES = 12
_MAX_VEHICLES = 32


class Snap(NamedTuple):
    """A place on an edge. On a two-way road it is also `1 - fraction` along the edge's reverse."""

    edge: int
    fraction: float
    distance_m: float


_Search: TypeAlias = Callable[[float, float, float], tuple[int, float, float]]
"""From latitude, longitude and radius to the fields of a `Snap`, whose edge is -1 if none is that near."""


@lean_kernel
def _nearest(
    index: SegmentIndex, edge: Ints, found: Floats, lat: float, lon: float, radius_m: float
) -> tuple[int, float, float]:
    # Reading the scratch arrays here, while Python's lock is held, makes sharing them between threads safe.
    if edges_near(index, lat, lon, radius_m, edge, found[:1], found[1:]) == 0:
        return -1, 0.0, math.inf
    return edge[0], found[0], found[1]


class Snapper:
    """Finds the road for a point, from any thread. `connected` marks the main network's edges in `graph`."""

    def __init__(self, network: Network, connected: Bools, graph: Graph | None = None) -> None:
        self._network = network
        everything = np.ones(network.n_edges, dtype=np.bool_)
        self._roads = Connectivity(network, self._per_edge(connected, "connected"), graph, everything)
        self._searches: dict[str, _Search] = {}
        self._limited: dict[bytes, Snapper] = {}

    @cached_property
    def index(self) -> SegmentIndex:
        """All edges, connected or not."""
        if not self._network.has_positions:
            raise InputError("This network has no latitudes and longitudes. Give node indices instead.")
        return index_segments(self._network)

    @property
    def connected(self) -> Bools:
        """The edges of the main network."""
        return self._roads.connected

    def limited_to(self, usable: Bools) -> "Snapper":
        """A snapper for a vehicle that may drive only these edges. The last few are remembered.

        Roads that are barred, or lie behind barred ones, count as cut off. A point stays on one if no other
        road is close, so that the search can say what blocks the way.
        """
        usable = self._per_edge(usable, "usable")
        key = np.packbits(usable).tobytes()
        if (limited := self._limited.get(key)) is None:
            if self._network.has_positions:
                self.index  # noqa: B018 (built once, and shared)
            limited = copy.copy(self)
            limited._searches, limited._limited = {}, {}
            limited._roads = self._roads if usable.all() else self._roads.limited_to(usable.copy())
            self._limited = dict([*self._limited.items(), (key, limited)][-_MAX_VEHICLES:])
        return limited

    def snap(self, lat: float, lon: float, name: str = "point", *, heading_deg: float | None = None) -> Snap:
        """The nearest place to stop on the main network, or on an island if the main network is not close.

        With a heading, clockwise from north, the edge is the one that the vehicle is driving along.
        """
        nearest = self._on_any_road(lat, lon, name, heading_deg)
        return self._moved(nearest, lat, lon, "connected", heading_deg)

    def snap_pair(
        self,
        origin: tuple[float, float],
        destination: tuple[float, float],
        *,
        heading_deg: float | None = None,
    ) -> tuple[Snap, Snap]:
        """Both ends of a route. An end leaves its nearest road only if there is no route otherwise."""
        start = self._on_any_road(*origin, "origin", heading_deg)
        end = self._on_any_road(*destination, "destination")
        is_connected = self._roads.connected[start.edge], self._roads.connected[end.edge]
        if all(is_connected) or self._has_route(start, end):
            return start, end
        main_start = self._moved(start, *origin, "connected", heading_deg)
        main_end = self._moved(end, *destination, "connected")
        if not any(is_connected):
            island = self._roads.island
            near = (
                self._moved(start, *origin, "sizeable", heading_deg),
                self._moved(end, *destination, "sizeable"),
            )
            if island[near[0].edge] == island[near[1].edge] >= 0:
                return near
            for pair in ((start, main_end), (main_start, end)):
                if self._has_route(*pair):
                    return pair
        return main_start, main_end

    def nearby(self, lat: float, lon: float, count: int, heading_deg: float | None = None) -> list[Snap]:
        """Where `snap` puts the point, and then the nearest places to stop on other connected roads."""
        snaps = [self.snap(lat, lon, heading_deg=heading_deg)]
        if count > 1:
            seen = {snaps[0].edge}
            for snap in self._candidates(self._wanted("connected"), lat, lon, MAX_DISTANCE_M, 2 * count):
                if seen.isdisjoint((snap.edge, int(self._network.reverse[snap.edge]))):
                    seen.add(snap.edge)
                    snaps.append(self._facing(snap, heading_deg))
        return snaps[:count]

    def place(self, snap: Snap) -> Place:
        """The same place on the search graph."""
        network, edge, fraction = self._network, int(snap.edge), float(snap.fraction)
        if min(fraction, 1 - fraction) * network.length_m[edge] < AT_NODE_M:
            return Place(int(network.tail[edge] if fraction < 0.5 else network.head[edge]))
        return Place(network.n_nodes + edge, fraction)

    def _per_edge(self, values: Bools, name: str) -> Bools:
        values = np.ascontiguousarray(values, dtype=np.bool_)
        if values.shape != (self._network.n_edges,):
            raise InputError(f"{name} needs one value for each of the {self._network.n_edges} edges.")
        return values

    def _has_route(self, start: Snap, end: Snap) -> bool:
        return self._roads.has_route(self.place(start), self.place(end))

    def _wanted(self, kind: str) -> Bools:
        network, roads = self._network, self._roads
        on_ground = ~(network.off_ground | network.ferry)
        can_stop: Bools = on_ground & (network.road_class != MOTORWAY)
        choices: dict[str, Callable[[], Bools]] = {
            "any": lambda: self.index.allowed,
            "on ground": lambda: on_ground,
            "connected on ground": lambda: on_ground & roads.connected,
            "stop": lambda: can_stop,
            "connected": lambda: can_stop & roads.connected,
            "sizeable": lambda: can_stop & (roads.connected | (roads.island >= 0)),
        }
        return choices[kind]()

    def _search(self, kind: str, lat: float, lon: float, radius_m: float) -> Snap:
        if (search := self._searches.get(kind)) is None:
            fixed = self.index._replace(allowed=self._wanted(kind)), np.empty(1, dtype=np.int64), np.empty(2)
            search = self._searches[kind] = Direct(_nearest, fixed, (0.0, 0.0, 0.0))
        return Snap(*search(float(lat), float(lon), radius_m))

    def _candidates(self, wanted: Bools, lat: float, lon: float, radius_m: float, room: int) -> list[Snap]:
        found = np.empty(room, dtype=np.int64), np.empty(room), np.empty(room)
        count = edges_near(self.index._replace(allowed=wanted), float(lat), float(lon), radius_m, *found)
        snaps = map(Snap, *(column[:count].tolist() for column in found))
        return sorted(snaps, key=lambda snap: snap.distance_m)

    def _moved(self, near: Snap, lat: float, lon: float, kind: str, heading_deg: float | None = None) -> Snap:
        """A place on that kind of road if one is close, and otherwise `near`."""
        roads = self._roads
        if roads.connected[near.edge] or roads.is_rival[near.edge]:
            return near
        moved = self._search(kind, lat, lon, near.distance_m + MAX_DETOUR_M)
        if moved.edge < 0:  # A map of main roads may offer nothing but the motorway that the point lies on.
            moved = self._search("connected on ground", lat, lon, near.distance_m)
        return self._facing(moved, heading_deg) if moved.edge >= 0 else near

    def _heading_error_deg(self, snap: Snap, heading_deg: float) -> float:
        return abs(turn_deg(heading_deg, bearing_at(self._network, snap.edge, snap.fraction)))

    def _facing(self, snap: Snap, heading_deg: float | None) -> Snap:
        """The direction of the same road that is nearer to the heading."""
        if heading_deg is None or self._heading_error_deg(snap, heading_deg) <= 90:
            return snap
        back = int(self._network.reverse[snap.edge])
        is_open = back >= 0 and self._roads.usable[back]
        return Snap(back, 1 - snap.fraction, snap.distance_m) if is_open else snap

    def _under_way(self, lat: float, lon: float, heading_deg: float) -> Snap | None:
        """The edge, of any kind, that a vehicle with this position and heading is driving along."""
        snaps = self._candidates(self._roads.usable, lat, lon, ON_ROAD_M, _HEADING_CANDIDATES)
        misfits = [
            (snap.distance_m + _METRES_PER_HEADING_DEG * error_deg, snap)
            for snap in snaps
            if (error_deg := self._heading_error_deg(snap, heading_deg)) <= MAX_HEADING_ERROR_DEG
        ]
        return min(misfits)[1] if misfits else None

    def _on_any_road(self, lat: float, lon: float, name: str, heading_deg: float | None = None) -> Snap:
        try:
            is_on_earth = -90 <= lat <= 90 and -180 <= lon <= 180
        except (TypeError, ValueError):
            raise InputError(
                f"The {name} must be two numbers, lat and lon, not ({lat!r}, {lon!r})."
            ) from None
        if is_on_earth:
            if heading_deg is not None and (moving := self._under_way(lat, lon, heading_deg)):
                return moving
            for kind, radius_m in _CHOICES:
                if (nearest := self._search(kind, lat, lon, radius_m)).edge >= 0:
                    return self._facing(nearest, heading_deg)
        raise self._refusal(lat, lon, name, is_on_earth)

    def _refusal(self, lat: float, lon: float, name: str, is_on_earth: bool) -> InputError:
        south, west, north, east = self.index.boxes[1]
        limit = f"{MAX_DISTANCE_M / 1000:g} km"
        remedy = f"The map spans latitudes {south:.4f} to {north:.4f} and longitudes {west:.4f} to {east:.4f}"
        if not is_on_earth:
            fault = "is not on the Earth: latitude runs from -90 to 90, and longitude from -180 to 180"
        elif (nearest := self._search("any", lat, lon, math.inf)).distance_m <= MAX_DISTANCE_M:
            fault = f"has only tunnels, bridges or ferries within {limit}, and no place to stop"
            remedy = "If a vehicle is under way there, give its heading"
        else:
            away_km = float(distance_m(lat, lon, *point_at(self._network, *nearest[:2])[:2])) / 1000
            fault = f"is {away_km:,.1f} km from the nearest road, and the limit is {limit}"
        if abs(lon) <= 90 and abs(lat) <= 180 and self._search("stop", lon, lat, MAX_DISTANCE_M).edge >= 0:
            remedy = f"Latitude and longitude look swapped: try ({lon}, {lat})"
        return InputError(f"The {name} ({lat}, {lon}) {fault}. {remedy}.")
