"""The trips of a run on roads, each with its best legal route under the true means."""

import contextlib
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.checks import unknown_name
from waylore.draws import AT_MEAN, FixedCosts
from waylore.errors import InputError, NoRoute
from waylore.experiments.streams import stream
from waylore.experiments.worlds import RoadWorld, lift_wh
from waylore.routing.given_costs import cheapest_under, least_slow_under
from waylore.routing.journey import Journey
from waylore.routing.places import End
from waylore.routing.request import CostOptions
from waylore.routing.route_search import is_drivable
from waylore.routing.router import Router

OBJECTIVES = ("energy", "time", "bottleneck")

_BLOCK = 256
_KEPT_BLOCKS = 16
"""The first trips are kept for the run's next policy. Later ones are planned again, to bound memory."""
_COMMUTE_CANDIDATES = 8
_REDRAWS = 200
_REPAIR_PASSES = 1000


class KnownTrip(NamedTuple):
    origin: int
    destination: int
    best_edges: Ints
    best_cost: float


class Trips:
    """Trips between junctions: `"random"` pairs, one long `"commute"`, or the given pair of ends."""

    def __init__(
        self, router: Router, world: RoadWorld, objective: str, ends: str | tuple[End, End], seed: int
    ) -> None:
        if objective not in OBJECTIVES:
            raise unknown_name("objective", objective, OBJECTIVES)
        if router.network.n_edges != world.network.n_edges:
            raise InputError("The router and the world have different networks; build both from one.")
        self.world, self.objective, self._seed = world, objective, seed
        self.is_bottleneck = objective == "bottleneck"
        self.true_costs = world.energy_wh if objective == "energy" else world.time_s
        if self.is_bottleneck:
            self.true_costs = world.time_s / world.network.length_m
        self._search_costs = _without_gains(world) if objective == "energy" else world.time_s
        self._costing = router.costing(router.conditions({}), CostOptions(objective=objective))
        self._nodes = router.connected_nodes
        self._blocks: dict[int, list[KnownTrip]] = {}
        self.only: KnownTrip | None = None
        if not isinstance(ends, str):
            origin, destination = ends
            self.only = self._plan(
                _junction(router, origin, "origin"), _junction(router, destination, "destination")
            )
        elif ends not in ("random", "commute"):
            raise unknown_name("kind of trips", ends, ("random", "commute"))
        else:
            candidates = self._first_trips()
            if ends == "commute":
                self.only = max(candidates, key=lambda trip: len(trip.best_edges))

    def __getitem__(self, number: int) -> KnownTrip:
        if self.only is not None:
            return self.only
        block, place = divmod(number, _BLOCK)
        if block not in self._blocks:
            if len(self._blocks) > _KEPT_BLOCKS:
                self._blocks.popitem()
            self._blocks[block] = self._draw(block, _BLOCK)
        return self._blocks[block][place]

    def cost(self, edges: Ints) -> float:
        """The true expected cost of a route."""
        costs = self.true_costs[edges]
        return float(costs.max(initial=0.0) if self.is_bottleneck else costs.sum())

    def _first_trips(self) -> list[KnownTrip]:
        with contextlib.suppress(NoRoute):
            if len(self._nodes) > 1:
                return self._draw(0, _COMMUTE_CANDIDATES)
        raise InputError("No two junctions of this map reach each other; use a larger extract.")

    def _draw(self, block: int, count: int) -> list[KnownTrip]:
        rng, size = np.random.default_rng(stream(self._seed, "trips", block)), len(self._nodes)
        first = rng.integers(size, size=count)
        second = (first + rng.integers(1, size, size=count)) % size
        trips = []
        for ends in zip(self._nodes[first].tolist(), self._nodes[second].tolist(), strict=True):
            # The vehicle's limits may cut some junctions off.
            for _ in range(1 if self._costing.clearance.is_free else _REDRAWS):
                with contextlib.suppress(NoRoute):
                    trips.append(self._plan(*ends))
                    break
                ends = tuple(rng.choice(self._nodes, 2, replace=False).tolist())
            else:
                raise NoRoute("Too few junctions reach each other; use another map or a smaller vehicle.")
        return trips

    def _plan(self, origin: int, destination: int) -> KnownTrip:
        costing, costs, ends = self._costing, self._search_costs, ((origin, 0.0), (destination, 0.0))
        journey = Journey(ends, (origin, destination), (0.0,), (costing.conditions.payload_kg,))
        if self.is_bottleneck:
            edges = least_slow_under(costing, journey, costs).parts[0][0]
        else:
            # The search without limits is quicker, and no legal route can beat what it finds.
            edges, _, _, cost = costing.roads.finder.path(FixedCosts(costs), AT_MEAN, *ends)
            if cost == np.inf or not is_drivable(costing, edges, *ends):
                edges = cheapest_under(costing, journey, costs).parts[0][0]
        return KnownTrip(origin, destination, edges, self.cost(edges))


def _junction(router: Router, end: End, name: str) -> int:
    """The node itself, or the nearer end of the road at a position."""
    (terminal, fraction), network = router.locate(end, name), router.network
    if terminal < network.n_nodes:
        return terminal
    return int((network.tail if fraction < 0.5 else network.head)[terminal - network.n_nodes])


def _without_gains(world: RoadWorld) -> Floats:
    """True energies shifted by node potentials until none is negative, which changes no best route.

    Heights are the first potentials. Passes of Bellman-Ford mend the few edges that they leave negative.
    """
    network = world.network
    loss_wh, potential = world.energy_wh - lift_wh(network, world.vehicle), np.zeros(network.n_nodes)
    for _ in range(min(_REPAIR_PASSES, network.n_nodes) + 1):
        reduced: Floats = loss_wh + potential[network.tail] - potential[network.head]
        if reduced.min(initial=0.0) > -1e-9:
            return np.maximum(reduced, 0.0)
        np.minimum.at(potential, network.head, potential[network.tail] + loss_wh)
    raise InputError(
        f"The true energies gain charge around a loop near edge {network.edge_id[np.argmin(reduced)]}, "
        "so no route is best; correct the means there."
    )
