"""How a matrix's routes start and stop: on parts of edges, or within a single one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.kernels.compiled import lean_kernel
from waylore.roads.ragged import runs
from waylore.routing.astar import SAME_FRACTION
from waylore.routing.costing import Costing
from waylore.routing.matrix_metric import WEIGHT, MatrixMetric
from waylore.routing.turn_graph import TurnGraph, list_ends, room_for_ends
from waylore.search.ends import BACKWARD, FORWARD, Spot
from waylore.search.rows import TOTALS, as_rows, columns
from waylore.search.table import SeedSets


class _Ways(NamedTuple):
    """Each way to start or stop at one of some places, in their order."""

    place: Ints
    vertex: Ints
    edge: Ints
    fraction: Floats
    belongs: Bools
    """Whether both the edge and the place are in an area closed to heavy through traffic."""


class MatrixEnds:
    def __init__(
        self, costing: Costing, priced: MatrixMetric, starts: Sequence[Spot], ends: Sequence[Spot]
    ) -> None:
        graph, edge_rows, is_enclosed = (
            costing.roads.turn_graph,
            columns(priced.edge_rows),
            priced.is_enclosed,
        )
        self._starts, self._ends = np.array(starts, dtype=np.float64), np.array(ends, dtype=np.float64)
        out, into = _ways(costing, priced, FORWARD, starts), _ways(costing, priced, BACKWARD, ends)
        self.targets = _seeds(
            into.place, len(ends), into.vertex, edge_rows[into.edge] * into.fraction[:, None]
        )
        self._most_entries: Bools = np.bincount(into.place, into.belongs, len(ends)) > 0
        self._setting_out = np.zeros((len(out.edge), edge_rows.shape[1]))
        self._setting_out[is_enclosed[out.edge] & ~out.belongs, WEIGHT] = 1 / priced.entry_counter[WEIGHT]

        # A source has made its first turn, so that a target behind it on its own edge needs a loop.
        n_turns = graph.first[out.vertex + 1].astype(np.int64) - graph.first[out.vertex]
        way, turn = (
            np.repeat(np.arange(len(n_turns)), n_turns),
            runs(graph.first[out.vertex].astype(np.int64), n_turns),
        )
        way, turn = way[priced.is_open[turn]], turn[priced.is_open[turn]]
        edge, onto, share = out.edge[way], graph.onto[turn].astype(np.int64), 1 - out.fraction[way]
        enters = is_enclosed[graph.edge[onto]] & ~is_enclosed[edge]
        turning = columns(priced.turn_rows)[graph.kind[turn] + enters * (len(priced.turn_rows) // 2)]
        turning[share == 0, WEIGHT + 1 :] = 0  # It has no speed to lose.
        turning += self._setting_out[way]
        self.sources = _seeds(out.place[way], len(starts), onto, edge_rows[edge] * share[:, None] + turning)
        self._entry_counter = priced.entry_counter if is_enclosed.any() else None
        self._out, self._into, self._edge_rows = out, into, edge_rows

    def finish(self, rows: slice, cells: Array) -> None:
        """Put in the routes that make no turn, and take out those that pass through a closed area."""
        out, into = self._out, self._into
        low, high = np.searchsorted(out.place, [rows.start, rows.stop])
        start, end = np.nonzero(out.vertex[low:high, None] == into.vertex)
        share = into.fraction[end] - out.fraction[low + start]
        start, end, share = (values[share >= -SAME_FRACTION] for values in (low + start, end, share))
        direct = self._edge_rows[out.edge[start]] * np.maximum(share, 0)[:, None] + self._setting_out[start]
        row, column = out.place[start] - rows.start, into.place[end]
        # Where a cell has several, the last one that is written stays.
        order = np.argsort(-direct[:, WEIGHT])
        order = order[(direct[:, WEIGHT] <= cells[row, column, WEIGHT])[order]]
        cells[row[order], column[order]] = direct[order]
        if self._entry_counter is not None:
            cells[np.where(cells < np.inf, cells, 0) @ self._entry_counter > self._most_entries + 0.5] = (
                np.inf
            )
        starts, ends = self._starts[rows], self._ends
        cells[(starts[:, None, 0] == ends[:, 0]) & (starts[:, None, 1] == ends[:, 1])] = 0


def _ways(costing: Costing, priced: MatrixMetric, side: int, places: Sequence[Spot]) -> _Ways:
    graph, spots = costing.roads.turn_graph, np.array(places, dtype=np.float64)
    vertices = np.full((len(places), room_for_ends(graph)), -1)
    fractions = np.empty(vertices.shape)
    _list_all_ends(graph, side, spots, vertices, fractions)
    place = np.nonzero(vertices >= 0)[0]
    vertex, fraction = vertices[vertices >= 0], fractions[vertices >= 0]
    edge = graph.edge[vertex].astype(np.int64)
    belongs = priced.is_enclosed[edge]
    for index in np.unique(place[belongs]):
        belongs[place == index] &= costing.clearance.between(places[index])[edge[place == index]]
    is_open = columns(priced.edge_rows)[edge, WEIGHT] < np.inf
    return _Ways(*(values[is_open] for values in (place, vertex, edge, fraction, belongs)))


@lean_kernel
def _list_all_ends(graph: TurnGraph, side: int, spots: Floats, vertices: Ints, fractions: Floats) -> None:
    for place in range(len(spots)):
        list_ends(graph, side, (int(spots[place, 0]), spots[place, 1]), vertices[place], fractions[place])


def _seeds(place: Ints, n_places: int, vertices: Ints, values: Array) -> SeedSets:
    return SeedSets(np.searchsorted(place, np.arange(n_places + 1)), vertices, as_rows(values, TOTALS))
