"""The three searches of a trip whose plain route is not safe."""

from functools import cached_property
from typing import TypeAlias

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.charging.bounds import Bounds, cost_left
from waylore.charging.curve import CELLS, PLUG_IN_S, charge_clocks
from waylore.charging.itinerary import CAUTION, Itinerary
from waylore.charging.label_search import cheapest_trip
from waylore.charging.labels import Battery, Sources
from waylore.charging.sites import Sites
from waylore.charging.trip_graph import ARC_LOSS, build_trip_graph, part_variance
from waylore.routing.route import Route
from waylore.routing.router import Router
from waylore.search.graph import Place

Scores: TypeAlias = tuple[float, float]
"""The margins before and after the first stop, in deviations."""
_NO_SOURCE = 1e9
"""The cost of a Wh at an origin that has none to give."""
# In the search for the least starting charge, these only break ties.
_TIE_PER_WH, _TIE_PER_STOP = 1e-4, 0.2


def _place(leg: Route, at_end: bool) -> Place:
    if leg.place is not None and not len(leg.edges):
        return Place(*leg.place)
    network = leg.tracer.network
    edge, along = (
        (leg.edges[-1], leg.starts[-1] + leg.fractions[-1]) if at_end else (leg.edges[0], leg.starts[0])
    )
    if 1e-12 < along < 1 - 1e-12:
        return Place(network.n_nodes + int(edge), float(along))
    return Place(int(network.head[edge] if along > 0.5 else network.tail[edge]))


