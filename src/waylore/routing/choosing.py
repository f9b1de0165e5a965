"""A policy on roads that picks each route by its own `choose`, and is told what the trip cost."""

import threading
from collections.abc import Callable

import numpy as np

from waylore.arrays import Floats
from waylore.draws import AT_MEAN, MEAN, Draw
from waylore.errors import InputError
from waylore.policies.base import Decision, Policy, frozen
from waylore.routing.costing import Costing
from waylore.routing.exploring import Explorer, is_timed
from waylore.routing.journey import Journey, Legs
from waylore.routing.observations import Totals
from waylore.routing.places import Locator
from waylore.routing.route import Route
from waylore.routing.route_search import RouteSearch
from waylore.routing.trip_problem import EdgeBelief, TripProblem
from waylore.search.ends import Spot

_LOCK = threading.RLock()
"""Threads may share a router, but a policy has one present trip."""


class ChoosingExplorer(Explorer):
    """Each leg is a decision of its own. It works out every edge's cost, so it is slower than a draw."""

    def __init__(self, policy: Policy, locator: Locator, seed: int | None, costing: Costing) -> None:
        if policy.needs_one_problem:
            raise InputError(
                f"{type(policy).__name__} serves one fixed trip, as a Learner on a ShortestPath. "
                "On a Router, use a policy such as thompson, greedy or bayes-ucb."
            )
        super().__init__(policy, locator, seed)
        policy.belief = self._belief = EdgeBelief(costing)
        policy.problem = self._problem = TripProblem(self._belief, self.detours)
        policy.start(self._problem, self._belief)
        self._opened = 0

    def next_draw(self, costing: Costing, start: Spot, end: Spot) -> tuple[Draw, float | None]:
        """The draw only carries the key, and the pick is the turn."""
        if costing.options.objective == "distance":
            return AT_MEAN, None
        with _LOCK:
            return Draw(MEAN, self._keys.getrandbits(63)), self._next_turn(costing, start, end)

    def routes(
        self, search: RouteSearch, draw: Draw, pick: float | None, max_extra_percent: float | None
    ) -> list[Route]:
        if pick is None:
            return super().routes(search, draw, pick, max_extra_percent)
        with _LOCK:
            legs, questions = self._choose(search, int(pick), draw.key)
            is_open = all(route.shut_part is None for route in search.routes(legs))
            routes = self._finished(search, legs if is_open else search.best(), AT_MEAN, max_extra_percent)
            for route, parts, question in zip(routes, legs.parts, questions, strict=True):
                if len(route.edges) and np.array_equal(route.edges, parts[0]):  # A cap may have replaced it.
                    decision, self._problem.question = Decision(self._opened, frozen(route.edges)), question
                    self._opened += 1
                    self.policy.opened(decision)
                    route.decision = id(self), decision, is_timed(search.costing)
        return routes

    def _choose(self, search: RouteSearch, turn: int, key: int) -> tuple[Legs, list[object]]:
        journey, problem, facing = search.journey, self._problem, search.journey.facing
        parts, questions = [], list[object]()
        for leg, payload_kg in enumerate(journey.payload_kg):
            ends = slice(leg, leg + 2)
            alone = Journey(journey.places[ends], journey.given[ends], (0.0,), (payload_kg,), facing)
            problem.pose(search if len(journey.stop_s) == 1 else RouteSearch(search.costing, alone))
            edges = self.policy.checked_choice(turn, key ^ leg)
            if (legs := problem.legs_of(edges)) is None:
                raise InputError(
                    f"{type(self.policy).__name__} chose edges that are no legal way for the trip. "
                    "Let its `choose` return self.cheapest(costs, key)."
                )
            parts += legs.parts
            questions.append(problem.question)
            facing = int(edges[-1]) if len(edges) else facing
        return Legs(parts, np.nan, np.nan), questions

    def observe(
        self, route: Route, energies: Totals | None, times: Totals | None, learn: Callable[[], None]
    ) -> None:
        owner, decision, timed = route.decision or (None, None, False)
        seen = times if timed else energies
        if owner != id(self) or decision is None or seen is None:
            learn()
            return
        with _LOCK:
            route.decision = None
            if self.policy.holds_feedback:
                self._belief.hold(decision.items, learn)
            else:
                learn()
            values, groups, _ = seen
            # The policy's costs are those of whole edges, less the climb where the model leaves that out.
            known: Floats = np.zeros(len(route.edges)) if timed else route.unlearned_wh
            if len(groups):
                self.policy.learn_total(decision, float(values.sum() - known.sum()))
            else:
                self.policy.learn(decision, (values - known) / np.maximum(route.fractions, 1e-9))
