"""Routes over one given edge, for epsilon-greedy."""

import numpy as np

from waylore.arrays import Bools
from waylore.draws import AT_MEAN, CostTable
from waylore.roads.driving_graph import WalkChecker
from waylore.search.finder import Path, PathFinder
from waylore.search.graph import Graph


class Detours:
    def __init__(self, graph: Graph, usable: Bools) -> None:
        self._edges, self._checker = np.flatnonzero(usable), WalkChecker(graph)

    def path(
        self,
        finder: PathFinder,
        table: CostTable,
        pick: float,
        origin: tuple[int, float],
        destination: tuple[int, float],
    ) -> Path | None:
        """The best known way to the picked edge, over it, and onward; None if that breaks a rule."""
        if not len(self._edges):
            return None
        edge = int(self._edges[int(pick * len(self._edges))])
        terminal = finder.graph.n_nodes + edge
        before, enter, arrived, cost = finder.path(table, AT_MEAN, origin, (terminal, 0.0))
        after, departed, leave, onward_cost = finder.path(table, AT_MEAN, (terminal, 1.0), destination)
        if not (len(before) and len(after) and cost + onward_cost < np.inf):
            return None
        # Each leg touches the edge without driving any of it, unless it runs along its twin.
        before, after = before[:-1] if arrived == 0 else before, after[1:] if departed == 1 else after
        edges = np.concatenate([before, [edge], after])
        if not self._checker.allows(edges):
            return None
        return edges, enter if len(before) else 0.0, leave if len(after) else 1.0, cost + onward_cost
