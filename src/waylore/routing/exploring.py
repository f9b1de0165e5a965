"""A policy on roads: the draw for each trip, and the routes that come of it."""

from collections.abc import Callable
from typing import Any

from waylore.draws import AT_MEAN, CostTable, Draw
from waylore.kernels.keyed_random import key_source
from waylore.policies.base import DrawPolicy, Policy
from waylore.routing.costing import Costing
from waylore.routing.detours import Detours
from waylore.routing.journey import Legs
from waylore.routing.observations import Totals
from waylore.routing.places import Locator
from waylore.routing.route import Route
from waylore.routing.route_search import RouteSearch
from waylore.routing.slowest import name_bottleneck
from waylore.search.ends import Spot


def make_explorer(
    policy: Policy, locator: Locator, seed: int | None, costing: Callable[[], Costing]
) -> "Explorer":
    if policy.plays_draws:
        return Explorer(policy, locator, seed)
    from waylore.routing.choosing import ChoosingExplorer  # It loads the problems' solvers.

    return ChoosingExplorer(policy, locator, seed, costing())


class Explorer:
    """For a policy that `plays_draws`. Copies of a router share it, and never repeat each other's draws."""

    def __init__(self, policy: Policy, locator: Locator, seed: int | None) -> None:
        self.policy: Any = policy
        self._locator, self._keys, self._turn = locator, key_source(seed), 0
        self._detours: Detours | None = None
        self.counts_repeats = policy.counts_repeats
        self.makes_detours = getattr(type(policy), "detour", DrawPolicy.detour) is not DrawPolicy.detour

    def next_draw(self, costing: Costing, start: Spot, end: Spot) -> tuple[Draw, float | None]:
        """The reading of the belief for the next trip, and a pick if that alone does not fix the route."""
        if costing.options.objective == "distance":
            return AT_MEAN, None
        turn, key = self._next_turn(costing, start, end), self._keys.getrandbits(63)
        return self.policy.draw(turn, key), self.policy.detour(turn, key) if self.makes_detours else None

    def _next_turn(self, costing: Costing, start: Spot, end: Spot) -> int:
        self._turn += 1
        return 1 + costing.models.trip_counts.count(start[0], end[0]) if self.counts_repeats else self._turn

    def routes(
        self, search: RouteSearch, draw: Draw, pick: float | None, max_extra_percent: float | None
    ) -> list[Route]:
        legs = None if pick is None else self._detour(search, pick)
        if legs is None:
            legs = search.best() if draw == AT_MEAN else search.under(draw)
        return self._finished(search, legs, draw, max_extra_percent)

    def _finished(
        self, search: RouteSearch, legs: Legs, draw: Draw, max_extra_percent: float | None
    ) -> list[Route]:
        costing, routes = search.costing, search.explored(legs, draw, max_extra_percent)
        if costing.options.objective == "bottleneck":
            for route in routes:
                route.bottleneck = name_bottleneck(route, costing.roads.network, costing.models.time)
        return routes

    def observe(
        self, route: Route, energies: Totals | None, times: Totals | None, learn: Callable[[], None]
    ) -> None:
        """Call `learn`, now or when the policy wants, for a route that carries an open decision."""
        learn()

    def detours(self) -> Detours:
        if self._detours is None:
            network = self._locator.network
            usable = self._locator.connected[network.n_nodes :] & ~network.access_only
            self._detours = Detours(self._locator.graph, usable)
        return self._detours

    def _detour(self, search: RouteSearch, pick: float) -> Legs | None:
        costing, edges = search.costing, self.detours().edges
        if not len(edges):
            return None
        return self.detours().over(search, int(edges[int(pick * len(edges))]), objective_table(costing))


def objective_table(costing: Costing) -> CostTable:
    table: CostTable = costing.costs.times if is_timed(costing) else costing.costs.amounts
    return table


def is_timed(costing: Costing) -> bool:
    return costing.options.objective in ("time", "bottleneck")
