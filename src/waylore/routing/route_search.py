"""The routes of one journey: the fastest, the best known for its objective, and one that explores."""

import contextlib
import math
from itertools import pairwise

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.draws import AT_MEAN, MEAN, CostTable, Draw, FixedCosts, all_costs
from waylore.energy.turns import Turns
from waylore.kernels.compiled import lean_kernel
from waylore.routing.astar import ANY_EDGE
from waylore.routing.costing import Costing, Weighting
from waylore.routing.journey import Journey, Legs, Stranded, cheapest_legs, parts_of, routes_of
from waylore.routing.observations import Parts
from waylore.routing.obstacles import no_route
from waylore.routing.route import Route
from waylore.search.ends import Spot

_MOST_PRICES = 24
_TIE, _NEARLY_THERE = 1e-9, 0.005


@lean_kernel
def _is_drivable(turns: Turns, usable: Bools, edges: Ints) -> bool:
    for index in range(len(edges)):
        listed = index + 1 == len(edges)
        for turn in range(turns.first[edges[index]], turns.first[edges[index] + 1]):
            listed = listed or turns.after[turn] == edges[index + 1]
        if not (listed and usable[edges[index]]):
            return False
    return True


def is_drivable(costing: Costing, edges: Ints, start: Spot, end: Spot) -> bool:
    """Whether a path keeps to the vehicle's limits, and turns round only where it may."""
    return _is_drivable(costing.roads.turns, costing.clearance.between(start, end), edges)


def plain_parts(costing: Costing, draw: Draw, start: Spot, end: Spot) -> Parts | None:
    """Where turns and hours cost nothing, a search from both ends is far quicker. None if it fails."""
    objective, roads = costing.options.objective, costing.roads
    table: CostTable
    if objective == "energy":
        table = costing.models.energy.table(costing.conditions)
    elif objective == "time":
        table = costing.models.time.table(costing.conditions)
    elif objective == "distance":
        table = FixedCosts(roads.network.length_m)
    else:
        return None
    edges, enter, leave, cost = roads.finder_within(costing.clearance).path(table, draw, start, end)
    # Without restrictions a cheapest path never turns round.
    is_sure = costing.clearance.is_free and roads.graph.n_states == roads.graph.n_nodes
    if cost == math.inf or not (is_sure or is_drivable(costing, edges, start, end)):
        return None
    return parts_of(edges, enter, leave)


