"""From the ends that users give to places on the search graph."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from waylore.arrays import Array, Bools
from waylore.checks import number_between, whole_number
from waylore.errors import InputError
from waylore.roads.driving_graph import connected_terminals
from waylore.roads.network import Network
from waylore.search.ends import Spot
from waylore.search.graph import Graph, Place

if TYPE_CHECKING:
    from waylore.roads.snapping import Snapper

End: TypeAlias = int | np.integer[Any] | Sequence[float] | Array | Place
"""A node index, a (lat, lon) pair, or a place that was located before."""
Ends: TypeAlias = Sequence[End] | Array

_NODE_TYPES = frozenset({int, np.int32, np.int64})


class Locator:
    def __init__(self, network: Network, graph: Graph) -> None:
        self._network, self._graph, self._n_nodes = network, graph, network.n_nodes

    @cached_property
    def connected(self) -> Bools:
        """Per node and then per edge, whether it lies in the main part of the map."""
        return connected_terminals(self._graph)

    @cached_property
    def snapper(self) -> "Snapper":
        from waylore.roads.snapping import Snapper

        return Snapper(self._network, self.connected[self._graph.n_nodes :], self._graph)

    def locate(self, end: End, name: str) -> Place:
        if isinstance(end, Place):
            terminal = whole_number(end.terminal, name, 0, len(self._graph.start_state) - 1)
            return Place(terminal, number_between(end.fraction, f"the fraction of {name}", 0, 1))
        if _is_point(end):
            return self.snapper.place(self.snapper.snap(*self._point(end, name), name))
        if isinstance(end, bool | str):
            raise InputError(f"{name} must be a node index or a (lat, lon) pair, not {end!r}.")
        return Place(whole_number(end, f"{name}, as a node index,", 0, self._graph.n_nodes - 1))

    def locate_pairs(self, origins: Ends, destinations: Ends) -> tuple[Sequence[Spot], Sequence[Spot]]:
        if len(origins) != len(destinations):
            raise InputError(
                f"{len(origins)} origins but {len(destinations)} destinations; give one of each."
            )
        ends = [*_unboxed(origins), *_unboxed(destinations)]
        if (
            _NODE_TYPES.issuperset(map(type, ends))
            and 0 <= min(ends, default=0) <= max(ends, default=0) < self._n_nodes
        ):
            spots = [(node, 0.0) for node in ends]
            return spots[: len(origins)], spots[len(origins) :]
        pairs = list(map(self.locate_pair, ends[: len(origins)], ends[len(origins) :]))
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    def locate_pair(self, origin: Any, destination: Any) -> tuple[Spot, Spot]:
        if type(origin) in _NODE_TYPES and type(destination) in _NODE_TYPES:
            start, end = int(origin), int(destination)
            if 0 <= start < self._n_nodes and 0 <= end < self._n_nodes:
                return (start, 0.0), (end, 0.0)
        if _is_point(origin) and _is_point(destination):
            points = self._point(origin, "origin"), self._point(destination, "destination")
            snaps = self.snapper.snap_pair(*points)
            return self.snapper.place(snaps[0]), self.snapper.place(snaps[1])
        return self.locate(origin, "origin"), self.locate(destination, "destination")

    def _point(self, end: Any, name: str) -> tuple[float, float]:
        if not self._network.has_positions:
            raise InputError(f"This network has no coordinates on Earth; give {name} as a node index.")
        try:
            lat, lon = end
            return float(lat), float(lon)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be a node index or a (lat, lon) pair, not {end!r}.") from None


def _unboxed(ends: Ends) -> Sequence[Any]:
    """Python's own numbers are much quicker to work with than an array's."""
    return ends.tolist() if isinstance(ends, np.ndarray) else ends


def _is_point(end: End) -> bool:
    return (isinstance(end, tuple | list) and not isinstance(end, Place)) or bool(getattr(end, "ndim", 0))
