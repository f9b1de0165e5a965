"""From a point on the Earth to a place on a road from which a route can be found."""

import functools
import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.compiled import lean_kernel
from waylore.errors import InputError
from waylore.roads.geometry import distance_m, point_at
from waylore.roads.network import Network
from waylore.roads.segment_index import SegmentIndex, edges_near, index_segments

MAX_DISTANCE_M = 1000.0
"""A point further than this from every road is refused."""
MAX_DETOUR_M = 300.0
"""How much further than a cut-off road a connected one may be, and still be taken instead."""
SIZEABLE_ISLAND_M = 2000.0
"""A separate network with this length of edges has routes of its own."""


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
    """Finds the road for a point. `connected` marks the edges of the main network."""

    def __init__(self, network: Network, connected: Bools) -> None:
        self._network = network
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
        """Both ends of a route. If they share a sizeable island, they stay on it."""
        start, end = self._on_any_road(*origin, "origin"), self._on_any_road(*destination, "destination")
        if not (self._connected[start.edge] or self._connected[end.edge]):
            island, is_usable = self._islands
            near_start, near_end = (
                self._moved(start, *origin, is_usable),
                self._moved(end, *destination, is_usable),
            )
            if island[near_start.edge] == island[near_end.edge] >= 0:
                return near_start, near_end
        return self._moved(start, *origin, self._connected), self._moved(end, *destination, self._connected)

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

    def _search(self, index: SegmentIndex, lat: float, lon: float, radius_m: float) -> Snap:
        return Snap(*_nearest(index, float(lat), float(lon), radius_m, *self._scratch))

    def _moved(self, nearest: Snap, lat: float, lon: float, wanted: Bools) -> Snap:
        """A place on a wanted edge if one is close, and otherwise `nearest`."""
        if wanted[nearest.edge]:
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
