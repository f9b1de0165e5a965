import dataclasses

import numpy as np
import pytest

from tests.charging.worlds import VAN, SureRouter, at_node, line, on_edge, random_world, roads
from waylore.charging.constraints import NotEnoughCharge
from waylore.charging.planner import TripPlanner
from waylore.charging.reports import ChargeReport
from waylore.charging.stations import Station
from waylore.errors import InputError, NoRoute
from waylore.roads.read import read_network
from waylore.routing.router import Router
from waylore.search.spread import spread


def planner_on(network, stations=(), van=VAN):
    return TripPlanner(Router(network, van, seed=0), stations, seed=0)


def refusal(planner, *ends, **trip):
    with pytest.raises(NotEnoughCharge) as caught:
        planner.plan(*ends, **trip)
    return caught.value


def test_a_safe_route_is_the_routers_own():
    planner = planner_on(line(20, 30))
    plan, route = planner.plan(0, 2, soc_percent=80), planner.router.route(0, 2)
    charge = plan.charge
    assert plan.stops == ()
    assert (plan.energy_wh, plan.low_wh, plan.high_wh) == pytest.approx(
        (route.energy_wh, route.low_wh, route.high_wh)
    )
    assert (
        charge.arrival_low_percent,
        charge.arrival_soc_percent,
        charge.arrival_high_percent,
    ) == pytest.approx([80 - used_wh / 500 for used_wh in (route.high_wh, route.energy_wh, route.low_wh)])
    assert charge.reserve_probability > 0.999
    assert len(charge.soc_percent) == len(charge.distance_m) == len(plan.points)


def test_a_full_battery_loses_what_a_descent_gives():
    planner = planner_on(roads([1500, 0, 0], [(0, 1, 15, 50, None), (1, 2, 10, 50, None)]))
    down_wh, flat_wh = planner.router.route(0, 2).edge_energy_wh
    assert down_wh < -2000
    plan = planner.plan(0, 2, soc_percent=99)
    assert plan.charge.high_percent.max() == 100
    assert plan.charge.arrival_soc_percent == pytest.approx(100 - flat_wh / 500)
    assert plan.energy_wh == pytest.approx(flat_wh - 500)
    assert plan.charge.refused_wh == pytest.approx(-down_wh - 500)
    assert planner.plan(0, 2, soc_percent=50).energy_wh == pytest.approx(down_wh + flat_wh)


def test_the_top_of_a_pass_inside_an_edge_counts():
    network = roads([0, 0, 0], [(0, 1, 30, 50, 2000)])
    router = SureRouter(network, VAN, model="loss")
    used_wh = router.profile(router.route(0, 1)).energy_wh
    assert used_wh[1] > used_wh[2] + 5000
    error = refusal(TripPlanner(router), 0, 1, soc_percent=11 + used_wh[2] / 500)
    assert error.missing_kwh == pytest.approx((used_wh[1] - used_wh[2] - 500) / 1000)


def test_a_safe_route_that_is_neither_cheapest_nor_fastest():
    ways = {2: (12, 50, 1300), 3: (40, 130, 0), 4: (27, 50, 0)}
    links = [(end, middle, km, kph, None) for middle, (km, kph, _) in ways.items() for end in (0, 1)]
    links[2:4] = [(end, 3, 25, 130, None) for end in (0, 1)]
    router = SureRouter(roads([0, 0, 1300, 0, 0], links), VAN, model="loss")

    def middle(route):
        return router.network.head[route.edges[0]]

    assert middle(router.route(0, 1, explore=False)) == 2
    assert middle(router.route(0, 1, objective="time", explore=False)) == 3
    for objective in ("energy", "time", "distance"):
        assert middle(TripPlanner(router).plan(0, 1, soc_percent=33, objective=objective)) == 4


