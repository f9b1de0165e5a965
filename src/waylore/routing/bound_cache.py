"""When a lower bound pays. Work is counted, never timed, so that the same requests give the same routes.

A bound is built once searches have wasted as much work as building it takes. The unit is one label.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from waylore.arrays import Bools
from waylore.routing.edge_costs import EdgeCosts
from waylore.routing.lower_bound import CostBound, make_bound
from waylore.routing.road_graph import RoadGraph

_LOADING, _HIERARCHY_PER_TURN = 500_000, 4
_CALLS, _BOUND_PER_TURN = 5_000, 1
_WASTE_PER_SLACK, _STALE_WASTE = 5.0, 0.15
"""The share of a steered search that counts as wasted: by how loose its bound was, and at least if stale."""
_OTHER_WEATHER_C = 2.0
_KEPT_FAMILIES = 6


@dataclass
class _Entry:
    bound: CostBound | None = None
    version: int = -1
    wasted: float = 0.0


class BoundCache:
    """One bound for each *family* of searches, such as those of one type of vehicle."""

    def __init__(self, roads: RoadGraph) -> None:
        self._roads = roads
        self._entries: dict[Hashable, _Entry] = {}
        self._temperatures_c = math.nan, math.nan
        self.matrix_metrics: dict[Hashable, Any] = {}
        """Those of the latest matrices. Like the bounds, they last only until the traffic changes."""

    def copy(self) -> "BoundCache":
        twin = BoundCache(self._roads)
        twin._entries = {family: replace(entry) for family, entry in self._entries.items()}
        return twin

    def bound(self, family: Hashable, version: int, may_be_stale: bool) -> CostBound | None:
        """A bound from before the last update may hide a road that has become cheap."""
        entry = self._entries.get(family)
        return entry.bound if entry and (may_be_stale or entry.version == version) else None

    def has_earned_new(
        self, family: Hashable, version: int, n_labels: int, tightness: float | None, is_draw: bool
    ) -> bool:
        """Count a search's work. `tightness` is None if it had no bound."""
        if (entry := self._entries.get(family)) is None:
            entry = _Entry()
            self._entries = dict([*self._entries.items(), (family, entry)][-_KEPT_FAMILIES:])
        if tightness is None:
            entry.wasted += n_labels
        else:
            slack, is_stale = 0.0 if is_draw else 1 - tightness, entry.version != version
            entry.wasted += n_labels * max(_WASTE_PER_SLACK * slack, _STALE_WASTE * is_stale)
        n_turns = len(self._roads.turn_graph.onto)
        price = _CALLS + _BOUND_PER_TURN * n_turns
        if not self._roads.has_hierarchy:
            price += _LOADING + _HIERARCHY_PER_TURN * n_turns
        if is_earned := entry.wasted > price:
            entry.wasted = 0.0  # Other threads carry on meanwhile, and must not build it too.
        return is_earned

    def note_weather(self, temperature_c: float) -> None:
        self._temperatures_c = self._temperatures_c[1], temperature_c

    @property
    def has_changing_weather(self) -> bool:
        """Whether the last two requests were for quite different temperatures."""
        return abs(self._temperatures_c[1] - self._temperatures_c[0]) > _OTHER_WEATHER_C

    def build(self, family: Hashable, version: int, costs: EdgeCosts, usable: Bools) -> None:
        if len(self._roads.turn_graph.onto):
            bound = make_bound(self._roads.hierarchy, self._roads.turn_graph, costs, usable)
            others = [item for item in self._entries.items() if item[0] != family]
            self._entries = dict([*others, (family, _Entry(bound, version))][-_KEPT_FAMILIES:])
