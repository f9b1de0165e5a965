"""The trees that hang off a graph. A path has no business in one unless it starts or stops there."""

import numpy as np

from waylore.arrays import Array
from waylore.search.graph import Links

_DEEPEST = 12


def dead_end_depths(links: Links) -> Array:
    """Per state, how many steps lead out of its dead end: 0 if it is in none.

    States with a single neighbour are peeled off a few times over. What is left counts as no dead end.
    """
    degree = np.diff(links.first)
    # Of a state with one neighbour left, this sum is that neighbour.
    neighbour_sum = np.bincount(links.owners, weights=links.others, minlength=len(degree)).astype(np.int64)
    rounds: list[tuple[Array, Array]] = []
    leaves = np.flatnonzero(degree == 1)
    while len(leaves) and len(rounds) < _DEEPEST:
        leaves = leaves[degree[neighbour_sum[leaves]] > 1]
        stems = neighbour_sum[leaves]
        np.subtract.at(degree, stems, 1)
        np.subtract.at(neighbour_sum, stems, leaves)
        rounds.append((leaves, stems))
        leaves = np.unique(stems[degree[stems] == 1])
    depth = np.zeros(len(degree), dtype=np.uint8)
    for leaves, stems in reversed(rounds):
        depth[leaves] = depth[stems] + 1
    return depth
