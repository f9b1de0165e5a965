"""Sixteen paths from one pass over a hierarchy, each under a draw of its own."""

import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.draws import AT_MEAN, LANES, CostTable, Draw
from waylore.kernels.branchless import at_least, pick, unsigned
from waylore.kernels.compiled import EntryPoints, inlined, lean_kernel
from waylore.kernels.vectorised import raw, scratch, wide_loop
from waylore.search.ends import Path, Spot
from waylore.search.graph import Graph
from waylore.search.hierarchy import FREE_ARC, Hierarchy
from waylore.search.hierarchy_query import (
    HierarchyQuery,
    close_triangles,
    list_ancestors,
    make_query,
    meet,
    read_path,
    set_out,
)
from waylore.search.rows import copy_row, fill_row

# The rows of this many edges stay in the second-level cache while they are cleared, drawn and lowered.
_BLOCK_EDGES = 512
_ITEMS_AHEAD = 12
_DRAW = np.dtype([("kind", "i8"), ("key", "i8"), ("level", "f8"), ("lane", "i8")])
_SPOT = np.dtype([("terminal", "i8"), ("fraction", "f8")])
_REQUESTS = struct.Struct("qqdq" * LANES + "qd" * 2 * LANES)


class Pass(NamedTuple):
    """The plan of a pass, its requests and its results."""

    blocks: Ints
    """Rows of where each block's slots, `drawn_slots` and triangles begin."""
    drawn_slots: Array
    dead_end_slots: Array
    draws: Array
    spots: Array
    """The origins, then the destinations."""
    items: Ints
    results: Floats
    """Rows of where a path's items stop, and its entry, exit and cost."""


class LaneSearch:
    """Costs are added in single precision. Each call takes 1 to `LANES` requests."""

    def __init__(self, graph: Graph, hierarchy: Hierarchy) -> None:
        self._requests = bytearray(_REQUESTS.size)
        self._pass = _plan(hierarchy, self._requests)
        climb = make_query(graph, hierarchy, np.float32)
        self._entries = EntryPoints(_run_pass, (graph, hierarchy, climb, self._pass), (LANES,))

    def paths(
        self, table: CostTable, draws: Sequence[Draw], origins: Sequence[Spot], destinations: Sequence[Spot]
    ) -> list[Path]:
        spare = LANES - len(draws)
        idle = [(0, 0.0)] * spare
        fields = chain(*draws, *[AT_MEAN] * spare, *origins, *idle, *destinations, *idle)
        _REQUESTS.pack_into(self._requests, 0, *fields)
        n_items = self._entries.taking(table)(table, len(draws))
        items, start, paths = self._pass.items[:n_items].copy(), 0, []
        for stop, enter, leave, cost in self._pass.results[: len(draws)].tolist():
            paths.append((items[start : (start := int(stop))], enter, leave, cost))
        return paths


