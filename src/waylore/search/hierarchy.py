"""A customizable contraction hierarchy (Dibbelt, Strasser and Wagner, 2016): the part that needs no costs.

States are ranked, and removed lowest first. Removing one joins all its higher neighbours by *edges*. Edge e
has two *slots* for costs: 2e leads up and 2e + 1 leads down.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Ints
from waylore.kernels.compiled import lean_kernel
from waylore.search.dead_ends import dead_end_depths
from waylore.search.graph import Graph, Links, group_by, neighbours

NO_ARC, FREE_ARC = -1, -2
MAX_EDGES, MAX_TRIANGLES = 4_000_000, 20_000_000
_MOST_EDGES_PER_LINK = 12


class Hierarchy(NamedTuple):
    rank: Array
    n_dead_ends: int
    """The lowest ranks lie in dead ends. Each has one edge, which is in no triangle."""
    first_edge: Array
    """Per rank, where its edges to higher ranks begin. They ascend, and the first leads to its parent."""
    slot_head: Array
    slot_item: Array
    """The item of the graph's own arc in this slot, or `NO_ARC`, or `FREE_ARC`."""
    triangles: Array
    """Rows of edges (x-u, x-v, u-v) with x < u < v, by u. The way through x can lower the third's costs."""
    first_detour: Array
    detours: Array
    """The first two columns of `triangles` again, grouped by the third, lowest x first."""


def contract(graph: Graph) -> Hierarchy | None:
    """None where the graph is so large or so tangled that its hierarchy would outgrow the limits."""
    graph = _without_parallel_arcs(graph)
    links = neighbours(graph)
    depth = dead_end_depths(links)
    rank = _ranks(links, depth)
    tail, head = rank[graph.arc_tail], rank[graph.arc_head]
    low, high = np.minimum(tail, head), np.maximum(tail, head)

    n_ranks = graph.n_states
    first_link, order = group_by(low, n_ranks)
    first_edge = np.zeros(n_ranks + 1, dtype=np.int64)
    tops = np.empty(min(MAX_EDGES, _MOST_EDGES_PER_LINK * len(links.others) // 2) + n_ranks, dtype=np.int64)
    if not _eliminate(first_link, high[order], first_edge, tops, *np.full((3, n_ranks), -1)):
        return None
    degree = np.diff(first_edge)
    n_triangles = int(degree @ (degree - 1)) // 2
    if n_triangles > MAX_TRIANGLES:
        return None
    bottoms = np.repeat(np.arange(n_ranks), degree)
    edge_keys = np.sort(bottoms * n_ranks + tops[: len(bottoms)])
    tops = edge_keys % n_ranks

    slot_item = np.full(2 * len(tops), NO_ARC, dtype=np.int32)
    slot_item[2 * np.searchsorted(edge_keys, low * n_ranks + high) + (tail > head)] = graph.arc_item
    triangles, detours = np.empty((n_triangles, 3), np.uint32), np.empty((n_triangles, 2), np.uint32)
    first_detour = np.zeros(len(tops) + 2, dtype=np.uint32)
    _list_triangles(first_edge, bottoms, tops, group_by(tops, n_ranks)[1], triangles)
    _group_detours(triangles, first_detour, detours)
    return Hierarchy(
        rank=rank.astype(np.uint32),
        n_dead_ends=int(np.count_nonzero(depth)),
        first_edge=first_edge.astype(np.uint32),
        slot_head=np.column_stack([tops, bottoms]).astype(np.uint32).ravel(),
        slot_item=slot_item,
        triangles=triangles,
        first_detour=first_detour,
        detours=detours,
    )


def _without_parallel_arcs(graph: Graph) -> Graph:
    """Drop loops, and lead each repeated arc through a state of its own, so that a slot has one item."""
    apart = graph.arc_tail != graph.arc_head
    tail, head, item = (
        arcs[apart].astype(np.int64) for arcs in (graph.arc_tail, graph.arc_head, graph.arc_item)
    )
    repeated = np.ones(len(tail), dtype=bool)
    repeated[np.unique(tail * graph.n_states + head, return_index=True)[1]] = False
    stopovers, their_heads = graph.n_states + np.arange(repeated.sum()), head[repeated]
    head[repeated] = stopovers
    return graph._replace(
        n_states=graph.n_states + len(stopovers),
        arc_tail=np.concatenate([tail, stopovers]),
        arc_head=np.concatenate([head, their_heads]),
        arc_item=np.concatenate([item, np.full(len(stopovers), FREE_ARC)]),
    )


def _ranks(links: Links, depth: Array) -> Ints:
    """Dead ends from their tips inward, then the rest by nested dissection."""
    import pymetis

    order = np.argsort(-depth.astype(np.int64), kind="stable")
    core = order[np.count_nonzero(depth) :]
    place, owners = np.cumsum(depth == 0) - 1, links.owners
    inside = (depth[owners] == 0) & (depth[links.others] == 0)
    if inside.any():
        adjacency = pymetis.CSRAdjacency(
            *Links.along(len(core), place[owners[inside]], place[links.others[inside]])
        )
        # Roads have few good cuts, so an uneven cut that is short beats an even one.
        options = pymetis.Options(ufactor=500, nseps=3, seed=0)
        core[:] = core[np.asarray(pymetis.nested_dissection(adjacency, options=options)[0])]
    return np.argsort(order)


@lean_kernel
def _eliminate(
    first_link: Ints, links: Ints, first_edge: Ints, tops: Ints, child: Ints, sibling: Ints, seen_by: Ints
) -> bool:
    """Fill in each rank's higher neighbours: its own and its children's. False if `tops` has no room."""
    count, n_ranks = 0, len(child)
    for rank in range(n_ranks):
        if count + n_ranks > len(tops):
            return False
        seen_by[rank], parent = rank, n_ranks
        source, begin, end, next_child = links, first_link[rank], first_link[rank + 1], child[rank]
        while True:
            for index in range(begin, end):
                top = source[index]
                if seen_by[top] != rank:
                    seen_by[top], tops[count], parent = rank, top, min(parent, top)
                    count += 1
            if next_child < 0:
                break
            source, begin, end = tops, first_edge[next_child], first_edge[next_child + 1]
            next_child = sibling[next_child]
        first_edge[rank + 1] = count
        if parent < n_ranks:
            child[parent], sibling[rank] = rank, child[parent]
    return True


@lean_kernel
def _list_triangles(first_edge: Ints, bottoms: Ints, tops: Ints, by_top: Ints, triangles: Array) -> None:
    count = 0
    for near in by_top:
        across = first_edge[tops[near]]
        for far in range(near + 1, first_edge[bottoms[near] + 1]):
            while tops[across] != tops[far]:
                across += 1
            triangles[count, 0], triangles[count, 1], triangles[count, 2] = near, far, across
            count += 1


@lean_kernel
def _group_detours(triangles: Array, first_detour: Array, detours: Array) -> None:
    """A counting sort. Counts stand two places late, so that placing leaves each group's start behind."""
    for index in range(len(triangles)):
        first_detour[triangles[index, 2] + 2] += 1
    for edge in range(1, len(first_detour)):
        first_detour[edge] += first_detour[edge - 1]
    for index in range(len(triangles)):
        place = first_detour[triangles[index, 2] + 1]
        first_detour[triangles[index, 2] + 1] += 1
        detours[place, 0], detours[place, 1] = triangles[index, 0], triangles[index, 1]
