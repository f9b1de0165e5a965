"""Routes on a road network that learn from driven trips."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array, Bools, Ints
from waylore.checks import number_between, positive, unknown_name
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.policies.base import DrawPolicy, Policy
from waylore.policies.registry import make_policy
from waylore.roads.driving_graph import driving_graph
from waylore.roads.network import Network
from waylore.routing.conditions import ConditionKeywords, Conditions
from waylore.routing.cost_models import CostModels, EdgeEstimates
from waylore.routing.matrix import RouteMatrix, route_matrix
from waylore.routing.models import DEFAULT_MODEL, MODELS
from waylore.routing.observations import Parts, are_edges, checked_parts, checked_totals
from waylore.routing.places import End, Ends, Locator
from waylore.routing.planning import Planner
from waylore.routing.profile import Profile, route_profile
from waylore.routing.route import Route
from waylore.search.finder import PathFinder
from waylore.search.graph import Place

if TYPE_CHECKING:
    from waylore.roads.snapping import Snapper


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
        self.network, self.vehicle = network, vehicle
        self.max_extra_percent = max_extra_percent
        self.graph = driving_graph(network)
        self.finder = PathFinder(self.graph)
        self._locator = Locator(network, self.graph)
        self._models = CostModels(network, vehicle, self.model)
        self._usual = Conditions(vehicle)
        self._planner = Planner(network, self.finder, self._locator, self._models, chosen, seed)
        self._n_edges = network.n_edges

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
        start, end = self._locator.locate_pair(origin, destination)
        return self._planner.route((objective, explore, self.max_extra_percent, trip), start, end)

    def route_many(
        self,
        origins: Ends,
        destinations: Ends,
        *,
        objective: str = "energy",
        explore: bool = True,
        **conditions: Unpack[ConditionKeywords],
    ) -> list[Route]:
        """Routes for a fleet that sets out together. Each has a draw of its own."""
        trip = self._usual.changed(conditions)
        starts, ends = self._locator.locate_pairs(origins, destinations)
        return self._planner.routes((objective, explore, self.max_extra_percent, trip), starts, ends)

    def route_matrix(
        self,
        origins: Ends,
        destinations: Ends,
        *,
        objective: str = "energy",
        **conditions: Unpack[ConditionKeywords],
    ) -> RouteMatrix:
        """What the best known route from each origin to each destination is expected to cost."""
        if objective == "bottleneck":
            raise InputError('A matrix takes the objective "energy", "time" or "distance".')
        trip = self._usual.changed(conditions)
        starts = [self.locate(end, f"origins[{index}]") for index, end in enumerate(origins)]
        ends = [self.locate(end, f"destinations[{index}]") for index, end in enumerate(destinations)]
        return route_matrix(
            self.finder, self._models, self._planner.table(objective, trip), trip, starts, ends
        )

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
        count = len(parts[0])
        times = None if duration_s is None else checked_totals(duration_s, "duration_s", count, stretch, None)
        if times is not None:
            positive(times[0], "duration_s", or_zero=True)
        if energy_wh is not None:
            energies = checked_totals(energy_wh, "energy_wh", count, stretch, extra_sd_wh)
            self._models.learn_energy(parts, energies, trip)
        if times is not None:
            self._models.learn_time(parts, times, trip)
        if self._planner.counts_repeats:
            self._models.trip_counts.note(parts)

    def predict(
        self,
        route: Route | ArrayLike,
        *,
        fractions: ArrayLike | None = None,
        starts: ArrayLike | None = None,
        **conditions: Unpack[ConditionKeywords],
    ) -> Route:
        """What a route or a list of edges is expected to cost now."""
        (edges, entries, shares), trip = self._driven(route, fractions, starts, conditions)
        return self._models.route((edges.copy(), entries, shares), trip)

    def profile(self, route: Route) -> Profile:
        """Height, energy with its deviation, and time at each of the route's points."""
        parts, trip = self._driven(route, None, None, {})
        return route_profile(route, self._models.energy.running_variance(parts[0], parts[2], trip))

    def edge_estimates(self, **conditions: Unpack[ConditionKeywords]) -> EdgeEstimates:
        """What is known about every edge."""
        return self._models.edge_estimates(self._usual.changed(conditions))

    def snapshot(self) -> dict[str, Array]:
        """All that was learned, as plain arrays for `numpy.savez`."""
        return self._models.snapshot()

    def restore(self, snapshot: Mapping[str, Array], *, take_over: bool = False) -> None:
        """With `take_over`, the router saves a copy by keeping the arrays, and will change them."""
        self._models.restore(snapshot, take_over)

    def locate(self, end: End, name: str = "point") -> Place:
        """Where a route from or to this end would start or stop."""
        return self._locator.locate(end, name)

    @property
    def policy(self) -> DrawPolicy:
        return self._planner.policy

    @property
    def snapper(self) -> "Snapper":
        return self._locator.snapper

    @property
    def connected(self) -> Bools:
        """Per edge, whether it lies in the main part of the map."""
        return self._locator.connected[self.network.n_nodes :]

    @property
    def connected_nodes(self) -> Ints:
        """The nodes of the map's main part, which all reach each other. A map without any loop gives all."""
        return np.flatnonzero(self._locator.connected[: self.network.n_nodes])

    def _driven(
        self,
        route: Route | ArrayLike,
        fractions: ArrayLike | None,
        starts: ArrayLike | None,
        given: ConditionKeywords,
    ) -> tuple[Parts, Conditions]:
        if not isinstance(route, Route):
            return checked_parts(route, self._n_edges, fractions, starts), self._usual.changed(given)
        if fractions is not None or starts is not None:
            raise InputError("A route knows its own fractions and starts; to give others, pass route.edges.")
        # Its edges may have been changed since, or belong to another map.
        parts = route.parts
        if not are_edges(parts[0], self._n_edges):
            checked_parts(parts[0], self._n_edges, None, None)
        return parts, route.conditions.changed(given) if given else route.conditions
