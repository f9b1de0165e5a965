"""The search that every query of a hierarchy starts with: from some seeds, along arcs to higher ranks."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from waylore.arrays import Array
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.kernels.vectorised import raw
from waylore.search.hierarchy import Upward
from waylore.search.rows import better, load, make_rows, plus, store


class UpwardSearch(NamedTuple):
    reached: Array
    """Per rank, its row. Whoever reads the result makes the rows of `visited` infinite again."""
    waiting: Array
    """One bit per rank."""
    visited: Array


def make_upward_search(n_ranks: int, kind: np.dtype[Any]) -> UpwardSearch:
    waiting = np.zeros(n_ranks // 64 + 1, dtype=np.int64)
    return UpwardSearch(make_rows(n_ranks, kind, np.inf), waiting, np.empty(n_ranks, dtype=np.uint32))


@inlined
def offer(search: UpwardSearch, rank: int, row: Any) -> None:
    store(search.reached, rank, better(load(search.reached, rank), row))
    raw(search.waiting)[rank >> 6] |= 1 << (rank & 63)


@lean_kernel
def climb(arcs: Upward, rows: Array, search: UpwardSearch) -> int:
    """Carry what was offered upward. Lists the ranks in `visited`, lowest first, and returns their count."""
    waiting, count = raw(search.waiting), 0
    for word in range(len(search.waiting)):
        while waiting[word]:
            rank = np.uint32(64 * word + trailing_zeros(waiting[word]))
            waiting[word] &= waiting[word] - 1
            raw(search.visited)[count], count = rank, count + 1
            row = load(search.reached, rank)
            for arc in range(arcs.first[rank], arcs.first[rank + 1]):
                offer(search, raw(arcs.higher)[arc], plus(row, load(rows, arc)))
    return count
