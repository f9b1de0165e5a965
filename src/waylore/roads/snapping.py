"""From a point on the Earth to a place on a road from which a route can be found."""

import functools
import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.draws import AT_MEAN, FixedCosts
from waylore.errors import InputError
from waylore.kernels.compiled import lean_kernel
from waylore.roads.driving_graph import driving_graph
from waylore.roads.geometry import distance_m, point_at
from waylore.roads.network import Network
from waylore.roads.segment_index import SegmentIndex, edges_near, index_segments
from waylore.search.finder import PathFinder
from waylore.search.graph import Graph, Place, strong_parts

MAX_DISTANCE_M = 1000.0
"""A point further than this from every road is refused."""
MAX_DETOUR_M = 300.0
"""How much further than a cut-off road a connected one may be, and still be taken instead."""
SIZEABLE_ISLAND_M = 2000.0
"""A separate network with this length of edges has routes of its own."""
RIVAL_SHARE = 0.8
"""A cut-off part this large beside the main network, in edges and length, is no island to be moved off."""
AT_NODE_M = 0.05
"""A point this near to an edge's end is that node, so that no route starts with a sliver of an edge."""


class Snap(NamedTuple):
    """A place on an edge. On a two-way road it is also `1 - fraction` along the edge's reverse."""

    edge: int
    fraction: float
    distance_m: float


@lean_kernel
def _nearest(
    index: SegmentIndex, lat: float, lon: float, radius_m: float, edge: Ints, found: Floats
) -> tuple[int, float, float]:
    # Reading the scratch arrays here, while Python's lock is held, makes sharing them between threads safe.
    if edges_near(index, lat, lon, radius_m, edge, found[:1], found[1:]) == 0:
        return -1, 0.0, math.inf
    return edge[0], found[0], found[1]


