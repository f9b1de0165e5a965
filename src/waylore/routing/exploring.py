"""A policy on roads: the draw for each trip, and the routes that come of it."""

from functools import cached_property

from waylore.draws import AT_MEAN, Draw
from waylore.kernels.keyed_random import key_source
from waylore.policies.base import DrawPolicy
from waylore.policies.rising import RisingThompson
from waylore.routing.costing import Costing
from waylore.routing.detours import Detours
from waylore.routing.journey import Legs, parts_of
from waylore.routing.places import Locator
from waylore.routing.route import Route
from waylore.routing.route_search import RouteSearch, is_drivable
from waylore.routing.slowest import name_bottleneck
from waylore.search.ends import Spot


class Explorer:
    """Copies of a router share it, so that they never repeat each other's draws."""

    def __init__(self, policy: DrawPolicy, locator: Locator, seed: int | None) -> None:
        self.policy, self._locator = policy, locator
        self._keys, self._turn = key_source(seed), 0
        self.counts_repeats = isinstance(policy, RisingThompson)
        self.makes_detours = type(policy).detour is not DrawPolicy.detour

    def next_draw(self, costing: Costing, start: Spot, end: Spot) -> tuple[Draw, float | None]:
        """The reading of the belief for the next trip, and perhaps the pick of an edge that it must use."""
        if costing.options.objective == "distance":
            return AT_MEAN, None
        self._turn = turn = self._turn + 1
        key = self._keys.getrandbits(63)
        if self.counts_repeats:
            turn = 1 + costing.models.trip_counts.count(start[0], end[0])
        return self.policy.draw(turn, key), self.policy.detour(turn, key) if self.makes_detours else None

    def routes(
        self, search: RouteSearch, draw: Draw, pick: float | None, max_extra_percent: float | None
    ) -> list[Route]:
        costing = search.costing
        legs = None if pick is None else self._detour(search, pick)
        if legs is None:
            legs = search.best() if draw == AT_MEAN else search.under(draw)
        routes = search.explored(legs, draw, max_extra_percent)
        if costing.options.objective == "bottleneck":
            for route in routes:
                route.bottleneck = name_bottleneck(route, costing.roads.network, costing.models.time)
        return routes

    @cached_property
    def _detours(self) -> Detours:
        network = self._locator.network
        return Detours(self._locator.graph, self._locator.connected[network.n_nodes :] & ~network.access_only)

    def _detour(self, search: RouteSearch, pick: float) -> Legs | None:
        """The first leg by way of the picked edge, where a trip has only one and that breaks no rule."""
        costing, (start, *others) = search.costing, search.journey.places
        if len(others) > 1 or search.journey.facing >= 0 or start == others[0]:
            return None
        model = (
            costing.models.time
            if costing.options.objective in ("time", "bottleneck")
            else costing.models.energy
        )
        path = self._detours.path(
            costing.roads.finder, model.table(costing.conditions), pick, start, others[0]
        )
        if path is None or not is_drivable(costing, path[0], start, others[0]):
            return None
        legs = Legs([parts_of(*path[:3])], 0.0, 0.0)
        return legs if search.routes(legs)[0].shut_part is None else None
