"""The search graph of a network: what a driver may do, given turn restrictions and access-only roads."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.roads.network import Network
from waylore.search.graph import Graph, group_by, reachable, strong_parts

# A trip may use local roads as it leaves and as it arrives, but not in between.
_THROUGH, _LEAVING, _ARRIVING = range(3)


class _State(NamedTuple):
    node: int
    phase: int
    recent: tuple[int, ...]
    """The last edges driven, as far as they begin a forbidden sequence."""


def _largest_part(n_nodes: int, tail: Ints, head: Ints) -> tuple[Ints, int]:
    """Each node's strongly connected part, and one node of the largest."""
    part = strong_parts(n_nodes, tail, head)
    return part, int(np.argmax(np.bincount(part)[part]))


def local_edges(network: Network, access_only: Bools) -> Bools:
    """The access-only edges, and the public ones that only they tie to the main network."""
    tail, head, public = network.tail, network.head, ~access_only
    if public.all():
        return access_only
    public_part, centre = _largest_part(network.n_nodes, tail[public], head[public])
    part = _largest_part(network.n_nodes, tail, head)[0]
    main, tied = public_part == public_part[centre], part == part[centre]
    local: Bools = ~public | (tied[tail] & tied[head] & ~(main[tail] & main[head]))
    return local


class _Expansion:
    """Adds states and arcs where the way that a node was reached matters, and only there."""

    def __init__(self, network: Network, no_reversing: Ints) -> None:
        self.network, self.local = network, local_edges(network, network.access_only)
        edges = network.forbidden_edges.tolist()
        self.forbidden = {tuple(edges[low:high]) for low, high in pairwise(network.forbidden_start.tolist())}
        self.forbidden |= set(zip(no_reversing.tolist(), network.reverse[no_reversing].tolist(), strict=True))
        self.beginnings = {sequence[:end] for sequence in self.forbidden for end in range(1, len(sequence))}
        self.numbers: dict[_State, int] = {}
        self.added: list[_State] = []

    def number(self, state: _State) -> int:
        if state.phase == _THROUGH and not state.recent:
            return state.node
        if state not in self.numbers:
            self.numbers[state] = self.network.n_nodes + len(self.added)
            self.added.append(state)
        return self.numbers[state]

    def drive(self, phase: int, recent: tuple[int, ...], edge: int) -> int:
        """The state after the edge, or -1 where it may not be driven."""
        if self.local[edge]:
            phase = _LEAVING if phase == _LEAVING else _ARRIVING
        elif phase == _ARRIVING:
            return -1
        else:
            phase = _THROUGH
        driven = (*recent, edge)
        endings = [driven[start:] for start in range(len(driven))]
        if not self.forbidden.isdisjoint(endings):
            return -1
        kept = next((ending for ending in endings if ending in self.beginnings), ())
        return self.number(_State(int(self.network.head[edge]), phase, kept))

    def graph(self) -> Graph:
        network, local = self.network, self.local
        n_nodes, tail, head = network.n_nodes, network.tail, network.head
        special = local.copy()
        special[[sequence[0] for sequence in self.forbidden]] = True
        arc_head, after_edge = head.copy(), head.copy()
        for edge in np.flatnonzero(special).tolist():
            arc_head[edge] = self.drive(_THROUGH, (), edge)
            after_edge[edge] = self.drive(_LEAVING, (), edge)
        for node in np.unique(tail[local]).tolist():  # So that a trip can set out along any local edge.
            self.number(_State(node, _LEAVING, ()))
        node_start = np.arange(n_nodes)
        for node in np.setdiff1d(tail[local], tail[~local]).tolist():
            node_start[node] = self.number(_State(node, _LEAVING, ()))

        first, order = group_by(tail, n_nodes)
        added_arcs = [
            (n_nodes + index, self.drive(state.phase, state.recent, edge), edge)
            for index, state in enumerate(self.added)  # The list grows as it is read.
            for edge in order[first[state.node] : first[state.node + 1]].tolist()
        ]
        plain_arcs = np.stack([tail, arc_head, np.arange(network.n_edges)])
        arcs = np.hstack([plain_arcs, np.array(added_arcs, dtype=np.int64).reshape(-1, 3).T])
        arc_tail, arc_head, arc_item = np.ascontiguousarray(arcs[:, arcs[1] >= 0])

        # A node that through roads reach is no stop on a local road, so a trip to it may not end on one.
        on_through_road = np.bincount(head[~local], minlength=n_nodes) > 0
        node_ends = [
            (state.node, n_nodes + index)
            for index, state in enumerate(self.added)
            if state.phase != _ARRIVING or not on_through_road[state.node]
        ]
        end_node, end_state = np.array(node_ends, dtype=np.int64).reshape(-1, 2).T
        terminals = np.concatenate([np.arange(n_nodes), end_node, n_nodes + arc_item])
        end_first, by_terminal = group_by(terminals, n_nodes + network.n_edges)
        return Graph(
            n_nodes=n_nodes,
            n_states=n_nodes + len(self.added),
            arc_tail=arc_tail,
            arc_head=arc_head,
            arc_item=arc_item,
            twin=network.reverse,
            start_state=np.concatenate([node_start, after_edge]),
            end_first=end_first,
            end_states=np.concatenate([np.arange(n_nodes), end_state, arc_tail])[by_terminal],
        )


def driving_graph(network: Network, may_reverse: Bools | None = None) -> Graph:
    """A graph whose paths are the legal drives. Its items are the network's edges.

    `may_reverse` marks the edges at whose end a vehicle may turn round. Only a restriction can make that pay,
    so the graph forbids it on the other edges only where they lead away from one.
    """
    no_reversing, edges = np.zeros(network.n_edges, dtype=np.bool_), network.forbidden_edges
    while may_reverse is not None and len(edges):
        is_next = np.isin(network.tail, network.head[edges]) & (network.reverse >= 0)
        edges = np.flatnonzero(is_next & ~may_reverse & ~no_reversing)
        no_reversing[edges] = True
    return _Expansion(network, np.flatnonzero(no_reversing)).graph()


def connected_terminals(graph: Graph) -> Bools:
    """The nodes, then the edges, that can all be reached from each other: the main part of the map."""
    part, centre = _largest_part(graph.n_states, graph.arc_tail, graph.arc_head)
    if np.count_nonzero(part == part[centre]) == 1:  # One-way roads without a loop have no main part.
        return np.ones(len(graph.start_state), dtype=bool)
    can_leave = reachable(graph.n_states, graph.arc_head, graph.arc_tail, centre)[graph.start_state]
    reached = reachable(graph.n_states, graph.arc_tail, graph.arc_head, centre)[graph.end_states]
    can_arrive: Bools = np.diff(np.append(0, np.cumsum(reached))[graph.end_first]) > 0
    return can_leave & can_arrive


class WalkChecker:
    """Says whether a walk that was put together by hand is a legal drive."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @cached_property
    def _next_state(self) -> dict[tuple[int, int], int]:
        graph = self._graph
        steps = zip(graph.arc_tail.tolist(), graph.arc_item.tolist(), strict=True)
        return dict(zip(steps, graph.arc_head.tolist(), strict=True))

    def allows(self, edges: Ints) -> bool:
        state = int(self._graph.start_state[self._graph.n_nodes + edges[0]])
        for edge in edges[1:].tolist():
            state = self._next_state.get((state, edge), -1)
        return state >= 0
