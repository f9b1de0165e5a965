"""Routes on a road network that learn from driven trips."""

import copy
import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.checks import finite_vector, indices, number_between, numbers, positive, unknown_name
from waylore.draws import AT_MEAN
from waylore.energy.observation import ObservationBatch
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.options import checked_option, options_of
from waylore.policies.base import Policy
from waylore.policies.registry import make_policy
from waylore.roads.connectivity import limited_graph
from waylore.roads.driving_graph import connected_terminals
from waylore.roads.network import Network
from waylore.routing.astar import ANY_EDGE
from waylore.routing.bound_cache import BoundCache
from waylore.routing.conditions import ConditionKeywords, Conditions
from waylore.routing.cost_models import CostModels, EdgeEstimates
from waylore.routing.costing import Costing
from waylore.routing.exploring import make_explorer
from waylore.routing.journey import Journey
from waylore.routing.models import DEFAULT_MODEL, MODELS
from waylore.routing.observations import Parts, Totals, are_edges, checked_parts, checked_totals
from waylore.routing.places import End, Ends, Locator, unboxed
from waylore.routing.pooled_model import VehicleFactor
from waylore.routing.profile import Profile, route_profile
from waylore.routing.request import OBJECTIVES, CostOptions, RouteRequest
from waylore.routing.road_graph import RoadGraph
from waylore.routing.route import Route
from waylore.routing.route_search import RouteSearch, plain_parts
from waylore.routing.timetable import make_timetable
from waylore.routing.traffic import NO_TRAFFIC, Traffic
from waylore.search.finder import PathFinder
from waylore.search.graph import Place

if TYPE_CHECKING:
    from waylore.roads.snapping import Snapper
    from waylore.routing.matrix import RouteMatrix

_USUAL_OPTIONS = {objective: CostOptions(objective=objective) for objective in OBJECTIVES}
_COST_OPTIONS = ("max_delay_percent", "avoid")


