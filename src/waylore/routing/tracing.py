"""Heights and points along driven parts of edges."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.physics import edge_rise_m
from waylore.roads.network import Network
from waylore.roads.ragged import owners, runs, starts


class Trace(NamedTuple):
    """Points in driving order. Step i leads from point i to point i + 1."""

    points: Floats
    step_part: Ints
    """Which of the driven parts each step belongs to."""
    step_length_m: Floats


class Tracer:
    """Lays all edges end to end on one axis, so that any places can be looked up at once."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.edge_rise_m = edge_rise_m(network)

    @cached_property
    def _edge_start_m(self) -> Floats:
        return np.append(0.0, np.cumsum(self.network.length_m + 1.0))

    @cached_property
    def _axis_m(self) -> Floats:
        return self._edge_start_m[owners(self.network.shape_start)] + self.network.shape_distance_m

    def _place_m(self, edges: Ints, along: Floats) -> Floats:
        return self._edge_start_m[edges] + along * self.network.length_m[edges]

    def _points(self, places_m: Floats) -> Floats:
        columns = self.network.shape_lat, self.network.shape_lon, self.network.shape_elevation_m
        return np.column_stack([np.interp(places_m, self._axis_m, column) for column in columns])

    def point(self, terminal: int, fraction: float) -> Floats:
        network = self.network
        if terminal < network.n_nodes:
            return np.array([network.lat[terminal], network.lon[terminal], network.elevation_m[terminal]])
        edge = np.array([terminal - network.n_nodes])
        return self._points(self._place_m(edge, np.array([fraction]))).ravel()

    def rise_m(self, edges: Ints, entries: Floats, fractions: Floats) -> Floats:
        """The gain in height on each part. Empty `fractions` stand for whole edges."""
        if not len(fractions):
            return self.edge_rise_m[edges]
        ends_m = self._place_m(edges, np.stack([entries, entries + fractions]))
        heights_m = np.interp(ends_m, self._axis_m, self.network.shape_elevation_m)
        rise_m: Floats = heights_m[1] - heights_m[0]
        return rise_m

    def trace(self, edges: Ints, entries: Floats, fractions: Floats) -> Trace:
        begin_m, end_m = self._place_m(edges, entries), self._place_m(edges, entries + fractions)
        first = np.searchsorted(self._axis_m, begin_m + 1e-6)
        n_steps = np.maximum(np.searchsorted(self._axis_m, end_m - 1e-6) - first, 0) + 1
        bounds = starts(n_steps)
        step_end_m = self._axis_m[np.minimum(runs(first, n_steps), len(self._axis_m) - 1)]
        step_end_m[bounds[1:] - 1] = end_m
        step_begin_m = np.roll(step_end_m, 1)
        step_begin_m[bounds[:-1]] = begin_m
        return Trace(
            self._points(np.append(begin_m[0], step_end_m)), owners(bounds), step_end_m - step_begin_m
        )
