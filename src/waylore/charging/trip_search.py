"""The searches of a trip whose plain route is not safe."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.charging.bounds import Bounds, cost_left
from waylore.charging.curve import CELLS, PLUG_IN_S, charge_clocks
from waylore.charging.halts import Halts, trip_arcs
from waylore.charging.itinerary import QUEUE_VARIANCE, Itinerary, StationVisit
from waylore.charging.label_search import cheapest_trip
from waylore.charging.labels import Battery, Sources
from waylore.charging.sites import Sites
from waylore.charging.trip_graph import ARC_LOSS, ARC_VARIANCE, describe_arcs, make_trip_graph
from waylore.charging.trip_roads import TripRoads
from waylore.energy.physics import potential_wh
from waylore.routing.edge_model import EdgeMoments
from waylore.routing.journey import Journey, Legs, routes_of
from waylore.routing.observations import Parts
from waylore.routing.route import Route
from waylore.search.spread import spread

Scores: TypeAlias = tuple[float, float]
"""The margins before and after the first stop, in deviations."""
_NO_SOURCE = 1e9
"""The cost of a Wh at an origin that has none to give."""
# In the search for the least starting charge, these only break ties.
_TIE_PER_WH, _TIE_PER_STOP = 1e-4, 0.2
_STEEPNESS = 8


def _part_variance(known: EdgeMoments, shares: Floats) -> Floats:
    """The variance of the energy on parts of edges, each taken alone."""
    return shares * (shares * known.mean_variance + known.noise_variance)


def _drives_on(before: Route, after: Route) -> bool:
    """Whether the vehicle leaves a place in the direction in which it drove there."""
    reverse = before.tracer.network.reverse
    return bool(len(before.edges) and len(after.edges) and reverse[before.edges[-1]] != after.edges[0])


class TripSearch:
    """Searches with a simple model, fitted to the plain route. Callers check what it finds in full.

    The model has the costs of the departure, the trip's mean load, and one error that all roads share.
    """

    def __init__(self, plain: Itinerary, sites: Sites, queue_s: Floats, roads: TripRoads) -> None:
        task, journey, drive = plain.task, plain.journey, plain.drives[0]
        self._plain, self._constraints, self._queue_s = plain, plain.constraints, queue_s
        self._n_legs = n_legs = len(plain.legs)
        self.station_places = sites.places_from(journey.places[0])
        (costing, loss_wh, edge_s, is_open, open_turns, _), models = roads, roads.costing.models
        conditions, costs = costing.conditions, costing.costs
        keeps = [False, *(_drives_on(*pair) for pair in pairwise(plain.legs)), False]
        keeps += [False] * len(queue_s)
        facing = journey.facing if journey.facing in drive.edges[:1] else -1
        halts = Halts([*journey.places, *self.station_places], np.array(keeps), facing)
        self._graph, kind = graph, _ = make_trip_graph(*trip_arcs(costing.roads, is_open, open_turns, halts))
        edges, arc_edge = np.unique(graph.edge, return_inverse=True)
        known = EdgeMoments._make(column[arc_edge] for column in models.energy.moments(conditions, edges))
        whole_wh = loss_wh[graph.edge]
        if not models.learns_loss:
            climb_wh = potential_wh(conditions.mass_kg, models.tracer.edge_rise_m[graph.edge])
            whole_wh = np.maximum(known.mean - climb_wh, 0.0)

        # Index -1, for the vertices of roads, reads the last entry.
        visit_s = np.concatenate([journey.stop_s, np.zeros(len(queue_s) + 2)])[graph.place[graph.tail]]
        wait_s = np.concatenate([np.zeros(n_legs + 1), queue_s, [0.0]])[graph.place[graph.head]]
        queue_wh = task.standing.mean_w / 3600 * wait_s * (graph.share > 0)
        standing_wh = task.standing.mean_w / 3600 * visit_s + queue_wh
        self._arc_loss_wh = graph.share * whole_wh + costs.turn_amount[kind] + standing_wh
        self._arc_time_s = graph.share * edge_s[graph.edge] + costs.turn_s[kind]
        graph.arc_wh[:, ARC_LOSS] = self._arc_loss_wh
        graph.arc_wh[:, ARC_VARIANCE] = _part_variance(known, graph.share)
        graph.arc_wh[:, ARC_VARIANCE] += (
            QUEUE_VARIANCE * queue_wh**2 + task.gauge.drift_wh * self._arc_loss_wh
        )
        describe_arcs(graph, task.router.network, sites.heat_wh(conditions.vehicle), conditions.mass_kg)
        self._loss_left_wh = cost_left(graph, self._arc_loss_wh, n_legs)

        own_variance = _part_variance(models.energy.moments(conditions, drive.edges), drive.fractions).sum()
        own_variance += task.gauge.drift_wh * drive.loss_wh
        shared_wh = np.sqrt(max(plain.stretches[0].sd_wh[-1] ** 2 - own_variance, 0.0))
        used_wh = plain.profiles[0].energy_wh[-1]
        self._shared_error = float(shared_wh / max(used_wh - drive.energy_wh + drive.loss_wh, 1e-9))
        self._need_wh = plain.constraints.arrival_wh + used_wh - plain.constraints.start_wh
        self._to_stations: tuple[Bounds, Sources] | None = None
        self.least_start_wh = np.inf
        """What the last trip of `least_start` needs, by the search's own model."""

    @cached_property
    def _time_left_s(self) -> Floats:
        return cost_left(self._graph, self._arc_time_s, self._n_legs)

    def without_stops(self, objective: str, scores: Scores) -> Itinerary | None:
        """The cheapest trip that needs no stop. For a balanced one, that is the quickest."""
        graph, loss_left_wh, constraints = self._graph, self._loss_left_wh, self._constraints
        climb_wh = graph.lift_wh[graph.place == self._n_legs][0] - graph.lift_wh[graph.origin]
        if constraints.arrival_wh + loss_left_wh[0, graph.origin] + climb_wh > constraints.start_wh:
            return None
        if objective == "energy":
            arc_cost, left = self._arc_loss_wh, loss_left_wh
        elif objective == "distance":
            arc_cost = graph.share * self._plain.task.router.network.length_m[graph.edge]
            left = cost_left(graph, arc_cost, self._n_legs)
        else:
            arc_cost, left = self._arc_time_s, self._time_left_s
        never = np.full(left.shape, np.inf)
        sources = Sources(np.zeros((1, CELLS + 1)), np.array([_NO_SOURCE]), np.zeros(1))
        bounds = Bounds(loss_left_wh, left, never, never, 1.0, 0.0)
        return self._itinerary(self._find(arc_cost, bounds, sources, constraints.start_wh, scores)[0])

    def aim_at(self, queue_s: Floats, power_kw: Floats) -> None:
        """Set what `quickest` believes of the stations."""
        graph, constraints, left_s = self._graph, self._constraints, self._time_left_s
        clocks = charge_clocks(self._plain.task.costing.conditions.vehicle, power_kw)
        pace = np.diff(clocks).min(axis=1) * CELLS / constraints.full_wh
        wait_s, charge_wh = queue_s + PLUG_IN_S, max(self._need_wh, constraints.full_wh / 100)
        onward_s = left_s[:, -len(queue_s) :] + wait_s
        with_stop = cost_left(graph, self._arc_time_s, self._n_legs, onward_s)
        with_charge = cost_left(graph, self._arc_time_s, self._n_legs, onward_s + charge_wh * pace)
        self._to_stations = (
            Bounds(self._loss_left_wh, left_s, with_stop, with_charge, float(charge_wh), float(pace.min())),
            Sources(
                np.vstack([np.zeros(CELLS + 1), clocks]), np.append(_NO_SOURCE, pace), np.append(0, wait_s)
            ),
        )

    def quickest(self, start_wh: float, scores: Scores) -> Itinerary | None:
        """The least time for driving, queueing and charging."""
        assert self._to_stations is not None
        return self._itinerary(self._find(self._arc_time_s, *self._to_stations, start_wh, scores)[0])

    def least_start(self, scores: Scores) -> Itinerary | None:
        """The trip that needs the least starting charge."""
        arcs, self.least_start_wh = self._find(*self._from_any_charge, None, scores)
        return self._itinerary(arcs)

    def safest(self, scores: Scores) -> Itinerary | None:
        """The trip that stops often, so that few of its stretches need a nearly full battery."""
        (arc_cost, bounds, sources), constraints = self._from_any_charge, self._constraints
        clocks = np.tile(
            constraints.full_wh * np.linspace(0, 1, CELLS + 1) ** _STEEPNESS, (len(sources.wait), 1)
        )
        clocks[0] = 0.0
        steep = sources._replace(clocks=clocks, pace=np.append(_NO_SOURCE, sources.pace[1:]))
        return self._itinerary(self._find(arc_cost, bounds, steep, constraints.start_wh, scores)[0])

    def would_do(self, extra_wh: float, scores: Scores) -> bool:
        """Whether some trip would be safe with this much more in a battery that is that much larger."""
        return self._find(*self._from_any_charge, self._constraints.start_wh, scores, extra_wh)[0] is not None

    def nearest_stations(self, count: int) -> Sequence[int]:
        """Those that take the least energy to reach."""
        graph, first = self._graph, len(self._graph.place) - len(self._queue_s)
        loss_wh = np.full(len(graph.place), np.inf)
        loss_wh[graph.origin] = 0.0
        spread(graph.first, np.arange(len(graph.head)), graph.head, self._arc_loss_wh, loss_wh)
        energy_wh = (loss_wh + graph.lift_wh)[first:]
        return [station for station in np.argsort(energy_wh)[:count].tolist() if energy_wh[station] < np.inf]

    @cached_property
    def _from_any_charge(self) -> tuple[Floats, Bounds, Sources]:
        """The origin acts as a station, and nothing else costs much."""
        n_sources = len(self._queue_s) + 1
        clocks, pace = np.zeros((n_sources, CELLS + 1)), np.zeros(n_sources)
        clocks[0], pace[0] = np.linspace(0, self._constraints.full_wh, CELLS + 1), 1.0
        left = _TIE_PER_WH * self._loss_left_wh
        with_stop = left + (_TIE_PER_STOP if n_sources > 1 else np.inf)
        with_stop[-1] = np.inf
        bounds = Bounds(self._loss_left_wh, left, with_stop, with_stop, 1.0, 0.0)
        return (
            _TIE_PER_WH * self._arc_loss_wh,
            bounds,
            Sources(clocks, pace, np.full(n_sources, _TIE_PER_STOP)),
        )

    def _find(
        self,
        arc_cost: Floats,
        bounds: Bounds,
        sources: Sources,
        start_wh: float | None,
        scores: Scores,
        extra_wh: float = 0.0,
    ) -> tuple[Ints | None, float]:
        constraints = self._constraints
        starts_wh = (0.0, constraints.full_wh) if start_wh is None else (start_wh, start_wh)
        floors_wh = constraints.reserve_wh - extra_wh, constraints.arrival_wh - extra_wh
        battery = Battery(constraints.full_wh, *floors_wh, *starts_wh, *scores, self._shared_error)
        return cheapest_trip(self._graph, arc_cost, bounds, sources, battery) or (None, np.inf)

    def _itinerary(self, arcs: Ints | None) -> Itinerary | None:
        if arcs is None:
            return None
        graph, plain = self._graph, self._plain.journey
        rows = [(plain.places[0], plain.given[0], 0.0, plain.payload_kg[0])]
        stops, parts = dict[int, StationVisit](), list[Parts]()
        for leg_arcs in np.split(arcs, np.flatnonzero(graph.place[graph.head[arcs]] >= 0)[:-1] + 1):
            place = int(graph.place[graph.head[leg_arcs[-1]]])
            if (station := place - self._n_legs - 1) >= 0:
                stops[len(parts)] = visit = StationVisit(station, float(self._queue_s[station]))
                site = self.station_places[station]
                rows.append((site, site, visit.queue_s + PLUG_IN_S, rows[-1][3]))
            else:
                leg = min(place, self._n_legs - 1)
                rows.append(
                    (plain.places[place], plain.given[place], plain.stop_s[leg], plain.payload_kg[leg])
                )
            driven = leg_arcs[graph.share[leg_arcs] > 0]
            parts.append((graph.edge[driven], graph.start[driven], graph.share[driven]))
        places, given, stop_s, payload_kg = zip(*rows, strict=True)
        journey, task = Journey(places, given, stop_s[:-1], payload_kg[:-1], plain.facing), self._plain.task
        return Itinerary(task, journey, routes_of(task.costing, journey, Legs(parts, 0.0, 0.0)), stops)
