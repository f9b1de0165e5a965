"""The arcs of a trip graph: along the turn graph, and into, out of and between the places where it halts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.energy.turns import STRAIGHT
from waylore.routing.astar import ANY_EDGE
from waylore.routing.road_graph import RoadGraph
from waylore.routing.turn_graph import ends_of, members
from waylore.search.ends import BACKWARD, FORWARD, Spot
from waylore.search.graph import group_by


class TripArcs(NamedTuple):
    """Each makes a turn of some kind, and then drives its edge from `start` to `end`."""

    tail: Ints
    head: Ints
    kind: Ints
    edge: Ints
    start: Floats
    end: Floats


class Halts(NamedTuple):
    places: Sequence[Spot]
    keeps_direction: Bools
    """Per place, whether the vehicle must leave it the way that it faces on arrival."""
    facing: int
    """The edge on which it leaves the first place, or `ANY_EDGE`."""


def trip_arcs(roads: RoadGraph, is_open: Bools, open_turns: Bools, halts: Halts) -> tuple[TripArcs, Ints]:
    """The arcs, and each vertex's place or -1. The open vertices of the turn graph come first, and then
    the places in order: one vertex each, or one for each edge of arrival if it keeps its direction.
    """
    graph, links = roads.turn_graph, roads.turn_links
    number, n_roads, n_edges = np.cumsum(is_open) - 1, int(is_open.sum()), len(graph.reverse)
    turns = members(links.out_of, np.flatnonzero(is_open))[1]
    turns = turns[open_turns[turns] & is_open[links.head[turns]]]
    before, onto, kind = links.tail[turns], links.head[turns], graph.kind[turns]
    edge = graph.edge.astype(np.int64)

    in_place, in_vertex, in_fraction = ends_of(graph, BACKWARD, halts.places)
    keeps = halts.keeps_direction[in_place]
    free_places = np.flatnonzero(~halts.keeps_direction)
    arrival = np.where(keeps, edge[in_vertex], 0) + in_place * n_edges
    keys = np.unique(np.append(arrival, free_places * n_edges))
    in_halt = n_roads + np.searchsorted(keys, arrival)

    out_place, out_vertex, out_fraction = ends_of(graph, FORWARD, halts.places)
    is_free = ~halts.keeps_direction[out_place]
    is_free &= (out_place > 0) | (halts.facing == ANY_EDGE) | (edge[out_vertex] == halts.facing)
    out_halt = np.append(n_roads + np.searchsorted(keys, out_place[is_free] * n_edges), in_halt[keeps])
    out_vertex = np.append(out_vertex[is_free], graph.start_vertex[edge[in_vertex[keeps]]])
    out_fraction = np.append(out_fraction[is_free], in_fraction[keeps])

    row, turn = members(group_by(onto, len(edge)), in_vertex)
    leaves = np.flatnonzero(is_open[out_vertex])
    # Two places on one junction are joined at the end of an edge that leads there.
    at_node = ~keeps & (in_fraction == 1)
    from_halt, from_fraction = (
        np.append(out_halt, in_halt[at_node]),
        np.append(out_fraction, in_fraction[at_node]),
    )
    from_vertex = np.append(out_vertex, in_vertex[at_node])
    one, other = members(group_by(edge[in_vertex], n_edges), edge[from_vertex])
    ahead_by = in_fraction[other] - from_fraction[one]
    joined = (
        (from_halt[one] != in_halt[other])
        & (ahead_by >= -1e-9)
        & (is_open[from_vertex[one]] | (ahead_by <= 0))
    )
    one, other = one[joined], other[joined]
    groups = (
        (number[before], number[onto], kind, edge[onto], 0.0, 1.0),
        (number[before[turn]], in_halt[row], kind[turn], edge[in_vertex[row]], 0.0, in_fraction[row]),
        (
            out_halt[leaves],
            number[out_vertex[leaves]],
            STRAIGHT,
            edge[out_vertex[leaves]],
            out_fraction[leaves],
            1.0,
        ),
        (
            from_halt[one],
            in_halt[other],
            STRAIGHT,
            edge[from_vertex[one]],
            from_fraction[one],
            in_fraction[other],
        ),
    )
    columns = zip(*(np.broadcast_arrays(*group) for group in groups), strict=True)
    return TripArcs._make(map(np.concatenate, columns)), np.append(np.full(n_roads, -1), keys // n_edges)
