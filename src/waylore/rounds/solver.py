"""Tours for given stints, by PyVRP. Its distance is our energy, and a stint is one of its vehicles."""

import time
import warnings
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pyvrp
from pyvrp.exceptions import PenaltyBoundWarning
from pyvrp.search import OPERATORS, LocalSearch, compute_neighbours

from waylore.arrays import Floats
from waylore.rounds.day import Day, Stint, Tour
from waylore.rounds.estimates import Estimates

_NO_ROUTE = 10**7
_GRAMS = 1000
_COST_PER_S = 20
# Per Wh. With ample charge this only keeps a vehicle from filling its waits with driving. Where charge is
# short, it leads the search to tours that have room for one more job.
_COST_PER_WH = {"time": 6, "balanced": 40}
_MOST_MARGIN_S, _MARGIN_SHARE = 120.0, 0.05
_PATIENCE_PER_JOB = 60


def solve(
    estimates: Estimates,
    stints: Sequence[Stint],
    jobs: Sequence[int],
    start: Sequence[Tour],
    *,
    until: float,
    seed: int,
    tick: Callable[[], None],
) -> list[Tour]:
    """Serve as many of `jobs` as fit, improving on `start` until the monotonic clock reads `until`."""
    if not jobs or not stints:
        return []
    data = _problem(estimates, stints, jobs)
    generator = pyvrp.RandomNumberGenerator(seed=seed)
    search = LocalSearch(data, generator, compute_neighbours(data))
    for operator in OPERATORS:
        if operator.supports(data):
            search.add_operator(operator(data))
    # A breach by one unit must be able to outweigh a job, or no tour that is found will be feasible.
    limits = pyvrp.PenaltyParams(
        solutions_between_updates=25,
        penalty_increase=2,
        penalty_decrease=0.7,
        max_penalty=2.0 * _prize(stints),
    )
    penalties = pyvrp.PenaltyManager(limits.midpoint_penalties(data), limits)
    warm = _feasible(data, _routes(estimates.day, data, stints, jobs, start))
    first = _feasible(data, search(warm, penalties.max_cost_evaluator(), exhaustive=True).routes())
    patience = pyvrp.stop.NoImprovement(_PATIENCE_PER_JOB * len(jobs))

    def stop(best_cost: int) -> bool:
        tick()
        return patience(best_cost) or time.monotonic() >= until

    with warnings.catch_warnings(action="ignore", category=PenaltyBoundWarning):
        best = pyvrp.IteratedLocalSearch(data, penalties, search, first).run(stop, collect_stats=False).best
    served = {route.vehicle_type(): [jobs[client] for client in _clients(route)] for route in best.routes()}
    tours = []
    for shift, own in groupby(enumerate(stints), lambda pair: pair[1].shift):
        pieces = [(served.get(index, []), stint.destination) for index, stint in own]
        if any(visits for visits, _ in pieces):
            tours.append(Tour(shift, tuple(place for visits, end in pieces for place in (*visits, end))[:-1]))
    return tours


def _prize(stints: Sequence[Stint]) -> int:
    """More than any one job can cost."""
    dearest = max(_COST_PER_WH.values())
    return int(max(_COST_PER_S * (s.end_s - s.start_s) + dearest * max(s.spare_wh, 0) for s in stints)) + 1


def _whole(values: Floats) -> Any:
    """Integers. PyVRP's annotations for arrays fit none of NumPy's."""
    return np.rint(np.clip(values, 0, _NO_ROUTE)).astype(np.int64)


def _closing_s(opens_s: float, closes_s: float) -> int:
    """A little early, so that most tours are still in time under the full model."""
    return int(closes_s - min(_MOST_MARGIN_S, _MARGIN_SHARE * (closes_s - opens_s)))