def test_exploring_never_adds_risk():
    network = roads(
        [0] * 4, [(0, 1, 20, 60, None), (1, 2, 20, 60, None), (0, 3, 20, 60, None), (3, 2, 21, 60, None)]
    )
    planner = TripPlanner(Router(network, VAN, model="loss", seed=0))
    tight = refusal(planner, 0, 2, soc_percent=11).needed_soc_percent + 1

    def middles(soc_percent):
        return {network.head[planner.plan(0, 2, soc_percent=soc_percent).edges[0]] for _ in range(60)}

    assert middles(100) == {1, 3}
    assert middles(tight) == {1}


def test_a_trip_short_by_one_kwh_gets_a_stop_of_minutes():
    network = line(40, 40)
    needed = refusal(planner_on(network), 0, 2, soc_percent=11).needed_soc_percent
    plan = planner_on(network, [at_node(network, 1, 22)]).plan(0, 2, soc_percent=needed - 2)
    (stop,) = plan.stops
    assert stop.energy_kwh < 2
    assert stop.duration_s < 9 * 60
    driving_s = planner_on(network).plan(0, 2).duration_s
    assert plan.duration_s == pytest.approx(driving_s + stop.duration_s, rel=1e-3)
    assert stop.charge_s == pytest.approx(3600 * stop.energy_kwh / 22)


def test_the_taper_makes_two_short_stops_quicker_than_a_fill():
    network = line(5, 120, 120)
    stations = [at_node(network, 1, 150), at_node(network, 2, 150)]
    router = SureRouter(network, VAN, model="loss")
    (fill,) = TripPlanner(router, stations[:1]).plan(0, 3, soc_percent=15, explore=False).stops
    stops = TripPlanner(router, stations).plan(0, 3, soc_percent=15, explore=False).stops
    assert fill.departure_soc_percent > 90
    assert max(stop.departure_soc_percent for stop in stops) < 65
    assert sum(stop.duration_s for stop in stops) < fill.duration_s


def test_the_probability_is_for_the_whole_trip():
    network = line(*[90] * 6)
    planner = planner_on(network, [at_node(network, node, 50) for node in range(1, 6)])
    plan = planner.plan(0, 6, soc_percent=100)
    assert len(plan.stops) >= 3
    assert 0.95 <= plan.charge.reserve_probability < 0.99
    # Each stretch is safer than 95%, so the 90% band stays clear of the reserve.
    assert plan.charge.low_percent.min() > 10
    for stop in plan.stops:
        rows = np.flatnonzero(np.isclose(plan.charge.distance_m, stop.distance_m))
        assert plan.charge.soc_percent[rows] == pytest.approx(
            [stop.arrival_soc_percent, stop.departure_soc_percent]
        )
    charged_wh = 1000 * sum(stop.energy_kwh for stop in plan.stops)
    assert plan.charge.arrival_soc_percent == pytest.approx(100 + (charged_wh - plan.energy_wh) / 500)


def test_a_round_visits_its_places_in_order_and_charges_on_the_way():
    network = line(30, 30, 30)
    planner = planner_on(network, [on_edge(network, 2, 0.5, 50)])
    plain = planner.plan(0, via=[3, 1, 2], round_trip=True)
    assert plain.charge is None
    assert [network.head[leg.edges[-1]] for leg in plain.legs] == [3, 1, 2, 0]
    assert plain.length_m == pytest.approx(240_000)
    plan = planner.plan(0, via=[3, 1, 2], round_trip=True, soc_percent=60)
    ends = [index for index in range(len(plan.legs)) if index not in {stop.after_leg for stop in plan.stops}]
    assert [network.head[plan.legs[index].edges[-1]] for index in ends] == [3, 1, 2, 0]
    assert plan.length_m == pytest.approx(240_000)
    assert plan.points[0] == pytest.approx(plan.points[-1])
    arrivals = plan.charge.leg_arrival_soc_percent
    assert arrivals[-1] == pytest.approx(plan.charge.arrival_soc_percent)
    assert arrivals[plan.stops[0].after_leg] == pytest.approx(plan.stops[0].arrival_soc_percent)


