"""Costs from many places to many: climb from each origin, then descend toward all destinations at once.

A *total* is a row that holds a cost, and then the sums of other quantities over the same path.
"""

from collections.abc import Sequence

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.search.ends import BACKWARD, FORWARD, Spot, list_seeds, within_one_item
from waylore.search.graph import Graph
from waylore.search.hierarchy import Hierarchy
from waylore.search.hierarchy_query import HierarchyQuery, enlist, halves, list_ancestors


def hierarchy_matrix(
    graph: Graph,
    hierarchy: Hierarchy,
    climb: HierarchyQuery,
    values: Floats,
    origins: Sequence[Spot],
    destinations: Sequence[Spot],
) -> Floats:
    """A total for each origin and destination. `values` has one for each item; `climb` holds its costs."""
    # Rows of zeros stand at the negative indices that mean "no item".
    values = np.vstack([values, np.zeros((2, values.shape[1]))])
    slots = values[hierarchy.slot_item]
    slots[:, 0] = climb.weights
    _sum_shortcuts(hierarchy, climb.weights, slots)

    places = np.array([*origins, *destinations])
    terminals, fractions = places[:, 0].astype(np.int64), places[:, 1].copy()
    below = climb.visited[: _ancestors(graph, hierarchy, climb, BACKWARD, terminals[len(origins) :])] >> 1
    totals = np.zeros((len(origins), len(destinations), values.shape[1]))
    reached = np.zeros((len(hierarchy.rank), values.shape[1]))
    totals[..., 0] = reached[:, 0] = np.inf
    for row, origin in enumerate(zip(terminals[: len(origins)], fractions, strict=False)):
        above = climb.visited[: _ancestors(graph, hierarchy, climb, FORWARD, terminals[row : row + 1])] >> 1
        _spread(graph, hierarchy, climb, values, slots, origin, above, below, reached)
        ends = terminals[len(origins) :], fractions[len(origins) :]
        _arrive(graph, hierarchy, climb, values, reached, origin, *ends, totals[row])
        reached[above, 0] = reached[below, 0] = np.inf
    return totals


@inlined
def _improve(
    out: Floats, row: int, before: Floats, start: int, steps: Floats, step: int, share: float
) -> None:
    """Take `before[start] + share * steps[step]` if its cost is less. A closed step gives NaN or infinity."""
    if before[start, 0] + share * steps[step, 0] < out[row, 0]:
        for column in range(out.shape[1]):
            out[row, column] = before[start, column] + share * steps[step, column]


@lean_kernel
def _sum_shortcuts(hierarchy: Hierarchy, weights: Floats, slots: Floats) -> None:
    for slot in range(len(slots)):
        first, second = halves(hierarchy, weights, slot, 0)
        for column in range(1, slots.shape[1] if first >= 0 else 0):
            slots[slot, column] = slots[first, column] + slots[second, column]


@lean_kernel
def _ancestors(graph: Graph, hierarchy: Hierarchy, climb: HierarchyQuery, side: int, terminals: Ints) -> int:
    for terminal in terminals:
        for index in range(list_seeds(graph, side, (terminal, 0.0), climb.seeds)):
            enlist(climb, 2 * hierarchy.rank[climb.seeds.states[index]])
    return list_ancestors(hierarchy, climb)


@lean_kernel
def _spread(
    graph: Graph,
    hierarchy: Hierarchy,
    climb: HierarchyQuery,
    values: Floats,
    slots: Floats,
    origin: Spot,
    above: Array,
    below: Array,
    reached: Floats,
) -> None:
    seeds, first_edge, slot_head = climb.seeds, hierarchy.first_edge, hierarchy.slot_head
    for index in range(list_seeds(graph, FORWARD, origin, seeds)):
        rank = hierarchy.rank[seeds.states[index]]
        _improve(reached, rank, values, -1, values, seeds.items[index], seeds.shares[index])
    for rank in above:
        for edge in range(first_edge[rank], first_edge[rank + 1]):
            _improve(reached, slot_head[2 * edge], reached, rank, slots, 2 * edge, 1.0)
    for index in range(len(below) - 1, -1, -1):
        rank = below[index]
        for edge in range(first_edge[rank], first_edge[rank + 1]):
            _improve(reached, rank, reached, slot_head[2 * edge], slots, 2 * edge + 1, 1.0)


@lean_kernel
def _arrive(
    graph: Graph,
    hierarchy: Hierarchy,
    climb: HierarchyQuery,
    values: Floats,
    reached: Floats,
    origin: Spot,
    terminals: Ints,
    fractions: Floats,
    totals: Floats,
) -> None:
    seeds = climb.seeds
    for column in range(len(terminals)):
        destination = terminals[column], fractions[column]
        is_direct, item, enter, leave = within_one_item(graph, origin, destination)
        if is_direct:
            _improve(totals, column, values, -1, values, item, leave - enter)
        for index in range(list_seeds(graph, BACKWARD, destination, seeds)):
            rank = hierarchy.rank[seeds.states[index]]
            _improve(totals, column, reached, rank, values, seeds.items[index], seeds.shares[index])
