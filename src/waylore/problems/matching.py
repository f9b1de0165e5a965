"""The cheapest matching in a bipartite graph: the assignment problem."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import indices
from waylore.errors import InputError, NoSolution
from waylore.highs import Formulation, sparse
from waylore.kernels.compiled import compiled_methods, lean_kernel
from waylore.problems.base import MAX_SOLUTIONS, Problem, too_many_solutions, unusable_item
from waylore.problems.oracle import solved_by
from waylore.search.graph import group_by, strong_parts
from waylore.search.heap import pop, push

# Rows of the scratch arrays, which have a column per right node.
_PRICE, _DISTANCE = range(2)
_MATCHED_BY, _REACHED_BY, _SETTLED_FOR, _TOUCHED = range(4)


@compiled_methods
class MatchingOracle(NamedTuple):
    chosen: Ints
    left: Ints
    right: Ints
    first: Ints
    by_left: Ints
    """The edges of left node l are `by_left[first[l] : first[l + 1]]`."""
    reals: Floats
    links: Ints
    heap_keys: Floats
    heap_values: Ints

    def find_cheapest(self, costs: Floats) -> int:
        return _assign(self, costs)


@lean_kernel
def _assign(graph: MatchingOracle, costs: Floats) -> int:
    """Match one left node after another along a shortest augmenting path (Jonker and Volgenant, 1987).

    Returns 0 if some left node cannot be matched. An infinite cost closes its edge.
    """
    reals, links, edge_of = graph.reals, graph.links, graph.chosen
    keys, nodes = graph.heap_keys, graph.heap_values
    for node in range(reals.shape[1]):
        reals[_PRICE, node], reals[_DISTANCE, node] = 0.0, np.inf
        links[_MATCHED_BY, node] = links[_SETTLED_FOR, node] = -1
    for start in range(len(edge_of)):
        here, offset, size, n_touched, end = start, 0.0, 0, 0, -1
        while here >= 0:
            for index in range(graph.first[here], graph.first[here + 1]):
                edge = graph.by_left[index]
                node = graph.right[edge]
                distance = offset + costs[edge] - reals[_PRICE, node]
                if distance < reals[_DISTANCE, node] and links[_SETTLED_FOR, node] != start:
                    if reals[_DISTANCE, node] == np.inf:
                        links[_TOUCHED, n_touched] = node
                        n_touched += 1
                    reals[_DISTANCE, node], links[_REACHED_BY, node] = distance, edge
                    size = push(keys, nodes, size, distance, node)
            while size and links[_SETTLED_FOR, nodes[0]] == start:
                size = pop(keys, nodes, size)
            if not size:
                return 0
            end = nodes[0]
            links[_SETTLED_FOR, end], edge = start, links[_MATCHED_BY, end]
            here = graph.left[edge] if edge >= 0 else -1
            offset = reals[_DISTANCE, end] - (costs[edge] - reals[_PRICE, end] if edge >= 0 else 0.0)
        for index in range(n_touched):
            node = links[_TOUCHED, index]
            reals[_PRICE, node] += min(reals[_DISTANCE, node] - offset, 0.0)
            reals[_DISTANCE, node] = np.inf
        while here != start:
            edge = links[_MATCHED_BY, end] = links[_REACHED_BY, end]
            here = graph.left[edge]
            end, edge_of[here] = graph.right[edge_of[here]], edge
    count = 0
    for edge in range(len(costs)):
        if links[_MATCHED_BY, graph.right[edge]] == edge:
            graph.chosen[count] = edge
            count += 1
    return count


class BipartiteMatching(Problem):
    """Edge i joins `left[i]` to `right[i]` and is item i. Every left node gets a right node of its own.

    The two sides are numbered apart, so left node 0 is not right node 0.
    """

    def __init__(self, left: ArrayLike, right: ArrayLike) -> None:
        lefts, rights = indices(left, "left"), indices(right, "right")
        if len(lefts) != len(rights) or not len(lefts):
            raise InputError(
                f"left has {len(lefts)} values and right {len(rights)}; give both for each edge, "
                "and at least one edge."
            )
        self._left, self._right = (np.unique(side, return_inverse=True)[1] for side in (lefts, rights))
        self.n_items = len(lefts)
        self._n_left, self._n_right = int(self._left.max()) + 1, int(self._right.max()) + 1
        first, by_left = (array.astype(np.int64) for array in group_by(self._left, self._n_left))
        self.oracle: MatchingOracle = MatchingOracle(
            np.zeros(self._n_left, dtype=np.int64),
            self._left,
            self._right,
            first,
            by_left,
            np.empty((2, self._n_right)),
            np.empty((4, self._n_right), dtype=np.int64),
            np.empty(self.n_items + 1),
            np.empty(self.n_items + 1, dtype=np.int64),
        )
        self._any_matching = self._solve(np.zeros(self.n_items))
        if not len(self._any_matching):
            raise NoSolution(
                f"No matching gives each of the {self._n_left} left nodes a right node of its own; "
                "add edges, or put the smaller side on the left."
            )

    def _solve(self, costs: Floats) -> Ints:
        return solved_by(self.oracle, costs)

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        item, costs = self._check_steering(item, costs)
        steered = np.where(self._left == self._left[item], np.inf, costs)
        steered[item] = 0.0
        if not len(items := self._solve(steered)):
            raise unusable_item(item)
        return items

    def usable_items(self) -> Ints:
        return self._usable.copy()

    @cached_property
    def _usable(self) -> Ints:
        """An edge moves a left node to another right node. It is usable if such moves can close a cycle."""
        partner = np.empty(self._n_left, dtype=np.int64)
        partner[self._left[self._any_matching]] = self._right[self._any_matching]
        # A chain of moves may also end at a free node, so the free nodes lead back to all through a hub.
        hub, free = self._n_right, np.setdiff1d(np.arange(self._n_right), partner)
        tail = np.concatenate([partner[self._left], free, np.full(self._n_left, hub)])
        head = np.concatenate([self._right, np.full(len(free), hub), partner])
        part = strong_parts(hub + 1, tail, head)
        return np.flatnonzero(part[partner[self._left]] == part[self._right])

    def all_solutions(self, limit: int = MAX_SOLUTIONS) -> list[Ints]:
        """Each matching found splits the rest by the first left node at which they differ from it."""
        # Marshall Hall's bound: with d edges at every left node there are d! matchings or more.
        pairs = np.unique(self._left * self._n_right + self._right)
        degree = int(np.bincount(pairs // self._n_right).min())
        if math.perm(degree, min(degree, self._n_left, 64)) > limit:
            raise too_many_solutions(limit)
        found, waiting = [], [(0, np.zeros(self.n_items), self._any_matching)]
        while waiting:
            fixed, costs, items = waiting.pop()
            found.append(items)
            for edge in items[np.argsort(self._left[items])][fixed:].tolist():
                costs[edge] = np.inf
                if len(other := self._solve(costs)):
                    waiting.append((self._left[edge], costs.copy(), other))
                costs[self._left == self._left[edge]] = np.inf
                costs[edge] = 0.0
                if len(found) + len(waiting) > limit:
                    raise too_many_solutions(limit)
        return found

    def formulation(self) -> Formulation:
        edges, n_rows = np.arange(self.n_items), self._n_left + self._n_right
        matrix = sparse(
            (n_rows, self.n_items), (self._left, edges, 1), (self._n_left + self._right, edges, 1)
        )
        return Formulation(matrix, lower=np.arange(n_rows) < self._n_left, upper=1)
