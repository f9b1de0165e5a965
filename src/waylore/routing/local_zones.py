"""Areas that some vehicles may enter only to make a stop there."""

from collections.abc import Iterable

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.roads.driving_graph import local_edges
from waylore.roads.network import Network
from waylore.search.ends import Spot
from waylore.search.graph import strong_parts

OUTSIDE = -1


class LocalZones:
    """A zone is a connected set of `restricted` edges, with the roads that lie behind them."""

    def __init__(self, network: Network, restricted: Bools) -> None:
        inside = local_edges(network, network.access_only | restricted)
        tail, head = network.tail[inside], network.head[inside]
        zone = strong_parts(network.n_nodes, np.append(tail, head), np.append(head, tail))
        inside = inside & np.isin(zone[network.tail], zone[network.tail[restricted]])
        self.of_edge: Ints = np.where(inside, zone[network.tail], OUTSIDE)
        # A node on the border is outside, since through roads lead both to it and away.
        into, out_of = (
            np.bincount(ends[~inside], minlength=network.n_nodes) for ends in (network.head, network.tail)
        )
        self._of_terminal = np.append(np.where(into * out_of == 0, zone, OUTSIDE), self.of_edge)

    def holding(self, places: Iterable[Spot]) -> list[int]:
        return [zone for terminal, _ in places if (zone := self._of_terminal.item(terminal)) != OUTSIDE]
