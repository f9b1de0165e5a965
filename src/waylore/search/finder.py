"""Cheapest paths under drawn costs. The one door to the searches for non-negative costs."""

from collections.abc import Sequence
from functools import partial

from waylore.arrays import Floats
from waylore.draws import AT_MEAN, CostTable, Draw, FixedCosts
from waylore.search.ends import Path
from waylore.search.fixed import FixedPaths
from waylore.search.graph import Graph
from waylore.search.lazy import LazySearch

__all__ = ["Path", "PathFinder"]


class PathFinder:
    """Costs below zero count as zero, and an infinite cost closes its item. Places are not checked."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._lazy = LazySearch(graph)

    def __reduce__(self) -> tuple[type, tuple[Graph]]:
        return PathFinder, (self.graph,)

    def path(
        self, table: CostTable, draw: Draw, origin: tuple[int, float], destination: tuple[int, float]
    ) -> Path:
        """The cheapest path between two places, each a `(terminal, fraction)`."""
        return self._lazy.path(table, draw, origin, destination)

    def paths(
        self,
        table: CostTable,
        draws: Sequence[Draw],
        origins: Sequence[tuple[int, float]],
        destinations: Sequence[tuple[int, float]],
    ) -> list[Path]:
        """One path for each draw."""
        return [self.path(table, *request) for request in zip(draws, origins, destinations, strict=True)]

    def paths_apart(
        self,
        tables: Sequence[CostTable],
        draws: Sequence[Draw],
        origins: Sequence[tuple[int, float]],
        destinations: Sequence[tuple[int, float]],
    ) -> list[Path]:
        """One path for each draw, each from a table of its own."""
        return [self.path(*request) for request in zip(tables, draws, origins, destinations, strict=True)]

    def fixed(self, costs: Floats) -> FixedPaths:
        return FixedPaths(partial(self.path, FixedCosts(costs.astype(float)), AT_MEAN))