def _problem(estimates: Estimates, stints: Sequence[Stint], jobs: Sequence[int]) -> pyvrp.ProblemData:
    day, prize = estimates.day, _prize(stints)
    depots = sorted({place for stint in stints for place in (stint.origin, stint.destination)})
    profiles = sorted({day.shifts[stint.shift].profile for stint in stints})
    places, last_s = np.array([*depots, *jobs]), max(duty.end_s for duty in day.shifts)
    cells, extra_s = np.ix_(places, places), estimates.extra_s()[places]
    durations = [estimates.travels[profile].duration_s[cells] for profile in profiles]
    losses = [_whole(estimates.travels[profile].loss_wh[cells]) for profile in profiles]
    for loss in losses:
        np.fill_diagonal(loss, 0)

    stop_s, load_kg, earliest_s, latest_s = (column[list(jobs)] for column in day.jobs)
    earliest_s = np.clip(earliest_s, 0, last_s)
    latest_s, grams = np.clip(latest_s, earliest_s, last_s), np.rint(load_kg * _GRAMS).astype(np.int64)
    clients = [
        pyvrp.Client(
            location=len(depots) + index,
            delivery=[int(grams[index])],
            service_duration=round(stop_s[index]),
            tw_early=int(earliest_s[index]),
            tw_late=_closing_s(earliest_s[index], latest_s[index]),
            prize=prize,
            required=False,
        )
        for index in range(len(jobs))
    ]

    vehicles = []
    for shift, own in groupby(stints, lambda stint: stint.shift):
        duty, height_wh, parts = day.shifts[shift], estimates.travel(shift).height_wh, list(own)
        for stretch, stint in enumerate(parts):
            caution = estimates.caution(shift, stretch)
            spare_wh = stint.spare_wh - height_wh[stint.destination] + height_wh[stint.origin]
            vehicle = pyvrp.VehicleType(
                capacity=[int(min(stint.capacity_kg * _GRAMS + 0.5, grams.sum()))],
                start_depot=depots.index(stint.origin),
                end_depot=depots.index(stint.destination),
                fixed_cost=round(_COST_PER_S * stint.stop_s),
                tw_early=int(stint.start_s),
                tw_late=_closing_s(stint.start_s, stint.end_s)
                if stint is parts[-1]
                else int(stint.end_s) + 1,
                start_late=int(stint.start_s) if stretch else None,
                max_distance=int(np.clip(spare_wh / caution + 1, 0, _NO_ROUTE - 1)),
                unit_distance_cost=_COST_PER_WH[estimates.objective]
                + round(_COST_PER_S * stint.charge_s_per_wh * caution),
                unit_duration_cost=_COST_PER_S,
                profile=profiles.index(duty.profile),
            )
            vehicles.append(vehicle)
    return pyvrp.ProblemData(
        locations=[pyvrp.Location(0, 0)] * len(places),
        clients=clients,
        depots=[pyvrp.Depot(index) for index in range(len(depots))],
        vehicle_types=vehicles,
        distance_matrices=losses,
        duration_matrices=[_whole(np.where(each > 0, each + extra_s, 0)) for each in durations],
    )


def _clients(route: pyvrp.Route) -> list[int]:
    return [activity.idx for activity in route if activity.is_client()]


def _routes(
    day: Day, data: pyvrp.ProblemData, stints: Sequence[Stint], jobs: Sequence[int], tours: Sequence[Tour]
) -> list[pyvrp.Route]:
    client, routes = {job: index for index, job in enumerate(jobs)}, []
    for tour in tours:
        own = [index for index, stint in enumerate(stints) if stint.shift == tour.shift]
        for vehicle, stretch in zip(own, day.stretches(tour), strict=False):
            if visits := [client[job] for job in stretch[1:-1] if job in client]:
                routes.append(pyvrp.Route(data, visits, vehicle))
    return routes


def _feasible(data: pyvrp.ProblemData, routes: Sequence[pyvrp.Route]) -> pyvrp.Solution:
    """The routes without their last jobs, as far as those do not fit."""
    kept = []
    for route in routes:
        while not route.is_feasible() and route.num_clients() > 1:
            route = pyvrp.Route(data, _clients(route)[:-1], route.vehicle_type())
        if route.is_feasible():
            kept.append(route)
    return pyvrp.Solution(data, kept)
