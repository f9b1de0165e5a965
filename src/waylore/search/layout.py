"""The graph as the lazy search reads it: both directions in one array, without the ways into dead ends."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Ints
from waylore.kernels.vectorised import aligned_zeros
from waylore.search.dead_ends import dead_end_depths
from waylore.search.graph import Graph, depth_first_numbers, group_by, neighbours

BLOCK = 4


class SweptGraph(NamedTuple):
    """A *label* is a state seen from one side: twice the state's `number`, plus 1 if from the destination."""

    number: Array
    """Per state, a number that is close to its neighbours' numbers."""
    depth: Array
    """Per state, its depth in a dead end."""
    first: Array
    arcs: Ints
    """`arcs[first[side, number]:first[side, number + 1]]` hold `item << 32 | next label`.

    Loops back to the label fill each list up to whole blocks, so that nearly all lists are equally long.
    """


def lay_out(graph: Graph) -> SweptGraph:
    links = neighbours(graph)
    number, depth = depth_first_numbers(links), dead_end_depths(links)

    here = np.concatenate([graph.arc_tail, graph.arc_head])
    there = np.concatenate([graph.arc_head, graph.arc_tail])
    # A path only leaves the origin's dead end, and only enters the destination's.
    kept = np.flatnonzero((depth[there] <= depth[here]) & (there != here))
    side, arc = np.divmod(kept, max(len(graph.arc_tail), 1))
    n_rows = graph.n_states + 1
    lists = side * n_rows + number[here[kept]]
    packed = graph.arc_item[arc].astype(np.int64) << 32 | 2 * number[there[kept]] + side

    tight_first, order = group_by(lists, 2 * n_rows)
    sizes = -(-np.diff(tight_first) // BLOCK) * BLOCK
    first = np.concatenate([[0], np.cumsum(sizes)])
    arcs = aligned_zeros((first[-1],), np.int64)
    arcs[:] = np.repeat(np.arange(2 * n_rows).reshape(-1, 2).T, sizes)
    arcs[np.arange(len(order)) + (first - tight_first)[lists[order]]] = packed[order]
    return SweptGraph(number.astype(np.uint32), depth, first[:-1].astype(np.uint32).reshape(2, -1), arcs)
