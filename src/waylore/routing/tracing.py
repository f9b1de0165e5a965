"""Heights and points along driven parts of edges."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.checks import indices
from waylore.energy.physics import edge_rise_m
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.roads.geometry import point_at
from waylore.roads.network import Network
from waylore.routing.observations import are_edges

_SAME_PLACE_M = 1e-6


class Trace(NamedTuple):
    """Points in driving order. Step i leads from point i to point i + 1."""

    points: Floats
    step_part: Ints
    """Which of the driven parts each step belongs to."""
    step_length_m: Floats


class Tracer:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.edge_rise_m = edge_rise_m(network)
        self._shapes = network.length_m, network.shape_start, network.shape_distance_m

    def point(self, terminal: int, fraction: float) -> Floats:
        network = self.network
        if terminal < network.n_nodes:
            return np.array([network.lat[terminal], network.lon[terminal], network.elevation_m[terminal]])
        return point_at(network, terminal - network.n_nodes, fraction)

    def rise_m(self, edges: Ints, entries: Floats, fractions: Floats) -> Floats:
        """The gain in height on each part. Empty `fractions` stand for whole edges."""
        rise_m = self.edge_rise_m[edges]
        if len(fractions):
            _shorten_rises(
                *self._shapes,
                self.network.shape_elevation_m,
                self._checked(edges),
                entries,
                fractions,
                rise_m,
            )
        return rise_m

    def trace(self, edges: Ints, entries: Floats, fractions: Floats) -> Trace:
        network, edges = self.network, self._checked(edges)
        room = int((network.shape_start[edges + 1] - network.shape_start[edges]).sum())
        points, parts, lengths_m = np.empty((room, 3)), np.empty(room, dtype=np.int64), np.empty(room)
        columns = network.shape_lat, network.shape_lon, network.shape_elevation_m
        count = _trace(*self._shapes, *columns, edges, entries, fractions, points, parts, lengths_m)
        return Trace(points[: count + 1], parts[:count], lengths_m[:count])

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


@lean_kernel
def _shorten_rises(
    length_m: Floats,
    start: Ints,
    along_m: Floats,
    height_m: Floats,
    edges: Ints,
    entries: Floats,
    fractions: Floats,
    rise_m: Floats,
) -> None:
    for part in range(len(edges)):
        edge = edges[part]
        if fractions[part] < 1:
            begin = _between(start, along_m, edge, entries[part] * length_m[edge])
            end = _between(start, along_m, edge, (entries[part] + fractions[part]) * length_m[edge])
            rise_m[part] = _value_at(height_m, end) - _value_at(height_m, begin)


@lean_kernel
def _trace(
    length_m: Floats,
    start: Ints,
    along_m: Floats,
    lat: Floats,
    lon: Floats,
    height_m: Floats,
    edges: Ints,
    entries: Floats,
    fractions: Floats,
    points: Floats,
    parts: Ints,
    lengths_m: Floats,
) -> int:
    """Fill in the fields of a `Trace`, and return the number of steps."""
    count, columns = 0, (lat, lon, height_m)
    for part in range(len(edges)):
        edge = edges[part]
        here_m, end_m = entries[part] * length_m[edge], (entries[part] + fractions[part]) * length_m[edge]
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
