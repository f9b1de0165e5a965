"""The graph that searches run on, and the places where a path may start and end."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Ints
from waylore.search.depth_first import walk

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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
    """A path to terminal t stops in `end_states[end_first[t]:end_first[t + 1]]`: for an item, its tails."""


class Place(NamedTuple):
    terminal: int
    fraction: float = 0.0
    """Inside an item, how far along it."""


def group_by(keys: Array, n_keys: int) -> tuple[Ints, Ints]:
    """`(first, order)` such that `order[first[k]:first[k + 1]]` are the positions where `keys` is k."""
    first = np.zeros(n_keys + 1, dtype=np.int64)
    np.cumsum(np.bincount(keys, minlength=n_keys), out=first[1:])
    # Sorting keys and positions as one number is several times as fast as a stable argsort.
    return first, np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF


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


def adjacency(n_nodes: int, tail: Ints, head: Ints) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(tail), dtype=bool), (tail, head)), shape=(n_nodes, n_nodes))


class Links(NamedTuple):
    """Node v leads to `others[first[v]:first[v + 1]]`."""

    first: Ints
    others: Ints

    @classmethod
    def along(cls, n_nodes: int, tail: Array, head: Array) -> "Links":
        first, order = group_by(tail, n_nodes)
        return cls(first, head[order].astype(np.int64, copy=False))

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))


def neighbours(graph: Graph) -> Links:
    """Which states an arc joins, whichever way it leads: each once, and no state with itself."""
    apart = graph.arc_tail != graph.arc_head
    tail, head = graph.arc_tail[apart].astype(np.int64), graph.arc_head[apart].astype(np.int64)
    pairs = np.sort(np.concatenate([tail << 32 | head, head << 32 | tail]))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return Links(np.searchsorted(pairs, np.arange(graph.n_states + 1) << 32), pairs & 0xFFFFFFFF)


def depth_first_numbers(links: Links) -> Ints:
    """A numbering under which most neighbours are close."""
    return walk(*links, np.arange(len(links.first) - 1))[0]


def strong_parts(n_nodes: int, tail: Array, head: Array) -> Ints:
    """Per node, one node of its strongly connected part, the same for all of that part."""
    return walk(*Links.along(n_nodes, tail, head), np.arange(n_nodes))[1]


def reachable(n_nodes: int, tail: Array, head: Array, source: int) -> Bools:
    return walk(*Links.along(n_nodes, tail, head), np.array([source], dtype=np.int64))[0] >= 0
