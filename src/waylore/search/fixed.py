"""Many queries under costs that stay the same."""

from collections.abc import Sequence

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.draws import AT_MEAN, MEAN, Draw, FixedCosts
from waylore.kernels.compiled import Direct, lean_kernel
from waylore.search.ends import Path, Spot
from waylore.search.graph import Graph
from waylore.search.hierarchy import FREE_ARC, NO_ARC, Hierarchy
from waylore.search.hierarchy_query import (
    HierarchyQuery,
    close_triangles,
    list_ancestors,
    make_query,
    meet,
    read_path,
    set_out,
)
from waylore.search.lazy import LazySearch
from waylore.search.matrix import hierarchy_matrix
from waylore.search.search_choice import LAZY_CALL, Investment


class FixedPaths:
    """Searches lazily until the hierarchy has been earned, and from then on answers in microseconds."""

    def __init__(self, graph: Graph, lazy: LazySearch, investment: Investment, costs: Floats) -> None:
        self._graph, self._lazy, self._investment = graph, lazy, investment
        self._table = FixedCosts(np.maximum(costs, 0.0, dtype=np.float64))
        self._parts: tuple[Graph, Hierarchy, HierarchyQuery] | None = None
        self._customise()

    def path(self, origin: Spot, destination: Spot) -> Path:
        if self._parts is not None:
            count, enter, leave, cost = self._query(origin, destination)
            return self._items[:count].copy(), enter, leave, cost
        before = self._lazy.n_drawn
        path = self._lazy.path(self._table, AT_MEAN, origin, destination)
        self._investment.credit(max(self._lazy.n_drawn - before - 2 * LAZY_CALL, 0))
        self._customise()
        return path

    def matrix(
        self, origins: Sequence[Spot], destinations: Sequence[Spot], along: Sequence[Floats] = ()
    ) -> Floats:
        """The cost of each cheapest path, then the sum over it of each per-item array in `along`.

        The axes are these quantities, the origins and the destinations. With no path, the sums are 0.
        """
        values = np.column_stack([self._table.costs, *along])
        totals = np.zeros((len(origins), len(destinations), values.shape[1]))
        for row, column in np.ndindex(totals.shape[:2]):
            if self._parts is not None:
                totals[row:] = hierarchy_matrix(*self._parts, values, origins[row:], destinations)
                break
            items, enter, leave, cost = self.path(origins[row], destinations[column])
            shares = np.ones(len(items))
            shares[:1] -= enter
            shares[-1:] -= 1 - leave
            totals[row, column] = [cost, *(shares @ values[items, 1:])]
            self._investment.credit(10 * LAZY_CALL)
        return np.moveaxis(totals, 2, 0)

    def _customise(self) -> None:
        hierarchy = self._investment.hierarchy
        if hierarchy is None:
            return
        climb = make_query(self._graph, hierarchy, np.float64)
        costs = np.append(self._table.costs, [0.0, 0.0])
        costs[[FREE_ARC, NO_ARC]] = 0.0, np.inf
        climb.weights[:] = costs[hierarchy.slot_item]
        close_triangles(hierarchy, climb.weights, 0, len(hierarchy.triangles))
        self._items = np.empty(len(hierarchy.rank) + 2, dtype=np.int64)
        self._parts = self._graph, hierarchy, climb
        self._query = Direct(_query, (*self._parts, self._items, self._table), ((0, 0.0), (0, 0.0)))


@lean_kernel
def _query(
    graph: Graph,
    hierarchy: Hierarchy,
    climb: HierarchyQuery,
    items: Ints,
    table: FixedCosts,
    origin: Spot,
    destination: Spot,
) -> tuple[int, float, float, float]:
    draw = Draw(MEAN, 0, 0.0, 0)
    set_out(table, draw, origin, destination, graph, hierarchy.rank, climb)
    meet(hierarchy, climb, list_ancestors(hierarchy, climb))
    return read_path(graph, hierarchy, climb, draw.lane, origin, destination, items)
