"""Which directed edges an entry means."""

from functools import cached_property

import numpy as np

from waylore.arrays import Array, Ints
from waylore.roads.geometry import bearing_at, turn_deg
from waylore.roads.network import Network
from waylore.roads.segment_index import SegmentIndex, edges_near, index_segments

MAX_DISTANCE_M = 50.0
"""From a point to its road. A wider reach would close a road that nobody meant."""
MAX_HEADING_ERROR_DEG = 60.0
_CANDIDATES = 16


class RoadFinder:
    def __init__(self, network: Network) -> None:
        self._network = network

    @cached_property
    def _index(self) -> SegmentIndex:
        return index_segments(self._network)

    @cached_property
    def _by_id(self) -> tuple[Array, Ints]:
        ids = self._network.edge_id.astype(np.str_)
        order = np.argsort(ids, kind="stable")
        return ids[order], order

    def edges(
        self, edge_id: str | None, lat: float | None, lon: float | None, heading_deg: float | None
    ) -> list[int]:
        """Empty if the map has no such road. An id with a point means that road's stretch there."""
        if lat is None or lon is None:
            return self._named(str(edge_id))
        network, near = self._network, self._near(lat, lon)
        if edge_id is not None:
            near = [(edge, fraction) for edge, fraction in near if str(network.edge_id[edge]) == edge_id]
        for edge, fraction in near:
            if heading_deg is None:
                return sorted({edge, int(network.reverse[edge])} - {-1})
            if abs(turn_deg(heading_deg, bearing_at(network, edge, fraction))) <= MAX_HEADING_ERROR_DEG:
                return [edge]
        return []

    def _named(self, edge_id: str) -> list[int]:
        ids, order = self._by_id
        if len(edge_id) > ids.itemsize // 4:  # NumPy would widen all the ids to compare them.
            return []
        edges: list[int] = order[ids.searchsorted(edge_id) : ids.searchsorted(edge_id, "right")].tolist()
        return edges

    def _near(self, lat: float, lon: float) -> list[tuple[int, float]]:
        """Edges with the fraction at which they pass the point, the nearest first."""
        edges, (fractions, distances_m) = np.empty(_CANDIDATES, dtype=np.int64), np.empty((2, _CANDIDATES))
        count = edges_near(self._index, lat, lon, MAX_DISTANCE_M, edges, fractions, distances_m)
        found = zip(*(column[:count].tolist() for column in (distances_m, edges, fractions)), strict=True)
        return [(edge, fraction) for _, edge, fraction in sorted(found)]
