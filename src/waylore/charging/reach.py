"""The points on the roads that a vehicle can get to on one charge, and perhaps back from.

Labels are totals of charge and potential energy, which only losses lower. So Dijkstra's search is exact, even
with regeneration, a full battery that refuses it, and passes that must be crossed above the reserve.
"""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.cancellation import check_cancelled
from waylore.charging.constraints import BatteryConstraints
from waylore.charging.gauge import GaugeError
from waylore.charging.risk import NORMAL
from waylore.energy.physics import potential_wh
from waylore.kernels.compiled import inlined, threaded_kernel
from waylore.roads.network import Network
from waylore.roads.ragged import runs, starts
from waylore.routing.costing import Costing
from waylore.routing.observations import NO_FLOATS
from waylore.routing.turn_graph import list_ends, room_for_ends
from waylore.search.ends import Spot
from waylore.search.graph import group_by
from waylore.search.heap import pop, push

_SPACING_M, _MOST_POINTS = 50.0, 2_000_000
_FIRST_MARGIN, _TRIAL_ROUTES = 1.25, 12


class RoadPoints(NamedTuple):
    """Evenly spaced on each edge, from its tail to its head. Edge e has `first[e]:first[e + 1]`."""

    first: Ints
    edge: Ints
    lat: Floats
    lon: Floats
    height_m: Floats
    twin: Ints
    """The same point on the road's other direction, or itself."""


def road_points(network: Network) -> RoadPoints:
    length_m = network.length_m
    sizes = (
        np.ceil(length_m / max(_SPACING_M, length_m.sum() / _MOST_POINTS)).astype(np.int64).clip(min=1) + 1
    )
    other = np.where(network.reverse < 0, np.arange(len(sizes)), network.reverse)
    sizes = np.maximum(sizes, sizes[other])
    first, edge = starts(sizes), np.repeat(np.arange(len(sizes)), sizes)
    index, offset_m = runs(np.zeros_like(sizes), sizes), np.cumsum(length_m + 1) - length_m
    shape_m = network.shape_distance_m + np.repeat(offset_m, np.diff(network.shape_start))
    at_m = offset_m[edge] + index * (length_m / (sizes - 1))[edge]
    lat, lon, height_m = (
        np.interp(at_m, shape_m, axis)
        for axis in (network.shape_lat, network.shape_lon, network.shape_elevation_m)
    )
    twin = np.where(network.reverse[edge] < 0, first[edge] + index, first[other[edge] + 1] - 1 - index)
    return RoadPoints(first, edge, lat, lon, height_m, twin)


class _Sweep(NamedTuple):
    """A search along the edges (`step` 1) or against them (-1). Labels never fall as it goes."""

    step: int
    first_point: Ints
    step_wh: Floats
    """Per edge, the loss from one of its points to the next."""
    floor_wh: Floats
    limit_wh: Floats
    """Per point, what a label is raised to, and what it must not pass."""
    edge: Array
    first_turn: Ints
    turns: Ints
    onto: Ints
    turn_wh: Floats


@inlined
def _drive(sweep: _Sweep, edge: int, point: int, label_wh: float, best_wh: Floats) -> float:
    """From a point to the edge's end. Returns the label there, which is infinite if it cannot be reached."""
    last = sweep.first_point[edge + 1] - 1 if sweep.step > 0 else sweep.first_point[edge]
    while True:
        label_wh = max(label_wh, sweep.floor_wh[point])
        if label_wh > sweep.limit_wh[point]:
            return math.inf
        best_wh[point] = min(best_wh[point], label_wh)
        if point == last:
            return label_wh
        point, label_wh = point + sweep.step, label_wh + sweep.step_wh[edge]


@threaded_kernel
def _search(sweep: _Sweep, vertices: Ints, points: Ints, label_wh: float) -> tuple[Floats, Floats, Ints]:
    """The least label at each point and at each vertex's end, and the turn that led to the vertex."""
    best_wh, end_wh = np.full(len(sweep.floor_wh), np.inf), np.full(len(sweep.edge), np.inf)
    via, room = np.full(len(sweep.edge), -1), len(sweep.turns) + len(vertices) + 1
    keys, values, size = np.empty(room), np.empty(room, dtype=np.int64), 0
    for seed in range(len(vertices)):
        vertex = vertices[seed]
        end_wh[vertex] = _drive(sweep, sweep.edge[vertex], points[seed], label_wh, best_wh)
        size = push(keys, values, size, end_wh[vertex], vertex)
    while size and keys[0] < np.inf:
        key, vertex = keys[0], values[0]
        size = pop(keys, values, size)
        if key > end_wh[vertex]:
            continue
        for turn in sweep.turns[sweep.first_turn[vertex] : sweep.first_turn[vertex + 1]]:
            onto, edge = sweep.onto[turn], sweep.edge[sweep.onto[turn]]
            entry = sweep.first_point[edge] if sweep.step > 0 else sweep.first_point[edge + 1] - 1
            reached_wh = _drive(sweep, edge, entry, key + sweep.turn_wh[turn], best_wh)
            if reached_wh < end_wh[onto]:
                end_wh[onto], via[onto] = reached_wh, turn
                size = push(keys, values, size, reached_wh, onto)
    return best_wh, end_wh, via


