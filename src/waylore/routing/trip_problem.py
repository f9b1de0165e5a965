"""A trip as the core's policies see it: a problem whose items are the edges, and a belief about them."""

from collections import defaultdict, deque
from collections.abc import Callable

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import Belief
from waylore.draws import AT_MEAN, QUANTILE, CostTable, Draw, FixedCosts, all_costs
from waylore.errors import InputError
from waylore.problems.base import Problem
from waylore.routing.costing import Costing
from waylore.routing.detours import Detours
from waylore.routing.exploring import is_timed, objective_table
from waylore.routing.given_costs import cheapest_under, least_slow_under
from waylore.routing.journey import Legs, parts_of
from waylore.routing.route_search import RouteSearch, is_drivable
from waylore.search.ends import Spot


class EdgeBelief(Belief):
    """A view of the router's model for the present request: each edge's loss in Wh, or its seconds."""

    def __init__(self, costing: Costing) -> None:
        self.costing, self.n_items = costing, costing.roads.network.n_edges
        self.lower = np.zeros(self.n_items)
        self._held: defaultdict[bytes, deque[Callable[[], None]]] = defaultdict(deque)

    def table(self, draw: Draw) -> CostTable:
        return objective_table(self.costing)

    def costs(self, draw: Draw) -> Floats:
        return all_costs(self.table(draw), draw)

    @property
    def sd(self) -> Floats:
        return self.costs(Draw(QUANTILE, 0, 1.0)) - self.costs(Draw(QUANTILE))

    def hold(self, edges: Ints, learn: Callable[[], None]) -> None:
        """Keep a trip, with its conditions, until the policy passes on the costs of these edges."""
        self._held[edges.tobytes()].append(learn)

    def update(self, items: Ints, costs: Floats) -> None:
        self.update_total(items, 0.0)

    def update_total(self, items: Ints, total: float) -> None:
        if trips := self._held.get(edges := np.asarray(items, np.int64).tobytes()):
            trips.popleft()()
            if not trips:
                del self._held[edges]


class TripProblem(Problem):
    """The legal ways of the leg that was last posed. Turns and traffic add their expected costs."""

    draws_lazily = True

    def __init__(self, belief: EdgeBelief, detours: Callable[[], Detours]) -> None:
        self.n_items, self._belief, self._detours = belief.n_items, belief, detours
        self._posed: RouteSearch | None = None

    def pose(self, search: RouteSearch) -> None:
        costing, journey = search.costing, search.journey
        self._posed, self._belief.costing = search, costing
        vehicle = costing.conditions.vehicle
        self.question = *journey.places, journey.facing, costing.options.objective, vehicle.size

    @property
    def _search(self) -> RouteSearch:
        if self._posed is None:
            raise InputError(
                "This policy solves before its first decision, when a Router has no trip yet. "
                "Use it for one fixed trip, as a Learner on a ShortestPath."
            )
        return self._posed

    def decide(self, table: CostTable, draw: Draw) -> Ints:
        is_given = isinstance(table, FixedCosts)
        return self._solve(all_costs(table, draw)) if is_given else self._search.under(draw).parts[0][0]

    def _solve(self, costs: Floats) -> Ints:
        search = self._search
        costing, journey, objective = search.costing, search.journey, search.costing.options.objective
        (loss_wh, seconds), known = costing.per_edge(), costing.costs
        costs = np.maximum(costs + ((seconds if is_timed(costing) else loss_wh) - self._belief.mean), 0.0)
        if objective == "bottleneck":
            return least_slow_under(costing, journey, costs, known.turn_s).parts[0][0]
        turn_costs = known.turn_s if objective == "time" else known.turn_amount
        if objective == "balanced":
            search.best()  # It finds the price of time.
            price = search.price_wh_per_s
            costs, turn_costs = costs + price * seconds, turn_costs + price * known.turn_s
        return cheapest_under(costing, journey, costs, turn_costs).parts[0][0]

    def usable_items(self) -> Ints:
        return self._detours().edges

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        """Where no legal way leads over the edge, the cheapest way."""
        item, costs = self._check_steering(item, costs)
        legs = self._detours().over(self._search, item, FixedCosts(costs))
        return self._solve(costs) if legs is None else legs.parts[0][0]

    def legs_of(self, edges: Ints) -> Legs | None:
        """None unless the edges lead from the start to the end, within the vehicle's limits."""
        costing, (start, end) = self._search.costing, self._search.journey.places
        if not len(edges):
            best = self._search.under(AT_MEAN)
            return None if len(best.parts[0][0]) else best
        enter, leave = self._share(edges[0], start, 0.0), self._share(edges[-1], end, 1.0)
        if enter is None or leave is None or not is_drivable(costing, edges, start, end):
            return None
        return Legs([parts_of(edges.copy(), enter, leave)], np.nan, np.nan)

    def _share(self, edge: int, place: Spot, side: float) -> float | None:
        """How far along the edge the place lies: on it, or at its tail (side 0) or its head (side 1)."""
        network, (terminal, fraction) = self._search.costing.roads.network, place
        if (road := terminal - network.n_nodes) >= 0:
            if edge in (road, network.reverse[road]):
                return fraction if edge == road else 1 - fraction
            if abs(fraction - round(fraction)) > 1e-6:
                return None
            terminal = (network.head if round(fraction) else network.tail)[road]
        return side if (network.head if side else network.tail)[edge] == terminal else None
