"""Paths whose dearest item is as cheap as can be."""

from weakref import WeakKeyDictionary

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.draws import AT_MEAN, FixedCosts
from waylore.kernels.compiled import kernel
from waylore.search.finder import Path, PathFinder
from waylore.search.graph import Graph, group_by
from waylore.search.heap import pop, push

_leaving: WeakKeyDictionary[PathFinder, tuple[Ints, Ints]] = WeakKeyDictionary()


def bottleneck_path(
    finder: PathFinder,
    costs: Floats,
    tie_costs: Floats,
    origin: tuple[int, float],
    destination: tuple[int, float],
) -> Path:
    """The path with the least maximum of `costs`, and among those the least sum of `tie_costs`.

    The path's cost is that maximum: infinite where there is no path, and minus infinite for an empty one.
    Costs may be negative, an infinite cost closes its item, and a partly covered item counts in full.
    """
    level = least_maximum(finder, costs, origin, destination)
    if level == np.inf:
        return np.empty(0, dtype=np.int64), 0.0, 1.0, level
    open_items = FixedCosts(np.where(costs <= level, tie_costs, np.inf))
    items, enter, leave, _ = finder.path(open_items, AT_MEAN, origin, destination)
    return items, enter, leave, level


def least_maximum(
    finder: PathFinder, costs: Floats, origin: tuple[int, float], destination: tuple[int, float]
) -> float:
    """The cost of `bottleneck_path`, without the path."""
    if origin == destination:
        return -np.inf
    graph = finder.graph
    if finder not in _leaving:
        _leaving[finder] = group_by(graph.arc_tail, graph.n_states)
    starts, ends = _ways(graph, costs, *origin), _ways(graph, costs, *destination)
    best = np.inf
    start_level, end_level = np.full((2, graph.n_states), np.inf)
    for terminal, fraction, cost in starts:
        state = graph.start_state[terminal]
        start_level[state] = min(start_level[state], cost)
        if terminal >= graph.n_nodes and any(end == terminal and until >= fraction for end, until, _ in ends):
            best = min(best, cost)
    for terminal, _, cost in ends:
        for state in graph.end_states[graph.end_first[terminal] : graph.end_first[terminal + 1]]:
            end_level[state] = min(end_level[state], cost)
    return _flood(*_leaving[finder], graph.arc_head, graph.arc_item, costs, start_level, end_level, best)


def _ways(graph: Graph, costs: Floats, terminal: int, fraction: float) -> list[tuple[int, float, float]]:
    """A place as (terminal, fraction, cost of its item), and the same place on the item's twin."""
    item = terminal - graph.n_nodes
    if item < 0:
        return [(terminal, fraction, -np.inf)]
    twin = int(graph.twin[item])
    back = [(graph.n_nodes + twin, 1 - fraction, float(costs[twin]))] if twin >= 0 else []
    return [(terminal, fraction, float(costs[item])), *back]


@kernel
def _flood(
    first: Ints, order: Ints, head: Ints, item: Ints, costs: Floats, level: Floats, end: Floats, best: float
) -> float:
    """Dijkstra with maxima for sums. On an undirected graph it grows Prim's minimum spanning tree."""
    keys, states = np.empty(len(head) + len(level) + 1), np.empty(len(head) + len(level) + 1, dtype=np.int32)
    size = 0
    for state in range(len(level)):
        if level[state] < np.inf:
            size = push(keys, states, size, level[state], state)
    while size and keys[0] < best:
        reached, state = keys[0], states[0]
        size = pop(keys, states, size)
        if reached == level[state]:
            best = min(best, max(reached, end[state]))
            for index in range(first[state], first[state + 1]):
                arc = order[index]
                cost = max(reached, costs[item[arc]])
                if cost < level[head[arc]]:
                    level[head[arc]] = cost
                    size = push(keys, states, size, cost, head[arc])
    return best
