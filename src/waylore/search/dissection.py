"""An order for the hierarchy of a turn graph: nested dissection of the roads by small cuts.

The vertices of a turn graph are directed roads, so the roads that cross a cut separate it (Buchhold, Wagner,
Zeitz and Zündorf, "Customizable Contraction Hierarchies with Turn Costs").
"""

import numpy as np

from waylore.arrays import Array, Bools, Ints
from waylore.kernels.compiled import lean_kernel
from waylore.search.cuts import bisect_parts

_MERGING_ROUNDS = 12


def dissection_order(n_nodes: int, tail: Array, head: Array) -> Array:
    """The indices of the arcs `tail[i] -> head[i]`, from the least important to the most."""
    tail, head = tail.astype(np.int64), head.astype(np.int64)
    # An arc's level grows with the piece of the map that it splits. Loops keep the lowest.
    level = np.zeros(len(tail), dtype=np.int64)
    arcs = np.flatnonzero(tail != head)
    tail, head = tail[arcs], head[arcs]

    for step in range(1, _MERGING_ROUNDS + 1):
        merged = np.arange(n_nodes)
        one, other, width = _links(tail, head)
        degree = np.bincount(one, width, n_nodes) + np.bincount(other, width, n_nodes)
        _merge_pairs(one, other, 2 * width >= np.minimum(degree[one], degree[other]), merged)
        inside = merged[tail] == merged[head]
        level[arcs[inside]] = 2 * step + (tail < head)[inside]
        arcs, tail, head = arcs[~inside], merged[tail[~inside]], merged[head[~inside]]

    step += n_nodes
    while len(arcs):
        number, side = bisect_parts(n_nodes, *_links(tail, head))
        cut = side[tail] != side[head]
        # No shortcut joins two arcs that cross a cut the same way, if they all rank below the others.
        level[arcs[cut]] = 2 * step + side[tail[cut]]
        arcs, tail, head = arcs[~cut], number[tail[~cut]], number[head[~cut]]
        n_nodes, step = int(number.max()) + 1, step - 1
    return np.argsort(level, kind="stable").astype(np.int32)


def _links(tail: Ints, head: Ints) -> tuple[Ints, Ints, Ints]:
    """Each pair of nodes that arcs join, and how many do."""
    pairs, width = np.unique(np.minimum(tail, head) << 32 | np.maximum(tail, head), return_counts=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, width


@lean_kernel
def _merge_pairs(one: Ints, other: Ints, harmless: Bools, merged: Ints) -> None:
    """Merge each node with at most one neighbour. That shrinks dead ends and chains, and widens no cut."""
    for link in range(len(one)):
        if harmless[link] and merged[one[link]] == one[link] and merged[other[link]] == other[link]:
            merged[one[link]] = merged[other[link]] = ~one[link]
    for node in range(len(merged)):
        merged[node] = max(merged[node], ~merged[node])
