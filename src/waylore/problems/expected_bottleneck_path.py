"""The path with the least expected maximum of noisy costs."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import indices, per_item, positive, whole_number
from waylore.draws import CostTable, Draw, all_costs
from waylore.problems.bottleneck_path import BottleneckPath
from waylore.problems.gaussian_maximum import REACH, bottleneck_probabilities, expected_maximum, quadrature
from waylore.search.bottleneck import least_maximum
from waylore.search.expected_bottleneck import Arcs, branch_and_bound, group_arcs

_PANELS_TIMES_ARCS = 500_000
_FEWEST_PANELS, _MOST_PANELS = 32, 2_000


class SearchLimitWarning(UserWarning):
    """A search stopped at its work limit, before it could prove its answer best."""


@dataclass(frozen=True, eq=False)
class BottleneckSearch:
    """The best path found and its expected maximum. No path is better by more than `gap`."""

    items: Ints
    value: float
    gap: float
    paths_extended: int

    @property
    def lower_bound(self) -> float:
        return self.value - self.gap


class ExpectedBottleneckPath(BottleneckPath):
    """Minimises the expected maximum of a path's costs, which are N(mean[i], noise_sd[i]^2) and independent.

    The problem is NP-hard, so the search extends at most `work_limit` partial paths.
    """

    def __init__(
        self,
        tail: ArrayLike,
        head: ArrayLike,
        source: int,
        target: int,
        noise_sd: ArrayLike,
        directed: bool = True,
        *,
        work_limit: int = 20_000,
    ) -> None:
        super().__init__(tail, head, source, target, directed)
        self.noise_sd = positive(per_item(noise_sd, "noise_sd", self.n_items), "noise_sd", or_zero=True)
        self.work_limit = whole_number(work_limit, "work_limit", 0, 10**9)
        self.largest_gap = 0.0
        """The largest gap that any search so far has left, those of a learner included."""
        graph = self._finder.graph
        self._arcs = group_arcs(self.n_nodes, graph.arc_tail, graph.arc_head, graph.arc_item)

    def search(self, means: ArrayLike) -> BottleneckSearch:
        """As `solve`, with the path's value and the gap in place of a warning."""
        costs = self.checked_costs(means, "means")
        return self._improve(super()._solve(costs), costs, self._arcs, self.target)

    def _solve(self, costs: Floats) -> Ints:
        found = self.search(costs)
        if found.gap:
            remedy = (
                f"Raise work_limit above {self.work_limit}"
                if found.paths_extended == self.work_limit
                else "The deviations differ too much for a graph this large: raise the smallest"
            )
            warnings.warn(
                f"The search met a limit, and a path may be better by up to {found.gap:.3g}. "
                f"{remedy}, or call `search`, which returns the gap.",
                SearchLimitWarning,
                stacklevel=3,
            )
        return found.items

    def decide(self, table: CostTable, draw: Draw) -> Ints:
        return self.search(all_costs(table, draw)).items

    def value(self, items: Ints, costs: Floats) -> float:
        return expected_maximum(np.take(costs, items), self.noise_sd[items]) if len(items) else 0.0

    def bottleneck_probabilities(self, items: ArrayLike, means: ArrayLike) -> Floats:
        """For each edge of a path, the probability that it is the dearest on one trip."""
        items, costs = indices(items, "items", self.n_items), self.checked_costs(means, "means")
        return bottleneck_probabilities(costs[items], self.noise_sd[items])

    def approximation_bound(self, n_edges: int | None = None) -> float:
        """s sqrt(2 ln L): how far the expected maximum of L edges can lie above their largest mean.

        With the length of the path that `BottleneckPath` returns, it also bounds what that path loses.
        By default L is the most edges that a path can have.
        """
        n_edges = self.n_nodes - 1 if n_edges is None else whole_number(n_edges, "n_edges")
        return float(self.noise_sd.max()) * math.sqrt(2 * math.log(max(n_edges, 1)))

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        """The best walk over the edge: a path in two copies of the graph that only this edge joins."""
        item, costs = self._check_steering(item, costs)
        tail, head, items, n_nodes = self._arcs.tail, self._arcs.head, self._arcs.item, self.n_nodes
        joins = items == item
        arcs = group_arcs(
            2 * n_nodes,
            np.concatenate([tail, tail + n_nodes, tail[joins]]),
            np.concatenate([head, head + n_nodes, head[joins] + n_nodes]),
            np.concatenate([items, items, items[joins]]),
        )
        return self._improve(super().solve_containing(item, costs), costs, arcs, self.target + n_nodes).items

    def _improve(self, known: Ints, costs: Floats, arcs: Arcs, target: int) -> BottleneckSearch:
        value, sd = self.value(known, costs), self.noise_sd
        if not len(known) or not sd[known].any():
            return BottleneckSearch(known, value, 0.0, 0)
        # An edge whose mean alone exceeds a known path's value is in no better path.
        is_open = costs <= value
        is_open[known] = True
        mean = np.where(is_open, costs - value, np.inf)
        low = least_maximum(self._finder, mean - REACH * sd, *self._ends)
        if low == -np.inf:  # A walk from a node back to itself.
            low = float((mean - REACH * sd).min())
        panels = min(max(_PANELS_TIMES_ARCS / len(arcs.tail), _FEWEST_PANELS), _MOST_PANELS)
        points, weights, error = quadrature(mean[is_open], sd[is_open], low, float(panels))
        tolerance = 1e-9 * float(sd[known].max())
        items, gap, extended = branch_and_bound(
            arcs, mean, sd, points, weights, self.source, target, known, tolerance, self.work_limit
        )
        if not np.array_equal(items, known) and (found := self.value(items, costs)) < value:
            known, value = items, found
        # No path's expected maximum lies below its largest mean, which caps what a coarse rule leaves open.
        gap += 2 * error
        if gap:
            gap = max(min(gap, -least_maximum(self._finder, mean, *self._ends)), 0.0)
        self.largest_gap = max(self.largest_gap, gap)
        return BottleneckSearch(known, value, gap, extended)
