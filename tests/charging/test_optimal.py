from itertools import product

import numpy as np
import pytest

from tests.charging.brute_force import LEVELS, all_routes, all_trips, drive, least_time_s
from tests.charging.worlds import SureRouter, random_world
from waylore.charging.constraints import BatteryConstraints, NotEnoughCharge
from waylore.charging.curve import PLUG_IN_S, charge_clocks, clock_s
from waylore.charging.itinerary import Itinerary, StandingPower, StationVisit, TripTask
from waylore.charging.planner import TripPlanner
from waylore.charging.schedule import schedule
from waylore.charging.station_beliefs import PRIOR_QUEUE_S
from waylore.routing.journey import Journey
from waylore.routing.request import RouteRequest
from waylore.routing.router import Router


def planned_s(router, stations, trip):
    try:
        planner = TripPlanner(router, stations)
        return planner.plan(0, 3, objective="time", explore=False, standing_w=0, **trip).duration_s
    except NotEnoughCharge:
        return np.inf


@pytest.mark.parametrize("seed", range(40))
def test_time_equals_brute_force(seed):
    network, van, stations, trip = random_world(seed)
    router = SureRouter(network, van, model="loss")
    best_s = least_time_s(router, stations, 0, 3, **trip)
    grid_s = 3 * 3600 * van.battery_kwh / LEVELS / 2  # Three stops, each a level too high, at 2 kW.
    assert best_s - grid_s <= planned_s(router, stations, trip) <= best_s + 0.01


@pytest.mark.parametrize("objective", ["energy", "distance", "time"])
def test_cheapest_safe_route_equals_brute_force(objective):
    figure = {"energy": "energy_wh", "distance": "length_m", "time": "duration_s"}[objective]
    detours = 0
    for seed in range(60):
        network, van, _, _ = random_world(seed)
        router, full_wh = SureRouter(network, van, model="loss"), 1000 * van.battery_kwh
        routes = list(all_routes(router, router.locate(0), router.locate(3)))
        steps = [np.diff(router.profile(route).energy_wh) for route in routes]
        for percent in range(30, 101, 10):
            ends_wh = [drive(each, full_wh * percent / 100, full_wh, full_wh / 10) for each in steps]
            costs = np.array([getattr(route, figure) for route in routes])
            if np.isfinite(ends_wh).any():
                plan = TripPlanner(router).plan(0, 3, soc_percent=percent, objective=objective, explore=False)
                assert getattr(plan.legs[0], figure) == pytest.approx(costs[np.isfinite(ends_wh)].min())
                detours += bool(np.isnan(ends_wh[costs.argmin()]))
    assert detours > 0


def least_uncertain_time_s(router, stations, trip):
    """Every itinerary, each with the planner's own rule for its risk and its levels."""
    request = RouteRequest(0, 3, **trip)
    constraints = BatteryConstraints.of(request, router.vehicle.battery_kwh)
    task = TripTask(
        router, router.costing(router.conditions({}), request), StandingPower(0.0, 0.0), constraints
    )
    best_s = np.inf
    for order, legs in all_trips(router, stations, 0, 3):
        clocks = charge_clocks(router.vehicle, np.array([stations[index].power_kw for index in order]))
        possible = [
            [route for route in routes if route.energy_wh < 0.9 * constraints.full_wh] for routes in legs
        ]
        for routes in product(*possible):
            time_s = sum(route.duration_s for route in routes) + len(order) * (PRIOR_QUEUE_S + PLUG_IN_S)
            if time_s >= best_s:
                continue
            stops = {leg: StationVisit(station, PRIOR_QUEUE_S) for leg, station in enumerate(order)}
            journey = Journey((), (), [0.0] * len(routes), [0.0] * len(routes))
            stretches = Itinerary(task, journey, routes, stops).stretches
            if levels_wh := schedule(stretches, clocks, constraints.start_wh, 0.95):
                for stop, clock in enumerate(clocks):
                    span_wh = np.array([stretches[stop].charge_wh(levels_wh[stop])[-1], levels_wh[stop + 1]])
                    time_s += np.diff(clock_s(clock, span_wh / constraints.full_wh))[0]
                best_s = min(best_s, time_s)
    return best_s


@pytest.mark.parametrize("seed", range(20))
def test_time_at_95_percent_equals_the_best_itinerary(seed):
    network, van, stations, trip = random_world(seed)
    router = Router(network, van)
    assert planned_s(router, stations, trip) == pytest.approx(least_uncertain_time_s(router, stations, trip))
