"""How often trips have been driven between each two neighbourhoods."""

import copy
from typing import Self

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.network import Network
from waylore.routing.observations import Parts

CELL_M = 250.0
MAX_PAIRS = 200_000
"""Past this many pairs all counts are halved, which drops those driven once."""


class TripCounts:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._counts: dict[tuple[int, int], int] = {}
        cells = np.arange(network.n_nodes + network.n_edges)
        if network.has_positions:
            lat, lon = (
                np.concatenate([degrees, (degrees[network.tail] + degrees[network.head]) / 2])
                for degrees in (network.lat, network.lon)
            )
            north, east = np.stack([lat, lon * np.cos(np.radians(lat[0]))]) * (METRES_PER_DEGREE / CELL_M)
            cells = (np.floor(north) * 2**20 + np.floor(east)).astype(np.int64)
        self._cells, self._cell = cells, cells.item  # Of a terminal: a node, or the inside of an edge.

    def count(self, origin: int, destination: int) -> int:
        return self._counts.get((self._cell(origin), self._cell(destination)), 0)

    def note(self, parts: Parts) -> None:
        edges, entries, fractions = parts
        if not len(edges):
            return
        network, first, last = self._network, edges.item(0), edges.item(-1)
        origin, destination = network.tail.item(first), network.head.item(last)
        if len(fractions):
            origin = network.n_nodes + first if entries[0] > 0 else origin
            destination = network.n_nodes + last if entries[-1] + fractions[-1] < 1 - 1e-9 else destination
        self._add((self._cell(origin), self._cell(destination)))

    def note_batch(self, parts: Parts, part_start: Ints, is_wanted: Bools) -> None:
        (edges, entries, fractions), network = parts, self._network
        trips = np.flatnonzero(is_wanted & (np.diff(part_start) > 0))
        first, last = part_start[trips], part_start[trips + 1] - 1
        origins = np.where(entries[first] > 0, network.n_nodes + edges[first], network.tail[edges[first]])
        ends_inside = entries[last] + fractions[last] < 1 - 1e-9
        destinations = np.where(ends_inside, network.n_nodes + edges[last], network.head[edges[last]])
        for pair in zip(self._cells[origins].tolist(), self._cells[destinations].tolist(), strict=True):
            self._add(pair)

    def _add(self, pair: tuple[int, int]) -> None:
        self._counts[pair] = self._counts.get(pair, 0) + 1
        if len(self._counts) > MAX_PAIRS:
            self._counts = {pair: count // 2 for pair, count in self._counts.items() if count > 1}

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._counts = dict(self._counts)
        return twin

    def snapshot(self) -> Ints:
        return np.array([(*pair, count) for pair, count in self._counts.items()], dtype=np.int64).reshape(
            -1, 3
        )

    def restore(self, snapshot: Ints) -> None:
        self._counts = {(origin, destination): count for origin, destination, count in snapshot.tolist()}