class Router:
    """Plans routes, and learns each road's energy and time from the trips that it is told about.

    `max_extra_percent` caps exploring: a route is then expected to cost at most that much more than the
    best known one. Threads may share a router while none of them changes it.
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
        if max_extra_percent is not None:
            max_extra_percent = number_between(max_extra_percent, "max_extra_percent", 0, math.inf)
        self.network, self.vehicle = network, vehicle
        self.max_extra_percent = max_extra_percent
        self._models = CostModels(network, vehicle, self.model)
        self.roads = RoadGraph(network, self._models.turns)
        self.graph = self.roads.graph
        self.locator = Locator(network, self.graph)
        self._usual = Conditions(vehicle)
        self._n_edges = network.n_edges
        self.set_traffic(NO_TRAFFIC)
        self.explorer = make_explorer(chosen, self.locator, seed, lambda: self._costing("energy", {}))

    def copy(self) -> "Router":
        """A router that learns apart from this one. They share all that depends only on the map."""
        twin = copy.copy(self)
        twin._models, twin._bounds, twin._plain = self._models.copy(), self._bounds.copy(), {}
        return twin

    def set_traffic(self, traffic: Traffic) -> None:
        """Replace the closures and live speeds. They apply to requests that have a departure."""
        edges = indices(traffic.edge, "edge", self._n_edges)
        speed_kph = positive(
            finite_vector(traffic.speed_kph, "speed_kph", len(edges)), "speed_kph", or_zero=True
        )
        start_s, end_s = numbers(traffic.start_s, "start_s"), numbers(traffic.end_s, "end_s")
        if not start_s.shape == end_s.shape == edges.shape or not (start_s <= end_s).all():
            raise InputError("Each edge needs a start_s, and an end_s that is no earlier.")
        self.traffic = Traffic(edges, speed_kph, start_s, end_s)
        self._timetable = make_timetable(self.network, self.traffic)
        self._bounds = BoundCache(self.roads)  # A live speed may undercut any bound.
        self._plain: dict[str, Costing] = {}

    def conditions(self, keywords: ConditionKeywords) -> Conditions:
        return self._usual.changed(keywords) if keywords else self._usual

    def costing(self, conditions: Conditions, options: CostOptions) -> Costing:
        return Costing(self.roads, self._models, self._timetable, self._bounds, conditions, options)

    def route(
        self,
        origin: End,
        destination: End,
        *,
        objective: str = "energy",
        explore: bool = True,
        heading_deg: float | None = None,
        **options: Any,
    ) -> Route:
        """A route between two ends, each a (lat, lon) pair or a node index.

        With `explore=False` it is the route of least expected cost. The other options are `avoid`,
        `max_delay_percent`, and the conditions: `vehicle`, `payload_kg`, `temperature_c` and so on.
        """
        if heading_deg is not None:
            heading_deg = checked_option("heading_deg", heading_deg, options_of(RouteRequest)["heading_deg"])
        return self._route(self._costing(objective, options), origin, destination, explore, heading_deg)

    def route_many(
        self,
        origins: Ends,
        destinations: Ends,
        *,
        objective: str = "energy",
        explore: bool = True,
        **options: Any,
    ) -> list[Route]:
        """Routes for a fleet that sets out together. Each has a draw of its own."""
        if len(origins) != len(destinations):
            raise InputError(
                f"{len(origins)} origins but {len(destinations)} destinations; give one of each."
            )
        costing, pairs = (
            self._costing(objective, options),
            zip(unboxed(origins), unboxed(destinations), strict=True),
        )
        return [self._route(costing, origin, destination, explore, None) for origin, destination in pairs]

    def route_matrix(
        self, origins: Ends, destinations: Ends, *, objective: str = "energy", **options: Any
    ) -> "RouteMatrix":
        """What the best known route from each origin to each destination is expected to cost."""
        from waylore.routing.matrix import locate_ends, route_matrix

        costing = self._costing(objective, options)
        return route_matrix(costing, *locate_ends(self.locator, costing, origins, destinations))

    def _costing(self, objective: str, keywords: Any) -> Costing:
        if not keywords and (costing := self._plain.get(objective)):
            return costing
        given = {name: keywords.pop(name) for name in _COST_OPTIONS if name in keywords}
        options = None if given or not isinstance(objective, str) else _USUAL_OPTIONS.get(objective)
        costing = self.costing(
            self.conditions(keywords), options or CostOptions(objective=objective, **given)
        )
        if costing.is_plain and not (given or keywords):  # Its tables follow the model as that learns.
            self._plain[objective] = costing
        return costing

    def _route(
        self, costing: Costing, origin: End, destination: End, explore: bool, heading_deg: float | None
    ) -> Route:
        places, facing = self.locator.nodes(origin, destination), ANY_EDGE
        if places is None or heading_deg is not None:
            first, last = self.locator.locate_pair(origin, destination, costing.clearance, heading_deg)
            places, facing = (first.place, last.place), ANY_EDGE if heading_deg is None else first.edge
        start, end = places
        draw, pick = self.explorer.next_draw(costing, start, end) if explore else (AT_MEAN, None)
        is_simple = (
            costing.is_plain and pick is None and heading_deg is None and self.max_extra_percent is None
        )
        if is_simple and (parts := plain_parts(costing, draw, start, end)):
            route = costing.route(parts)
            route.place = start
            return route
        journey = Journey(places, (origin, destination), (0.0,), (costing.conditions.payload_kg,), facing)
        return self.explorer.routes(RouteSearch(costing, journey), draw, pick, self.max_extra_percent)[0]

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
        energies = None
        if energy_wh is not None:
            energies = checked_totals(energy_wh, "energy_wh", count, stretch, extra_sd_wh)
        if isinstance(route, Route) and route.decision:
            held = copy.deepcopy((parts, energies, times))  # The caller may reuse its arrays.
            self.explorer.observe(route, energies, times, functools.partial(self._learn_trip, *held, trip))
        else:
            self._learn_trip(parts, energies, times, trip)

    def _learn_trip(
        self, parts: Parts, energies: Totals | None, times: Totals | None, trip: Conditions
    ) -> None:
        if energies is not None:
            self._models.learn_energy(parts, energies, trip)
        if times is not None:
            self._models.learn_time(parts, times, trip)
        if self.explorer.counts_repeats:
            self._models.trip_counts.note(parts)

    def learn(self, batch: ObservationBatch, battery_kwh: Floats | None = None) -> None:
        """Learn many trips at once. `battery_kwh` is each one's usable size, if that is not its vehicle's."""
        self._models.learn(batch, battery_kwh)

    def vehicle_factor(self, vehicle_id: str | None) -> VehicleFactor:
        """How much this vehicle uses, beside the fleet's usual one of its type."""
        return self._models.vehicle_factor(vehicle_id)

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
        return self.costing(trip, _USUAL_OPTIONS["energy"]).route((edges.copy(), entries, shares))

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
        self._plain = {}

    def locate(self, end: End, name: str = "point") -> Place:
        """Where a route from or to this end would start or stop."""
        return Place(*self.locator.locate(end, name).place)

    @property
    def finder(self) -> PathFinder:
        return self.roads.finder

    @property
    def policy(self) -> Policy:
        policy: Policy = self.explorer.policy
        return policy

    @property
    def snapper(self) -> "Snapper":
        return self.locator.snapper

    @property
    def connected(self) -> Bools:
        """Per edge, whether it lies in the main part of the map."""
        return self.locator.connected[self.network.n_nodes :]

    @property
    def connected_nodes(self) -> Ints:
        """The nodes between which the router's vehicle can all drive. A map without any loop gives all."""
        connected, vehicle = self.locator.connected, self.vehicle
        if not self.network.lacks_limits:
            usable = self.roads.access.clearance(vehicle.size, vehicle.mass_kg, ()).usable
            connected = connected if usable.all() else connected_terminals(limited_graph(self.graph, usable))
        return np.flatnonzero(connected[: self.network.n_nodes])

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
