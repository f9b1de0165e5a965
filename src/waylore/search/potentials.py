"""Distances to a set of targets, worked out only where an A* search asks (Strasser and Zeitz, 2021).

A cheapest path climbs the hierarchy and then descends. `aim` finds all descents to the targets, and

    potential(v) = min(descent(v), min over arcs v -> w that climb of cost(v, w) + potential(w))
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.kernels.branchless import signed
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.kernels.vectorised import raw
from waylore.search.hierarchy import Hierarchy, Upward
from waylore.search.metric import BELOW_ROUNDING, Metric
from waylore.search.rows import BOUNDS, better, column, columns, load, make_rows, plus, store, unreachable
from waylore.search.upward import UpwardSearch, climb, make_upward_search, offer

_N_DESCENTS, _N_KNOWN = range(2)


class Potentials(NamedTuple):
    """One thread's memory of the current targets."""

    search: UpwardSearch
    """Its rows hold a rank's descent at first, and its potential once that is known."""
    is_known: Array
    known: Array
    stack: Array
    counts: Ints
    seed: Array
    seed_columns: Array


def make_potentials(hierarchy: Hierarchy) -> Potentials:
    size, seed = len(hierarchy.rank), make_rows(1, BOUNDS)
    return Potentials(
        search=make_upward_search(size, BOUNDS),
        is_known=np.zeros(size, dtype=np.uint8),
        known=np.empty(size, dtype=np.uint32),
        stack=np.empty(2 * size, dtype=np.uint32),
        counts=np.zeros(2, dtype=np.int64),
        seed=seed,
        seed_columns=columns(seed)[0],
    )


@lean_kernel
def aim(metric: Metric, potentials: Potentials, vertices: Ints, initial: Floats) -> None:
    """Forget the last targets. `initial` has a row per new one: what is left to pay there, in each metric."""
    search, counts = potentials.search, potentials.counts
    for rank in search.visited[: counts[_N_DESCENTS]]:
        store(search.reached, rank, unreachable(search.reached))
    for rank in potentials.known[: counts[_N_KNOWN]]:
        store(search.reached, rank, unreachable(search.reached))
        potentials.is_known[rank] = False
    for index in range(len(vertices)):
        for which in range(4):
            left = initial[index, which] if which < initial.shape[1] else 0.0
            potentials.seed_columns[which] = left * BELOW_ROUNDING
        offer(search, metric.rank[vertices[index]], load(potentials.seed, 0))
    counts[_N_DESCENTS], counts[_N_KNOWN] = climb(metric.down, metric.down_rows, search), 0


@inlined
def potential(metric: Metric, potentials: Potentials, vertex: int) -> tuple[float, float, float, float]:
    """The vertex's distance to the targets in each metric."""
    rank = raw(metric.rank)[vertex]
    if not potentials.is_known[rank]:
        _work_out(metric.up, metric.up_rows, potentials, rank)
    row = load(potentials.search.reached, rank)
    return column(row, 0), column(row, 1), column(row, 2), column(row, 3)


@inlined
def _work_out(up: Upward, up_rows: Array, potentials: Potentials, start: int) -> None:
    """Depth first: a rank waits on the stack, at the arc whose head is not known yet."""
    reached, is_known, stack = potentials.search.reached, raw(potentials.is_known), raw(potentials.stack)
    first, higher, count = raw(up.first), raw(up.higher), potentials.counts[_N_KNOWN]
    rank, arc, depth = signed(start), signed(first[start]), 0
    while True:
        row, end = load(reached, rank), signed(first[rank + 1])
        while arc < end and is_known[higher[arc]]:
            row = better(row, plus(load(up_rows, arc), load(reached, higher[arc])))
            arc += 1
        store(reached, rank, row)
        if arc < end:
            stack[depth], stack[depth + 1], depth = rank, arc, depth + 2
            rank = signed(higher[arc])
            arc = signed(first[rank])
            continue
        is_known[rank], raw(potentials.known)[count], count = True, rank, count + 1
        if depth == 0:
            break
        depth -= 2
        rank, arc = signed(stack[depth]), signed(stack[depth + 1])
    potentials.counts[_N_KNOWN] = count
