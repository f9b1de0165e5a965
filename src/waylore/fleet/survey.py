"""Test drives that would prove a trip's best route: the optimality cover on the road network."""

import math
from statistics import NormalDist

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.covers.optimality import optimality_cover
from waylore.energy.turns import N_TURN_KINDS, Turns, kind_between
from waylore.errors import InputError
from waylore.fleet.results import SurveyDrive, SurveyResult
from waylore.fleet.state import State
from waylore.kernels.compiled import kernel
from waylore.problems.custom import CustomProblem
from waylore.roads.geometry import line_string
from waylore.routing.costing import Costing
from waylore.routing.journey import Journey, Stranded, cheapest_legs
from waylore.routing.request import SurveyRequest
from waylore.routing.route import Route
from waylore.routing.route_search import RouteSearch
from waylore.search.ends import Spot


class _Routes:
    """Routes between two places as solutions. The items are the edges, and then the kinds of turn.

    An end's edge costs only its driven share.
    """

    def __init__(self, search: RouteSearch) -> None:
        self._search, self._costing = search, search.costing
        self.n_edges = n_edges = search.costing.roads.network.n_edges
        self.starts, self.shares = np.zeros(n_edges), np.ones(n_edges)
        first, last = (_on_both_directions(search.costing, place) for place in search.journey.places)
        if first.keys() & last.keys():
            raise InputError("Both points lie on one stretch of road, so there are no routes to compare.")
        for edge, fraction in first.items():
            self.starts[edge], self.shares[edge] = fraction, 1 - fraction
        for edge, fraction in last.items():
            self.shares[edge] = fraction

    def solve(self, costs: Floats) -> Ints:
        roads = self._costing.roads
        weighting = self._costing.by_amounts(costs[: self.n_edges] / self.shares, costs[self.n_edges :])
        try:
            edges = cheapest_legs(self._costing, weighting, self._search.journey).parts[0][0]
        except Stranded:
            edges = self._search.fastest().parts[0][0]
        return np.append(edges, self.n_edges + _kinds_along(roads.turns, roads.network.reverse, edges))

    def route(self, items: Ints) -> Route:
        edges = items[items < self.n_edges]
        return self._costing.route((edges, self.starts[edges], self.shares[edges]))


@kernel
def _kinds_along(turns: Turns, reverse: Ints, edges: Ints) -> Ints:
    return np.array([kind_between(turns, reverse, edges[at - 1], edges[at]) for at in range(1, len(edges))])


def _on_both_directions(costing: Costing, place: Spot) -> dict[int, float]:
    network = costing.roads.network
    edge = place[0] - network.n_nodes
    if edge < 0:
        return {}
    twin = int(network.reverse[edge])
    return {edge: place[1]} | ({twin: 1 - place[1]} if twin >= 0 else {})


def plan_survey(state: State, request: SurveyRequest) -> SurveyResult:
    if request.objective not in ("balanced", "energy"):
        raise InputError(
            'A survey proves what a route takes in energy; its objective is "balanced" or "energy".'
        )
    router, conditions = state.router, state.situation(request).conditions
    costing, given = router.costing(conditions, request), (request.origin, request.destination)
    places = [end.place for end in router.locator.locate_pair(*given, costing.clearance)]
    search = RouteSearch(costing, Journey(places, given, (0.0,), (conditions.payload_kg,)))
    best, routes = search.best(), _Routes(search)
    if not len(best.parts[0][0]):
        raise InputError("No road lies between the points, so there is nothing to survey.")
    # All routes gain the same height, so comparing losses is exact, and losses are never negative.
    means, turn_costs = costing.weights(costing.by_price(search.price_wh_per_s))
    sd_wh = router.edge_estimates(**conditions.keywords()).sd_wh
    doubt_wh = np.minimum(NormalDist().inv_cdf(request.confidence) * sd_wh, costing.per_edge()[0])
    cover = optimality_cover(
        CustomProblem(len(means) + N_TURN_KINDS, routes.solve),
        np.append(means * routes.shares, turn_costs),
        np.append((means - doubt_wh) * routes.shares, turn_costs),
        method="greedy",
    )
    found = map(
        routes.route, [cover.best, *(s for s in cover.solutions if not np.array_equal(s, cover.best))]
    )
    first, *others = found
    drives = [_drive(route, first, cover.critical) for route in (first, *others)]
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