class RouteSearch:
    """Keeps what it has found, so that asking for all three costs no search twice."""

    def __init__(self, costing: Costing, journey: Journey) -> None:
        costing.admit_to(journey.places)
        self.costing, self.journey, self._objective = costing, journey, costing.options.objective
        self._fastest: Legs | None = None
        self._best: Legs | None = None
        self.price_wh_per_s = 0.0
        """Once `best` is known, a price of time at which that is the cheapest."""
        self._routes: list[tuple[Legs, list[Route]]] = []

    def fastest(self) -> Legs:
        if self._fastest is None:
            self._fastest = self._cheapest(self.costing.by_time(counts_energy=self._objective == "balanced"))
        return self._fastest

    def best(self) -> Legs:
        if self._best is None:
            if self._objective == "time":
                self._best = self.fastest()
            else:
                self._best = self._balanced() if self._objective == "balanced" else self.under(AT_MEAN)
        return self._best

    def routes(self, legs: Legs) -> list[Route]:
        for known, routes in self._routes:
            if known is legs or known.equals(legs):
                return routes
        self._routes.append((legs, routes_of(self.costing, self.journey, legs)))
        return self._routes[-1][1]

    def under(self, draw: Draw) -> Legs:
        """The legs that one reading of the belief favours."""
        costing, journey = self.costing, self.journey
        is_one_leg = len(journey.stop_s) == 1 and journey.facing == ANY_EDGE
        if costing.is_plain and is_one_leg and (parts := plain_parts(costing, draw, *journey.places)):
            return Legs([parts], math.nan, math.nan)
        if self._objective == "bottleneck":
            weighting = self._least_slow(draw)
        elif self._objective == "balanced":
            self.best()
            weighting = costing.by_price(self.price_wh_per_s, draw)
        else:
            weighting = costing.weighting(draw)
        with contextlib.suppress(Stranded):
            return cheapest_legs(costing, weighting, journey)
        return self.fastest()  # A slower way may have run into a closure that the fastest gets ahead of.

    def explored(self, legs: Legs, draw: Draw, max_extra_percent: float | None) -> list[Route]:
        """The routes of `legs`, drawn by `draw`, if they stay within the caps. If not, tamer ones."""
        if max_extra_percent is None and self._objective != "balanced":
            return self.routes(legs)
        best = self.routes(self.best())
        if draw.kind != MEAN and self._is_too_dear(self.routes(legs), best, max_extra_percent):
            legs = self.under(draw._replace(level=draw.level / 2))
        routes = self.routes(legs)
        if self._is_too_dear(routes, best, max_extra_percent):
            routes = best
        for route, known in zip(routes, best, strict=True):
            route.explored = route is not known and not np.array_equal(route.edges, known.edges)
            route.extra_wh = route.energy_wh - known.energy_wh if route.explored else 0.0
        return routes

    def _cheapest(self, weighting: Weighting) -> Legs:
        try:
            return cheapest_legs(self.costing, weighting, self.journey)
        except Stranded as stranded:
            raise no_route(self.costing, self.journey, stranded.args[0]) from None

    def _balanced(self) -> Legs:
        """Narrow in on the price of time at which the cheapest route just meets the cap.

        Each price is the one at which the routes on either side of the cap tie (Jüttner and others, 2001).
        Rough searches come near it, and an exact one has the last word.
        """
        costing, quick, slow, price = self.costing, self.fastest(), None, 0.0
        longest_s = costing.longest_s(quick.driving_s)
        is_rough = costing.has_bound(costing.by_price(0.0), may_be_stale=True)
        for _ in range(_MOST_PRICES):
            known = quick.amount + price * quick.driving_s
            # With reversing at stops, a round's weight is more than its sums tell.
            limit = known if slow and not is_rough and len(quick.parts) == 1 else math.inf
            try:
                legs = cheapest_legs(costing, costing.by_price(price), self.journey, is_rough, limit)
            except Stranded:
                if limit < math.inf:
                    break
                # A slower way ran into a closure, so time must count for more.
                slow, price = Legs([], 2 * longest_s, 0.0), 2 * price + quick.amount / longest_s
                continue
            gain = known - legs.amount - price * legs.driving_s
            if is_new := gain > _TIE * known:
                if legs.driving_s > longest_s:
                    slow = legs
                else:
                    quick, self.price_wh_per_s = legs, price
            if is_new and slow is not None:
                price = max(quick.amount - slow.amount, 0.0) / (slow.driving_s - quick.driving_s)
                is_rough &= gain > _NEARLY_THERE * known
            elif is_rough:
                is_rough = False
            else:
                break
        if quick is self._fastest:
            self.price_wh_per_s = 2 * price
        return quick

    def _least_slow(self, draw: Draw) -> Weighting:
        """The quickest way among those whose worst pace, in seconds per metre, is least."""
        from waylore.search.bottleneck import least_maximum

        costing, places = self.costing, self.journey.places
        times, is_open = costing.costs.times, costing.open_roads()[0] & costing.clearance.between(*places)
        seconds = costing.per_edge()[1]
        drawn_s = seconds + all_costs(times, draw) - all_costs(times, AT_MEAN)
        pace = np.where(is_open, drawn_s / costing.roads.network.length_m, np.inf)
        level = max(least_maximum(costing.roads.finder, pace, *ends) for ends in pairwise(places))
        # Dear rather than barred, since the level was found without the rules on turning round.
        return costing.by_amounts(seconds + seconds.sum() * (pace > level), costing.costs.turn_s)

    def _is_too_dear(self, routes: list[Route], best: list[Route], max_extra_percent: float | None) -> bool:
        if routes is best:
            return False
        if any(route.shut_part is not None for route in routes):
            return True
        if self._objective == "balanced":
            longest_s = self.costing.longest_s(self.fastest().driving_s)
            if sum(route.duration_s for route in routes) > longest_s:
                return True
        least, cost = self._cost(best), self._cost(routes)
        return max_extra_percent is not None and cost - least > abs(least) * max_extra_percent / 100

    def _cost(self, routes: list[Route]) -> float:
        if self._objective == "bottleneck":
            paces = (route.edge_duration_s / np.maximum(route.edge_length_m, 1e-9) for route in routes)
            return max(float(pace.max(initial=0.0)) for pace in paces)
        return sum(route.duration_s if self._objective == "time" else route.energy_wh for route in routes)
