"""The search graph with a vertex added for each place where a trip may halt, and energy along its arcs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.energy.physics import potential_wh, stretch_energy_wh
from waylore.energy.vehicle import Vehicle
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.roads.network import Network
from waylore.roads.ragged import runs
from waylore.routing.cost_models import EdgeEstimates
from waylore.search.graph import Graph, Place, group_by

ARC_LOSS, ARC_VARIANCE, PEAK, PEAK_SHARE, DIP, DIP_SHARE, SWING = range(7)
"""Columns of `TripGraph.arc_wh`. PEAK and DIP are the highest and lowest running energy on the arc, met
after those shares of its loss. SWING is the largest rise from a low to a later high."""


class TripGraph(NamedTuple):
    """Vertex `n_states + i` is place i. A vehicle that halts may leave in either direction."""

    n_states: int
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


def _halt_arcs(network: Network, graph: Graph, places: Sequence[Place]) -> list[tuple[Array, ...]]:
    """Groups of arcs into, out of and between places, as columns: tail, head, edge, start, end."""
    terminal = np.array([place.terminal for place in places])
    fraction = np.array([place.fraction for place in places], dtype=np.float64)
    vertex = graph.n_states + np.arange(len(places))
    twin = np.where(terminal >= graph.n_nodes, graph.twin[np.maximum(terminal - graph.n_nodes, 0)], -1)
    two_way = twin >= 0
    terminal = np.concatenate([terminal, graph.n_nodes + twin[two_way]])
    fraction, vertex = (
        np.concatenate([fraction, 1 - fraction[two_way]]),
        np.concatenate([vertex, vertex[two_way]]),
    )

    # A place at a node borrows an end of some edge there, which gives its arcs a height and no length.
    at_node = terminal < graph.n_nodes
    side = np.zeros(graph.n_nodes, dtype=np.int64)
    side[network.tail], side[network.head] = (
        2 * np.arange(network.n_edges),
        2 * np.arange(network.n_edges) + 1,
    )
    borrowed = side[np.where(at_node, terminal, 0)]
    edge = np.where(at_node, borrowed // 2, terminal - graph.n_nodes)
    fraction = np.where(at_node, borrowed % 2, fraction)
    leaving = (vertex, graph.start_state[terminal], edge, fraction, np.where(at_node, fraction, 1.0))

    sizes = np.diff(graph.end_first)[terminal]
    row = np.repeat(np.arange(len(terminal)), sizes)
    states = graph.end_states[runs(graph.end_first[terminal], sizes)]
    entering = (states, vertex[row], edge[row], np.where(at_node, fraction, 0.0)[row], fraction[row])

    order = np.argsort(terminal, kind="stable")
    low, high = (np.searchsorted(terminal[order], terminal, side) for side in ("left", "right"))
    one, other = np.repeat(np.arange(len(terminal)), high - low), order[runs(low, high - low)]
    ahead = (vertex[one] != vertex[other]) & (fraction[one] <= fraction[other])
    one, other = one[ahead], other[ahead]
    return [leaving, entering, (vertex[one], vertex[other], edge[one], fraction[one], fraction[other])]


def part_variance(known: EdgeEstimates, edges: Ints, shares: Floats) -> Floats:
    """The variance of the energy on parts of edges, each taken alone."""
    return shares * (shares * known.sd_wh[edges] ** 2 + known.noise_sd_wh[edges] ** 2)


def build_trip_graph(
    network: Network,
    graph: Graph,
    places: Sequence[Place],
    known: EdgeEstimates,
    heat_wh: Floats,
    mass_kg: float,
) -> TripGraph:
    """`heat_wh` comes from `running_heat_wh`. A loss below zero, as wrong heights give, counts as zero."""
    n_arcs, n_vertices = len(graph.arc_item), graph.n_states + len(places)
    roads = (graph.arc_tail, graph.arc_head, graph.arc_item, np.zeros(n_arcs), np.ones(n_arcs))
    columns = [
        np.concatenate(parts) for parts in zip(roads, *_halt_arcs(network, graph, places), strict=True)
    ]
    first, order = group_by(columns[0], n_vertices)
    tail, head, edge, start, end = (column[order] for column in columns)
    share = end - start
    arc_wh = np.empty((len(edge), SWING + 1))
    arc_wh[:, ARC_LOSS] = share * np.maximum(known.loss_wh[edge], 0.0)
    arc_wh[:, ARC_VARIANCE] = part_variance(known, edge, share)
    into_first, into = group_by(head, n_vertices)
    trip_graph = TripGraph(
        graph.n_states, first, tail, head, into_first, into, edge, start, share, arc_wh, np.zeros(n_vertices)
    )
    lift_wh = potential_wh(mass_kg, network.shape_elevation_m)
    _describe_arcs(trip_graph, _EnergyShapes(network.shape_start, network.shape_distance_m, lift_wh, heat_wh))
    return trip_graph
