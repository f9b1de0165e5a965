"""Routes over one given edge, for epsilon-greedy."""

import numpy as np

from waylore.arrays import Bools
from waylore.draws import AT_MEAN, CostTable
from waylore.roads.driving_graph import WalkChecker
from waylore.routing.journey import Legs, parts_of
from waylore.routing.route_search import RouteSearch, is_drivable
from waylore.search.graph import Graph


class Detours:
    def __init__(self, graph: Graph, usable: Bools) -> None:
        self.edges, self._checker = np.flatnonzero(usable), WalkChecker(graph)

    def over(self, search: RouteSearch, edge: int, table: CostTable) -> Legs | None:
        """The best known way to the edge, over it, and onward, where a trip has one leg and may go so."""
        costing, (start, end, *others) = search.costing, search.journey.places
        if others or search.journey.facing >= 0 or start == end:
            return None
        finder = costing.roads.finder
        terminal = finder.graph.n_nodes + edge
        before, enter, arrived, cost = finder.path(table, AT_MEAN, start, (terminal, 0.0))
        after, departed, leave, onward_cost = finder.path(table, AT_MEAN, (terminal, 1.0), end)
        if not (len(before) and len(after) and cost + onward_cost < np.inf):
            return None
        # Each leg touches the edge without driving any of it, unless it runs along its twin.
        before, after = before[:-1] if arrived == 0 else before, after[1:] if departed == 1 else after
        edges = np.concatenate([before, [edge], after])
        if not (self._checker.allows(edges) and is_drivable(costing, edges, start, end)):
            return None
        legs = Legs([parts_of(edges, enter if len(before) else 0.0, leave if len(after) else 1.0)], 0.0, 0.0)
        return legs if search.routes(legs)[0].shut_part is None else None
