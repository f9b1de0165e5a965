"""Bidirectional Dijkstra that asks for an item's cost only when it reaches that item."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.compiled import kernel
from waylore.draws import CostTable, Draw
from waylore.search.graph import Graph, group_by
from waylore.search.heap import pop, push


class Workspace(NamedTuple):
    """Adjacency and labels. The first axis is the direction: forward, then backward."""

    first: Array
    arcs: Array
    distance: Floats
    stamp: Ints
    parent: Array
    heap_keys: Floats
    heap_states: Array
    clock: Ints


def make_workspace(graph: Graph) -> Workspace:
    n_states, n_arcs = graph.n_states, len(graph.arc_tail)
    first = np.empty((2, n_states + 1), dtype=np.int32)
    arcs = np.empty((2, n_arcs, 2), dtype=np.int32)
    for side, (here, there) in enumerate(
        [(graph.arc_tail, graph.arc_head), (graph.arc_head, graph.arc_tail)]
    ):
        first[side], order = group_by(here, n_states)
        arcs[side] = np.column_stack([there[order], graph.arc_item[order]])
    room = n_arcs + 2 * n_states + 2
    return Workspace(
        first=first,
        arcs=arcs,
        distance=np.zeros((2, n_states)),
        stamp=np.zeros((2, n_states), dtype=np.int64),
        parent=np.zeros((2, n_states, 2), dtype=np.int32),
        heap_keys=np.zeros((2, room)),
        heap_states=np.zeros((2, room), dtype=np.int32),
        clock=np.zeros(1, dtype=np.int64),
    )


@kernel
def lazy_path(
    graph: Graph,
    work: Workspace,
    table: CostTable,
    draw: Draw,
    origin: int,
    origin_fraction: float,
    destination: int,
    destination_fraction: float,
) -> tuple[Ints, float, float, float]:
    """Items, entry fraction of the first, exit fraction of the last, and cost (infinite: no path)."""
    table.prepare(draw)
    work.clock[0] += 1
    now = work.clock[0]
    sizes = np.zeros(2, dtype=np.int64)
    best, meeting = np.inf, -1
    direct, enter, leave = -1, 0.0, 1.0
    n_nodes = graph.n_nodes
    if origin == destination and origin_fraction == destination_fraction:
        return np.empty(0, dtype=np.int64), 0.0, 1.0, 0.0
    for side in range(2):
        terminal = destination if side else origin
        fraction = destination_fraction if side else origin_fraction
        for _ in range(2):
            item, cost = max(terminal - n_nodes, -1), 0.0
            if item >= 0:
                whole = max(table.cost(draw, item), 0.0)
                cost = whole * (fraction if side else 1 - fraction)
                if side == 0 and destination >= n_nodes:
                    other = destination - n_nodes
                    until = destination_fraction if other == item else 1 - destination_fraction
                    if (other == item or graph.twin[other] == item) and until >= fraction:
                        best, direct, enter, leave = whole * (until - fraction), item, fraction, until
            low, high = (graph.end_first[terminal], graph.end_first[terminal + 1]) if side else (0, 1)
            for index in range(low, high):
                state = graph.end_states[index] if side else graph.start_state[terminal]
                if cost < np.inf and (work.stamp[side, state] != now or cost < work.distance[side, state]):
                    work.stamp[side, state], work.distance[side, state] = now, cost
                    work.parent[side, state, 0], work.parent[side, state, 1] = -1, item
                    sizes[side] = push(work.heap_keys[side], work.heap_states[side], sizes[side], cost, state)
                    if side and work.stamp[0, state] == now and cost + work.distance[0, state] < best:
                        best, meeting = cost + work.distance[0, state], state
            if item < 0 or graph.twin[item] < 0:
                break
            terminal, fraction = n_nodes + graph.twin[item], 1 - fraction
    while sizes[0] and sizes[1] and work.heap_keys[0, 0] + work.heap_keys[1, 0] < best:
        side = int(sizes[1] < sizes[0])
        keys, states = work.heap_keys[side], work.heap_states[side]
        reached, state = keys[0], states[0]
        size = pop(keys, states, sizes[side])
        if reached <= work.distance[side, state]:
            for arc in range(work.first[side, state], work.first[side, state + 1]):
                there, item = work.arcs[side, arc, 0], work.arcs[side, arc, 1]
                known = work.distance[side, there] if work.stamp[side, there] == now else np.inf
                if known <= reached:
                    continue
                cost = reached + max(table.cost(draw, item), 0.0)
                if cost < known:
                    work.stamp[side, there], work.distance[side, there] = now, cost
                    work.parent[side, there, 0], work.parent[side, there, 1] = state, item
                    size = push(keys, states, size, cost, there)
                    if work.stamp[1 - side, there] == now and cost + work.distance[1 - side, there] < best:
                        best, meeting = cost + work.distance[1 - side, there], there
        sizes[side] = size
    if meeting < 0:
        return np.full(int(direct >= 0), direct, dtype=np.int64), enter, leave, best
    counts = np.zeros(2, dtype=np.int64)
    for side in range(2):
        state = meeting
        while state >= 0:
            if work.parent[side, state, 1] >= 0:
                work.heap_states[side, counts[side]] = work.parent[side, state, 1]
                counts[side] += 1
            state = work.parent[side, state, 0]
    items = np.empty(counts[0] + counts[1], dtype=np.int64)
    for index in range(counts[0]):
        items[counts[0] - 1 - index] = work.heap_states[0, index]
    for index in range(counts[1]):
        items[counts[0] + index] = work.heap_states[1, index]
    enter, leave = 0.0, 1.0
    if origin >= n_nodes:
        enter = origin_fraction if items[0] == origin - n_nodes else 1 - origin_fraction
    if destination >= n_nodes:
        leave = destination_fraction if items[-1] == destination - n_nodes else 1 - destination_fraction
    return items, enter, leave, best
