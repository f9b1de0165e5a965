"""Paths in a hierarchy whose slots hold costs: climb from both ends, meet, and unpack the shortcuts.

All lanes climb together through the ancestors of all their ends, since the costly top is common to them.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import DTypeLike

from waylore.arrays import Array, Ints
from waylore.draws import CostTable, Draw
from waylore.kernels.branchless import signed
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.kernels.vectorised import raw
from waylore.search.ends import (
    NO_ITEM,
    Seeds,
    Spot,
    fraction_on,
    list_seeds,
    part_cost,
    room_for_seeds,
    within_one_item,
)
from waylore.search.graph import Graph
from waylore.search.hierarchy import Hierarchy
from waylore.search.rows import fill_row, make_rows, min_plus, min_plus_tagged, width

_DIRECT = -1


class HierarchyQuery(NamedTuple):
    """Rows of costs, and the room for one query in each lane. A label is `2 * rank + side`."""

    weights: Array
    """Per slot."""
    reached: Array
    """Per label, infinite between queries. One more row holds each lane's best path so far."""
    via: Array
    """Per label, the slot that reached it, or `-2 - item` for a seed. The last row holds the meeting rank."""
    waiting: Array
    """One bit per label."""
    visited: Array
    seeds: Seeds
    stack: Array
    trail: Array
    trail_position: Array


