"""The graph of a charging search, and the running energy along its arcs."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.charging.halts import TripArcs
from waylore.energy.physics import potential_wh, stretch_energy_wh
from waylore.energy.vehicle import Vehicle
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.roads.network import Network
from waylore.search.graph import group_by

ARC_LOSS, ARC_VARIANCE, PEAK, PEAK_SHARE, DIP, DIP_SHARE, SWING = range(7)
"""Columns of `TripGraph.arc_wh`. PEAK and DIP are the highest and lowest running energy on the arc, met
after those shares of its loss. SWING is the largest rise from a low to a later high."""


class TripGraph(NamedTuple):
    place: Ints
    """Per vertex, -1 for the end of a road, or else the place: the origin, each leg's end, each station."""
    origin: int
    first: Ints
    """The arcs that leave vertex v are `first[v]:first[v + 1]`."""
    tail: Ints
    head: Ints
    into_first: Ints
    into: Ints
    """The arcs that enter vertex v are `into[into_first[v]:into_first[v + 1]]`."""
    edge: Ints
    start: Floats
    share: Floats
    """An arc covers `share` of its edge from `start` on."""
    arc_wh: Floats
    lift_wh: Floats
    """Per vertex, the potential energy."""


def running_heat_wh(network: Network, vehicle: Vehicle) -> Floats:
    """The physics' loss summed over all shape points. It says where along an edge the loss falls."""
    speed_kph = np.repeat(network.speed_kph, np.diff(network.shape_start))[:-1]
    step_m, rise_m = np.maximum(np.diff(network.shape_distance_m), 0.0), np.diff(network.shape_elevation_m)
    heat_wh = stretch_energy_wh(vehicle, step_m, rise_m, speed_kph) - potential_wh(vehicle.mass_kg, rise_m)
    return np.append(0.0, np.cumsum(np.maximum(heat_wh, 0.0)))


class _EnergyShapes(NamedTuple):
    start: Ints
    along_m: Floats
    lift_wh: Floats
    heat_wh: Floats


@inlined
def _look_up(shapes: _EnergyShapes, point: int, last: int, place_m: float) -> tuple[int, float, float]:
    """From `point` on, the shape point before the place, and the lift and heat at the place."""
    while point + 1 < last and shapes.along_m[point + 1] <= place_m:
        point += 1
    between = (place_m - shapes.along_m[point]) / max(shapes.along_m[point + 1] - shapes.along_m[point], 1e-9)
    lift_wh = shapes.lift_wh[point] + between * (shapes.lift_wh[point + 1] - shapes.lift_wh[point])
    return (
        point,
        lift_wh,
        shapes.heat_wh[point] + between * (shapes.heat_wh[point + 1] - shapes.heat_wh[point]),
    )


@lean_kernel
def _describe_arcs(graph: TripGraph, shapes: _EnergyShapes) -> None:
    """Fill in the running energy of the arcs, and the potential of the vertices."""
    for arc in range(len(graph.edge)):
        first, last = shapes.start[graph.edge[arc]], shapes.start[graph.edge[arc] + 1] - 1
        from_m = graph.start[arc] * shapes.along_m[last]
        to_m = from_m + graph.share[arc] * shapes.along_m[last]
        before, from_lift_wh, from_heat_wh = _look_up(shapes, first, last, from_m)
        final, to_lift_wh, to_heat_wh = _look_up(shapes, before, last, to_m)
        graph.lift_wh[graph.tail[arc]], graph.lift_wh[graph.head[arc]] = from_lift_wh, to_lift_wh
        peak = peak_share = dip = dip_share = swing = 0.0
        for point in range(before + 1, final + 2):
            share, lift_wh = 1.0, to_lift_wh
            if point <= final:
                share = (shapes.heat_wh[point] - from_heat_wh) / max(to_heat_wh - from_heat_wh, 1e-9)
                lift_wh = shapes.lift_wh[point]
            energy = share * graph.arc_wh[arc, ARC_LOSS] + lift_wh - from_lift_wh
            if energy >= peak:
                peak, peak_share = energy, share
            if energy <= dip:
                dip, dip_share = energy, share
            swing = max(swing, energy - dip)
        graph.arc_wh[arc, PEAK], graph.arc_wh[arc, PEAK_SHARE] = peak, peak_share
        graph.arc_wh[arc, DIP], graph.arc_wh[arc, DIP_SHARE] = dip, dip_share
        graph.arc_wh[arc, SWING] = swing


def make_trip_graph(arcs: TripArcs, place: Ints) -> tuple[TripGraph, Ints]:
    """The graph, still without energies, and the kind of turn with which each of its arcs begins."""
    first, order = group_by(arcs.tail, len(place))
    tail, head, kind, edge, start, end = TripArcs._make(column[order] for column in arcs)
    share, arc_wh = np.maximum(end - start, 0.0), np.empty((len(edge), SWING + 1))
    origin, into = int(np.argmax(place == 0)), group_by(head, len(place))
    return TripGraph(
        place, origin, first, tail, head, *into, edge, start, share, arc_wh, np.zeros(len(place))
    ), kind


def describe_arcs(graph: TripGraph, network: Network, heat_wh: Floats, mass_kg: float) -> None:
    """Fill in what follows from each arc's loss. `heat_wh` comes from `running_heat_wh`."""
    lift_wh = potential_wh(mass_kg, network.shape_elevation_m)
    _describe_arcs(graph, _EnergyShapes(network.shape_start, network.shape_distance_m, lift_wh, heat_wh))
