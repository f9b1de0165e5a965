"""The directed-cut formulation of Steiner trees and forests.

After the edges' columns, each group has a column per edge and direction: a tree directed away from the
group's first terminal, inside the chosen edges.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import block_diag, csr_array, hstack, vstack
from scipy.sparse.csgraph import maximum_flow

from waylore.arrays import Bools, Floats, Ints
from waylore.highs import Cut, Formulation, sparse
from waylore.problems.edge_list import EdgeList
from waylore.search.graph import reachable

_FLOW_UNIT = 2**20  # SciPy's maximum flow takes only whole capacities.


def steiner_formulation(graph: EdgeList, groups: list[Ints]) -> Formulation:
    n_nodes, n_edges = len(graph.labels), len(graph.tail)
    if not groups:
        return Formulation(csr_array((0, n_edges)))
    tail, head = graph.arcs()
    arcs, edges = np.arange(2 * n_edges), np.arange(n_edges)
    entering, leaving = (sparse((n_nodes, len(arcs)), (ends, arcs, 1)) for ends in (head, tail))
    either_way = sparse((n_edges, len(arcs)), (arcs % n_edges, arcs, 1))
    on_edges, on_arcs, lower, upper, most = [], [], [], [], [np.ones(n_edges)]
    for group in groups:
        is_terminal = np.isin(np.arange(n_nodes), group)
        onward = np.flatnonzero(tail != group[0])
        must_enter = is_terminal & (np.arange(n_nodes) != group[0])
        # The last two blocks follow from the cuts or lose no tree. They spare most rounds of separation.
        blocks = [
            (-either_way, 0, np.inf),
            (entering, must_enter, 1),
            ((leaving - entering)[~is_terminal], 0, np.inf),
            (entering[tail[onward]] - either_way[onward % n_edges], 0, np.inf),
        ]
        on_arcs.append(vstack([block for block, _, _ in blocks]))
        on_edges.append(sparse((on_arcs[-1].shape[0], n_edges), (edges, edges, 1)))
        lower += [np.full(block.shape[0], low) for block, low, _ in blocks]
        upper += [np.full(block.shape[0], high) for block, _, high in blocks]
        most.append((tail != head) & (head != group[0]))
    return Formulation(
        hstack([vstack(on_edges), block_diag(on_arcs)]),
        lower=np.concatenate(lower),
        upper=np.concatenate(upper),
        most=np.concatenate(most),
        integer=np.arange(n_edges * (1 + 2 * len(groups))) < n_edges,
        separate=partial(_cuts, graph, groups),
    )


def _cuts(graph: EdgeList, groups: list[Ints], values: Floats) -> list[Cut]:
    tail, head = graph.arcs()
    cuts = {}
    for index, group in enumerate(groups):
        first = len(graph.tail) + index * len(tail)
        for beyond in _starved_sets(len(graph.labels), tail, head, group, values[first : first + len(tail)]):
            columns = first + np.flatnonzero(~beyond[tail] & beyond[head])
            cuts[columns.tobytes()] = Cut(columns, np.ones(len(columns)), 1.0)
    return list(cuts.values())


def _starved_sets(n_nodes: int, tail: Ints, head: Ints, group: Ints, use: Floats) -> Iterator[Bools]:
    """Sets of nodes that hold a terminal but not the root, and that less than one unit enters."""
    root, full = int(group[0]), use > 1 - 1e-7
    settled = reachable(n_nodes, tail[full], head[full], root)
    if settled[group].all():
        return
    used = use > 1e-7
    amounts = np.ceil(use[used] * _FLOW_UNIT).astype(np.int32)
    capacity = csr_array((amounts, (tail[used], head[used])), shape=(n_nodes, n_nodes))
    for terminal in group.tolist():
        if settled[terminal]:
            continue
        flow = maximum_flow(capacity, root, terminal)
        if flow.flow_value < 0.999 * _FLOW_UNIT:
            spare_tail, spare_head = (capacity - flow.flow).nonzero()
            yield reachable(n_nodes, spare_head, spare_tail, terminal)
            yield ~reachable(n_nodes, spare_tail, spare_head, root)
        settled |= reachable(n_nodes, tail[full], head[full], terminal)
