"""Heights and points along driven parts of edges."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.checks import indices
from waylore.energy.physics import edge_rise_m
from waylore.kernels.compiled import Direct, inlined, kernel, lean_kernel
from waylore.roads.geometry import point_at
from waylore.roads.network import Network
from waylore.routing.observations import NO_FLOATS, NO_INTS, are_edges

_SAME_PLACE_M = 1e-6


class Trace(NamedTuple):
    """Points in driving order. Step i leads from point i to point i + 1."""

    points: Floats
    step_part: Ints
    """Which of the driven parts each step belongs to."""
    step_length_m: Floats


class _Shapes(NamedTuple):
    length_m: Floats
    rise_m: Floats
    start: Ints
    along_m: Floats
    lat: Floats
    lon: Floats
    height_m: Floats


class Tracer:
    """In every method, empty `entries` and `fractions` stand for whole edges."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.edge_rise_m = edge_rise_m(network)
        along = network.shape_distance_m, network.shape_lat, network.shape_lon, network.shape_elevation_m
        self._shapes = _Shapes(network.length_m, self.edge_rise_m, network.shape_start, *along)

    def point(self, terminal: int, fraction: float) -> Floats:
        network = self.network
        if terminal < network.n_nodes:
            return np.array([network.lat[terminal], network.lon[terminal], network.elevation_m[terminal]])
        return point_at(network, terminal - network.n_nodes, fraction)

    def rise_m(self, edges: Ints, entries: Floats, fractions: Floats) -> Floats:
        """The gain in height on each part."""
        rise_m = np.empty(len(edges))
        self._measure(self._checked(edges), entries, fractions, rise_m)
        return rise_m

    def totals_m(self, edges: Ints, entries: Floats, fractions: Floats) -> tuple[float, float]:
        """The length of all parts, and their gain in height."""
        totals: tuple[float, float] = self._measure(self._checked(edges), entries, fractions, NO_FLOATS)
        return totals

    def trace(self, edges: Ints, entries: Floats, fractions: Floats) -> Trace:
        return Trace(*self._trace(self._checked(edges), entries, fractions))

    @cached_property
    def _measure(self) -> Direct:
        return Direct(_measure, (self._shapes,), (NO_INTS, NO_FLOATS, NO_FLOATS, NO_FLOATS))

    @cached_property
    def _trace(self) -> Direct:
        return Direct(_trace, (self._shapes,), (NO_INTS, NO_FLOATS, NO_FLOATS))

    def _checked(self, edges: Ints) -> Ints:
        """A route's edges are in its user's hands."""
        n_edges = len(self.edge_rise_m)
        return edges if are_edges(edges, n_edges) else indices(edges, "edges", n_edges)


@inlined
def _between(start: Ints, along_m: Floats, edge: int, place_m: float) -> tuple[int, float]:
    """The shape's point before a place on the edge, and how far toward the next one the place is."""
    point = start[edge]
    while point + 2 < start[edge + 1] and along_m[point + 1] <= place_m:
        point += 1
    step_m = along_m[point + 1] - along_m[point]
    return point, min(max(place_m - along_m[point], 0.0) / step_m, 1.0) if step_m > 0 else 1.0


@inlined
def _value_at(column: Floats, place: tuple[int, float]) -> float:
    point, share = place
    return float(
        column[point + 1] if share == 1 else column[point] + share * (column[point + 1] - column[point])
    )


@inlined
def _span_m(shapes: _Shapes, edge: int, entries: Floats, fractions: Floats, part: int) -> tuple[float, float]:
    if not len(fractions):
        return 0.0, shapes.length_m[edge]
    return entries[part] * shapes.length_m[edge], (entries[part] + fractions[part]) * shapes.length_m[edge]


@lean_kernel
def _measure(
    shapes: _Shapes, edges: Ints, entries: Floats, fractions: Floats, rises_m: Floats
) -> tuple[float, float]:
    """The totals of length and rise. `rises_m` gets each part's rise, unless it is empty."""
    length_m = total_m = 0.0
    for part, edge in enumerate(edges):
        share, rise_m = fractions[part] if len(fractions) else 1.0, shapes.rise_m[edge]
        if share < 1:
            begin_m, end_m = _span_m(shapes, edge, entries, fractions, part)
            rise_m = _value_at(shapes.height_m, _between(shapes.start, shapes.along_m, edge, end_m))
            rise_m -= _value_at(shapes.height_m, _between(shapes.start, shapes.along_m, edge, begin_m))
        if len(rises_m):
            rises_m[part] = rise_m
        length_m, total_m = length_m + share * shapes.length_m[edge], total_m + rise_m
    return length_m, total_m


@kernel
def _trace(shapes: _Shapes, edges: Ints, entries: Floats, fractions: Floats) -> tuple[Floats, Ints, Floats]:
    room = 0
    for edge in edges:
        room += shapes.start[edge + 1] - shapes.start[edge]
    points, parts, lengths_m = np.empty((room, 3)), np.empty(room, np.int64), np.empty(room)
    count = _fill_trace(shapes, edges, entries, fractions, Trace(points, parts, lengths_m))
    return points[: count + 1], parts[:count], lengths_m[:count]


@lean_kernel
def _fill_trace(shapes: _Shapes, edges: Ints, entries: Floats, fractions: Floats, trace: Trace) -> int:
    """Returns the number of steps."""
    (points, parts, lengths_m), start, along_m = trace, shapes.start, shapes.along_m
    count, columns = 0, (shapes.lat, shapes.lon, shapes.height_m)
    for part in range(len(edges)):
        edge = edges[part]
        here_m, end_m = _span_m(shapes, edge, entries, fractions, part)
        if part == 0:
            _put(points[0], columns, _between(start, along_m, edge, here_m))
        begin_m = here_m
        for point in range(start[edge] + 1, start[edge + 1]):
            is_end = point + 1 == start[edge + 1] or along_m[point] >= end_m - _SAME_PLACE_M
            if is_end or along_m[point] >= begin_m + _SAME_PLACE_M:
                next_m = end_m if is_end else along_m[point]
                _put(
                    points[count + 1],
                    columns,
                    _between(start, along_m, edge, end_m) if is_end else (point - 1, 1.0),
                )
                parts[count], lengths_m[count] = part, next_m - here_m
                count, here_m = count + 1, next_m
            if is_end:
                break
    return count


@inlined
def _put(row: Floats, columns: tuple[Floats, Floats, Floats], place: tuple[int, float]) -> None:
    row[0], row[1], row[2] = (
        _value_at(columns[0], place),
        _value_at(columns[1], place),
        _value_at(columns[2], place),
    )
