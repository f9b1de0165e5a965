import copy
import pickle

import numpy as np
import pytest

import waylore as wl
from waylore.energy.physics import potential_wh

VAN = wl.Vehicle.preset("van")


@pytest.fixture(scope="module")
def town():
    return wl.read_network("demo")


def random_nodes(router, count):
    return np.random.default_rng(0).choice(router.connected_nodes, (2, count))


@pytest.mark.parametrize("model", ["rectified", "pooled"])
def test_a_fleet_gets_the_routes_that_single_requests_would(town, model):
    together, singly = (wl.Router(town, VAN, model=model, seed=1) for _ in range(2))
    origins, destinations = random_nodes(together, 100)
    routes = together.route_many(origins, destinations)
    for route, origin, destination in zip(routes, origins, destinations, strict=True):
        alone = singly.route(origin, destination)
        assert (route.edges.tolist(), route.energy_wh) == (alone.edges.tolist(), alone.energy_wh)


@pytest.mark.parametrize("bad", [-1, 10**6, 10**30, True, "3", 1.5])
def test_one_bad_end_refuses_the_fleet(town, bad):
    with pytest.raises(wl.InputError, match="destination"):
        wl.Router(town, VAN, model="rectified").route_many([1, 2], [3, bad])


def test_an_empty_fleet(town):
    assert wl.Router(town, VAN, model="rectified").route_many([], []) == []


@pytest.mark.parametrize("objective", ["energy", "time", "distance"])
def test_a_matrix_holds_the_best_known_routes(town, objective):
    router = wl.Router(town, VAN)
    edges = np.flatnonzero(router.connected)[::150]
    ends = [*random_nodes(router, 3)[0]]
    ends += [
        np.mean([[town.lat[node], town.lon[node]] for node in (town.tail[edge], town.head[edge])], 0)
        for edge in edges
    ]
    matrix = router.route_matrix(ends[:5], ends, objective=objective, payload_kg=300)
    for row, column in np.ndindex(5, len(ends)):
        route = router.route(ends[row], ends[column], objective=objective, explore=False, payload_kg=300)
        expected = route.energy_wh, route.duration_s, route.length_m
        assert [values[row, column] for values in matrix] == pytest.approx(expected, rel=1e-4, abs=1e-3)


def test_a_cap_holds_and_still_explores(town):
    router = wl.Router(town, VAN, model="loss", seed=0, max_extra_percent=1)
    origins, destinations = random_nodes(router, 100)
    routes = router.route_many(origins, destinations)
    for route, best in zip(routes, router.route_many(origins, destinations, explore=False), strict=True):
        assert route.extra_wh == pytest.approx(route.energy_wh - best.energy_wh, abs=0.01)
        assert route.extra_wh <= 0.01 * abs(best.energy_wh) + 0.01
    assert sum(route.explored for route in routes) > 10


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda router: pickle.loads(pickle.dumps(router))])
def test_a_copy_of_a_used_router_learns_apart(town, duplicate):
    router = wl.Router(town, VAN, model="loss", seed=0)
    route = router.route(*random_nodes(router, 1)[:, 0])
    router.observe(route, route.edge_energy_wh)
    other = duplicate(router)
    other.observe(route.edges, route.edge_energy_wh + 10)
    assert router.predict(route).energy_wh == pytest.approx(route.energy_wh)
    assert other.predict(route.edges).energy_wh > route.energy_wh + 1


def test_expectations_stay_physical(town):
    router = wl.Router(town, VAN, seed=0)
    routes = router.route_many(*random_nodes(router, 50))
    for route in routes:
        climb_wh = potential_wh(VAN.mass_kg, route.points[-1, 2] - route.points[0, 2])
        assert route.low_wh - climb_wh >= 0.29 * (route.energy_wh - climb_wh) >= 0
    for route in routes:
        router.observe(route, duration_s=np.zeros(len(route.edges)))
    assert router.edge_estimates().duration_s.min() > 0
