"""Steiner trees and forests with few terminals, by Dreyfus and Wagner's program over their subsets."""

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.kernels.compiled import kernel
from waylore.problems.edge_list import EdgeList
from waylore.search.graph import group_by
from waylore.search.heap import pop, push

_MAX_STATES = 20_000_000


def suits_subsets(n_nodes: int, groups: list[Ints]) -> bool:
    """Time triples with each terminal, but the integer program is quick only for a single tree."""
    n_terminals = sum(map(len, groups))
    return n_terminals <= (6 if len(groups) == 1 else 14) and n_nodes << n_terminals <= _MAX_STATES


class SubsetSolver:
    def __init__(self, graph: EdgeList, groups: list[Ints]) -> None:
        self._tail, self._head = graph.arcs()
        self._first, self._by_tail = group_by(self._tail, len(graph.labels))
        self._terminals = np.concatenate([np.empty(0, dtype=np.int64), *groups])
        # Bit i of a subset stands for terminal i. A forest's trees each serve a union of whole groups.
        unions, n_bits = [0], 0
        for group in groups:
            bits = (2 ** len(group) - 1) << n_bits
            unions += [union | bits for union in unions]
            n_bits += len(group)
        self._unions = np.array(unions)

    def solve(self, costs: Floats) -> Ints:
        chosen = costs < 0
        # The trifle on top keeps needless edges of zero cost out.
        weights = np.maximum(costs, 0.0) + 1e-10 * costs.min(where=costs > 0, initial=abs(costs.max()) or 1.0)
        price, origin = _trees(self._first, self._by_tail, self._head, weights, self._terminals)
        _mark_forest(price, origin, self._tail, self._unions, chosen)
        return chosen.nonzero()[0]


@kernel
def _trees(first: Ints, by_tail: Ints, head: Ints, weights: Floats, terminals: Ints) -> tuple[Floats, Ints]:
    """Per subset and node, the price of the cheapest tree that holds both, and how that tree came about.

    `origin` is 1 + the arc that extends a tree to the node, or minus one of two subsets whose trees meet
    there, or 0 for a lone terminal.
    """
    n_nodes, n_subsets = len(first) - 1, 1 << len(terminals)
    price = np.full((n_subsets, n_nodes), np.inf)
    origin = np.zeros((n_subsets, n_nodes), dtype=np.int64)
    keys, nodes = np.zeros(n_nodes + len(head) + 2), np.zeros(n_nodes + len(head) + 2, dtype=np.int64)
    for index in range(len(terminals)):
        price[1 << index, terminals[index]] = 0.0
    for subset in range(1, n_subsets):
        part = (subset - 1) & subset
        while part > subset ^ part:
            for node in range(n_nodes):
                joined = price[part, node] + price[subset ^ part, node]
                if joined < price[subset, node]:
                    price[subset, node], origin[subset, node] = joined, -part
            part = (part - 1) & subset
        size = 0
        for node in range(n_nodes):
            if price[subset, node] < np.inf:
                size = push(keys, nodes, size, price[subset, node], node)
        while size:
            reached, node = keys[0], nodes[0]
            size = pop(keys, nodes, size)
            for index in range(first[node], first[node + 1] if reached <= price[subset, node] else 0):
                arc = by_tail[index]
                extended = reached + weights[arc if arc < len(weights) else arc - len(weights)]
                if extended < price[subset, head[arc]]:
                    price[subset, head[arc]], origin[subset, head[arc]] = extended, 1 + arc
                    size = push(keys, nodes, size, extended, head[arc])
    return price, origin


@kernel
def _mark_forest(price: Floats, origin: Ints, tail: Ints, unions: Ints, chosen: Bools) -> None:
    """Split the groups among trees in the cheapest way, and mark those trees' edges."""
    total, last_tree = np.zeros(len(unions)), np.zeros(len(unions), dtype=np.int64)
    roots = np.zeros(len(unions), dtype=np.int64)
    for groups in range(1, len(unions)):
        roots[groups], total[groups], part = np.argmin(price[unions[groups]]), np.inf, groups
        while part:
            split = price[unions[part], roots[part]] + total[groups ^ part]
            if split < total[groups]:
                total[groups], last_tree[groups] = split, part
            part = (part - 1) & groups
    waiting, size, groups = np.zeros((64, 2), dtype=np.int64), 0, len(unions) - 1
    while last_tree[groups]:
        waiting[size, 0], waiting[size, 1] = unions[last_tree[groups]], roots[last_tree[groups]]
        size, groups = size + 1, groups ^ last_tree[groups]
    while size:
        subset, node = waiting[size - 1, 0], waiting[size - 1, 1]
        step = origin[subset, node]
        if step > 0:
            chosen[(step - 1) % len(chosen)], waiting[size - 1, 1] = True, tail[step - 1]
        elif step < 0:
            waiting[size - 1, 0], waiting[size, 0], waiting[size, 1] = -step, subset ^ -step, node
            size += 1
        else:
            size -= 1