class ReachSearch:
    def __init__(
        self, costing: Costing, place: Spot, constraints: BatteryConstraints, gauge: GaugeError
    ) -> None:
        self._costing, self._place, self._constraints, self._gauge = costing, place, constraints, gauge
        graph, (open_edges, open_turns) = costing.roads.turn_graph, costing.open_roads()
        self.points = road_points(costing.roads.network)
        self.is_open: Bools = open_edges & costing.clearance.between(place)
        self._loss_wh, turn_wh = costing.weights(costing.by_price(0.0))
        self._ends = costing.roads.turn_links[:2]
        self._turn_wh = np.where(open_turns, turn_wh[graph.kind], np.inf)
        self._lift_wh = potential_wh(costing.conditions.mass_kg, self.points.height_m)

    def reached(self, round_trip: bool) -> Bools:
        """Per point. Losses get a margin, which the full model sets on some of the longest routes."""
        margin = self._reach(_FIRST_MARGIN, round_trip)[1]
        check_cancelled()
        is_reached = self._reach(margin, round_trip)[0]
        # The way out needs a margin of its own, since the charge may be lowest at the top of a climb.
        return is_reached & self.reached(False) if round_trip else is_reached

    def _reach(self, margin: float, round_trip: bool) -> tuple[Bools, float]:
        """The points that are reached with this margin, and the margin that the routes to them need."""
        constraints, lift_wh, twin = self._constraints, self._lift_wh, self.points.twin
        full_wh, seeds = lift_wh + (constraints.full_wh - constraints.reserve_wh), self._seeds(0)
        if not len(seeds[0]):
            return np.zeros(len(twin), dtype=np.bool_), margin
        home_wh = float(lift_wh[seeds[1][0]])
        start_wh = home_wh + constraints.start_wh - constraints.reserve_wh
        # Outward, a label is minus what the vehicle has; homeward, it is what the vehicle needs.
        short_wh, end_wh, out = _search(self._sweep(1, margin, -full_wh, -lift_wh), *seeds, -start_wh)
        trees, short_wh = [out], np.minimum(short_wh, short_wh[twin])
        is_reached = np.isfinite(short_wh)
        if round_trip:
            sweep = self._sweep(-1, margin, lift_wh, np.minimum(full_wh, start_wh))
            need_wh, end_need_wh, back = _search(sweep, *self._seeds(1), home_wh)
            is_reached = short_wh + np.minimum(need_wh, need_wh[twin]) <= 0
            trees, end_wh = [out, back], np.where(np.isfinite(end_need_wh), end_wh, np.inf)
        middle = (self.points.first[:-1] + np.diff(self.points.first) // 2)[
            self._costing.roads.turn_graph.edge
        ]
        ends = np.flatnonzero(np.isfinite(end_wh) & is_reached[middle])
        ends = ends[np.argsort(end_wh[ends])][3 * len(ends) // 4 :] if len(ends) else seeds[0]
        trials = ends[np.linspace(0, len(ends) - 1, _TRIAL_ROUTES).astype(np.int64)]
        return is_reached, max(self._needed_margin(vertex, trees) for vertex in set(trials.tolist()))

    def _seeds(self, side: int) -> tuple[Ints, Ints]:
        graph, first = self._costing.roads.turn_graph, self.points.first
        vertices, fractions = np.empty(room_for_ends(graph), dtype=np.int64), np.empty(room_for_ends(graph))
        count = list_ends(graph, side, self._place, vertices, fractions)
        edges = graph.edge[vertices[:count]]
        points = first[edges] + np.rint(fractions[:count] * (np.diff(first)[edges] - 1)).astype(np.int64)
        return vertices[:count][self.is_open[edges]], points[self.is_open[edges]]

    def _sweep(self, step: int, margin: float, floor_wh: Floats, limit_wh: Floats) -> _Sweep:
        edge, first, (before, onto) = (
            self._costing.roads.turn_graph.edge,
            self.points.first,
            self._ends[::step],
        )
        step_wh = margin * self._loss_wh / (np.diff(first) - 1)
        limit_wh = np.where(self.is_open[self.points.edge], limit_wh, -np.inf)
        turns = group_by(before, len(edge))
        return _Sweep(step, first, step_wh, floor_wh, limit_wh, edge, *turns, onto, margin * self._turn_wh)

    def _needed_margin(self, end: int, trees: list[Ints]) -> float:
        """For the route out to this vertex, and home again if there is a tree for that."""
        vertices, turn_wh = [end], 0.0
        for via, came_from in zip(trees, self._ends, strict=False):
            while (turn := via[vertices[-1]]) >= 0:
                vertices.append(came_from[turn])
                turn_wh += self._turn_wh[turn]
            if via is trees[0]:
                vertices.reverse()
        edges = self._costing.roads.turn_graph.edge[vertices].astype(np.int64)
        route, first = self._costing.route((edges, NO_FLOATS, NO_FLOATS)), self.points.first
        climb_wh = float(self._lift_wh[first[edges[-1] + 1] - 1] - self._lift_wh[first[edges[0]]])
        loss_wh = route.energy_wh - climb_wh
        sd_wh = math.sqrt(route.sd_wh**2 + self._gauge.variance_wh2(max(route.energy_wh, loss_wh)))
        high_wh = loss_wh + NORMAL.inv_cdf(self._constraints.confidence) * sd_wh
        return max(high_wh / max(float(self._loss_wh[edges].sum() + turn_wh), 1e-9), 1.0)