def test_a_wanted_arrival_charge_is_met_with_the_confidence():
    network = line(30, 30)
    planner = planner_on(network, [at_node(network, 1, 50)])
    charge = planner.plan(0, 2, soc_percent=60, arrival_soc_percent=70).charge
    assert charge.arrival_soc_percent - 70 == pytest.approx(
        charge.arrival_soc_percent - charge.arrival_low_percent, abs=0.05
    )
    assert charge.reserve_probability > 0.999
    at_the_end = planner_on(network, [at_node(network, 2, 50)])
    charge = at_the_end.plan(0, 2, soc_percent=60, arrival_soc_percent=100).charge
    assert charge.arrival_soc_percent == pytest.approx(100)


def test_a_start_under_the_reserve_can_charge_only_where_it_stands():
    network = line(3, 30)
    away = planner_on(network, [at_node(network, 1, 50)])
    error = refusal(away, 0, 2, soc_percent=6)
    assert 11 < error.needed_soc_percent < 13
    assert away.plan(0, 2, soc_percent=6, reserve_percent=2).stops[0].station.id == "node 1"
    yard = Station("yard", network.lat[0] + 0.0003, network.lon[0], 11)
    plan = planner_on(network, [yard]).plan(0, 2, soc_percent=0)
    assert (plan.stops[0].distance_m, plan.stops[0].arrival_soc_percent) == (0, 0)
    assert plan.charge.reserve_probability >= 0.95


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("kind", [Router, SureRouter])
def test_the_charge_named_in_the_error_does(seed, kind):
    network, van, stations, trip = random_world(seed)
    router = kind(network, dataclasses.replace(van, battery_kwh=2 * van.battery_kwh), seed=0)
    planner = TripPlanner(router, stations[1:], seed=0)
    error = refusal(planner, 0, 3, **trip | {"soc_percent": 5})
    needed = error.needed_soc_percent
    if needed is None:
        assert "full battery" in str(error)
        refusal(planner, 0, 3, **trip | {"soc_percent": 100})
        return
    assert f"{needed:g}% would do" in str(error)
    assert error.missing_kwh == pytest.approx((needed - 5) / 50 * van.battery_kwh, abs=0.03)
    assert planner.plan(0, 3, **trip | {"soc_percent": needed}).charge.reserve_probability >= 0.95
    if kind is SureRouter:  # With known energies it is also the least that does.
        refusal(planner, 0, 3, **trip | {"soc_percent": needed - 0.11})


def test_a_stop_obeys_turn_restrictions():
    links = [
        (0, 1, 5, 60, None),
        (1, 2, 5, 60, None),
        (0, 3, 8, 60, None),
        (3, 2, 8, 60, None),
        (2, 4, 60, 60, None),
    ]
    network = roads([0] * 5, links, forbidden=[[0, 2]])
    plan = planner_on(network, [at_node(network, 2, 50)]).plan(0, 4, soc_percent=25)
    assert plan.edges.tolist() == [4, 6, 8]


def test_thompson_sampling_finds_the_station_without_a_queue():
    network = line(5, 1, 60)
    planner = planner_on(network, [at_node(network, 1, 50, "busy"), at_node(network, 2, 40, "quiet")])
    rng, chosen = np.random.default_rng(0), []
    assert planner.plan(0, 3, soc_percent=25, explore=False).stops[0].station.id == "busy"
    for _ in range(60):
        station = planner.plan(0, 3, soc_percent=25).stops[0].station
        queue_s = rng.exponential(900 if station.id == "busy" else 30)
        planner.report(ChargeReport(station.id, queue_s=queue_s, power_kw=station.power_kw))
        chosen.append(station.id)
    assert "busy" in chosen[:10]
    assert chosen[30:].count("quiet") >= 28


def test_the_same_point_twice_is_an_empty_plan():
    plan = planner_on(line(10, 10)).plan(1, 1, soc_percent=40)
    assert (plan.length_m, plan.energy_wh, plan.charge.arrival_soc_percent) == (0, 0, 40)


def test_no_road_is_not_called_a_lack_of_charge():
    with pytest.raises(NoRoute, match="No legal route"):
        planner_on(roads([0] * 4, [(0, 1, 5, 50, None), (2, 3, 5, 50, None)])).plan(0, 2, soc_percent=5)


