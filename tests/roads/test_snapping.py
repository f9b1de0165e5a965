import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

from tests.roads.maps import degrees, metres
from waylore.errors import InputError
from waylore.roads.build import build_network
from waylore.roads.connectivity import Connectivity
from waylore.roads.geometry import METRES_PER_DEGREE, point_at
from waylore.roads.ragged import owners
from waylore.roads.segment_index import edges_near, index_segments
from waylore.roads.snapping import Snapper
from waylore.roads.town import demo_town
from waylore.search.graph import Place, adjacency

TOWN = demo_town()
TOWN_INDEX = index_segments(TOWN)


def roads_along(*norths_and_lengths_m):
    """Separate two-way roads that run east. Road k has the edges 2k and 2k + 1; road 0 is the main one."""
    corners = np.array([[(0, north), (length, north)] for north, length in norths_and_lengths_m]).reshape(
        -1, 2
    )
    lat, lon = degrees(*corners.T)
    nodes = np.arange(len(lat))
    return Snapper(build_network(lat=lat, lon=lon, tail=nodes, head=nodes ^ 1), nodes < 2)


@given(st.floats(39.73, 39.77), st.floats(-105.01, -104.96), st.floats(1, 400), st.sampled_from([1, 6, 2000]))
def test_the_index_agrees_with_shapely(lat, lon, radius_m, room):
    plane = np.column_stack([(TOWN.shape_lon - lon) * np.cos(np.radians(lat)), TOWN.shape_lat - lat])
    lines = shapely.linestrings(plane * METRES_PER_DEGREE, indices=owners(TOWN.shape_start))
    true_m = shapely.distance(lines, shapely.Point(0, 0))
    edges, fractions, distances_m = np.empty(room, dtype=np.int64), np.empty(room), np.empty(room)
    count = edges_near(TOWN_INDEX, lat, lon, radius_m, edges, fractions, distances_m)

    assert len(set(edges[:count])) == count
    np.testing.assert_allclose(
        np.sort(distances_m[:count]), np.sort(true_m[true_m < radius_m])[:room], atol=1e-6
    )
    np.testing.assert_allclose(distances_m[:count], true_m[edges[:count]], atol=1e-6)
    for edge, fraction in zip(edges[:count][:10], fractions, strict=False):
        north, east = point_at(TOWN, edge, fraction)[:2] - (lat, lon)
        away_m = np.hypot(north, east * np.cos(np.radians(lat))) * METRES_PER_DEGREE
        assert away_m == pytest.approx(true_m[edge], abs=0.01)


def test_a_point_beside_the_middle_of_a_long_edge():
    assert roads_along((0, 4000)).snap(*degrees(1000, 20)) == pytest.approx((0, 0.25, 20), abs=0.01)


def test_an_island_gives_way_to_a_close_main_road():
    snapper = roads_along((0, 4000), (100, 50), (900, 50))
    assert snapper.snap(*degrees(10, 95)).edge == 0
    assert snapper.snap(*degrees(10, 895)).edge == 4
    assert [end.edge for end in snapper.snap_pair(degrees(10, 95), degrees(400, 5))] == [0, 0]
    assert [end.edge for end in snapper.snap_pair(degrees(10, 95), degrees(40, 95))] == [2, 2]


def test_two_points_on_a_sizeable_island_stay_there():
    snapper = roads_along((0, 4000), (100, 3000), (120, 50))
    assert [end.edge for end in snapper.snap_pair(degrees(10, 119), degrees(2000, 95))] == [2, 2]
    assert [end.edge for end in snapper.snap_pair(degrees(10, 5), degrees(2000, 95))] == [0, 0]


