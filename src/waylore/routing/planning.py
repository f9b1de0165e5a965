"""From two ends to a route: draw, search, and keep exploring within its cap."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from waylore.checks import unknown_name
from waylore.draws import AT_MEAN, MEAN, CostTable, Draw, FixedCosts
from waylore.errors import NoRoute
from waylore.kernels.keyed_random import key_source
from waylore.policies.base import DrawPolicy
from waylore.policies.rising import RisingThompson
from waylore.roads.network import Network
from waylore.routing.conditions import Conditions
from waylore.routing.cost_models import CostModels
from waylore.routing.detours import Detours
from waylore.routing.observations import NO_FLOATS
from waylore.routing.places import Locator
from waylore.routing.route import Route
from waylore.routing.slowest import least_slow_path, name_bottleneck
from waylore.search.ends import Path, Spot
from waylore.search.finder import PathFinder

if TYPE_CHECKING:
    from waylore.search.fixed import FixedPaths

OBJECTIVES = ("energy", "time", "distance", "bottleneck")

Aim: TypeAlias = tuple[str, bool, float | None, Conditions]
"""What the routes of one request share: the objective, whether to explore, its cap, and the conditions."""


class Planner:
    """Arguments are trusted, but for the objective: the router checks them."""

    def __init__(
        self,
        network: Network,
        finder: PathFinder,
        locator: Locator,
        models: CostModels,
        policy: DrawPolicy,
        seed: int | None,
    ) -> None:
        self._network, self._finder, self._locator = network, finder, locator
        self._models, self.policy = models, policy
        self._keys, self._turn = key_source(seed), 0
        self.counts_repeats = isinstance(policy, RisingThompson)
        self._makes_detours = type(policy).detour is not DrawPolicy.detour

    def table(self, objective: str, conditions: Conditions) -> CostTable:
        if objective == "energy":
            return self._models.energy.table(conditions)
        if objective == "distance":
            return FixedCosts(self._network.length_m)
        if objective in OBJECTIVES:
            return self._models.time.table(conditions)
        raise unknown_name("objective", objective, OBJECTIVES)

    def route(self, aim: Aim, start: Spot, end: Spot) -> Route:
        objective, explore, cap, conditions = aim
        table = self.table(objective, conditions)
        draw, detour = self._next_draw(start, end) if explore and objective != "distance" else (AT_MEAN, None)
        path = self._search(objective, table, draw, start, end)
        if detour is None and cap is None and objective != "bottleneck":
            return self._route_of(path, start, end, conditions)
        return self._refined(aim, table, path, draw, detour, start, end)

    def routes(self, aim: Aim, starts: Sequence[Spot], ends: Sequence[Spot]) -> list[Route]:
        objective, explore, cap, conditions = aim
        table = self.table(objective, conditions)
        if objective in ("distance", "bottleneck") or not starts:
            return [self.route(aim, *pair) for pair in zip(starts, ends, strict=True)]
        picks = map(self._next_draw, starts, ends) if explore else [(AT_MEAN, None)] * len(starts)
        draws, detours = zip(*picks, strict=True)
        paths = self._finder.paths(table, draws, starts, ends)
        if cap is None and not self._makes_detours:
            return list(map(self._route_of, paths, starts, ends, [conditions] * len(paths)))
        return [
            self._refined(aim, table, *request)
            for request in zip(paths, draws, detours, starts, ends, strict=True)
        ]

    @cached_property
    def _shortest(self) -> "FixedPaths":
        return self._finder.fixed(self._network.length_m)

    @cached_property
    def _detours(self) -> Detours:
        connected = self._locator.connected[self._network.n_nodes :]
        return Detours(self._finder, connected & ~self._network.access_only)

    def _next_draw(self, start: Spot, end: Spot) -> tuple[Draw, float | None]:
        self._turn = turn = self._turn + 1
        key = self._keys.getrandbits(63)
        if self.counts_repeats:
            turn = 1 + self._models.trip_counts.count(start[0], end[0])
        return self.policy.draw(turn, key), self.policy.detour(turn, key) if self._makes_detours else None

    def _search(self, objective: str, table: CostTable, draw: Draw, start: Spot, end: Spot) -> Path:
        if objective == "bottleneck":
            return least_slow_path(self._finder, self._network, table, draw, start, end)
        if objective == "distance":
            return self._shortest.path(start, end)
        return self._finder.path(table, draw, start, end)

    def _route_of(self, path: Path, start: Spot, end: Spot, conditions: Conditions) -> Route:
        edges, enter, leave, cost = path
        if cost == math.inf:
            raise NoRoute(
                f"No legal route leads from {self._describe(start)} to {self._describe(end)}. One-way roads, "
                "turn restrictions or the map's border cut them apart; move one of them to a through road."
            )
        if enter == 0.0 and leave == 1.0:
            route = self._models.route((edges, NO_FLOATS, NO_FLOATS), conditions)
            route.place = start
            return route
        entries, fractions = np.zeros((2, len(edges)))
        fractions.fill(1.0)
        entries[0], fractions[-1] = enter, leave
        fractions[0] -= enter
        return self._models.route((edges, entries, fractions), conditions)

    def _refined(
        self, aim: Aim, table: CostTable, path: Path, draw: Draw, detour: float | None, start: Spot, end: Spot
    ) -> Route:
        """The path's route after its detour, within the cap, and with its bottleneck named."""
        objective, _, cap, conditions = aim

        def route_under(reading: Draw) -> Route:
            return self._route_of(self._search(objective, table, reading, start, end), start, end, conditions)

        if detour is not None and len(path[0]):
            path = self._detours.path(table, detour, start, end) or path
        route = self._route_of(path, start, end, conditions)
        if cap is not None:
            best = route if draw.kind == MEAN and detour is None else route_under(AT_MEAN)
            if draw.kind != MEAN and _is_too_dear(route, best, objective, cap):
                route = route_under(draw._replace(level=draw.level / 2))
            if np.array_equal(route.edges, best.edges) or _is_too_dear(route, best, objective, cap):
                route = best
            route.explored, route.extra_wh = route is not best, route.energy_wh - best.energy_wh
        if objective == "bottleneck":
            route.bottleneck = name_bottleneck(route, self._network, self._models.time)
        return route

    def _describe(self, place: Spot) -> str:
        if place[0] < self._network.n_nodes:
            return f"node {place[0]}"
        lat, lon, _ = self._models.tracer.point(*place)
        return f"({lat:.5f}, {lon:.5f})"


def _expected_cost(route: Route, objective: str) -> float:
    if objective == "bottleneck":
        return float(np.max(route.edge_duration_s / np.maximum(route.edge_length_m, 1e-9), initial=0.0))
    return route.energy_wh if objective == "energy" else route.duration_s


def _is_too_dear(explored: Route, best: Route, objective: str, max_extra_percent: float) -> bool:
    least = _expected_cost(best, objective)
    return _expected_cost(explored, objective) - least > abs(least) * max_extra_percent / 100
