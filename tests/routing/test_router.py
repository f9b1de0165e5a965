import io

import networkx as nx
import numpy as np
import pytest

import waylore as wl
from tests.routing.towns import VAN, grid_town
from waylore.energy.physics import edge_energy_wh
from waylore.routing.models import MODELS


def least_signed_energy_wh(network, source):
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from(zip(network.tail, network.head, edge_energy_wh(network, VAN), strict=True))
    return nx.single_source_bellman_ford_path_length(graph, source)


def test_energy_routes_on_monaco_equal_bellman_ford_on_signed_energies(public_data):
    read = wl.read_network(
        public_data / "osm/monaco.osm.pbf", elevation=[public_data / "elevation/N43E007.hgt.zip"]
    )
    # NetworkX knows neither turn restrictions nor access-only roads.
    no_rules = {"forbidden_start": read.forbidden_start[:1], "forbidden_edges": read.forbidden_edges[:0]}
    network = wl.Network(**vars(read) | no_rules | {"access_only": np.zeros(read.n_edges, dtype=bool)})
    assert (edge_energy_wh(network, VAN) < 0).mean() > 0.1
    router, rng = wl.Router(network, VAN, model="loss"), np.random.default_rng(0)
    for source in rng.choice(router.connected_nodes, 4):
        expected_wh = least_signed_energy_wh(network, source)
        for target in rng.choice(router.connected_nodes, 50):
            route = router.route(source, target, explore=False)
            assert route.energy_wh == pytest.approx(expected_wh[target], abs=0.01)


@pytest.fixture
def block():
    """A one-way loop of four edges of 1 km, with a 40 m hill at node 1."""
    lat, lon = np.array([[0, 0, 1, 1], [0, 1, 1, 0]]) * 0.009
    network = wl.build_network(
        tail=[0, 1, 2, 3], head=[1, 2, 3, 0], lat=lat, lon=lon, elevation_m=[0, 40, 0, 0], length_m=1000
    )
    return wl.Router(network, VAN, seed=0)


def test_only_the_driven_part_of_an_edge_counts(block):
    route, whole = block.route((0.0001, 0.00225), (0, 0.00675)), block.route(0, 1)
    assert route.edges.tolist() == [0]
    assert (route.starts[0], route.fractions[0]) == pytest.approx((0.25, 0.5), abs=1e-4)
    assert (route.length_m, route.energy_wh) == pytest.approx((500, whole.energy_wh / 2), rel=1e-3)
    np.testing.assert_allclose(route.points, [[0, 0.00225, 10], [0, 0.00675, 30]], rtol=1e-3, atol=1e-7)


def test_a_target_behind_the_start_is_reached_around_the_block(block):
    route = block.route((0, 0.00675), (0, 0.00225))
    assert route.edges.tolist() == [0, 1, 2, 3, 0]
    np.testing.assert_allclose(route.fractions, [0.25, 1, 1, 1, 0.25], atol=1e-4)
    block.observe(route, route.edge_energy_wh)
    assert block.predict(route).energy_wh == pytest.approx(route.energy_wh, rel=1e-4)


@pytest.mark.parametrize("end", [2, (0, 0.004)])
def test_the_same_point_twice_is_an_empty_route(block, end):
    route = block.route(end, end)
    assert (len(route.edges), route.energy_wh, route.length_m, route.high_wh) == (0, 0, 0, 0)
    np.testing.assert_array_equal(*route.points)
    block.observe(route, [])
    block.observe(route, 0.0)


def test_a_profile_ends_at_the_routes_figures_and_feels_the_hill(block):
    route = block.route((0, 0.003), (0.009, 0.004))
    profile = block.profile(route)
    ends = [profile.distance_m[-1], profile.energy_wh[-1], profile.sd_wh[-1], profile.duration_s[-1]]
    assert ends == pytest.approx([route.length_m, route.energy_wh, route.sd_wh, route.duration_s])
    assert len(profile.energy_wh) == len(route.points)
    assert profile.elevation_m[1] == 40
    climbs_wh = np.diff(profile.energy_wh) / np.diff(profile.distance_m)
    assert climbs_wh[0] > climbs_wh[2] > climbs_wh[1]


