"""Totals from many places to many, by buckets (Knopp, Sanders, Schultes, Schulz and Wagner, 2007).

Each target leaves its descents in the buckets of the ranks that they start from. A source climbs, and reads
the buckets that it passes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Ints
from waylore.kernels.compiled import inlined, threaded_kernel
from waylore.kernels.vectorised import raw
from waylore.search.graph import group_by
from waylore.search.hierarchy import Upward, with_room
from waylore.search.metric import Metric
from waylore.search.rows import TOTALS, better, columns, load, make_rows, plus, store, unreachable
from waylore.search.upward import UpwardSearch, climb, make_upward_search, offer

_CELLS_PER_BLOCK = 2**16


class SeedSets(NamedTuple):
    """Place p is any of `vertices[first[p]:first[p + 1]]`, each with the totals between it and the place."""

    first: Ints
    vertices: Ints
    rows: Array


class Buckets(NamedTuple):
    first: Ints
    """Per rank, into the others."""
    targets: Array
    rows: Array


def table_blocks(metric: Metric, sources: SeedSets, targets: SeedSets) -> Iterator[tuple[slice, Array]]:
    """Some sources at a time, with their totals by source, target and column. Infinite without a path."""
    search = make_upward_search(len(metric.rank), TOTALS)
    buckets = _fill_buckets(metric, search, targets)
    n_sources, n_targets = len(sources.first) - 1, len(targets.first) - 1
    step = max(_CELLS_PER_BLOCK // max(n_targets, 1), 1)
    for begin in range(0, n_sources, step):
        end = min(begin + step, n_sources)
        cells = make_rows((end - begin) * n_targets, TOTALS, np.inf)
        _read_buckets(metric, search, sources, begin, end, buckets, cells)
        yield slice(begin, end), columns(cells).reshape(end - begin, n_targets, columns(cells).shape[1])


def _fill_buckets(metric: Metric, search: UpwardSearch, targets: SeedSets) -> Buckets:
    ranks, owners, rows = _list_descents(metric, search, targets)
    first, order = group_by(ranks, len(metric.rank))
    by_rank = make_rows(len(order), TOTALS)
    np.take(columns(rows), order, axis=0, out=columns(by_rank), mode="clip")
    return Buckets(first, owners[order], by_rank)


@inlined
def _climb_from(
    rank: Array, arcs: Upward, rows: Array, search: UpwardSearch, seeds: SeedSets, place: int
) -> int:
    for seed in range(seeds.first[place], seeds.first[place + 1]):
        offer(search, rank[seeds.vertices[seed]], load(seeds.rows, seed))
    return climb(arcs, rows, search)


@threaded_kernel
def _list_descents(metric: Metric, search: UpwardSearch, targets: SeedSets) -> tuple[Array, Array, Array]:
    ranks, owners, rows, count = np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0, TOTALS), 0
    for target in range(len(targets.first) - 1):
        n_visited = _climb_from(metric.rank, metric.down, metric.down_rows, search, targets, target)
        room = count + n_visited
        ranks, owners, rows = with_room(ranks, room), with_room(owners, room), with_room(rows, room)
        for rank in search.visited[:n_visited]:
            ranks[count], owners[count] = rank, target
            store(rows, count, load(search.reached, rank))
            store(search.reached, rank, unreachable(rows))
            count += 1
    return ranks[:count], owners[:count], rows[:count]


@threaded_kernel
def _read_buckets(
    metric: Metric,
    search: UpwardSearch,
    sources: SeedSets,
    begin: int,
    end: int,
    buckets: Buckets,
    cells: Array,
) -> None:
    n_targets, targets = len(cells) // (end - begin), raw(buckets.targets)
    for source in range(begin, end):
        n_visited = _climb_from(metric.rank, metric.up, metric.up_rows, search, sources, source)
        for rank in search.visited[:n_visited]:
            row = load(search.reached, rank)
            store(search.reached, rank, unreachable(cells))
            for entry in range(buckets.first[rank], buckets.first[rank + 1]):
                cell = (source - begin) * n_targets + targets[entry]
                store(cells, cell, better(load(cells, cell), plus(row, load(buckets.rows, entry))))
