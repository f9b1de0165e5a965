"""The graph that searches run on, and the places where a path may start and end."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from waylore.arrays import Array, Bools, Ints


class Graph(NamedTuple):
    """Arcs between states. Several arcs may stand for one item, and then share its cost.

    In a plain graph each node is a state. A turn restriction adds states that remember how a node was
    reached. A *terminal* is where a path may start or end: terminal v is node v, and terminal
    `n_nodes + i` is the inside of item i.
    """

    n_nodes: int
    n_states: int
    arc_tail: Ints
    arc_head: Ints
    arc_item: Ints
    twin: Ints
    """Per item, the item that covers the same ground the other way, or -1."""
    start_state: Ints
    """Per terminal, the first state of a path from there. From inside an item, it is one at its head."""
    end_first: Ints
    end_states: Ints
    """A path to terminal t may stop in `end_states[end_first[t]:end_first[t + 1]]`: for an item, its tails."""


class Place(NamedTuple):
    terminal: int
    fraction: float = 0.0
    """Inside an item, how far along it."""


def group_by(keys: Array, n_keys: int) -> tuple[Ints, Ints]:
    """`(first, order)` such that `order[first[k]:first[k + 1]]` are the positions where `keys` is k."""
    first = np.zeros(n_keys + 1, dtype=np.int64)
    np.cumsum(np.bincount(keys, minlength=n_keys), out=first[1:])
    return first, np.argsort(keys, kind="stable")


def plain_graph(n_nodes: int, tail: Ints, head: Ints, twin: Ints | None = None) -> Graph:
    """One state per node, and one arc per item."""
    nodes, items = np.arange(n_nodes), np.arange(len(tail))
    return Graph(
        n_nodes=n_nodes,
        n_states=n_nodes,
        arc_tail=tail,
        arc_head=head,
        arc_item=items,
        twin=np.full(len(tail), -1) if twin is None else twin,
        start_state=np.concatenate([nodes, head]),
        end_first=np.arange(n_nodes + len(tail) + 1),
        end_states=np.concatenate([nodes, tail]),
    )


def adjacency(n_nodes: int, tail: Ints, head: Ints) -> csr_array:
    return csr_array((np.ones(len(tail), dtype=bool), (tail, head)), shape=(n_nodes, n_nodes))


def neighbours(graph: Graph) -> csr_array:
    """Which states an arc joins, whichever way it leads. No state is its own neighbour."""
    apart = graph.arc_tail != graph.arc_head
    tail, head = graph.arc_tail[apart], graph.arc_head[apart]
    return adjacency(graph.n_states, np.concatenate([tail, head]), np.concatenate([head, tail]))


def reachable(n_nodes: int, tail: Ints, head: Ints, source: int) -> Bools:
    reached = np.zeros(n_nodes, dtype=bool)
    reached[breadth_first_order(adjacency(n_nodes, tail, head), source, return_predecessors=False)] = True
    return reached
