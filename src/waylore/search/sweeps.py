"""The steps of the lazy search. Each is one short loop with no branch that depends on a cost.

Dijkstra's queue settles one state at a time, and the processor guesses wrong at nearly every step. A sweep
takes the nearer part of the frontier all at once. A label that improves later joins the frontier again,
which repeats about a tenth of the work on roads and keeps the result exact.
"""

from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.draws import Draw
from waylore.kernels.branchless import at_least, pick, signed, unsigned
from waylore.kernels.compiled import inlined
from waylore.kernels.vectorised import prefetch, raw, wide_loop
from waylore.search.layout import BLOCK, SweptGraph

QUEUED = 1 << 31
PREVIOUS = QUEUED - 1
_ITEM = -(1 << 32)


class Labels(NamedTuple):
    """What a search knows. Two views of one array put a label's cost and link on the same cache line."""

    reached: Floats
    """At `2 * label`, the cost so far. Infinite between searches."""
    links: Ints
    """At `2 * label`, `item << 32 | QUEUED | previous label`. A seed is its own previous label."""
    touched: Array


class Sweep(NamedTuple):
    """One sweep's labels, the arcs that leave them, and for each arc its label and its drawn cost."""

    taken: Array
    arcs: Ints
    sources: Array
    drawn: Floats


@inlined
def offer(
    labels: Labels, frontier: Array, size: int, n_touched: int, label: int, cost: float, link: int
) -> tuple[int, int]:
    """Keep the cost if it is the label's best. Returns the new sizes of the frontier and of `touched`."""
    reached, links = raw(labels.reached), raw(labels.links)
    known, old_link = reached[2 * label], links[2 * label]
    better = cost < known
    reached[2 * label] = pick(better, cost, known)
    links[2 * label] = pick(better, link | QUEUED, old_link)
    frontier[size] = raw(labels.touched)[n_touched] = label
    return size + (better & (old_link & QUEUED == 0)), n_touched + (better & (known == np.inf))


@inlined
def take_nearest(labels: Labels, sweep: Sweep, frontier: Array, size: int, limit: float) -> int:
    """Move the labels up to `limit` from the frontier to the sweep, and return how many stay."""
    reached, taken = raw(labels.reached), raw(sweep.taken)
    kept = 0
    for index in range(size):
        label = frontier[index]
        frontier[kept] = taken[index - kept] = label
        kept += reached[2 * label] > limit
    return kept


@inlined
def collect_arcs(
    layout: SweptGraph, side: int, labels: Labels, sweep: Sweep, n_taken: int, best: float, meeting: int
) -> tuple[int, float, int]:
    """List the arcs that could improve a label. Returns their count, the best path's cost and its label."""
    reached, first, arcs = raw(labels.reached), raw(layout.first[side]), raw(layout.arcs)
    for index in range(n_taken):  # On a large map each list waits for memory, so let the waits overlap.
        prefetch(arcs, first[raw(sweep.taken)[index] >> 1])
    count = 0
    for index in range(n_taken):
        label = signed(raw(sweep.taken)[index])
        cost = reached[2 * label]
        raw(labels.links)[2 * label] &= ~QUEUED
        if cost + reached[2 * (label ^ 1)] < best:
            best, meeting = cost + reached[2 * (label ^ 1)], label
        block, end = signed(first[label >> 1]), signed(first[(label >> 1) + 1])
        while block < end:
            for offset in range(BLOCK):
                arc = arcs[block + offset]
                raw(sweep.arcs)[count], raw(sweep.sources)[count] = arc, label
                count += cost < reached[2 * unsigned(arc)]
            block += BLOCK
    return count, best, meeting


@wide_loop
def _write_costs(index: int, table: Any, draw: Draw, arcs: Ints, drawn: Floats) -> None:
    drawn[index] = at_least(table.cost(draw, unsigned(arcs[index] >> 32)), 0.0)


@inlined
def draw_costs(table: Any, draw: Draw, sweep: Sweep, n_arcs: int) -> None:
    for index in range(n_arcs):
        table.announce(unsigned(raw(sweep.arcs)[index] >> 32))
    _write_costs(n_arcs, (table, draw, raw(sweep.arcs), raw(sweep.drawn)))


@inlined
def relax(
    labels: Labels, sweep: Sweep, n_arcs: int, frontier: Array, size: int, n_touched: int
) -> tuple[int, int]:
    for index in range(n_arcs):
        arc, source = raw(sweep.arcs)[index], raw(sweep.sources)[index]
        cost = raw(labels.reached)[2 * source] + raw(sweep.drawn)[index]
        size, n_touched = offer(labels, frontier, size, n_touched, arc & PREVIOUS, cost, arc & _ITEM | source)
    return size, n_touched


@inlined
def nearest(labels: Labels, frontier: Array, size: int) -> float:
    lowest = np.inf
    for index in range(size):
        cost = raw(labels.reached)[2 * frontier[index]]
        lowest = pick(cost < lowest, cost, lowest)
    return lowest
