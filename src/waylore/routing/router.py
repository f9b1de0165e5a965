"""Routes on a road network that learn from driven trips."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array, Bools, Ints
from waylore.checks import number_between, positive, unknown_name
from waylore.draws import AT_MEAN, MEAN, CostTable, Draw, FixedCosts
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError, NoRoute
from waylore.keyed_random import key_source
from waylore.policies.base import DrawPolicy, Policy
from waylore.policies.registry import make_policy
from waylore.policies.rising import RisingThompson
from waylore.roads.driving_graph import driving_graph
from waylore.roads.network import Network
from waylore.routing.conditions import ConditionKeywords, Conditions
from waylore.routing.detours import Detours
from waylore.routing.knowledge import EdgeEstimates, Knowledge
from waylore.routing.models import DEFAULT_MODEL, MODELS
from waylore.routing.observations import Parts, checked_parts, checked_totals
from waylore.routing.places import End, Locator
from waylore.routing.profile import Profile, route_profile
from waylore.routing.route import Route
from waylore.routing.slowest import least_slow_path, name_bottleneck
from waylore.search.finder import Path, PathFinder
from waylore.search.graph import Place

if TYPE_CHECKING:
    from waylore.roads.snapping import Snapper

OBJECTIVES = ("energy", "time", "distance", "bottleneck")


class Router:
    """Plans routes, and learns each road's energy and time from the trips that it is told about.

    `max_extra_percent` caps exploring: a route is then expected to cost at most that much more than the
    best known one. A router is not safe to share between threads without a lock.
    """

    def __init__(
        self,
        network: Network,
        vehicle: Vehicle,
        *,
        model: str | None = None,
        policy: str | Policy | None = None,
        seed: int | None = None,
        max_extra_percent: float | None = None,
    ) -> None:
        self.model = DEFAULT_MODEL if model is None else model
        if self.model not in MODELS:
            raise unknown_name("model", model, MODELS)
        if not isinstance(network, Network) or not isinstance(vehicle, Vehicle):
            raise InputError("Router takes a network from read_network, and then a Vehicle.")
        chosen = make_policy(MODELS[self.model].default_policy if policy is None else policy)
        if not isinstance(chosen, DrawPolicy):
            raise InputError(
                f"{type(chosen).__name__} serves one fixed trip, as a Learner on a ShortestPath. "
                "A Router takes greedy, epsilon-greedy, thompson or bayes-ucb."
            )
        if max_extra_percent is not None:
            max_extra_percent = number_between(max_extra_percent, "max_extra_percent", 0, math.inf)
        self.network, self.vehicle, self.policy = network, vehicle, chosen
        self.max_extra_percent = max_extra_percent
        self.graph = driving_graph(network)
        self.finder = PathFinder(self.graph)
        self._locator = Locator(network, self.graph)
        self._knowledge = Knowledge(network, vehicle, self.model)
        self._usual = Conditions(vehicle)
        self._keys, self._turn = key_source(seed), 0
        self._counts_repeats = isinstance(chosen, RisingThompson)

    def route(
        self,
        origin: End,
        destination: End,
        *,
        objective: str = "energy",
        explore: bool = True,
        **conditions: Unpack[ConditionKeywords],
    ) -> Route:
        """A route between two ends, each a (lat, lon) pair or a node index.

        With `explore=False` it is the route of least expected cost.
        """
        trip = self._usual.changed(conditions) if conditions else self._usual
        table = self._table(objective, trip)
        start, end = self._locator.locate_pair(origin, destination)
        draw, detour = self._next_draw(start, end) if explore and objective != "distance" else (AT_MEAN, None)
        path = self._search(objective, table, draw, start, end)
        return self._finish(path, objective, table, draw, detour, start, end, trip)

    def route_many(
        self,
        origins: Sequence[End] | Array,
        destinations: Sequence[End] | Array,
        *,
        objective: str = "energy",
        explore: bool = True,
        **conditions: Unpack[ConditionKeywords],
    ) -> list[Route]:
        """Routes for a fleet that sets out together. Each has a draw of its own."""
        if len(origins) != len(destinations):
            raise InputError(
                f"{len(origins)} origins but {len(destinations)} destinations; give one of each."
            )
        trip = self._usual.changed(conditions) if conditions else self._usual
        table = self._table(objective, trip)
        ends = [self._locator.locate_pair(*pair) for pair in zip(origins, destinations, strict=True)]
        picks = [
            self._next_draw(*pair) if explore and objective != "distance" else (AT_MEAN, None)
            for pair in ends
        ]
        if objective == "bottleneck":
            paths = [
                self._search(objective, table, pick[0], *pair) for pick, pair in zip(picks, ends, strict=True)
            ]
        else:
            starts, stops = [pair[0] for pair in ends], [pair[1] for pair in ends]
            paths = self.finder.paths(table, [pick[0] for pick in picks], starts, stops)
        return [
            self._finish(path, objective, table, *pick, *pair, trip)
            for path, pick, pair in zip(paths, picks, ends, strict=True)
        ]

    def observe(
        self,
        route: Route | ArrayLike,
        energy_wh: ArrayLike | None = None,
        *,
        duration_s: ArrayLike | None = None,
        fractions: ArrayLike | None = None,
        starts: ArrayLike | None = None,
        stretch: ArrayLike | None = None,
        extra_sd_wh: ArrayLike | None = None,
        **conditions: Unpack[ConditionKeywords],
    ) -> None:
        """Learn from one trip, over a route or a list of edges.

        `energy_wh` is net battery energy with the change in kinetic energy taken out. It and `duration_s`
        hold one value per edge, one per `stretch`, or a single number for the whole trip. `extra_sd_wh`
        is the noise of the measurement itself. A route brings the conditions that it was planned for.
        """
        parts, trip = self._driven(route, fractions, starts, conditions)
        if energy_wh is None and duration_s is None:
            raise InputError("There is nothing to learn; give energy_wh, duration_s or both.")
        count = len(parts.edges)
        times = None if duration_s is None else checked_totals(duration_s, "duration_s", count, stretch, None)
        if times is not None:
            positive(times.values, "duration_s", or_zero=True)
        if energy_wh is not None:
            energies = checked_totals(energy_wh, "energy_wh", count, stretch, extra_sd_wh)
            self._knowledge.learn_energy(parts, energies, trip)
        if times is not None:
            self._knowledge.learn_time(parts, times, trip)
        if self._counts_repeats:
            self._knowledge.familiarity.note(parts)

    def predict(
        self,
        route: Route | ArrayLike,
        *,
        fractions: ArrayLike | None = None,
        starts: ArrayLike | None = None,
        **conditions: Unpack[ConditionKeywords],
    ) -> Route:
        """What a route or a list of edges is expected to cost now."""
        parts, trip = self._driven(route, fractions, starts, conditions)
        return self._knowledge.route(parts._replace(edges=parts.edges.copy()), trip)

    def profile(self, route: Route) -> Profile:
        """Height, energy with its deviation, and time at each of the route's points."""
        parts, trip = self._driven(route, None, None, {})
        return route_profile(
            route, self._knowledge.energy.running_variance(parts.edges, parts.fractions, trip)
        )

    def edge_estimates(self, **conditions: Unpack[ConditionKeywords]) -> EdgeEstimates:
        """What is known about every edge."""
        return self._knowledge.edge_estimates(self._usual.changed(conditions))

    def cost_table(self, objective: str = "energy", **conditions: Unpack[ConditionKeywords]) -> CostTable:
        """The costs that `finder` searches on. Valid until the router's next call."""
        return self._table(objective, self._usual.changed(conditions))

    def snapshot(self) -> dict[str, Array]:
        """All that was learned, as plain arrays for `numpy.savez`."""
        return self._knowledge.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self._knowledge.restore(snapshot)

    def locate(self, end: End, name: str = "point") -> Place:
        """Where a route from or to this end would start or stop."""
        return self._locator.locate(end, name)

    @property
    def snapper(self) -> "Snapper":
        return self._locator.snapper

    @property
    def connected(self) -> Bools:
        """Per edge, whether it lies in the main part of the map."""
        return self._locator.connected[self.network.n_nodes :]

    @property
    def connected_nodes(self) -> Ints:
        """The nodes of the main part of the map. Each can be reached from every other."""
        return np.flatnonzero(self._locator.connected[: self.network.n_nodes])

    @cached_property
    def _detours(self) -> Detours:
        return Detours(self.finder, self.connected & ~self.network.access_only)

    def _table(self, objective: str, trip: Conditions) -> CostTable:
        if objective == "energy":
            return self._knowledge.energy.table(trip)
        if objective == "distance":
            return FixedCosts(self.network.length_m)
        if objective in OBJECTIVES:
            return self._knowledge.time.table(trip)
        raise unknown_name("objective", objective, OBJECTIVES)

    def _next_draw(self, start: Place, end: Place) -> tuple[Draw, float | None]:
        self._turn += 1
        turn, key = self._turn, self._keys.getrandbits(63)
        if self._counts_repeats:
            turn = 1 + self._knowledge.familiarity.count(start[0], end[0])
        return self.policy.draw(turn, key), self.policy.detour(turn, key)

    def _search(self, objective: str, table: CostTable, draw: Draw, start: Place, end: Place) -> Path:
        if objective == "bottleneck":
            return least_slow_path(self.finder, self.network, table, draw, start, end)
        return self.finder.path(table, draw, start, end)

    def _finish(
        self,
        path: Path,
        objective: str,
        table: CostTable,
        draw: Draw,
        detour: float | None,
        start: Place,
        end: Place,
        trip: Conditions,
    ) -> Route:
        if path[3] == math.inf:
            raise NoRoute(
                f"No legal route leads from {self._describe(start)} to {self._describe(end)}. One-way roads, "
                "turn restrictions or the map's border cut them apart; move one of them to a through road."
            )
        if detour is not None and len(path[0]):
            path = self._detours.path(table, detour, start, end) or path
        route = self._route_of(path, start, trip)
        if self.max_extra_percent is not None:
            route.explored = False
            if draw.kind != MEAN or detour is not None:
                best = self._route_of(self._search(objective, table, AT_MEAN, start, end), start, trip)
                route = _within_cap(route, best, objective, self.max_extra_percent)
        if objective == "bottleneck":
            route.bottleneck = name_bottleneck(route, self.network, self._knowledge.time)
        return route

    def _route_of(self, path: Path, start: Place, trip: Conditions) -> Route:
        edges, enter, leave, _ = path
        if enter == 0 and leave == 1:
            route = self._knowledge.route(Parts(edges), trip)
            route.place = start
            return route
        entries, fractions = np.zeros(len(edges)), np.ones(len(edges))
        entries[0], fractions[-1] = enter, leave
        fractions[0] -= enter
        return self._knowledge.route(Parts(edges, entries, fractions), trip)

    def _driven(
        self,
        route: Route | ArrayLike,
        fractions: ArrayLike | None,
        starts: ArrayLike | None,
        given: ConditionKeywords,
    ) -> tuple[Parts, Conditions]:
        if not isinstance(route, Route):
            return checked_parts(route, self.network.n_edges, fractions, starts), self._usual.changed(given)
        if fractions is not None or starts is not None:
            raise InputError("A route knows its own fractions and starts; to give others, pass route.edges.")
        # Its edges may have been changed since, or belong to another map.
        checked_parts(route.edges, self.network.n_edges, None, None)
        return route.parts, route.conditions.changed(given) if given else route.conditions

    def _describe(self, place: Place) -> str:
        if place.terminal < self.network.n_nodes:
            return f"node {place.terminal}"
        lat, lon, _ = self._knowledge.tracer.point(*place)
        return f"({lat:.5f}, {lon:.5f})"


def _expected_cost(route: Route, objective: str) -> float:
    if objective == "bottleneck":
        return float(np.max(route.edge_duration_s / np.maximum(route.edge_length_m, 1e-9), initial=0.0))
    return route.energy_wh if objective == "energy" else route.duration_s


def _within_cap(explored: Route, best: Route, objective: str, max_extra_percent: float) -> Route:
    """The explored route if it differs from the best known one and is not too dear; else the best."""
    best.explored = False
    if np.array_equal(explored.edges, best.edges):
        return best
    least = _expected_cost(best, objective)
    if _expected_cost(explored, objective) - least > abs(least) * max_extra_percent / 100:
        return best
    explored.explored, explored.extra_wh = True, explored.energy_wh - best.energy_wh
    return explored