def test_only_the_connected_direction_of_a_road_is_taken():
    lat, lon = degrees(np.array([0, 100]), np.zeros(2))
    snapper = Snapper(build_network(lat=lat, lon=lon, tail=[0, 1], head=[1, 0]), np.array([False, True]))
    snap = snapper.snap(*degrees(30, 1))
    assert snap[:2] == pytest.approx((1, 0.7))
    assert metres(*point_at(snapper._network, *snap[:2])[:2]) == pytest.approx((30, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("point", "message"),
    [
        (degrees(0, 5000), r"destination .* is 5\.0 km from the nearest road.*The map spans"),
        (degrees(9, 9)[::-1], r"km from the nearest road.*swapped: try \(45\.5"),
        ((np.nan, 9.5), "not on the Earth"),
        ((45.5, 400), "not on the Earth"),
        (("north", 9.5), "must be two numbers"),
    ],
)
def test_wrong_points_are_explained(point, message):
    with pytest.raises(InputError, match=message):
        roads_along((0, 4000)).snap_pair(degrees(0, 0), point)


def test_a_swap_is_noticed_where_it_leaves_the_range_of_latitudes():
    with pytest.raises(InputError, match="swapped"):
        Snapper(TOWN, np.ones(TOWN.n_edges, dtype=bool)).snap(TOWN.lon[0], TOWN.lat[0])


def test_a_graph_without_positions_asks_for_nodes():
    with pytest.raises(InputError, match="node indices"):
        Snapper(build_network(tail=[0], head=[1]), np.array([True])).snap(0, 0)


def beside_a_street(**kind):
    """A two-way road of that kind (edges 0 and 1), and a street 60 m north of it, joined at both ends."""
    lat, lon = degrees(np.array([0, 3000, 0, 3000]), np.array([0, 0, 60, 60]))
    tail, head = np.array([0, 1, 2, 3, 0, 2, 1, 3]), np.array([1, 0, 3, 2, 2, 0, 3, 1])
    plain = {"highway": "residential", "off_ground": False, "ferry": False}
    fields = {name: [kind.get(name, value)] * 2 + [value] * 6 for name, value in plain.items()}
    return Snapper(build_network(lat=lat, lon=lon, tail=tail, head=head, **fields), np.ones(8, dtype=bool))


@pytest.mark.parametrize("kind", [{"off_ground": True}, {"ferry": True}, {"highway": "motorway"}])
def test_only_a_heading_puts_a_vehicle_where_none_can_stop(kind):
    snapper, point = beside_a_street(**kind), degrees(750, 10)
    assert snapper.snap(*point) == pytest.approx((2, 0.25, 50), abs=0.01)
    assert snapper.snap(*point, heading_deg=80) == pytest.approx((0, 0.25, 10), abs=0.01)
    assert snapper.snap(*point, heading_deg=280) == pytest.approx((1, 0.75, 10), abs=0.01)
    assert snapper.snap(*point, heading_deg=350) == pytest.approx((3, 0.75, 50), abs=0.01)
    assert [end.edge for end in snapper.snap_pair(point, point, heading_deg=90)] == [0, 2]


def test_a_lone_motorway_serves_but_a_lone_tunnel_does_not():
    lat, lon = degrees(np.array([0, 100]), np.zeros(2))
    road = {"lat": lat, "lon": lon, "tail": [0], "head": [1]}
    assert Snapper(build_network(**road, highway="motorway"), [True]).snap(*degrees(50, 5)).edge == 0
    with pytest.raises(InputError, match=r"only tunnels.*give its heading"):
        Snapper(build_network(**road, off_ground=True), [True]).snap(*degrees(50, 20))


def test_a_vehicle_is_kept_off_roads_that_it_cannot_use_or_reach():
    # A main road, with a barred stub to a yard.
    lat, lon = degrees(np.array([0, 2000, 4000, 2000, 2000]), np.array([0, 0, 0, 50, 600]))
    ends = np.array([[0, 1], [1, 2], [1, 3], [3, 4]])
    network = build_network(lat=lat, lon=lon, tail=ends.ravel(), head=ends[:, ::-1].ravel())
    snapper, usable = Snapper(network, np.ones(8, dtype=bool)), np.arange(8) // 2 != 2
    truck = snapper.limited_to(usable)
    assert truck is snapper.limited_to(usable.copy())
    for north_m, car_road, truck_road in ((30, 2, 1), (100, 3, 1), (500, 3, 3)):
        point = degrees(2010, north_m)
        assert (snapper.snap(*point).edge // 2, truck.snap(*point).edge // 2) == (car_road, truck_road)
    assert [end.edge // 2 for end in truck.snap_pair(degrees(2001, 80), degrees(2001, 500))] == [3, 3]


def test_nearby_lists_each_road_once_by_distance():
    snaps = beside_a_street().nearby(*degrees(100, 10), 5)
    assert [(snap.edge // 2, round(snap.distance_m)) for snap in snaps] == [(0, 10), (1, 50), (2, 100)]


@pytest.mark.parametrize("seed", range(20))
def test_routes_exist_where_scipy_finds_them(seed):
    rng = np.random.default_rng(seed)
    tail, head = rng.integers(9, size=(2, 16))
    network, usable = build_network(tail=tail, head=head, node_id=np.arange(9)), rng.random(16) < 0.85
    roads = Connectivity(network, usable, None, np.ones(16, dtype=bool)).limited_to(usable)
    hops = csgraph.shortest_path(adjacency(9, tail[usable], head[usable]).astype(float))
    found = [[roads.has_route(Place(a), Place(b)) for b in range(9)] for a in range(9)]
    np.testing.assert_array_equal(found, np.isfinite(hops))
