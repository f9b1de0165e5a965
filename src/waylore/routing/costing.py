"""The costing of one request: which edges and turns may be used, and what each takes at a moment.

Routes, matrices, charging plans and surveys all ask it, so they agree.
"""

import itertools
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.draws import AT_MEAN, MEAN, Draw, FixedCosts
from waylore.energy.turns import N_TURN_KINDS
from waylore.kernels.compiled import ByKind
from waylore.routing.access import Clearance
from waylore.routing.bound_cache import BoundCache
from waylore.routing.conditions import Conditions
from waylore.routing.cost_models import CostModels
from waylore.routing.edge_costs import (
    ENTRY_S,
    EXTRA_AMOUNT,
    SECONDS,
    Draws,
    EdgeCosts,
    Pace,
    at_departure,
    follow,
    mark_shut,
)
from waylore.routing.observations import Parts
from waylore.routing.per_edge import PerEdgeModel
from waylore.routing.request import CostOptions
from waylore.routing.road_graph import RoadGraph
from waylore.routing.route import Route
from waylore.routing.timetable import WHOLE_EDGE, Timetable, clock_at, make_timetable
from waylore.search.ends import Spot

USUAL_PRICE_W_PER_KG = 8.0
"""What time is worth where one price must serve all trips, as in a matrix: about 20 kW for a van."""
LEAST_DELAY_S = 60.0
"""A balanced route may always be this much slower than the fastest."""
_TIE_WH = 1e-9
_MILD_C = 19.0
_FREE_TURNS = np.zeros(N_TURN_KINDS)
_STAMPS = itertools.count(1)
_MEANS = Draws(AT_MEAN, AT_MEAN)
_follow = ByKind(follow)


class Weighting(NamedTuple):
    """What one search minimises: `per_amount` times the amount, plus `per_s` times the seconds."""

    costs: EdgeCosts
    per_amount: float
    per_s: float
    draws: Draws
    amount_name: str | None
    """Searches on amounts of one name share their lower bounds. None is for amounts that serve once."""
    stamp: int
    """Weightings with one stamp differ only in their mix, so their searches share each edge's costs."""

    @property
    def is_draw(self) -> bool:
        return self.draws.amount.kind != MEAN or self.draws.time.kind != MEAN


