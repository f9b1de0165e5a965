"""Cheapest paths under drawn costs. The one door to the searches for non-negative costs."""

from collections.abc import Sequence
from itertools import repeat

from waylore.arrays import Floats
from waylore.draws import CostTable, Draw
from waylore.search.ends import Path, Spot
from waylore.search.fixed import FixedPaths
from waylore.search.graph import Graph
from waylore.search.lazy import LazySearch

__all__ = ["Path", "PathFinder"]


class PathFinder(LazySearch):
    """Costs below zero count as zero, and an infinite cost closes its item. Places are not checked."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.graph = graph

    def __reduce__(self) -> tuple[type, tuple[Graph]]:
        return PathFinder, (self.graph,)

    def paths(
        self, table: CostTable, draws: Sequence[Draw], origins: Sequence[Spot], destinations: Sequence[Spot]
    ) -> list[Path]:
        return list(map(self.path, repeat(table), draws, origins, destinations))

    def fixed(self, costs: Floats) -> FixedPaths:
        return FixedPaths(self, costs)