class TripSearch:
    """Searches with a simple model of the error, fitted to the plain route. Callers check what it finds."""

    def __init__(self, router: Router, plain: Itinerary, sites: Sites) -> None:
        self._router, self._constraints, self._n_legs = router, plain.constraints, len(plain.legs)
        self._conditions = conditions = plain.legs[0].conditions
        ends = [_place(plain.legs[0], False), *(_place(leg, True) for leg in plain.legs)]
        self._places = [*ends, *sites.places_from(ends[0])]
        known = router.edge_estimates(**conditions.keywords())
        known = known._replace(sd_wh=CAUTION * known.sd_wh, noise_sd_wh=CAUTION * known.noise_sd_wh)
        heat_wh = sites.heat_wh(conditions.vehicle)
        self._graph = graph = build_trip_graph(
            router.network, router.graph, self._places, known, heat_wh, conditions.mass_kg
        )
        self._arc_loss_wh = np.ascontiguousarray(graph.arc_wh[:, ARC_LOSS])
        self._arc_time_s = graph.share * np.maximum(known.duration_s[graph.edge], 0.0)
        self._loss_left_wh = cost_left(graph, self._arc_loss_wh, self._n_legs)

        drive = plain.drives[0]
        own_variance = part_variance(known, drive.edges, drive.fractions).sum()
        shared_wh = np.sqrt(max(plain.stretches[0].sd_wh[-1] ** 2 - own_variance, 0.0))
        loss_wh = drive.fractions @ np.maximum(known.loss_wh[drive.edges], 0.0)
        self._shared_error = float(shared_wh / max(loss_wh, 1e-9))
        self._need_wh = (
            plain.constraints.arrival_wh + plain.profiles[0].energy_wh[-1] - plain.constraints.start_wh
        )
        self._to_stations: tuple[Bounds, Sources] | None = None
        self.least_start_wh = np.inf
        """What the last trip of `least_start` needs, by the search's own model."""

    @cached_property
    def _time_left_s(self) -> Floats:
        return cost_left(self._graph, self._arc_time_s, self._n_legs)

    def without_stops(self, objective: str, scores: Scores) -> Itinerary | None:
        """The cheapest trip that needs no stop."""
        graph, loss_left_wh = self._graph, self._loss_left_wh
        climb_wh = graph.lift_wh[graph.n_states + self._n_legs] - graph.lift_wh[graph.n_states]
        if (
            self._constraints.arrival_wh + loss_left_wh[0, graph.n_states] + climb_wh
            > self._constraints.start_wh
        ):
            return None
        if objective == "energy":
            arc_cost, left = self._arc_loss_wh, loss_left_wh
        elif objective == "distance":
            arc_cost = graph.share * self._router.network.length_m[graph.edge]
            left = cost_left(graph, arc_cost, self._n_legs)
        else:
            arc_cost, left = self._arc_time_s, self._time_left_s
        never = np.full(left.shape, np.inf)
        sources = Sources(np.zeros((1, CELLS + 1)), np.array([_NO_SOURCE]), np.zeros(1))
        bounds = Bounds(loss_left_wh, left, never, never, 1.0, 0.0)
        return self._find(arc_cost, bounds, sources, self._constraints.start_wh, scores)[0]

    def aim_at(self, queue_s: Floats, power_kw: Floats) -> None:
        """Set what `quickest` believes of the stations."""
        graph, constraints, left_s = self._graph, self._constraints, self._time_left_s
        clocks = charge_clocks(self._conditions.vehicle, power_kw)
        pace = np.diff(clocks).min(axis=1) * CELLS / constraints.full_wh
        wait_s, charge_wh = queue_s + PLUG_IN_S, max(self._need_wh, constraints.full_wh / 100)
        onward_s = left_s[:, graph.n_states + self._n_legs + 1 :] + wait_s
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
        return self._find(self._arc_time_s, *self._to_stations, start_wh, scores)[0]

    def least_start(self, scores: Scores) -> Itinerary | None:
        """The trip that needs the least starting charge. The origin acts as a station."""
        n_sources = len(self._places) - self._n_legs
        clocks, pace = np.zeros((n_sources, CELLS + 1)), np.zeros(n_sources)
        clocks[0], pace[0] = np.linspace(0, self._constraints.full_wh, CELLS + 1), 1.0
        left = _TIE_PER_WH * self._loss_left_wh
        with_stop = left + (_TIE_PER_STOP if n_sources > 1 else np.inf)
        with_stop[-1] = np.inf
        bounds = Bounds(self._loss_left_wh, left, with_stop, with_stop, 1.0, 0.0)
        sources = Sources(clocks, pace, np.full(n_sources, _TIE_PER_STOP))
        found, self.least_start_wh = self._find(
            _TIE_PER_WH * self._arc_loss_wh, bounds, sources, None, scores
        )
        return found

    def _find(
        self,
        arc_cost: Floats,
        bounds: Bounds,
        sources: Sources,
        start_wh: float | None,
        scores: Scores,
    ) -> tuple[Itinerary | None, float]:
        constraints = self._constraints
        starts_wh = (0.0, constraints.full_wh) if start_wh is None else (start_wh, start_wh)
        battery = Battery(
            constraints.full_wh,
            constraints.reserve_wh,
            constraints.arrival_wh,
            *starts_wh,
            *scores,
            self._shared_error,
        )
        found = cheapest_trip(self._graph, arc_cost, bounds, sources, battery)
        return (None, np.inf) if found is None else (self._itinerary(found[0]), found[1])

    def _itinerary(self, arcs: Ints) -> Itinerary:
        graph, router, keywords = self._graph, self._router, self._conditions.keywords()
        legs, stops = list[Route](), {}
        for leg_arcs in np.split(arcs, np.flatnonzero(graph.head[arcs] >= graph.n_states)[:-1] + 1):
            place = int(graph.head[leg_arcs[-1]] - graph.n_states)
            if place > self._n_legs:
                stops[len(legs)] = place - self._n_legs - 1
            driven = leg_arcs[graph.share[leg_arcs] > 0]
            leg = router.predict(
                graph.edge[driven], fractions=graph.share[driven], starts=graph.start[driven], **keywords
            )
            leg.place = self._places[place]
            legs.append(leg)
        return Itinerary(router, self._constraints, legs, stops)
