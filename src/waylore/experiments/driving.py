"""`simulate_routes`: a router against a road world."""

from typing import Any

import numpy as np

from waylore.arrays import Ints
from waylore.experiments.noise import hide_unseen
from waylore.experiments.rounds import Play, Reporting, Simulation, play
from waylore.experiments.schedule import Schedule
from waylore.experiments.streams import root_seed
from waylore.experiments.trips import Trips
from waylore.experiments.worlds import RoadWorld, sample_edges
from waylore.kernels.compiled import lean_kernel
from waylore.routing.places import End
from waylore.routing.router import Router


@lean_kernel
def _tally(counts: Ints, edges: Ints, best_edges: Ints, stamp: int) -> None:
    """The rows of `counts` are tries, detours, and the last trip whose best route held the edge."""
    for edge in best_edges:
        counts[2, edge] = stamp
    for edge in edges:
        counts[0, edge] += 1
        counts[1, edge] += counts[2, edge] != stamp


class RouterPlayer:
    stop = None

    def __init__(self, router: Router, trips: Trips, reporting: Reporting) -> None:
        self.router, self._trips, self._reporting = router, trips, reporting
        self._counts = np.zeros((3, router.network.n_edges), dtype=np.int64)
        self.tries, self.detours = self._counts[:2]

    def decide(self, first: int, keys: list[int]) -> list[Play]:
        objective, count = self._trips.objective, len(keys)
        trips = [self._trips[number] for number in range(first, first + count)]
        if count == 1:
            routes = [self.router.route(trips[0].origin, trips[0].destination, objective=objective)]
        else:
            origins, destinations = [trip.origin for trip in trips], [trip.destination for trip in trips]
            routes = self.router.route_many(origins, destinations, objective=objective)
        plays = []
        for stamp, (trip, route, key) in enumerate(zip(trips, routes, keys, strict=True), first + 1):
            _tally(self._counts, route.edges, trip.best_edges, stamp)
            cost = self._trips.cost(route.edges)
            if objective == "bottleneck":
                predicted = 3.6 / route.bottleneck.speed_kph if route.bottleneck else 0.0
            else:
                predicted = route.energy_wh if objective == "energy" else route.duration_s
            plays.append(Play((route, key), cost, trip.best_cost, abs(predicted - cost)))
        return plays

    def learn(self, decision: Any) -> None:
        (route, key), reporting, is_energy = decision, self._reporting, self._trips.objective == "energy"
        if not reporting.learns:
            return
        values = sample_edges(self._trips.world.rows, route.edges, key)[0 if is_energy else 1]
        if reporting.total:
            values = values.sum()
        elif reporting.seen < 1:
            hide_unseen(route.edges, key, reporting.seen, values)
            if (is_hidden := np.isnan(values)).any():
                route, values = route.edges[~is_hidden], values[~is_hidden]
        if is_energy:
            self.router.observe(route, values)
        else:
            self.router.observe(route, duration_s=values)

    def speed_up(self, open_decisions: list[Any]) -> None:
        return None


def simulate_routes(
    router: Router,
    world: RoadWorld,
    *,
    horizon: int,
    trips: str | tuple[End, End] = "random",
    objective: str = "energy",
    learn: bool = True,
    vehicles: int = 1,
    batch: int = 1,
    delay: float = 0,
    random_delay: bool = False,
    total: bool = False,
    seen: float = 1.0,
    seed: int | None = None,
    points: int | None = None,
) -> Simulation:
    """Let `router` plan trips in `world` and learn from them, in place, and measure its regret.

    `trips` is "random", "commute" (one long trip, again and again) or a pair of ends. The seed fixes the
    trips, the noise and the delays. Regret is in watt-hours, seconds, or for a bottleneck seconds per metre.
    """
    schedule, seed = Schedule(horizon, vehicles, batch, delay, random_delay), root_seed(seed)
    reporting = Reporting(bool(total), seen, learn)
    reporting.check(is_summed=objective != "bottleneck")
    player = RouterPlayer(router, Trips(router, world, objective, trips, seed), reporting)
    return play(player, schedule, seed, points)
