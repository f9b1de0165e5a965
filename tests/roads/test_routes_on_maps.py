"""What the readers record must hold for the routes that users get."""

import numpy as np
import pytest

import waylore as wl
from tests.roads.maps import degrees, read_osm

# A block of 200 m by 100 m, with a dead end from node 5 to its west.
NODES = {1: (0, 0), 2: (200, 0), 3: (200, 100), 4: (0, 100), 5: (-100, 0)}
BLOCK = {10: ([1, 2],), 20: ([2, 3],), 30: ([3, 4],), 40: ([4, 1],), 50: ([5, 1],)}


def driven_m(network, origin, destination):
    router = wl.Router(network, wl.Vehicle.preset("van"), model="rectified", seed=0)
    route = router.route(degrees(*origin), degrees(*destination), objective="distance", explore=False)
    if len(route.edges):
        np.testing.assert_allclose(
            route.points[[0, -1], :2], [degrees(*origin), degrees(*destination)], atol=1e-6
        )
    return route.length_m


@pytest.mark.parametrize(
    ("nodes", "ways", "relations", "origin", "destination", "expected_m"),
    [
        ({}, {}, [], (150, 0), (50, 0), 100),
        ({}, {}, [], (150, 0), (150, 0), 0),
        ({}, {10: ([1, 2], "oneway=yes")}, [], (150, 0), (50, 0), 500),
        ({6: (100, 0, "barrier=bollard")}, {10: ([1, 6, 2],)}, [], (150, 0), (50, 0), 500),
        ({}, {10: ([1, 2], "access=destination")}, [], (-50, 0), (200, 10), 440),
        ({}, {10: ([1, 2], "access=destination")}, [], (-50, 0), (150, 0), 200),
        (
            {},
            {10: ([1, 2], "oneway=yes")},
            [(50, 1, 10, "restriction=only_straight_on")],
            (-50, 0),
            (0, 50),
            600,
        ),
        ({6: (-100, -100), 7: (-200, 0)}, {60: ([5, 6, 7, 5],)}, [], (-50, 0), (-100, -30), 80),
    ],
)
def test_routes_obey_the_map(tmp_path, nodes, ways, relations, origin, destination, expected_m):
    network = read_osm(tmp_path, NODES | nodes, BLOCK | ways, relations)
    assert driven_m(network, origin, destination) == pytest.approx(expected_m, abs=0.1)


LINE = {number: (100 * number, 0) for number in range(6)}
TOWN_BETWEEN_ONE_WAYS = {1: ([0, 1], "oneway=yes"), 2: ([1, 2, 3],), 3: ([3, 4, 5], "oneway=yes")}


@pytest.mark.parametrize(
    ("origin_m", "destination_m"), [(150, 480), (20, 250), (0, 500), (320, 470), (10, 90)]
)
def test_ends_stay_on_one_way_stubs_that_a_route_can_use(tmp_path, origin_m, destination_m):
    network = read_osm(tmp_path, LINE, TOWN_BETWEEN_ONE_WAYS)
    assert driven_m(network, (origin_m, 0), (destination_m, 0)) == pytest.approx(
        destination_m - origin_m, abs=0.1
    )


def test_only_the_end_on_an_island_is_moved(tmp_path):
    nodes, ways = LINE | {8: (200, 40), 9: (280, 40)}, TOWN_BETWEEN_ONE_WAYS | {4: ([8, 9],)}
    router = wl.Router(read_osm(tmp_path, nodes, ways), wl.Vehicle.preset("van"), model="rectified")
    assert router.route(degrees(20, 0), degrees(250, 45)).length_m == pytest.approx(230, abs=0.1)


def test_a_map_cut_in_half_gives_no_route_rather_than_half_of_one(tmp_path):
    network = read_osm(tmp_path, LINE | {2: (200, 0, "barrier=bollard")}, {1: ([0, 1, 2, 3, 4],)})
    with pytest.raises(wl.NoRoute):
        driven_m(network, (50, 0), (350, 0))