@pytest.mark.parametrize(
    ("trip", "message"),
    [
        ({"soc_percent": 140}, "soc_percent is 140"),
        ({"soc_percent": float("nan")}, "soc_percent is nan"),
        ({"soc_percent": 50, "confidence": 95}, "0.95"),
        ({"soc_percent": 50, "reserve_percent": -1}, "reserve_percent"),
        ({"arrival_soc_percent": 50}, "give soc_percent too"),
        ({"soc_precent": 50}, "Did you mean 'soc_percent'"),
        ({"via": [1, 99]}, r"via\[1\]"),
        ({"via": [1] * 101}, "at most 100"),
        ({"via": 1}, "must be a list"),
        ({"destination": None}, "Give a destination"),
    ],
)
def test_bad_requests_name_their_fault(trip, message):
    with pytest.raises(InputError, match=message):
        planner_on(line(10, 10)).plan(0, **{"destination": 2} | trip)


def test_plans_in_the_town_are_unbroken_drives_through_their_stations():
    network, rng = read_network("demo"), np.random.default_rng(0)
    edges = rng.choice(network.n_edges, 30, replace=False)
    stations = [on_edge(network, edge, rng.choice([0, 0.3, 0.6]), rng.choice([11, 50])) for edge in edges]
    planner = planner_on(network, stations, dataclasses.replace(VAN, battery_kwh=1.5))
    for _ in range(15):
        places = [(station.lat, station.lon) for station in rng.choice(stations, 4)]
        places = [
            place for place in places if planner.router.connected[planner.router.snapper.snap(*place).edge]
        ]
        plan = planner.plan(places[0], via=places[1:], round_trip=True, soc_percent=40)
        assert plan.stops
        assert plan.charge.reserve_probability >= 0.95
        for before, after in zip(plan.legs, plan.legs[1:] + plan.legs[:1], strict=True):
            assert before.points[-1, :2] == pytest.approx(after.points[0, :2], abs=1e-4)
        for stop in plan.stops:
            place = (stop.station.lat, stop.station.lon)
            assert plan.legs[stop.after_leg].points[-1, :2] == pytest.approx(place, abs=6e-4)


def test_negative_estimates_cannot_overrun_the_search():
    network = line(20, 0.01, 60)
    router = Router(network, VAN, model="loss", seed=0)
    for edge in (2, 3) * 50:
        router.observe([edge], -50.0)
    assert router.edge_estimates().loss_wh[2:4].max() < 0
    planner = TripPlanner(router, [at_node(network, 2, 50)], seed=0)
    plan = planner.plan(0, 3, soc_percent=35)
    assert len(plan.stops) == 1
    assert plan.charge.reserve_probability >= 0.95


def test_bounds_take_negative_costs_as_zero():
    reached = np.array([0.0, np.inf])
    spread(np.array([0, 1, 2]), np.arange(2), np.array([1, 0]), np.full(2, -1.0), reached)
    assert reached.tolist() == [0, 0]


@pytest.mark.parametrize("seed", range(8))
def test_a_narrow_corridor_still_finds_a_plan_for_places_given_twice(monkeypatch, seed):
    network, rng = read_network("demo"), np.random.default_rng(seed)
    stations = [on_edge(network, edge, 0.5, 50) for edge in rng.choice(network.n_edges, 30, replace=False)]
    planner = planner_on(network, stations, dataclasses.replace(VAN, battery_kwh=5))
    first, second, third = rng.choice(planner.router.connected_nodes, 3, replace=False)
    trip = {"via": [first, second, second, third], "soc_percent": 22, "round_trip": True, "explore": False}
    whole = planner.plan(first, **trip)
    monkeypatch.setattr("waylore.charging.corridor.MAX_VERTEX_LEGS", 100)
    narrow = planner.plan(first, **trip)
    assert narrow.charge.reserve_probability >= 0.95
    assert narrow.duration_s <= 1.25 * whole.duration_s