def make_query(graph: Graph, hierarchy: Hierarchy, dtype: DTypeLike) -> HierarchyQuery:
    n_ranks = len(hierarchy.rank)
    return HierarchyQuery(
        weights=make_rows(len(hierarchy.slot_item), dtype, np.inf),
        reached=make_rows(2 * n_ranks + 1, dtype, np.inf),
        via=make_rows(2 * n_ranks + 1, f"i{np.dtype(dtype).itemsize}", 0),
        waiting=np.zeros(n_ranks // 32 + 1, dtype=np.int64),
        visited=np.empty(2 * n_ranks, dtype=np.uint32),
        seeds=room_for_seeds(graph),
        stack=np.empty(2 * n_ranks + 2, dtype=np.uint32),
        trail=np.empty(n_ranks + 1, dtype=np.uint32),
        trail_position=np.zeros(n_ranks, dtype=np.uint32),
    )


@lean_kernel
def close_triangles(hierarchy: Hierarchy, weights: Array, begin: int, end: int) -> None:
    """Lower each slot's cost to that of the best way through lower ranks."""
    corners, rows = raw(hierarchy.triangles), raw(weights)
    for index in range(begin, end):
        near, far, across = 2 * corners[3 * index], 2 * corners[3 * index + 1], 2 * corners[3 * index + 2]
        min_plus(rows, across, rows, near + 1, rows, far)
        min_plus(rows, across + 1, rows, far + 1, rows, near)


@inlined
def enlist(climb: HierarchyQuery, label: int) -> None:
    raw(climb.waiting)[label >> 6] |= 1 << (label & 63)


@lean_kernel
def set_out(
    table: CostTable,
    draw: Draw,
    origin: Spot,
    destination: Spot,
    graph: Graph,
    rank: Array,
    climb: HierarchyQuery,
) -> None:
    """Seed both sides in the draw's lane, and start from the path within one item if there is one."""
    reached, via, seeds, lanes = raw(climb.reached), raw(climb.via), climb.seeds, width(climb.reached)
    for side in range(2):
        for index in range(list_seeds(graph, side, destination if side else origin, seeds)):
            label = 2 * rank[seeds.states[index]] + side
            cost, cell = (
                part_cost(table, draw, seeds.items[index], seeds.shares[index]),
                label * lanes + draw.lane,
            )
            if cost < reached[cell]:
                reached[cell], via[cell] = cost, -2 - seeds.items[index]
                enlist(climb, label)
    is_direct, item, enter, leave = within_one_item(graph, origin, destination)
    cell = 2 * len(rank) * lanes + draw.lane
    reached[cell], via[cell] = part_cost(table, draw, item, leave - enter) if is_direct else np.inf, _DIRECT


@lean_kernel
def list_ancestors(hierarchy: Hierarchy, climb: HierarchyQuery) -> int:
    """Put the enlisted labels and their ancestors into `visited`, lowest first. Returns their count."""
    waiting, first_edge, count = raw(climb.waiting), raw(hierarchy.first_edge), 0
    for word in range(len(climb.waiting)):
        while waiting[word]:
            label = 64 * word + trailing_zeros(waiting[word])
            waiting[word] &= waiting[word] - 1
            raw(climb.visited)[count] = label
            count += 1
            if first_edge[label >> 1] < first_edge[(label >> 1) + 1]:
                parent = 2 * raw(hierarchy.slot_head)[2 * first_edge[label >> 1]] + (label & 1)
                enlist(climb, parent)
    return count


@lean_kernel
def meet(hierarchy: Hierarchy, climb: HierarchyQuery, n_visited: int) -> None:
    """Carry costs up through the ancestors. Only `via` and the row of best paths keep what was found."""
    weights, reached, via = raw(climb.weights), raw(climb.reached), raw(climb.via)
    first_edge, slot_head, best = raw(hierarchy.first_edge), raw(hierarchy.slot_head), 2 * len(hierarchy.rank)
    for index in range(n_visited):
        label = raw(climb.visited)[index]
        rank, side = label >> 1, label & 1
        for edge in range(signed(first_edge[rank]), signed(first_edge[rank + 1])):
            above, slot = 2 * slot_head[2 * edge] + side, 2 * edge + side
            min_plus_tagged(reached, above, reached, label, weights, slot, via, above, slot)
        min_plus_tagged(reached, best, reached, label, reached, label ^ 1, via, best, rank)
        fill_row(reached, label, np.inf)


@inlined
def halves(hierarchy: Hierarchy, weights: Array, slot: int, lane: int) -> tuple[int, int]:
    """The two slots whose costs add up to this one's, or -1 twice where it is an arc of the graph."""
    cells, lanes, detours, down = raw(weights), width(weights), raw(hierarchy.detours), slot & 1
    begin, end = raw(hierarchy.first_detour)[slot >> 1], raw(hierarchy.first_detour)[(slot >> 1) + 1]
    for index in range(signed(begin), signed(end)):
        first, second = 2 * detours[2 * index + down] + 1, 2 * detours[2 * index + 1 - down]
        if cells[first * lanes + lane] + cells[second * lanes + lane] == cells[slot * lanes + lane]:
            return first, second
    return -1, -1


@inlined
def _follow(hierarchy: Hierarchy, climb: HierarchyQuery, start: int, length: int, slot: int) -> int:
    """Add a slot to the trail, or cut out the loop that it closes, which zero costs allow."""
    head, trail = raw(hierarchy.slot_head)[slot], raw(climb.trail)
    earlier = signed(raw(climb.trail_position)[head])
    if head == start:
        return 0
    if earlier < length and raw(hierarchy.slot_head)[trail[earlier]] == head:
        return earlier + 1
    trail[length], raw(climb.trail_position)[head] = slot, length
    return length + 1


@inlined
def _unpack(hierarchy: Hierarchy, climb: HierarchyQuery, lane: int, meeting: int) -> tuple[int, int, int]:
    """Fill the trail with the path's arcs. Returns their count, and the partly driven first and last item."""
    via, lanes, stack, slot_head = (
        raw(climb.via),
        width(climb.via),
        raw(climb.stack),
        raw(hierarchy.slot_head),
    )
    start = stop = meeting
    depth = length = 0
    while via[2 * start * lanes + lane] >= 0:
        stack[depth] = via[2 * start * lanes + lane]
        start, depth = slot_head[stack[depth] ^ 1], depth + 1
    while depth or via[(2 * stop + 1) * lanes + lane] >= 0:
        if depth:
            depth -= 1
            slot = signed(stack[depth])
        else:
            slot = signed(via[(2 * stop + 1) * lanes + lane])
            stop = slot_head[slot]
        first, second = halves(hierarchy, climb.weights, slot, lane)
        while first >= 0:
            slot, stack[depth], depth = first, second, depth + 1
            first, second = halves(hierarchy, climb.weights, slot, lane)
        length = _follow(hierarchy, climb, start, length, slot)
    return length, -2 - via[2 * start * lanes + lane], -2 - via[(2 * stop + 1) * lanes + lane]


@lean_kernel
def read_path(
    graph: Graph,
    hierarchy: Hierarchy,
    climb: HierarchyQuery,
    lane: int,
    origin: Spot,
    destination: Spot,
    items: Ints,
) -> tuple[int, float, float, float]:
    """Write one lane's items. Returns their count, and the path's entry, exit and cost."""
    cell = 2 * len(hierarchy.rank) * width(climb.via) + lane
    cost, meeting = np.float64(climb.reached[cell]), signed(climb.via[cell])
    if meeting == _DIRECT:
        _, items[0], enter, leave = within_one_item(graph, origin, destination)
        return int(items[0] != NO_ITEM and cost < np.inf), enter, leave, cost
    length, items[0], last = _unpack(hierarchy, climb, lane, meeting)
    count = int(items[0] != NO_ITEM)
    for index in range(length):
        raw(items)[count] = raw(hierarchy.slot_item)[raw(climb.trail)[index]]
        count += raw(items)[count] >= 0
    items[count] = last
    count += last != NO_ITEM
    enter, leave = (
        fraction_on(graph, origin, items[0], 0.0),
        fraction_on(graph, destination, items[count - 1], 1.0),
    )
    return count, enter, leave, cost
