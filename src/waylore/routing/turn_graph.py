"""The graph that road searches run on: a vertex for each way of driving an edge, and an arc for each turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.energy.turns import Turns
from waylore.kernels.compiled import inlined, kernel, lean_kernel
from waylore.roads.ragged import runs, starts
from waylore.search.ends import Spot
from waylore.search.graph import Graph, group_by


class TurnGraph(NamedTuple):
    """The vertices are the arcs of a driving graph, so turn restrictions and access-only roads hold."""

    n_nodes: int
    edge: Array
    first: Array
    """Vertex v turns onto `onto[first[v]:first[v + 1]]`, by turns of these `kind`s."""
    onto: Array
    kind: Array
    reverse: Ints
    start_vertex: Ints
    """Per edge, the vertex in which a trip sets out along it."""
    terminal_first: Ints
    terminal_vertices: Ints
    """Row `2 * terminal` lists the vertices in which a trip can start there, and the next those to end in."""


def turn_graph(graph: Graph, turns: Turns) -> TurnGraph:
    edge, n_edges, n_nodes = graph.arc_item, len(graph.twin), graph.n_nodes
    before, onto = members(group_by(graph.arc_tail, graph.n_states), graph.arc_head)
    listed = np.append(turns.before * n_edges + turns.after, n_edges**2)
    wanted = edge[before] * n_edges + edge[onto]
    turn = np.searchsorted(listed, wanted)
    legal = listed[turn] == wanted

    start_vertex = np.empty(n_edges, dtype=np.int64)
    sets_out = np.flatnonzero(graph.arc_head == graph.start_state[n_nodes + edge])
    start_vertex[edge[sets_out]] = sets_out
    from_node, leaving = members(group_by(graph.arc_tail, graph.n_states), graph.start_state[:n_nodes])
    end_node = np.repeat(np.arange(n_nodes), np.diff(graph.end_first[: n_nodes + 1]))
    end, arriving = members(group_by(graph.arc_head, graph.n_states), graph.end_states[: len(end_node)])
    rows = 2 * from_node, 2 * end_node[end] + 1, 2 * (n_nodes + np.arange(n_edges)), 2 * (n_nodes + edge) + 1
    terminal_first, order = group_by(np.concatenate(rows), 2 * (n_nodes + n_edges))
    return TurnGraph(
        n_nodes=n_nodes,
        edge=edge.astype(np.uint32),
        first=starts(np.bincount(before[legal], minlength=len(edge))).astype(np.uint32),
        onto=onto[legal].astype(np.uint32),
        kind=turns.kind[turn[legal]].astype(np.uint8),
        reverse=graph.twin,
        start_vertex=start_vertex,
        terminal_first=terminal_first,
        terminal_vertices=np.concatenate([leaving, arriving, start_vertex, np.arange(len(edge))])[order],
    )


def members(groups: tuple[Ints, Ints], chosen: Ints) -> tuple[Ints, Ints]:
    """Every member of each chosen group, and which of the choices it belongs to."""
    first, order = groups
    sizes = np.diff(first)[chosen]
    return np.repeat(np.arange(len(chosen)), sizes), order[runs(first[chosen], sizes)]


class TurnLinks(NamedTuple):
    """Per turn, the vertices and the edges that it joins. Then the turns, grouped by either vertex."""

    tail: Ints
    head: Ints
    before: Ints
    after: Ints
    out_of: tuple[Ints, Ints]
    into: tuple[Ints, Ints]


def turn_links(graph: TurnGraph) -> TurnLinks:
    tail, head, edge = turn_origins(graph), graph.onto.astype(np.int64), graph.edge.astype(np.int64)
    return TurnLinks(tail, head, edge[tail], edge[head], group_by(tail, len(edge)), group_by(head, len(edge)))


def turn_origins(graph: TurnGraph) -> Ints:
    """The vertex that each turn leaves."""
    return np.repeat(np.arange(len(graph.edge)), np.diff(graph.first))


def ends_of(graph: TurnGraph, side: int, places: Sequence[Spot]) -> tuple[Ints, Ints, Floats]:
    """`list_ends` of many places: the index of the place, the vertex, and how far along it."""
    terminals, fractions = np.array(places, dtype=np.float64).reshape(-1, 2).T
    return _ends_of(graph, side, terminals.astype(np.int64), fractions.copy(), room_for_ends(graph))


def room_for_ends(graph: TurnGraph) -> int:
    return 2 * int(np.diff(graph.terminal_first).max(initial=1))


@inlined
def fraction_along(graph: TurnGraph, place: Spot, edge: int, at_node: float) -> float:
    """How far along an edge that touches it the place lies."""
    if place[0] < graph.n_nodes:
        return at_node
    return place[1] if edge == place[0] - graph.n_nodes else 1 - place[1]


@lean_kernel
def list_ends(graph: TurnGraph, side: int, place: Spot, vertices: Ints, fractions: Floats) -> int:
    """List the vertices in which a trip can start (side 0) or end there, and return how many."""
    terminal, count = place[0], 0
    for _ in range(2):
        row = 2 * terminal + side
        for index in range(graph.terminal_first[row], graph.terminal_first[row + 1]):
            vertices[count] = vertex = graph.terminal_vertices[index]
            fractions[count] = fraction_along(graph, place, graph.edge[vertex], float(side))
            count += 1
        if terminal < graph.n_nodes or graph.reverse[terminal - graph.n_nodes] < 0:
            break
        terminal = graph.n_nodes + graph.reverse[terminal - graph.n_nodes]
    return count


@kernel
def _ends_of(
    graph: TurnGraph, side: int, terminals: Ints, along: Floats, room: int
) -> tuple[Ints, Ints, Floats]:
    size, count = room * len(terminals), 0
    places, vertices, fractions = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    for place in range(len(terminals)):
        added = list_ends(graph, side, (terminals[place], along[place]), vertices[count:], fractions[count:])
        places[count : count + added], count = place, count + added
    return places[:count], vertices[:count], fractions[:count]
