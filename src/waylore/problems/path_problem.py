"""What the problems share whose solutions are paths."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Ints
from waylore.checks import whole_number
from waylore.errors import InputError, NoRoute
from waylore.problems.base import Problem
from waylore.problems.edge_list import edge_list
from waylore.search.graph import reachable


class PathProblem(Problem):
    """A checked graph with two ends. Nodes are renumbered from 0, so labels may be sparse."""

    def __init__(self, tail: ArrayLike, head: ArrayLike, source: int, target: int) -> None:
        self.node_labels, self.tail, self.head = edge_list(tail, head)
        self.n_items, self.n_nodes = len(self.tail), len(self.node_labels)
        self.source, self.target = self._node(source, "source"), self._node(target, "target")

    def _node(self, label: int, name: str) -> int:
        if isinstance(label, float | np.floating) and float(label).is_integer():  # As from a loaded table.
            label = int(label)
        label = whole_number(label, name)
        if not self.n_nodes or label > self.node_labels[-1]:
            raise InputError(f"{name} is node {label}, which no edge touches; give a node of the graph.")
        node = int(np.searchsorted(self.node_labels, label))
        if self.node_labels[node] != label:
            raise NoRoute(f"No path: {name} is node {label}, which no edge touches.")
        return node

    def _usable_arcs(self, tail: Ints, head: Ints) -> Ints:
        """Those on a walk that leaves the source once and stops on reaching the target."""
        arcs = np.flatnonzero((tail != head) & (head != self.source) & (tail != self.target))
        tails, heads = tail[arcs], head[arcs]
        from_source = reachable(self.n_nodes, tails, heads, self.source)
        to_target = reachable(self.n_nodes, heads, tails, self.target)
        usable: Ints = arcs[from_source[tails] & to_target[heads]]
        return usable

    def _no_route(self) -> NoRoute:
        source, target = self.node_labels[[self.source, self.target]]
        return NoRoute(f"No path leads from node {source} to node {target}; check the edges' directions.")