def test_no_route_names_both_ends():
    router = wl.Router(wl.build_network(tail=[0], head=[1], lat=[0, 0.001], lon=[0, 0]), VAN)
    with pytest.raises(wl.NoRoute, match="from node 1 to node 0"):
        router.route(1, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda router: router.route(0, 4), "from 0 to 3"),
        (lambda router: router.route(-1, 2), "from 0 to 3"),
        (lambda router: router.route(0.5, 2), "whole number"),
        (lambda router: router.route("0,0", 2), "pair"),
        (lambda router: router.route((0, 0, 0), 2), "pair"),
        (lambda router: router.route((1, 1), 2), "km"),
        (lambda router: router.route(0, 2, objective="enrgy"), "Did you mean 'energy'"),
        (lambda router: router.route(0, 2, payload=5), "Did you mean 'payload_kg'"),
        (lambda router: router.route(0, 2, temperature_c=290), "temperature_c"),
        (lambda router: router.route_many([0, 1], [2]), "2 origins"),
        (lambda router: router.observe([0, 1], [1.0]), "needs 2"),
        (lambda router: router.observe([0, 1], [1.0, np.nan]), "finite"),
        (lambda router: router.observe([0, 1], [1.0, 1e200]), "unit"),
        (lambda router: router.observe([0, 4], [1.0, 1.0]), "from 0 to 3"),
        (lambda router: router.observe([0, -1], [1.0, 1.0]), "from 0 to 3"),
        (lambda router: router.observe([0], [1.0], duration_s=[-1.0]), "duration_s"),
        (lambda router: router.observe([0], [1.0], fractions=[1.5]), "between 0 and 1"),
        (lambda router: router.observe([0, 1, 2], [1.0, 2.0], stretch=[0, 2, 1]), "stretch"),
        (lambda router: router.observe([0]), "nothing to learn"),
        (lambda router: wl.Router(router.network, VAN, model="poled"), "Did you mean 'pooled'"),
        (lambda router: wl.Router(router.network, VAN, policy="solution-cover"), "one fixed trip"),
        (lambda router: wl.Router(router.network, VAN, model="loss").route(0, 1, payload_kg=9), "pooled"),
        (lambda router: router.restore(wl.Router(grid_town(3), VAN).snapshot()), "another network"),
    ],
)
def test_bad_input_names_the_cause_and_changes_nothing(block, call, message):
    before = block.snapshot()
    with pytest.raises(wl.InputError, match=message):
        call(block)
    np.testing.assert_equal(block.snapshot(), before)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("totals", [False, True])
def test_every_model_learns_to_leave_a_dear_road(model, totals):
    network = grid_town(4, hills_m=0)
    router, truth_wh = wl.Router(network, VAN, model=model, seed=0), edge_energy_wh(network, VAN)
    dear = router.route(0, 15, explore=False).edges[2]
    truth_wh[dear] *= 6
    for _ in range(80):
        route = router.route(0, 15)
        router.observe(route, truth_wh[route.edges].sum() if totals else truth_wh[route.edges])
    route = router.route(0, 15, explore=False)
    assert dear not in route.edges
    assert route.energy_wh == pytest.approx(truth_wh[route.edges].sum(), rel=0.1)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("objective", ["time", "bottleneck"])
def test_times_are_learned_and_the_bottleneck_is_named(model, objective):
    network = grid_town(4, name="Main Street")
    router, truth_s = wl.Router(network, VAN, model=model, seed=0), network.length_m * 3.6 / network.speed_kph
    first = router.route(0, 15, objective=objective, explore=False)
    truth_s[first.edges[2]] *= 12
    for _ in range(5):
        router.observe(first, duration_s=truth_s[first.edges])
    assert first.edges[2] not in router.route(0, 15, objective=objective, explore=False).edges
    slowest = router.route(0, 5, objective="bottleneck", explore=False).bottleneck
    assert (slowest.name, network.speed_kph[slowest.edge]) == ("Main Street", 30)


@pytest.mark.parametrize("model", MODELS)
def test_a_restored_router_goes_on_as_if_it_had_never_stopped(model):
    network, rng = grid_town(7, hills_m=None), np.random.default_rng(0)
    truth_wh = edge_energy_wh(grid_town(7), VAN)
    whole, resumed = (wl.Router(network, VAN, model=model, seed=0) for _ in range(2))
    for number, ends in enumerate(rng.integers(49, size=(60, 2))):
        edges = whole.route(*ends).edges
        conditions = {"temperature_c": number - 10, "vehicle_id": f"van {number % 3}"} if number > 9 else {}
        for router in (whole, resumed):
            router.observe(edges, truth_wh[edges], duration_s=network.length_m[edges] / 7, **conditions)
        if number % 7 == 0:
            file = io.BytesIO()
            np.savez(file, **resumed.snapshot())
            resumed = wl.Router(network, VAN, model=model)
            resumed.restore(np.load(io.BytesIO(file.getvalue())))
    np.testing.assert_equal(resumed.snapshot(), whole.snapshot())


def test_a_fleets_routes_have_their_own_draws_and_repeat_with_the_seed():
    network = grid_town(8)
    first, second = (wl.Router(network, VAN, seed=3).route_many([0] * 40, [63] * 40) for _ in range(2))
    assert [route.edges.tolist() for route in first] == [route.edges.tolist() for route in second]
    assert len({tuple(route.edges) for route in first}) > 1


def test_the_cap_bounds_what_exploring_is_expected_to_cost():
    network = grid_town(8)
    free, capped = (wl.Router(network, VAN, model="loss", seed=0, max_extra_percent=cap) for cap in (None, 2))
    best = free.route(0, 63, explore=False)
    assert max(free.route(0, 63).energy_wh for _ in range(200)) > 1.02 * best.energy_wh
    routes = [capped.route(0, 63) for _ in range(200)]
    assert any(route.explored for route in routes)
    for route in routes:
        assert route.energy_wh <= 1.02 * best.energy_wh
        assert route.explored == (route.edges.tolist() != best.edges.tolist())
        assert route.extra_wh == pytest.approx(route.energy_wh - best.energy_wh)
