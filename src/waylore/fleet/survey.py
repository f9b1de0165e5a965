"""Test drives that would prove a trip's best route: the optimality cover on the road network."""

import math
from statistics import NormalDist

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.covers.optimality import optimality_cover
from waylore.draws import AT_MEAN, FixedCosts
from waylore.errors import InputError
from waylore.fleet.planning import line_string
from waylore.fleet.results import SurveyDrive, SurveyResult
from waylore.fleet.state import State
from waylore.problems.custom import CustomProblem
from waylore.routing.request import SurveyRequest
from waylore.routing.route import Route
from waylore.search.finder import PathFinder
from waylore.search.graph import Place


class _Trip:
    """Routes between two places as solutions. An end's edge is an item that costs only its driven share."""

    def __init__(self, state: State, start: Place, end: Place) -> None:
        network = state.network
        # A finder of its own, so that a long survey does not hold up routes.
        self._finder, self._start, self._end = PathFinder(state.router.graph), start, end
        self.starts, self.shares = np.zeros(network.n_edges), np.ones(network.n_edges)
        first, last = (_on_both_directions(state, place) for place in (start, end))
        if first.keys() & last.keys():
            raise InputError("Both points lie on one stretch of road, so there are no routes to compare.")
        for edge, fraction in first.items():
            self.starts[edge], self.shares[edge] = fraction, 1 - fraction
        for edge, fraction in last.items():
            self.shares[edge] = fraction

    def solve(self, costs: Floats) -> Ints:
        return self._finder.path(FixedCosts(costs / self.shares), AT_MEAN, self._start, self._end)[0].copy()


def _on_both_directions(state: State, place: Place) -> dict[int, float]:
    edge = place.terminal - state.network.n_nodes
    if edge < 0:
        return {}
    twin = int(state.network.reverse[edge])
    return {edge: place.fraction} | ({twin: 1 - place.fraction} if twin >= 0 else {})


def plan_survey(state: State, request: SurveyRequest) -> SurveyResult:
    origin, destination, conditions = request.origin, request.destination, state.conditions(request)
    score = NormalDist().inv_cdf(request.confidence)
    router = state.router
    with state.lock:
        router.route(origin, destination, explore=False, **conditions)  # Raises if there is none.
        trip = _Trip(state, router.locate(origin, "origin"), router.locate(destination, "destination"))
        known = router.edge_estimates(**conditions)
    # All routes gain the same height, so comparing losses is exact, and losses are never negative.
    means: Floats = np.maximum(known.loss_wh, 0.0) * trip.shares
    lower: Floats = np.maximum(known.loss_wh - score * known.sd_wh, 0.0) * trip.shares
    cover = optimality_cover(CustomProblem(len(means), trip.solve), means, lower, method="greedy")
    if not len(cover.best):
        raise InputError(
            "No road of the map's main part lies between the points, so there is nothing to survey."
        )
    solutions = [cover.best, *(s for s in cover.solutions if not np.array_equal(s, cover.best))]
    with state.lock:
        routes = [
            router.predict(edges, fractions=trip.shares[edges], starts=trip.starts[edges], **conditions)
            for edges in solutions
        ]
    drives = [_drive(route, routes[0], cover.critical) for route in routes]
    return SurveyResult(
        drives=drives,
        critical_edges=len(cover.critical),
        energy_wh=math.fsum(drive.energy_wh for drive in drives),
        extra_wh=math.fsum(drive.extra_wh for drive in drives),
        length_m=math.fsum(drive.length_m for drive in drives),
        duration_s=math.fsum(drive.duration_s for drive in drives),
    )


def _drive(route: Route, best: Route, critical: Ints) -> SurveyDrive:
    return SurveyDrive(
        energy_wh=route.energy_wh,
        extra_wh=max(route.energy_wh - best.energy_wh, 0.0),
        length_m=route.length_m,
        duration_s=route.duration_s,
        critical_edges=int(np.isin(route.edges, critical).sum()),
        geometry=line_string(route.points),
    )
