"""Which roads a vehicle can get to and away from: the main network, its one-way fringes, and islands."""

from functools import cached_property

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.roads.driving_graph import connected_terminals, driving_graph
from waylore.roads.network import Network
from waylore.search.graph import Graph, Place, reachable, strong_parts

SIZEABLE_ISLAND_M = 2000.0
"""A separate network with this length of edges has routes of its own."""
RIVAL_SHARE = 0.8
"""A cut-off part this large beside the main network, in edges and length, is no island to be moved off."""


def limited_graph(graph: Graph, usable: Bools) -> Graph:
    """With only the arcs of these edges."""
    kept = usable[graph.arc_item]
    return graph._replace(
        **{name: getattr(graph, name)[kept] for name in ("arc_tail", "arc_head", "arc_item")}
    )


class Connectivity:
    """`connected` marks the edges of the main network of `graph`, whose arcs are the `usable` edges."""

    def __init__(self, network: Network, connected: Bools, graph: Graph | None, usable: Bools) -> None:
        self._network, self._given_graph = network, graph
        self.connected, self.usable = connected, usable

    @cached_property
    def _graph(self) -> Graph:
        return driving_graph(self._network) if self._given_graph is None else self._given_graph

    def limited_to(self, usable: Bools) -> "Connectivity":
        """The same for a vehicle that may drive only these edges."""
        graph = limited_graph(self._graph, usable)
        connected = connected_terminals(graph)[graph.n_nodes :] & usable
        return Connectivity(self._network, connected, graph, usable)

    def has_route(self, start: Place, end: Place) -> bool:
        """Whether any legal drive leads from one place to the other."""
        graph, starts, ends = self._graph, self._directions(start), self._directions(end)
        if any(a.terminal == b.terminal and a.fraction <= b.fraction for a in starts for b in ends):
            return True
        first = [graph.start_state[place.terminal] for place in starts]
        last = [
            state
            for terminal, _ in ends
            for state in graph.end_states[graph.end_first[terminal] : graph.end_first[terminal + 1]]
        ]
        main, to_main, from_main = self._fringes
        if to_main[first].any() and from_main[last].any():
            return True
        if main[first].any() or main[last].any():
            return False
        arcs = graph.n_states, graph.arc_tail, graph.arc_head
        return any(reachable(*arcs, state)[last].any() for state in first)

    def _directions(self, place: Place) -> list[Place]:
        n_nodes = self._network.n_nodes
        if (edge := place.terminal - n_nodes) < 0:
            return [place]
        both = (edge, place.fraction), (int(self._network.reverse[edge]), 1 - place.fraction)
        return [Place(n_nodes + edge, fraction) for edge, fraction in both if edge >= 0 and self.usable[edge]]

    @cached_property
    def _fringes(self) -> tuple[Bools, Bools, Bools]:
        """The states of the largest strongly connected part, those that lead to it, and those it leads to."""
        n_states, tail, head = self._graph.n_states, self._graph.arc_tail, self._graph.arc_head
        centre = int(np.argmax(np.bincount(strong_parts(n_states, tail, head))))
        to_main, from_main = reachable(n_states, head, tail, centre), reachable(n_states, tail, head, centre)
        return to_main & from_main, to_main, from_main

    @cached_property
    def island(self) -> Ints:
        """For each edge, a number for the sizeable island that it lies on, or -1."""
        network, usable = self._network, self.usable
        part = strong_parts(network.n_nodes, network.tail[usable], network.head[usable])
        island, is_inside = part[network.tail], usable & (part[network.tail] == part[network.head])
        is_sizeable = np.bincount(island, network.length_m * is_inside) >= SIZEABLE_ISLAND_M
        is_sizeable[island[self.connected & is_inside]] = False
        return np.where(is_inside & is_sizeable[island], island, -1)

    @cached_property
    def is_rival(self) -> Bools:
        """The edges of cut-off parts that are about as large as the main network, as its other half is."""
        network = self._network
        is_main = self.connected | (self.connected[network.reverse] & (network.reverse >= 0))
        tail, head = network.tail[~is_main], network.head[~is_main]
        part = strong_parts(network.n_nodes, np.append(tail, head), np.append(head, tail))[tail]
        is_rival = np.zeros(network.n_edges, dtype=np.bool_)
        is_rival[~is_main] = (np.bincount(part)[part] >= RIVAL_SHARE * is_main.sum()) & (
            np.bincount(part, network.length_m[~is_main])[part]
            >= RIVAL_SHARE * network.length_m[is_main].sum()
        )
        return is_rival
