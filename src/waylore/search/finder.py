"""Cheapest paths under drawn costs. The one door to the searches for non-negative costs."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING

from waylore.arrays import Floats
from waylore.draws import LANES, CostTable, Draw
from waylore.search.ends import Path, Spot
from waylore.search.graph import Graph
from waylore.search.lazy import LazySearch
from waylore.search.search_choice import LAZY_CALL, TRIFLE, Investment

if TYPE_CHECKING:
    from waylore.search.fixed import FixedPaths
    from waylore.search.lanes import LaneSearch

__all__ = ["Path", "PathFinder"]

_PASSES_PER_PROBE = 8


class PathFinder:
    """Costs below zero count as zero, and an infinite cost closes its item. Places are not checked."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._lazy = LazySearch(graph)
        self._investment = Investment(graph)
        self._trip_work = 0.0  # A running mean over the last few lazy searches.
        self.n_passes = 0
        """How many passes over the hierarchy have stood in for lazy searches."""

    def __reduce__(self) -> tuple[type, tuple[Graph]]:
        return PathFinder, (self.graph,)

    def path(self, table: CostTable, draw: Draw, origin: Spot, destination: Spot) -> Path:
        """The cheapest path between two places, each a `(terminal, fraction)`."""
        return self._lazy.path(table, draw, origin, destination)

    def paths(
        self, table: CostTable, draws: Sequence[Draw], origins: Sequence[Spot], destinations: Sequence[Spot]
    ) -> list[Path]:
        """One path for each draw, by whichever search has lately been less work."""
        if not len(draws) == len(origins) == len(destinations):
            raise ValueError("Each path needs one draw, one origin and one destination.")
        paths: list[Path] = []
        for start in range(0, len(draws), LANES):
            group = slice(start, start + LANES)
            requests = draws[group], origins[group], destinations[group]
            if not self._pass_pays(len(requests[0])):
                paths += map(self._measured_path, repeat(table), *requests)
                continue
            paths += self._lanes.paths(table, *requests)
            self.n_passes += 1
            if self.n_passes % _PASSES_PER_PROBE == 0:  # Or we would never notice that trips got shorter.
                self._measured_path(table, draws[start], origins[start], destinations[start])
        return paths

    def fixed(self, costs: Floats, *, prepare: bool = False) -> "FixedPaths":
        """For many queries under these costs. With `prepare`, the hierarchy is built now, earned or not."""
        from waylore.search.fixed import FixedPaths

        self._investment.credit(0, math.inf if prepare else 0)
        return FixedPaths(self.graph, self._lazy, self._investment, costs)

    @cached_property
    def _lanes(self) -> "LaneSearch":
        from waylore.search.lanes import LaneSearch

        assert self._investment.hierarchy is not None
        return LaneSearch(self.graph, self._investment.hierarchy)

    def _pass_pays(self, n_trips: int) -> bool:
        investment, lazy_work = self._investment, n_trips * self._trip_work
        if not investment.is_settled and lazy_work > investment.pass_work:
            investment.credit(lazy_work - investment.pass_work, TRIFLE)
        return investment.hierarchy is not None and lazy_work > investment.pass_work

    def _measured_path(self, table: CostTable, draw: Draw, origin: Spot, destination: Spot) -> Path:
        before = self._lazy.n_drawn
        path = self._lazy.path(table, draw, origin, destination)
        self._trip_work += (LAZY_CALL + self._lazy.n_drawn - before - self._trip_work) / LANES
        return path