class Costing:
    """Serves one thread. `at_s` and the like are seconds after the departure."""

    def __init__(
        self,
        roads: RoadGraph,
        models: CostModels,
        timetable: Timetable,
        bounds: BoundCache,
        conditions: Conditions,
        options: CostOptions,
    ) -> None:
        self.roads, self.models, self.bounds, self._timetable = roads, models, bounds, timetable
        self.conditions, self.options = conditions, options
        self._clearance: Clearance | None = None
        self.has_events = conditions.departure is not None and timetable.has_rows
        self.is_plain = isinstance(models.energy, PerEdgeModel) and not self.has_events
        """Whether costs depend on neither the turn nor the moment."""
        self._costs: EdgeCosts | None = None
        self._empty: Clearance | None = None
        self._stamp = next(_STAMPS)
        if conditions.temperature_c is not None:
            bounds.note_weather(conditions.temperature_c)

    @property
    def clearance(self) -> Clearance:
        """Asked for only by searches: a trip that was driven can be predicted on any map."""
        if self._clearance is None:
            self._clearance = self.clearance_with(self.conditions.payload_kg)
        return self._clearance

    def clearance_with(self, payload_kg: float) -> Clearance:
        vehicle = self.conditions.vehicle
        return self.roads.access.clearance(
            vehicle.size, vehicle.mass_kg + payload_kg, tuple(self.options.avoid)
        )

    def admit_to(self, places: Iterable[Spot]) -> None:
        """Let the vehicle into the areas round its stops, also in hours that bar through traffic."""
        if self.has_events and (lifted := self.roads.access.rules_lifted_at(places)) is not None:
            self._timetable = make_timetable(self.roads.network, self._timetable.traffic, lifted)
            self._costs, self._stamp = None, next(_STAMPS)

    @property
    def costs(self) -> EdgeCosts:
        if self._costs is None:
            conditions, energy, time = self.conditions, self.models.energy, self.models.time
            physics = conditions.vehicle.physics
            drag_wh = physics.loss_factor * physics.drag_n_per_squared_mps / physics.drive_efficiency / 3600
            self._costs = EdgeCosts(
                energy.table(conditions),
                time.table(conditions),
                energy.turn_costs(conditions),
                time.turn_costs(conditions),
                self.roads.least_s,
                self.roads.network.length_m,
                self._timetable,
                clock_at(conditions.departure),
                Pace(physics.top_speed_kph, drag_wh, conditions.standing_w / 3600),
            )
        return self._costs

    def longest_s(self, fastest_s: float) -> float:
        """How long a balanced route may take."""
        return fastest_s + max(fastest_s * self.options.max_delay_percent / 100, LEAST_DELAY_S)

    def by_price(self, wh_per_s: float, draw: Draw = AT_MEAN) -> Weighting:
        """Energy, plus time at a price."""
        return self._weighting(1.0, float(wh_per_s), Draws(draw, AT_MEAN))

    def by_time(self, draw: Draw = AT_MEAN, *, counts_energy: bool = False) -> Weighting:
        return self._weighting(_TIE_WH * counts_energy, 1.0, Draws(AT_MEAN, draw))

    def _weighting(self, per_amount: float, per_s: float, draws: Draws) -> Weighting:
        if draws == _MEANS:
            draws = _MEANS
        else:  # The search keeps the types of its first call, and a user's policy may give a whole level.
            draws = Draws._make(Draw(int(kind), int(key), float(level)) for kind, key, level in draws)
        # A plain costing outlasts a request, and its tables follow the model as that learns.
        is_shared = per_amount and draws is _MEANS and not self.is_plain
        return Weighting(
            self.costs, per_amount, per_s, draws, "loss", self._stamp if is_shared else next(_STAMPS)
        )

    def by_amounts(
        self, amounts: Floats, turn_amount: Floats = _FREE_TURNS, name: str | None = None
    ) -> Weighting:
        """Given costs per edge and per kind of turn. The clock still decides what is open."""
        pace = Pace(self.costs.pace.top_speed_kph, 0.0, 0.0)
        costs = self.costs._replace(
            amounts=FixedCosts(np.ascontiguousarray(amounts, np.float64)), turn_amount=turn_amount, pace=pace
        )
        return Weighting(costs, 1.0, 0.0, _MEANS, name, next(_STAMPS))

    def weighting(self, draw: Draw = AT_MEAN) -> Weighting:
        """That of the objective, where one search must do: balanced takes the usual price of time."""
        match self.options.objective:
            case "energy":
                return self.by_price(0.0, draw)
            case "balanced":
                return self.by_price(USUAL_PRICE_W_PER_KG * self.conditions.vehicle.mass_kg / 3600, draw)
            case "distance":
                return self.by_amounts(self.roads.network.length_m, name="length")
        return self.by_time(draw)

    def family(self, weighting: Weighting) -> Hashable:
        self._empty = self._empty or self.clearance_with(0.0)
        return weighting.amount_name, self.conditions.vehicle.physics, self._empty

    def has_bound(self, weighting: Weighting, may_be_stale: bool = False) -> bool:
        return self.bounds.bound(self.family(weighting), self.models.version, may_be_stale) is not None

    def prepare(self, weighting: Weighting) -> None:
        """Build the lower bound for searches like this one."""
        family, costs = self.family(weighting), weighting.costs
        if weighting.amount_name == "loss" and self.bounds.has_changing_weather:
            # A bound can add a heater to mild weather's costs, but cannot take one away.
            mild = self.conditions._replace(temperature_c=_MILD_C, temperature_sd_c=0.0)
            costs = Costing(self.roads, self.models, self._timetable, self.bounds, mild, self.options).costs
        self.bounds.build(family, self.models.version, costs, self.clearance_with(0.0).usable)

    def per_edge(self) -> tuple[Floats, Floats]:
        """Each edge's loss and seconds at the departure, without its turns, as searches see them."""
        loss_wh, seconds = at_departure(self.costs, False).T
        return loss_wh, seconds

    def weights(self, weighting: Weighting) -> tuple[Floats, Floats]:
        """The mean weight of each edge at the departure, and of each kind of turn."""
        costs, per_amount, per_s = weighting[:3]
        amounts, seconds = at_departure(costs, False).T
        return per_amount * amounts + per_s * seconds, per_amount * costs.turn_amount + per_s * costs.turn_s

    def open_roads(self, until_s: float = 0.0, payload_kg: float | None = None) -> tuple[Bools, Bools]:
        """The edges, and the turn graph's turns, that stay open from the departure until then.

        Roads closed to heavy through traffic count as open: see `Clearance.between`.
        """
        payload_kg = self.conditions.payload_kg if payload_kg is None else payload_kg
        mass_kg, (_, _, before, after, _, _) = (
            self.conditions.vehicle.mass_kg + payload_kg,
            self.roads.turn_links,
        )
        shut_edges = ~self.clearance_with(payload_kg).usable
        if self.has_events:
            edges = np.arange(len(shut_edges))
            mark_shut(self.costs, mass_kg, edges, np.full_like(edges, WHOLE_EDGE), 0.0, until_s, shut_edges)
        shut_turns = shut_edges[before] | shut_edges[after]
        if self.has_events:
            mark_shut(self.costs, mass_kg, before, after, 0.0, until_s, shut_turns)
        return ~shut_edges, ~shut_turns

    def route(self, parts: Parts, at_s: float = 0.0, payload_kg: float | None = None) -> Route:
        """What these parts are expected to take, setting out at that moment with that load."""
        models, conditions, (edges, _, fractions) = self.models, self.conditions, parts
        if payload_kg is not None and payload_kg != conditions.payload_kg:
            conditions = conditions._replace(payload_kg=payload_kg)
        if self.is_plain:
            energy = models.energy.expect(edges, fractions, conditions)
            if not models.has_times:
                return Route(models.tracer, parts, conditions, energy, models.learns_loss, None)
            seconds, variance = models.time.expect(edges, fractions, conditions)
            route = Route(models.tracer, parts, conditions, energy, models.learns_loss, seconds)
            route.time_variance = variance
            return route
        timing, shut = self._follow(edges, fractions, at_s, conditions.mass_kg)
        means, variance = models.energy.expect(edges, fractions, conditions, timing[ENTRY_S])
        energy = means + timing[EXTRA_AMOUNT], variance
        route = Route(models.tracer, parts, conditions, energy, models.learns_loss, timing[SECONDS])
        route.shut_part, route.time_variance = shut, models.time.expect(edges, fractions, conditions)[1]
        route.downside, route.time_downside = models.energy.downside, models.time.downside
        return route

    def _follow(
        self, edges: Ints, fractions: Floats, at_s: float, mass_kg: float
    ) -> tuple[Floats, int | None]:
        timing, roads = np.empty((3, len(edges))), self.roads
        costs, turns = self.costs, (roads.turns, roads.network.reverse)
        shut = _follow(costs.kind, costs, *turns, float(mass_kg), edges, fractions, float(at_s), timing)
        return timing, None if shut < 0 else shut
