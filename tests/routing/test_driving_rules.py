from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import waylore as wl
from tests.routing.towns import VAN, grid_town, two_way


def breaks(edges, forbidden):
    edges = list(edges)
    return any(edges[start : start + len(rule)] == rule for rule in forbidden for start in range(len(edges)))


def shortest_legal_m(network, forbidden, source, target):
    """Bellman-Ford over the last two edges driven, which is all that a rule of three edges can depend on."""
    best = {(edge,): network.length_m[edge] for edge in np.flatnonzero(network.tail == source)}
    waiting = list(best)
    while waiting:
        recent = waiting.pop(0)
        for edge in np.flatnonzero(network.tail == network.head[recent[-1]]):
            state, length_m = (recent[-1], edge), best[recent] + network.length_m[edge]
            if not breaks([*recent, edge], forbidden) and length_m < best.get(state, np.inf):
                best[state] = length_m
                waiting.append(state)
    return min((best[state] for state in best if network.head[state[-1]] == target), default=np.inf)


def random_rules(network, rng, count):
    rules = []
    for edge in rng.integers(network.n_edges, size=count):
        rules.append([int(edge)])
        for _ in range(rng.integers(1, 3)):
            rules[-1].append(int(rng.choice(np.flatnonzero(network.tail == network.head[rules[-1][-1]]))))
    return rules


@given(st.integers(0, 10**6))
def test_routes_are_the_shortest_that_break_no_restriction(seed):
    rng = np.random.default_rng(seed)
    forbidden = random_rules(grid_town(3), rng, rng.integers(1, 45))
    network = grid_town(3, forbidden=forbidden)
    router, (source, target) = wl.Router(network, VAN, model="loss"), rng.choice(9, 2, replace=False)
    expected_m = shortest_legal_m(network, forbidden, source, target)
    if expected_m == np.inf:
        with pytest.raises(wl.NoRoute):
            router.route(source, target, objective="distance")
    else:
        route = router.route(source, target, objective="distance")
        assert not breaks(route.edges, forbidden)
        assert route.length_m == pytest.approx(expected_m)


def test_random_detours_are_connected_and_legal():
    forbidden = random_rules(grid_town(5), np.random.default_rng(0), 25)
    network = grid_town(5, forbidden=forbidden)
    router = wl.Router(network, VAN, model="rectified", policy=wl.EpsilonGreedy(1.0), seed=0)
    routes = [router.route((0.0002, 0.0005), (0.0039, 0.0035)) for _ in range(300)]
    for route in routes:
        assert not breaks(route.edges, forbidden)
        assert all(network.head[a] == network.tail[b] for a, b in pairwise(route.edges))
        np.testing.assert_allclose(route.points[[0, -1]], routes[0].points[[0, -1]], atol=1e-6)
    assert len(np.unique(np.concatenate([route.edges for route in routes]))) > 0.8 * network.n_edges


@pytest.fixture
def estate():
    """0-1-2-3 is straight, but 1-2 is for access only, by way of node 5. 1-4-2 goes round; 6 hangs on 5."""
    pairs = [(0, 1), (1, 5), (5, 2), (2, 3), (1, 4), (4, 2), (5, 6)]
    access_only = np.tile([False, True, True, False, False, False, False], 2)
    lat, lon = np.array([[0, 0, 0, 0, 5, 0, -1], [0, 1, 3, 4, 2, 2, 2]]) / 1000
    return wl.Router(
        wl.build_network(**two_way(pairs), lat=lat, lon=lon, access_only=access_only), VAN, seed=0
    )


@pytest.mark.parametrize(
    ("origin", "destination", "nodes"),
    [
        (0, 3, [1, 4, 2, 3]),
        (1, 2, [4, 2]),
        (0, 5, [1, 5]),
        (5, 3, [2, 3]),
        (3, 6, [2, 5, 6]),
        (6, 0, [5, 1, 0]),
        (0, (0.0, 0.0025), [1, 5, 2]),
    ],
)
def test_access_only_roads_serve_their_stops_but_no_through_trip(estate, origin, destination, nodes):
    assert estate.network.head[estate.route(origin, destination).edges].tolist() == nodes


def test_all_connected_nodes_of_a_real_map_reach_each_other(public_data):
    router = wl.Router(wl.read_network(public_data / "osm/heidelberg.osm.pbf"), VAN, model="loss", seed=0)
    nodes = router.connected_nodes
    graph = nx.DiGraph(zip(router.network.tail, router.network.head, strict=True))
    assert len(nodes) > 0.98 * max(map(len, nx.strongly_connected_components(graph)))
    origins, destinations = np.random.default_rng(0).choice(nodes, (2, 500))
    for origin, destination in zip(origins, destinations, strict=True):
        edges = router.route(origin, destination).edges
        ends = router.network.tail[edges[:1]].tolist(), router.network.head[edges[-1:]].tolist()
        assert origin == destination or ends == ([origin], [destination])