def _plan(hierarchy: Hierarchy, requests: bytearray) -> Pass:
    first_edge = hierarchy.first_edge[hierarchy.n_dead_ends :].astype(np.int64)
    block_edges = np.append(
        first_edge[np.unique(first_edge // _BLOCK_EDGES, return_index=True)[1]], first_edge[-1]
    )
    drawn_slots = np.flatnonzero(hierarchy.slot_item >= 0)
    blocks = [
        2 * block_edges,
        np.searchsorted(drawn_slots, 2 * block_edges),
        hierarchy.first_detour[block_edges],
    ]
    return Pass(
        blocks=np.column_stack(blocks),
        drawn_slots=drawn_slots.astype(np.uint32),
        dead_end_slots=np.empty(2 * hierarchy.n_dead_ends + 1, dtype=np.uint32),
        draws=np.frombuffer(requests, _DRAW, LANES),
        spots=np.frombuffer(requests, _SPOT, offset=LANES * _DRAW.itemsize),
        items=np.empty(LANES * (len(hierarchy.rank) + 2), dtype=np.int64),
        results=np.empty((LANES, 4)),
    )


@inlined
def _finish_cost(table: Any, draw: Draw, item: int, out: Array, row: int) -> None:
    cell = row * LANES + draw.lane
    out[cell] = at_least(np.float32(table.finish_cost(draw, item, np.float64(out[cell]))), np.float32(0))


@wide_loop
def _finish_four(
    lane: int, table: CostTable, draws: tuple[Array, ...], items: tuple[int, ...], out: Array
) -> None:
    """Four items at a time, so that the processor can overlap their long chains of arithmetic."""
    draw = Draw(draws[0][lane], draws[1][lane], draws[2][lane], lane)
    _finish_cost(table, draw, items[0], out, 0)
    _finish_cost(table, draw, items[1], out, 1)
    _finish_cost(table, draw, items[2], out, 2)
    _finish_cost(table, draw, items[3], out, 3)


@lean_kernel
def _draw_slots(table: Any, draws: Array, slots: Array, slot_item: Array, weights: Array) -> None:
    kinds, keys, levels, out = scratch(np.int64), scratch(np.int64), scratch(np.float64), scratch(np.float32)
    for lane in range(LANES):
        kinds[lane], keys[lane], levels[lane] = draws[lane].kind, draws[lane].key, draws[lane].level
    last, slot, item = len(slots) - 1, raw(slots), raw(slot_item)
    for index in range(0, len(slots), 4):
        four = slot[index], slot[min(index + 1, last)], slot[min(index + 2, last)], slot[min(index + 3, last)]
        items = (
            unsigned(item[four[0]]),
            unsigned(item[four[1]]),
            unsigned(item[four[2]]),
            unsigned(item[four[3]]),
        )
        for row in range(4):
            table.announce(unsigned(item[slot[min(index + _ITEMS_AHEAD + row, last)]]))
            table.start_costs_in_lanes(items[row], out, row)
        _finish_four(LANES, (table, (kinds, keys, levels), items, out))
        for row in range(4):
            copy_row(weights, four[row], out, row)


@lean_kernel
def _list_dead_end_slots(hierarchy: Hierarchy, visited: Array, slots: Array) -> int:
    """The only slots in dead ends that this pass will read: those that lead out from its ends."""
    count = 0
    for label in visited:
        if label >= 2 * hierarchy.n_dead_ends:
            break
        slots[count] = 2 * hierarchy.first_edge[label >> 1] + (label & 1)
        count += hierarchy.slot_item[slots[count]] >= 0
    return count


@lean_kernel
def _read_paths(count: int, graph: Graph, hierarchy: Hierarchy, climb: HierarchyQuery, plan: Pass) -> int:
    stop, results = 0, plan.results
    for lane in range(count):
        origin, destination = plan.spots[lane], plan.spots[LANES + lane]
        ends = (origin.terminal, origin.fraction), (destination.terminal, destination.fraction)
        length, results[lane, 1], results[lane, 2], results[lane, 3] = read_path(
            graph, hierarchy, climb, lane, ends[0], ends[1], plan.items[stop:]
        )
        results[lane, 0] = stop = stop + length
    return stop


@lean_kernel
def _run_pass(
    graph: Graph, hierarchy: Hierarchy, climb: HierarchyQuery, plan: Pass, table: CostTable, count: int
) -> int:
    for lane in range(count):
        request, origin, destination = plan.draws[lane], plan.spots[lane], plan.spots[LANES + lane]
        draw = Draw(request.kind, request.key, request.level, lane)
        table.prepare(draw)
        ends = (origin.terminal, origin.fraction), (destination.terminal, destination.fraction)
        set_out(table, draw, ends[0], ends[1], graph, hierarchy.rank, climb)
    n_visited = list_ancestors(hierarchy, climb)

    weights, slot_item = climb.weights, hierarchy.slot_item
    n_slots = _list_dead_end_slots(hierarchy, climb.visited[:n_visited], plan.dead_end_slots)
    _draw_slots(table, plan.draws, plan.dead_end_slots[:n_slots], slot_item, weights)
    for block in range(len(plan.blocks) - 1):
        begin, end = plan.blocks[block], plan.blocks[block + 1]
        for slot in range(begin[0], end[0]):
            fill_row(weights, slot, pick(raw(slot_item)[slot] == FREE_ARC, 0.0, np.inf))
        _draw_slots(table, plan.draws, plan.drawn_slots[begin[1] : end[1]], slot_item, weights)
        close_triangles(hierarchy, weights, begin[2], end[2])

    meet(hierarchy, climb, n_visited)
    return _read_paths(count, graph, hierarchy, climb, plan)
