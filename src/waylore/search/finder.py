"""Cheapest paths under drawn costs that know neither turns nor a clock."""

from waylore.draws import AT_MEAN, CostTable, Draw
from waylore.kernels.compiled import EntryPoints
from waylore.search.ends import Path, Spot
from waylore.search.graph import Graph
from waylore.search.lazy import make_workspace, search_lazily

__all__ = ["Path", "PathFinder"]


class PathFinder:
    """Costs below zero count as zero, and an infinite cost closes its item. Places are not checked."""

    def __init__(self, graph: Graph) -> None:
        self.graph, work = graph, make_workspace(graph)
        self._items = work.items
        self._entries = EntryPoints(search_lazily, (graph, work), (AT_MEAN, (0, 0.0), (0, 0.0)))
        self._table: CostTable | None = None
        self.n_drawn = 0
        """The costs drawn so far, by all searches: the measure of their work."""

    def __reduce__(self) -> tuple[type, tuple[Graph]]:
        return PathFinder, (self.graph,)

    def path(self, table: CostTable, draw: Draw, origin: Spot, destination: Spot) -> Path:
        """The cheapest path between two places, each a `(terminal, fraction)`."""
        if table is not self._table:
            self._search, self._table = self._entries.taking(table), table
        start, stop, enter, leave, cost, n_drawn = self._search(table, draw, origin, destination)
        self.n_drawn += n_drawn
        return self._items[start:stop].copy(), enter, leave, cost
