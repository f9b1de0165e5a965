"""Branch and bound for the path with the least expected maximum of independent Gaussian costs.

A path is a row of numbers: at each point of a quadrature rule, the chance that all its costs lie below it.
Its score is the rule's sum of one minus that chance, which only grows as the path is extended.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import inlined, kernel, lean_kernel
from waylore.search.graph import group_by
from waylore.search.heap import pop, push

# Every arc costs a trifle, so that among arcs too cheap to matter the fewest win.
_CERTAIN = 1 - 1e-14


class Arcs(NamedTuple):
    """Arcs with their items, grouped by tail and by head."""

    tail: Ints
    head: Ints
    item: Ints
    out_first: Ints
    out_order: Ints
    in_first: Ints
    in_order: Ints


def group_arcs(n_nodes: int, tail: Ints, head: Ints, item: Ints) -> Arcs:
    return Arcs(tail, head, item, *group_by(tail, n_nodes), *group_by(head, n_nodes))


@inlined
def _below(point: float, mean: float, sd: float) -> float:
    return _CERTAIN if point > mean + 8 * sd else _CERTAIN * 0.5 * math.erfc((mean - point) / (sd * 2**0.5))


@lean_kernel
def _extend(row: Floats, points: Floats, mean: float, sd: float, extended: Floats) -> None:
    for index in range(len(points)):
        extended[index] = row[index] * _below(points[index], mean, sd)


@lean_kernel
def _score(weights: Floats, row: Floats, onward: Floats) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index] * (1 - row[index] * onward[index])
    return total


@lean_kernel
def _could_beat(weights: Floats, row: Floats, rival: Floats, onward: Floats, tolerance: float) -> bool:
    """Whether some way onward might leave `row` ahead of `rival` by more than the tolerance."""
    lead = 0.0
    for index in range(len(weights)):
        lead += weights[index] * max(row[index] - rival[index], 0.0) * onward[index]
    return lead > tolerance


@kernel
def best_completions(
    arcs: Arcs, mean: Floats, sd: Floats, points: Floats, source: int, target: int
) -> tuple[Floats, list[Ints]]:
    """Per node and point, the best chance of reaching the target below the point; and some such paths.

    Each point may take a path of its own, so no real path does better: that is the bound.
    An infinite mean closes its item.
    """
    n_nodes = len(arcs.in_first) - 1
    onward, chance = np.empty((n_nodes, len(points))), np.empty(n_nodes)
    step = np.empty(n_nodes, dtype=np.int64)
    keys, nodes = np.empty(len(arcs.tail) + 2), np.empty(len(arcs.tail) + 2, dtype=np.int32)
    paths = []
    for column in range(len(points)):
        chance[:] = 0.0
        chance[target] = 1.0
        size = push(keys, nodes, 0, -1.0, target)
        while size:
            reached, node = -keys[0], nodes[0]
            size = pop(keys, nodes, size)
            if reached < chance[node]:
                continue
            for index in range(arcs.in_first[node], arcs.in_first[node + 1]):
                arc = arcs.in_order[index]
                tail, item = arcs.tail[arc], arcs.item[arc]
                if chance[tail] < reached:
                    through = reached * _below(points[column], mean[item], sd[item])
                    if through > chance[tail]:
                        chance[tail], step[tail] = through, arc
                        size = push(keys, nodes, size, -through, tail)
        for node in range(n_nodes):
            onward[node, column] = chance[node]
        if column % (1 + len(points) // 24) == 0 and 1e-3 < chance[source] < 1 - 1e-4:
            path, count, node = np.empty(n_nodes, dtype=np.int64), 0, source
            while node != target:
                path[count], node = arcs.item[step[node]], arcs.head[step[node]]
                count += 1
            paths.append(path[:count].copy())
    return onward, paths


@kernel
def branch_and_bound(
    arcs: Arcs,
    mean: Floats,
    sd: Floats,
    points: Floats,
    weights: Floats,
    source: int,
    target: int,
    known: Ints,
    tolerance: float,
    work_limit: int,
) -> tuple[Ints, float, int]:
    """The best path found, starting from a `known` one; the gap that is left; and the paths extended."""
    onward, candidates = best_completions(arcs, mean, sd, points, source, target)
    candidates.insert(0, known)
    best, best_score, row = known, np.inf, np.empty(len(points))
    for candidate in candidates:
        row[:] = 1.0
        for item in candidate:
            _extend(row, points, mean[item], sd[item], row)
        if _score(weights, row, onward[target]) < best_score - tolerance:
            best, best_score = candidate, _score(weights, row, onward[target])
    # A label is a path from the source: its row, and its (parent, last item, earlier label at its node).
    rows, links = [np.ones(len(points))], [(-1, -1, -1)]
    latest = np.full(len(onward), -1)
    latest[source] = 0
    waiting = [(_score(weights, rows[0], onward[source]), 0, -1)]
    extended = 0
    while len(waiting) and waiting[0][0] < best_score - tolerance:
        if extended == work_limit:
            return best, best_score - waiting[0][0], extended
        _, label, arc = heapq.heappop(waiting)
        node = source
        if arc >= 0:
            node, item = arcs.head[arc], arcs.item[arc]
            _extend(rows[label], points, mean[item], sd[item], row)
            # This also ends every loop, since a path is never ahead of its own beginning.
            rival = latest[node]
            while rival >= 0 and _could_beat(weights, row, rows[rival], onward[node], tolerance / 100):
                rival = links[rival][2]
            if rival >= 0:
                continue
            rows.append(row.copy())
            links.append((label, item, latest[node]))
            label = latest[node] = len(rows) - 1
        if node == target:
            return _trace(links, label), 0.0, extended
        extended += 1
        for index in range(arcs.out_first[node], arcs.out_first[node + 1]):
            arc = arcs.out_order[index]
            _extend(rows[label], points, mean[arcs.item[arc]], sd[arcs.item[arc]], row)
            bound = _score(weights, row, onward[arcs.head[arc]])
            if bound < best_score - tolerance:
                heapq.heappush(waiting, (bound, label, arc))
    return best, 0.0, extended


@kernel
def _trace(links: list[tuple[int, int, int]], label: int) -> Ints:
    items, first = np.empty(len(links), dtype=np.int64), len(links)
    while label > 0:
        first -= 1
        label, items[first], _ = links[label]
    return items[first:].copy()
