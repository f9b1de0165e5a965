"""The search against brute force, and the promises of its lower bounds."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest

import waylore as wl
from tests.routing.test_driving_rules import breaks, random_rules
from tests.routing.towns import VAN, grid_town
from waylore.routing.request import CostOptions
from waylore.routing.traffic import Traffic

MORNING = datetime(2025, 3, 4, 7, 12, tzinfo=UTC)
NOW_S = MORNING.timestamp()


def teach(router, rng, n_trips):
    """Each edge has its own costs, and its own morning peak."""
    network = router.network
    slowness, peak, thirst = rng.uniform([1, 0, 0.1], [2.5, 2, 0.5], (network.n_edges, 3)).T
    for origin, destination in rng.choice(router.connected_nodes, (n_trips, 2)):
        hour = rng.choice([3, 8])
        departure = MORNING.replace(hour=hour, minute=0) - timedelta(days=7)
        route = router.route(origin, destination, departure=departure, temperature_c=rng.uniform(-5, 25))
        edges = route.edges
        seconds = (
            3.6 * route.edge_length_m / network.speed_kph[edges] * (slowness + (hour == 8) * peak)[edges]
        )
        rise_m = network.elevation_m[network.head[edges]] - network.elevation_m[network.tail[edges]]
        if len(edges):
            router.observe(route, thirst[edges] * route.edge_length_m + 6.5 * rise_m, duration_s=seconds)


def random_traffic(network, rng, n_slow, n_closed, closures_begin_s):
    """Live speeds come and go during a trip. Closures may begin during it, and outlast it."""
    start_s = NOW_S + np.append(rng.uniform(-30, 90, n_slow), rng.uniform(-30, closures_begin_s, n_closed))
    return Traffic(
        rng.integers(network.n_edges, size=n_slow + n_closed),
        np.append(rng.uniform(3, 60, n_slow), np.zeros(n_closed)),
        start_s,
        start_s + np.append(rng.uniform(5, 90, n_slow), np.full(n_closed, 1e5)),
    )


def all_drives(network, forbidden, source, target, most_edges=7):
    """Every run of edges that keeps to the restrictions and heights, and turns round only at junctions."""
    exits = [np.flatnonzero(network.tail == node).tolist() for node in range(network.n_nodes)]
    waiting = [[edge] for edge in exits[source]]
    while waiting:
        drive = waiting.pop()
        node = network.head[drive[-1]]
        if network.max_height_m[drive[-1]] < VAN.size.height_m or breaks(drive, forbidden):
            continue
        if node == target:
            yield drive
        elif len(drive) < most_edges:
            back = network.reverse[drive[-1]] if len(exits[node]) == 2 else None
            waiting += [[*drive, edge] for edge in exits[node] if edge != back and edge not in drive]


def meets_closure(route, traffic):
    left_s = NOW_S + np.cumsum(route.edge_duration_s)
    return any(
        ((traffic.edge == edge) & (traffic.speed_kph == 0) & (traffic.start_s <= until_s)).any()
        for edge, until_s in zip(route.edges, left_s, strict=True)
    )


def small_case(seed, n_slow, closures_begin_s):
    rng = np.random.default_rng(seed)
    forbidden = random_rules(grid_town(3), rng, 4)
    network = grid_town(
        3, seed, forbidden=forbidden, max_height_m=rng.choice([np.inf, 2], 24, p=[0.92, 0.08])
    )
    router = wl.Router(network, VAN, seed=seed)
    for edge in range(network.n_edges):
        router.observe([edge], rng.uniform(20, 90), duration_s=rng.uniform(8, 60), departure=MORNING)
    traffic = random_traffic(network, rng, n_slow, 2, closures_begin_s)
    router.set_traffic(traffic)
    source, target = rng.choice(9, 2, replace=False)
    drives = all_drives(network, forbidden, source, target)
    routes = [router.predict(drive, departure=MORNING) for drive in drives]
    return router, source, target, [route for route in routes if not meets_closure(route, traffic)], traffic


def prepared(router, **conditions):
    costing = router.costing(router.conditions(conditions), CostOptions())
    costing.prepare(costing.weighting())
    return router


@pytest.mark.parametrize("seed", range(40))
def test_the_fastest_route_equals_brute_force(seed):
    router, source, target, routes, traffic = small_case(seed, n_slow=10, closures_begin_s=60)
    for each in (router, prepared(router.copy(), departure=MORNING)):
        try:
            found = each.route(source, target, objective="time", explore=False, departure=MORNING)
        except wl.NoRoute:
            assert not routes
            continue
        assert found.shut_part is None
        best_s = min((route.duration_s for route in routes), default=np.inf)
        # The brute force stops at seven edges, and counts a turn's seconds on the edge before it.
        is_beyond = len(found.edges) > 7 or meets_closure(found, traffic)
        assert found.duration_s <= best_s + 1e-4 if is_beyond else found.duration_s == pytest.approx(best_s)


@pytest.mark.parametrize("seed", range(30))
def test_the_thriftiest_and_the_balanced_route_equal_brute_force(seed):
    router, source, target, routes, _ = small_case(seed, n_slow=0, closures_begin_s=-1)
    if not routes:
        return
    seconds, energy_wh = np.array([(route.duration_s, route.energy_wh) for route in routes]).T
    cheapest = {int(np.argmin(energy_wh + price * seconds)) for price in [0, *np.geomspace(1e-3, 1e4, 4000)]}
    allowed = [index for index in cheapest if seconds[index] <= seconds.min() + 60]
    for each in (router, prepared(router.copy(), departure=MORNING)):
        found = {
            objective: each.route(source, target, objective=objective, explore=False, departure=MORNING)
            for objective in ("energy", "balanced")
        }
        assert found["energy"].energy_wh == pytest.approx(energy_wh.min(), abs=0.01)
        assert found["balanced"].energy_wh == pytest.approx(energy_wh[allowed].min(), abs=0.01)


@pytest.fixture(scope="module")
def taught():
    router = wl.Router(grid_town(22, hills_m=15), VAN, seed=0)
    teach(router, np.random.default_rng(0), 150)
    return router


def test_leaving_later_never_arrives_earlier(taught):
    router, rng = taught.copy(), np.random.default_rng(1)
    router.set_traffic(random_traffic(router.network, rng, 900, 0, 0))
    for origin, destination in rng.choice(router.connected_nodes, (6, 2)):
        delays_s = np.sort(np.append(rng.uniform(-200, 200, 30), rng.uniform(0, 7200, 10)))
        departures = [MORNING + timedelta(seconds=delay_s) for delay_s in delays_s]
        routes = [
            router.route(origin, destination, objective="time", explore=False, departure=each)
            for each in departures
        ]
        assert (np.diff(delays_s + [route.duration_s for route in routes]) > -1e-3).all()


def test_an_edge_costs_what_it_costs_when_the_vehicle_gets_there(taught):
    planner, corners = wl.TripPlanner(taught.copy()), taught.network
    via = wl.Visit(corners.lat[21], corners.lon[21], stop_s=5 * 3600)
    night = MORNING.replace(hour=3, minute=0)
    plan = planner.plan(0, 483, via=[via], departure=night, objective="time", explore=False)
    later = night + timedelta(seconds=plan.legs[0].duration_s + via.stop_s)
    at_peak, at_night = (
        taught.predict(plan.legs[1].edges, departure=each).duration_s for each in (later, night)
    )
    assert at_peak > 1.1 * at_night
    assert plan.legs[1].duration_s == pytest.approx(at_peak, rel=0.05)


@pytest.mark.parametrize("objective", ["time", "energy", "balanced"])
def test_a_bound_from_other_conditions_finds_the_routes_that_no_bound_does(taught, objective):
    rng = np.random.default_rng(2)
    steered = prepared(taught.copy(), departure=MORNING.replace(hour=3), temperature_c=10)
    for origin, destination in rng.choice(taught.connected_nodes, (60, 2)):
        request = {
            "objective": objective,
            "explore": False,
            "departure": MORNING + timedelta(hours=rng.uniform(0, 168)),
            "temperature_c": rng.uniform(-20, 35),
            "payload_kg": rng.uniform(0, 900),
        }
        plain = taught.copy()
        plain.set_traffic(random_traffic(plain.network, rng, 0, 0, 0))  # Drops the bounds.
        found, expected = (each.route(origin, destination, **request) for each in (steered, plain))
        assert found.edges.tolist() == expected.edges.tolist()


def test_exploring_keeps_within_the_delay_cap_and_the_cap_can_bind(taught):
    router, rng, n_bound, n_explored = taught.copy(), np.random.default_rng(3), 0, 0
    for ends in rng.choice(router.connected_nodes, (120, 2)):
        fastest, thrifty = (router.route(*ends, objective=name, explore=False) for name in ("time", "energy"))
        best, drawn = (router.route(*ends, objective="balanced", explore=each) for each in (False, True))
        longest_s = fastest.duration_s + max(60, fastest.duration_s / 10)
        assert max(best.duration_s, drawn.duration_s) <= longest_s + 1e-6
        assert thrifty.energy_wh - 1e-3 <= best.energy_wh <= fastest.energy_wh + 1e-3
        n_bound, n_explored = n_bound + (thrifty.duration_s > longest_s), n_explored + drawn.explored
    assert n_bound
    assert n_explored > 5


def test_a_moving_vehicle_goes_on_to_a_junction_before_it_turns_round():
    router = wl.Router(grid_town(5), VAN, seed=0)
    network = router.network
    middle = (network.lat[11] + network.lat[12]) / 2, (network.lon[11] + network.lon[12]) / 2
    standing, moving = (router.route(middle, 10, explore=False, heading_deg=each) for each in (None, 90))
    assert network.head[standing.edges].tolist() == [11, 10]
    assert network.head[moving.edges[0]] == 12


def test_a_round_does_not_reverse_in_the_street_at_its_stops():
    network, rng = grid_town(8), np.random.default_rng(4)
    planner = wl.TripPlanner(wl.Router(network, VAN, seed=0))
    tail, head = network.tail, network.head
    middles = np.column_stack([(axis[tail] + axis[head]) / 2 for axis in (network.lat, network.lon)])
    origin, *via = map(tuple, rng.choice(middles, 30, replace=False))
    legs = planner.plan(origin, via=via, round_trip=True, objective="balanced").legs
    assert all(
        before.edges[-1] == after.edges[0]
        for before, after in pairwise(legs)
        if len(after.edges) * len(before.edges)
    )


def test_a_jam_costs_more_with_the_heater_on():
    router = wl.Router(grid_town(3), VAN, seed=0)

    def energies_wh():
        return np.array(
            [router.predict([0], departure=MORNING, temperature_c=each).energy_wh for each in (19, -10)]
        )

    usual_wh = energies_wh()
    router.set_traffic(Traffic([0], [1.0], [NOW_S], [NOW_S + 3600]))
    mild_wh, frost_wh = energies_wh() - usual_wh
    assert frost_wh > 2 * mild_wh > 0


@pytest.mark.parametrize("draw", [wl.Draw(wl.SAMPLE, 7, 1), wl.Draw(wl.MEAN, 0, 0)])
def test_a_whole_level_reaches_the_search_as_a_float(draw):
    """Otherwise the search would be compiled for whole levels, and cut those of all later draws."""
    router = wl.Router(grid_town(3), VAN)
    costing = router.costing(router.conditions({}), CostOptions())
    for drawn in (costing.by_price(0.0, draw).draws.amount, costing.by_time(draw).draws.time):
        assert drawn == draw
        assert type(drawn.level) is float
