"""From the ends that users give to places on the search graph."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from waylore.arrays import Array, Bools
from waylore.checks import number_between, whole_number
from waylore.errors import InputError
from waylore.roads.driving_graph import connected_terminals
from waylore.roads.network import Network
from waylore.routing.access import KEPT_CLEARANCES, Clearance
from waylore.search.ends import Spot
from waylore.search.graph import Graph, Place

if TYPE_CHECKING:
    from waylore.roads.snapping import Snap, Snapper

End: TypeAlias = int | np.integer[Any] | Sequence[float] | Array | Place
"""A node index, a (lat, lon) pair, or a place that was located before."""
Ends: TypeAlias = Sequence[End] | Array

_NODE_TYPES = frozenset({int, np.int32, np.int64})


class Waypoint(NamedTuple):
    """Where a trip meets the roads."""

    place: Spot
    edge: int = -1
    distance_m: float = 0.0
    """From the point that was given."""


class Locator:
    def __init__(self, network: Network, graph: Graph) -> None:
        self.network, self.graph, self._n_nodes = network, graph, network.n_nodes
        self._snappers: dict[Clearance, Snapper] = {}

    @cached_property
    def connected(self) -> Bools:
        """Per node and then per edge, whether it lies in the main part of the map."""
        return connected_terminals(self.graph)

    @cached_property
    def snapper(self) -> "Snapper":
        from waylore.roads.snapping import Snapper

        return Snapper(self.network, self.connected[self._n_nodes :], self.graph)

    def snapper_for(self, clearance: Clearance | None) -> "Snapper":
        if clearance is None:
            return self.snapper
        if (snapper := self._snappers.get(clearance)) is None:
            snapper = self.snapper.limited_to(clearance.usable)
            self._snappers = dict([*self._snappers.items(), (clearance, snapper)][-KEPT_CLEARANCES:])
        return snapper

    def locate(
        self, end: End, name: str, clearance: Clearance | None = None, heading_deg: float | None = None
    ) -> Waypoint:
        if _is_point(end):
            snap = self.snapper_for(clearance).snap(*self._point(end, name), name, heading_deg=heading_deg)
            return self._waypoint(snap, heading_deg)
        if heading_deg is not None:
            raise InputError(f"heading_deg needs the {name} as a (lat, lon) pair.")
        if isinstance(end, Place):
            terminal = whole_number(end.terminal, name, 0, len(self.graph.start_state) - 1)
            return Waypoint(Place(terminal, number_between(end.fraction, f"the fraction of {name}", 0, 1)))
        if isinstance(end, bool | str):
            raise InputError(f"{name} must be a node index or a (lat, lon) pair, not {end!r}.")
        return Waypoint(Place(whole_number(end, f"{name}, as a node index,", 0, self._n_nodes - 1)))

    def locate_pair(
        self, origin: Any, destination: Any, clearance: Clearance, heading_deg: float | None = None
    ) -> tuple[Waypoint, Waypoint]:
        if _is_point(origin) and _is_point(destination):
            points = self._point(origin, "origin"), self._point(destination, "destination")
            start, end = self.snapper_for(clearance).snap_pair(*points, heading_deg=heading_deg)
            return self._waypoint(start, heading_deg), self._waypoint(end, None)
        return self.locate(origin, "origin", clearance, heading_deg), self.locate(
            destination, "destination", clearance
        )

    def nodes(self, origin: Any, destination: Any) -> tuple[Spot, Spot] | None:
        """The ends at once, if both are plain node indices."""
        if type(origin) in _NODE_TYPES and type(destination) in _NODE_TYPES:
            start, end = int(origin), int(destination)
            if 0 <= start < self._n_nodes and 0 <= end < self._n_nodes:
                return (start, 0.0), (end, 0.0)
        return None

    def _waypoint(self, snap: "Snap", heading_deg: float | None) -> Waypoint:
        # A moving vehicle stays on its edge even at a junction, or the way that it faces would be lost.
        place = (
            self.snapper.place(snap)
            if heading_deg is None
            else Place(self._n_nodes + snap.edge, snap.fraction)
        )
        return Waypoint(place, snap.edge, snap.distance_m)

    def _point(self, end: Any, name: str) -> tuple[float, float]:
        if not self.network.has_positions:
            raise InputError(f"This network has no coordinates on Earth; give {name} as a node index.")
        try:
            lat, lon = end
            return float(lat), float(lon)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be a node index or a (lat, lon) pair, not {end!r}.") from None


def unboxed(ends: Ends) -> Sequence[Any]:
    """Python's own numbers are much quicker to work with than an array's."""
    return ends.tolist() if isinstance(ends, np.ndarray) else ends


def _is_point(end: End) -> bool:
    return (isinstance(end, tuple | list) and not isinstance(end, Place)) or bool(getattr(end, "ndim", 0))
