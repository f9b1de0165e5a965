"""The path whose dearest edge is cheapest."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import finite_vector, per_item, positive
from waylore.draws import AT_MEAN, FixedCosts
from waylore.problems.base import unusable_item
from waylore.problems.path_problem import PathProblem
from waylore.search.bottleneck import bottleneck_path, least_maximum
from waylore.search.finder import PathFinder
from waylore.search.graph import plain_graph


class BottleneckPath(PathProblem):
    """Minimises the largest cost on a path. Edge i joins `tail[i]` to `head[i]` and is item i.

    Costs may be negative. Among the paths that tie, the one with the fewest edges wins, or the shortest by
    `lengths`. Solutions list their edges in order from the source.
    """

    resolution = 0.0  # Ties go to the shortest path.

    def __init__(
        self,
        tail: ArrayLike,
        head: ArrayLike,
        source: int,
        target: int,
        directed: bool = True,
        *,
        lengths: ArrayLike = 1.0,
    ) -> None:
        super().__init__(tail, head, source, target)
        self.directed = bool(directed)
        self._lengths = positive(per_item(lengths, "lengths", self.n_items), "lengths")
        graph = plain_graph(self.n_nodes, self.tail, self.head)
        if not self.directed:
            graph = graph._replace(
                arc_tail=np.concatenate([self.tail, self.head]),
                arc_head=np.concatenate([self.head, self.tail]),
                arc_item=np.tile(graph.arc_item, 2),
            )
        self._finder = PathFinder(graph)
        self._ends = (self.source, 0.0), (self.target, 0.0)

    def _solve(self, costs: Floats) -> Ints:
        items, _, _, level = bottleneck_path(self._finder, costs, self._lengths, *self._ends)
        if level == np.inf:
            raise self._no_route()
        return items

    def widest(self, widths: ArrayLike) -> Ints:
        """The path whose narrowest edge is widest. To learn one, tell a learner minus each width."""
        return self._solve(-finite_vector(widths, "widths", self.n_items))

    def value(self, items: Ints, costs: Floats) -> float:
        return float(np.take(costs, items).max()) if len(items) else 0.0

    def usable_items(self) -> Ints:
        graph = self._finder.graph
        return np.unique(graph.arc_item[self._usable_arcs(graph.arc_tail, graph.arc_head)])

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        """The best walk over the edge. It may repeat an edge."""
        item, costs = self._check_steering(item, costs)
        origin, destination = self._ends
        ends = (int(self.tail[item]), 0.0), (int(self.head[item]), 0.0)
        walks = []
        for enter, leave in [ends] if self.directed else [ends, ends[::-1]]:
            legs = (origin, enter), (leave, destination)
            level = max(costs[item], *(least_maximum(self._finder, costs, *leg) for leg in legs))
            if level < np.inf:
                open_items = FixedCosts(np.where(costs <= level, self._lengths, np.inf))
                before, after = (self._finder.path(open_items, AT_MEAN, *leg)[0] for leg in legs)
                walks.append(np.concatenate([before, [item], after]))
        if not walks:
            raise unusable_item(item)
        return min(walks, key=lambda walk: (costs[walk].max(), self._lengths[walk].sum()))