class Snapper:
    """Finds the road for a point. `connected` marks the edges of the main network of `graph`."""

    def __init__(self, network: Network, connected: Bools, graph: Graph | None = None) -> None:
        self._network, self._graph = network, graph
        self._connected = np.ascontiguousarray(connected, dtype=np.bool_)
        if self._connected.shape != (network.n_edges,):
            raise InputError(f"connected needs one value for each of the {network.n_edges} edges.")
        self._scratch = np.empty(1, dtype=np.int64), np.empty(2)

    @functools.cached_property
    def index(self) -> SegmentIndex:
        """All edges, connected or not."""
        if not self._network.has_positions:
            raise InputError("This network has no latitudes and longitudes. Give node indices instead.")
        return index_segments(self._network)

    def snap(self, lat: float, lon: float, name: str = "point") -> Snap:
        """The nearest place on the main network, or on an island if the main network is not close."""
        return self._moved(self._on_any_road(lat, lon, name), lat, lon, self._connected)

    def snap_pair(self, origin: tuple[float, float], destination: tuple[float, float]) -> tuple[Snap, Snap]:
        """Both ends of a route. An end leaves its nearest road only if there is no route otherwise."""
        start, end = self._on_any_road(*origin, "origin"), self._on_any_road(*destination, "destination")
        is_connected = self._connected[start.edge], self._connected[end.edge]
        if all(is_connected) or self._has_route(start, end):
            return start, end
        main_start = self._moved(start, *origin, self._connected)
        main_end = self._moved(end, *destination, self._connected)
        if not any(is_connected):
            island, is_usable = self._islands
            near = self._moved(start, *origin, is_usable), self._moved(end, *destination, is_usable)
            if island[near[0].edge] == island[near[1].edge] >= 0:
                return near
            for pair in ((start, main_end), (main_start, end)):
                if self._has_route(*pair):
                    return pair
        return main_start, main_end

    def place(self, snap: Snap) -> Place:
        """The same place on the search graph."""
        network, edge, fraction = self._network, int(snap.edge), float(snap.fraction)
        if min(fraction, 1 - fraction) * network.length_m[edge] < AT_NODE_M:
            return Place(int(network.tail[edge] if fraction < 0.5 else network.head[edge]))
        return Place(network.n_nodes + edge, fraction)

    @functools.cached_property
    def _finder(self) -> PathFinder:
        return PathFinder(driving_graph(self._network) if self._graph is None else self._graph)

    def _has_route(self, start: Snap, end: Snap) -> bool:
        lengths = FixedCosts(self._network.length_m)
        return self._finder.path(lengths, AT_MEAN, self.place(start), self.place(end))[-1] < math.inf

    @functools.cached_property
    def _islands(self) -> tuple[Ints, Bools]:
        """The sizeable island of each edge or -1, and the edges on such an island or on the main network."""
        from scipy.sparse import coo_array, csgraph

        network = self._network
        links = coo_array((network.length_m, (network.tail, network.head)), shape=(network.n_nodes,) * 2)
        count, part = csgraph.connected_components(links, connection="strong")
        island, is_inside = part[network.tail].astype(np.int64), part[network.tail] == part[network.head]
        is_sizeable = np.bincount(island, network.length_m * is_inside, count) >= SIZEABLE_ISLAND_M
        is_sizeable[island[self._connected & is_inside]] = False
        island[~(is_inside & is_sizeable[island])] = -1
        return island, self._connected | (island >= 0)

    @functools.cached_property
    def _is_rival(self) -> Bools:
        """The edges of cut-off parts that are about as large as the main network, as its other half is."""
        network = self._network
        is_main = self._connected | (self._connected[network.reverse] & (network.reverse >= 0))
        tail, head = network.tail[~is_main], network.head[~is_main]
        part = strong_parts(network.n_nodes, np.append(tail, head), np.append(head, tail))[tail]
        is_rival = np.zeros(network.n_edges, dtype=np.bool_)
        is_rival[~is_main] = (np.bincount(part)[part] >= RIVAL_SHARE * is_main.sum()) & (
            np.bincount(part, network.length_m[~is_main])[part]
            >= RIVAL_SHARE * network.length_m[is_main].sum()
        )
        return is_rival

    def _search(self, index: SegmentIndex, lat: float, lon: float, radius_m: float) -> Snap:
        return Snap(*_nearest(index, float(lat), float(lon), radius_m, *self._scratch))

    def _moved(self, nearest: Snap, lat: float, lon: float, wanted: Bools) -> Snap:
        """A place on a wanted edge if one is close, and otherwise `nearest`."""
        if wanted[nearest.edge] or self._is_rival[nearest.edge]:
            return nearest
        moved = self._search(self.index._replace(allowed=wanted), lat, lon, nearest.distance_m + MAX_DETOUR_M)
        return moved if moved.edge >= 0 else nearest

    def _on_any_road(self, lat: float, lon: float, name: str) -> Snap:
        try:
            is_on_earth = -90 <= lat <= 90 and -180 <= lon <= 180
        except (TypeError, ValueError):
            raise InputError(
                f"The {name} must be two numbers, lat and lon, not ({lat!r}, {lon!r})."
            ) from None
        if is_on_earth and (nearest := self._search(self.index, lat, lon, MAX_DISTANCE_M)).edge >= 0:
            return nearest
        raise self._refusal(lat, lon, name, is_on_earth)

    def _refusal(self, lat: float, lon: float, name: str, is_on_earth: bool) -> InputError:
        south, west, north, east = self.index.boxes[1]
        if is_on_earth:
            edge, fraction, _ = self._search(self.index, lat, lon, math.inf)
            away_km = float(distance_m(lat, lon, *point_at(self._network, edge, fraction)[:2])) / 1000
            fault = (
                f"is {away_km:,.1f} km from the nearest road, and the limit is {MAX_DISTANCE_M / 1000:g} km"
            )
        else:
            fault = "is not on the Earth: latitude runs from -90 to 90, and longitude from -180 to 180"
        if (
            abs(lon) <= 90
            and abs(lat) <= 180
            and self._search(self.index, lon, lat, MAX_DISTANCE_M).edge >= 0
        ):
            remedy = f"Latitude and longitude look swapped: try ({lon}, {lat})"
        else:
            remedy = (
                f"The map spans latitudes {south:.4f} to {north:.4f} and longitudes {west:.4f} to {east:.4f}"
            )
        return InputError(f"The {name} ({lat}, {lon}) {fault}. {remedy}.")
