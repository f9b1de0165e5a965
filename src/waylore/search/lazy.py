"""A search from both ends that asks for an item's cost only when it reaches that item."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Ints
from waylore.draws import CostTable, Draw
from waylore.kernels.branchless import pick, signed
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.kernels.vectorised import aligned_zeros, raw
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
from waylore.search.layout import SweptGraph, lay_out
from waylore.search.sweeps import (
    PREVIOUS,
    Labels,
    Sweep,
    collect_arcs,
    draw_costs,
    nearest,
    offer,
    relax,
    take_nearest,
)

# Taking a larger share of the frontier makes fewer sweeps, and more labels that must be corrected.
_BOLD_SHARE, _CAREFUL_SHARE = 0.5, 0.1
_MOST_TAKES_PER_LABEL = 1.3
_TAKEN_WHOLE = 12


class LazyWorkspace(NamedTuple):
    layout: SweptGraph
    labels: Labels
    sweep: Sweep
    seeds: Seeds
    frontiers: Array
    items: Ints


class Front(NamedTuple):
    """One side of a search."""

    side: int
    length: int
    lowest: float
    width: float
    """How far beyond `lowest` the next sweep takes labels."""
    forced: int
    """Sweeps to go until it has surely left its dead end, where the other side cannot come to meet it."""


def make_workspace(graph: Graph) -> LazyWorkspace:
    layout = lay_out(graph)
    # The steps write one place past the end of each list, in case the entry is to be kept.
    n_labels, n_arcs = 2 * graph.n_states + 1, len(layout.arcs) + 1
    records = aligned_zeros((n_labels, 2), np.float64)
    records[:, 0] = np.inf
    return LazyWorkspace(
        layout=layout,
        labels=Labels(records.ravel(), records.ravel().view(np.int64)[1:], np.empty(n_labels, np.uint32)),
        sweep=Sweep(
            taken=np.empty(n_labels, np.uint32),
            arcs=np.empty(n_arcs, np.int64),
            sources=np.empty(n_arcs, np.uint32),
            drawn=np.empty(n_arcs),
        ),
        seeds=room_for_seeds(graph),
        frontiers=np.empty((2, graph.n_states + 1), np.uint32),
        items=np.empty(n_labels + 1, np.int64),
    )


@inlined
def _set_out(
    table: CostTable, draw: Draw, side: int, place: Spot, graph: Graph, work: LazyWorkspace, n_touched: int
) -> tuple[Front, int]:
    seeds, frontier = work.seeds, raw(work.frontiers[side])
    size = depth = 0
    for index in range(list_seeds(graph, side, place, seeds)):
        state, item = seeds.states[index], seeds.items[index]
        label = 2 * work.layout.number[state] + side
        cost = part_cost(table, draw, item, seeds.shares[index])
        size, n_touched = offer(work.labels, frontier, size, n_touched, label, cost, item << 32 | label)
        depth = max(depth, signed(work.layout.depth[state]))
    return Front(side, size, 0.0, 0.0, depth + (depth > 0)), n_touched


@inlined
def _next_width(front: Front, n_taken: int, lowest: float, share: float) -> float:
    """Steer toward taking `share` of the frontier, whatever the scale of the costs."""
    factor = pick(n_taken < share * front.length, 1.2, 1 / 1.2)
    return float(max(front.width * factor, lowest - front.lowest))


@inlined
def _trace(links: Ints, label: int, items: Ints, position: int, step: int) -> int:
    """Write the items from the label back to its seed, and return the next free position."""
    while True:
        link = links[2 * label]
        items[position] = link >> 32
        if link & PREVIOUS == label:
            return position + (0 if link >> 32 == NO_ITEM else step)
        label, position = link & PREVIOUS, position + step


@lean_kernel
def search_lazily(
    graph: Graph, work: LazyWorkspace, table: CostTable, draw: Draw, origin: Spot, destination: Spot
) -> tuple[int, int, float, float, float, int]:
    """The path's span in `work.items`, its entry, exit and cost, and the number of costs drawn."""
    labels, sweep, items = work.labels, work.sweep, raw(work.items)
    table.prepare(draw)
    is_direct, item, enter, leave = within_one_item(graph, origin, destination)
    best = part_cost(table, draw, item, leave - enter) if is_direct else np.inf
    front, n_touched = _set_out(table, draw, 0, origin, graph, work, 0)
    other, n_touched = _set_out(table, draw, 1, destination, graph, work, n_touched)

    meeting, n_drawn, n_takes = -1, 0, 0
    while front.lowest + other.lowest < best or front.forced + other.forced > 0:
        if front.forced == 0 and (other.forced > 0 or other.length < front.length):
            front, other = other, front
        frontier = raw(work.frontiers[front.side])
        limit = np.inf if front.forced > 0 or front.length <= _TAKEN_WHOLE else front.lowest + front.width
        size = take_nearest(labels, sweep, frontier, front.length, limit)
        n_taken = front.length - size
        n_arcs, best, meeting = collect_arcs(work.layout, front.side, labels, sweep, n_taken, best, meeting)
        draw_costs(table, draw, sweep, n_arcs)
        size, n_touched = relax(labels, sweep, n_arcs, frontier, size, n_touched)
        lowest = nearest(labels, frontier, size)
        n_drawn, n_takes = n_drawn + n_arcs, n_takes + n_taken
        share = _BOLD_SHARE if n_takes < _MOST_TAKES_PER_LABEL * n_touched else _CAREFUL_SHARE
        width = _next_width(front, n_taken, lowest, share)
        front = Front(front.side, size, lowest, width, max(front.forced - 1, 0))

    if meeting >= 0:
        start = _trace(raw(labels.links), meeting & ~1, items, graph.n_states, -1) + 1
        stop = _trace(raw(labels.links), meeting | 1, items, graph.n_states + 1, 1)
        enter = fraction_on(graph, origin, items[start], 0.0)
        leave = fraction_on(graph, destination, items[stop - 1], 1.0)
    else:
        items[0], start, stop = item, 0, int(item != NO_ITEM and best < np.inf)
    for index in range(n_touched):
        label = raw(labels.touched)[index]
        raw(labels.reached)[2 * label], raw(labels.links)[2 * label] = np.inf, 0
    return start, stop, enter, leave, best, n_drawn
