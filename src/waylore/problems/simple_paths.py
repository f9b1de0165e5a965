"""The paths between two nodes that visit no node twice: as a list, and as an integer program."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from waylore.arrays import Floats, Ints
from waylore.highs import SLACK, Cut, Formulation, sparse
from waylore.problems.base import TooLarge, too_many_solutions
from waylore.search.graph import strong_parts

MAX_LISTED_EDGES = 10_000_000


class PathGraph(NamedTuple):
    n_nodes: int
    tail: Ints
    head: Ints
    arcs: Ints
    """The edges that a path may use. None is a loop, enters the source or leaves the target."""
    source: int
    target: int


def _leaving(graph: PathGraph, arcs: Ints) -> dict[int, list[tuple[int, int]]]:
    """Per node, `(arc, head)` for each of `arcs` that starts there."""
    leaving = defaultdict(list)
    for arc, tail, head in zip(
        arcs.tolist(), graph.tail[arcs].tolist(), graph.head[arcs].tolist(), strict=True
    ):
        leaving[tail].append((arc, head))
    return leaving


def _fewest_paths(graph: PathGraph, leaving: dict[int, list[tuple[int, int]]]) -> float:
    """The paths that use no back edge of one depth-first search. On an acyclic graph, that is all of them."""
    paths = {graph.source: 0.0, graph.target: 1.0}
    stack = [(graph.source, iter(leaving[graph.source]))]
    while stack:
        node, onward = stack[-1]
        head = next((head for _, head in onward if head not in paths), None)
        if head is None:
            paths[node] = sum(paths[head] for _, head in leaving[node])  # A node still open counts 0.
            stack.pop()
        else:
            paths[head] = 0.0
            stack.append((head, iter(leaving[head])))
    return paths[graph.source]


def all_paths(graph: PathGraph, limit: int) -> list[Ints]:
    """Depth-first, with Johnson's rule: a dead end stays blocked until a node that caused it is freed."""
    if graph.source == graph.target:
        return [np.empty(0, dtype=np.int64)]
    leaving = _leaving(graph, graph.arcs)
    if _fewest_paths(graph, leaving) > limit:
        raise too_many_solutions(limit)
    paths: list[Ints] = []
    arcs: list[int] = []
    blocked, listed_edges = {graph.source}, 0
    waiting_for: dict[int, set[int]] = defaultdict(set)
    stack = [(graph.source, iter(leaving[graph.source]), 0)]
    while stack:
        node, onward, paths_before = stack[-1]
        for arc, head in onward:
            if head == graph.target:
                paths.append(np.array([*arcs, arc]))
                listed_edges += len(arcs) + 1
            elif head not in blocked:
                blocked.add(head)
                arcs.append(arc)
                stack.append((head, iter(leaving[head]), len(paths)))
                break
        else:
            stack.pop()
            del arcs[-1:]
            if len(paths) > paths_before:
                _unblock(node, blocked, waiting_for)
            else:
                for _, head in leaving[node]:
                    waiting_for[head].add(node)
        if len(paths) > limit:
            raise too_many_solutions(limit)
        if listed_edges > MAX_LISTED_EDGES:
            raise TooLarge(
                f"The paths hold over {MAX_LISTED_EDGES:,} edges in all, which is too many to list."
            )
    return paths


def _unblock(node: int, blocked: set[int], waiting_for: dict[int, set[int]]) -> None:
    freed = [node]
    for node in freed:
        blocked.discard(node)
        freed.extend(waiting_for.pop(node, ()))


def net_outflow(graph: PathGraph) -> csr_array:
    """Times a flow on the edges, what leaves each node less what enters."""
    shape = (graph.n_nodes, len(graph.tail))
    return sparse(shape, (graph.tail[graph.arcs], graph.arcs, 1), (graph.head[graph.arcs], graph.arcs, -1))


def path_formulation(graph: PathGraph, is_acyclic: bool) -> Formulation:
    """One unit of flow. Where there are cycles, it also enters no node twice and has no loop on the side."""
    supply, most = np.zeros(graph.n_nodes), np.zeros(len(graph.tail))
    supply[graph.source] += 1
    supply[graph.target] -= 1
    most[graph.arcs] = 1
    if is_acyclic:
        return Formulation(net_outflow(graph), lower=supply, upper=supply, most=most)
    inflow = sparse((graph.n_nodes, len(most)), (graph.head[graph.arcs], graph.arcs, 1))
    return Formulation(
        vstack([net_outflow(graph), inflow]),
        lower=np.concatenate([supply, np.zeros(graph.n_nodes)]),
        upper=np.concatenate([supply, np.ones(graph.n_nodes)]),
        most=most,
        separate=partial(_loop_cuts, graph),
    )


def _loop_cuts(graph: PathGraph, flow: Floats) -> list[Cut]:
    """A path enters a set of nodes without the source at least as often as it enters any one of them."""
    tails, heads, flow = graph.tail[graph.arcs], graph.head[graph.arcs], flow[graph.arcs]
    used = flow > SLACK
    part = strong_parts(graph.n_nodes, tails[used], heads[used])
    cuts = []
    for node in np.flatnonzero(np.bincount(part)[part] > 1):
        inside = part == part[node]
        weights = (inside[heads] & ~inside[tails]).astype(np.float64) - (heads == node)
        if weights @ flow < -1e-3:
            cuts.append(Cut(graph.arcs[weights != 0], weights[weights != 0], 0.0))
    return cuts


def split_flow(graph: PathGraph, flow: Ints) -> list[Ints]:
    """The paths, each in driving order, that add up to a whole flow without cycles."""
    leaving = _leaving(graph, np.repeat(np.arange(len(flow)), flow))
    paths = []
    while leaving[graph.source]:
        node, arcs = graph.source, []
        while node != graph.target:
            arc, node = leaving[node].pop()
            arcs.append(arc)
        paths.append(np.array(arcs))
    return paths
