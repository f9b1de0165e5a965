"""A checked list of edges, and the forests in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Ints
from waylore.checks import indices
from waylore.errors import InputError
from waylore.kernels.compiled import inlined, kernel


class EdgeList(NamedTuple):
    """Nodes are renumbered from 0; `labels` holds the user's numbers."""

    labels: Ints
    tail: Ints
    head: Ints

    def arcs(self) -> tuple[Ints, Ints]:
        """The tails and heads of each edge forwards, then of each edge backwards."""
        return np.concatenate([self.tail, self.head]), np.concatenate([self.head, self.tail])

    def components(self) -> Ints:
        """Per node, a name for its connected part."""
        return self.forest(np.arange(len(self.tail)))[1]

    def forest(self, order: Ints) -> tuple[Ints, Ints]:
        """The edges of `order` that close no cycle with earlier ones, and a name for each node's tree."""
        return kruskal(len(self.labels), self.tail, self.head, order)


def edge_list(tail: ArrayLike, head: ArrayLike) -> EdgeList:
    tails, heads = indices(tail, "tail"), indices(head, "head")
    if len(tails) != len(heads):
        raise InputError(f"tail has {len(tails)} values and head {len(heads)}; give both for each edge.")
    labels, nodes = np.unique(np.concatenate([tails, heads]), return_inverse=True)
    return EdgeList(labels, nodes[: len(tails)], nodes[len(tails) :])


@inlined
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def kruskal(n_nodes: int, tail: Ints, head: Ints, order: Ints) -> tuple[Ints, Ints]:
    parent, picked, count = np.arange(n_nodes), np.empty(n_nodes, dtype=np.int64), 0
    for edge in order:
        one, other = _root(parent, tail[edge]), _root(parent, head[edge])
        if one != other:
            parent[one], picked[count] = other, edge
            count += 1
    for node in range(n_nodes):
        parent[node] = _root(parent, node)
    return picked[:count], parent
