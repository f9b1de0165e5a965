import bz2
import gzip
import json
import lzma

import numpy as np
import osmium
import pytest

from tests.roads.maps import arcs, assert_shapes_fit, degrees, forbidden, osm_text, read_osm, read_text
from waylore.errors import InputError
from waylore.roads.network import ROAD_CLASSES
from waylore.roads.packing import pack_network
from waylore.roads.read import read_network

LINE = {1: (0, 0), 2: (100, 0), 3: (200, 0)}
BOTH, ALONG, AGAINST = [(1, 2), (2, 1)], [(1, 2)], [(2, 1)]
# Arms to the west, east, north and south of node 5. Each arm's way has ten times the id of its far node.
CROSS = {5: (0, 0), 1: (-100, 0), 2: (100, 0), 3: (0, 100), 4: (0, -100)}
ARMS = {10 * end: ([end, 5],) for end in (1, 2, 3, 4)}


def tagged_road(folder, tags):
    """The road from 1 to 2 with these tags, and a plain one-way road after it."""
    return read_osm(folder, LINE, {10: ([1, 2], tags), 20: ([2, 3], "oneway=yes")})


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        *[(f"oneway={word}", ALONG) for word in ("yes", "true", "1")],
        ("oneway=-1", AGAINST),
        ("oneway=reversible", []),
        ("oneway=yes|oneway:bicycle=no", ALONG),
        *[(tag, ALONG) for tag in ("junction=roundabout", "junction=circular", "highway=motorway")],
        ("highway=motorway|oneway=no", BOTH),
        ("junction=roundabout|oneway=no", BOTH),
        *[(f"highway={kind}", []) for kind in ("footway", "pedestrian", "steps", "cycleway", "construction")],
        ("highway=|waterway=river", []),
        ("area=yes", []),
        *[
            (f"{key}={word}", [])
            for key in ("access", "vehicle", "motor_vehicle", "motorcar")
            for word in ("no", "agricultural", "hov", "foot", "minibus", "share_taxi", "emergency_vehicle")
        ],
        ("access=no|motorcar=yes", BOTH),
        ("access=yes|vehicle=no", []),
        ("vehicle=yes|motor_vehicle=no", []),
        ("motor_vehicle=agricultural;forestry", []),
        ("motor_vehicle:forward=no", AGAINST),
        ("service=emergency_access", []),
        ("hov=designated|access=yes", []),
        ("smoothness=impassable", []),
        ("highway=|route=ferry", BOTH),
        ("highway=|route=ferry|foot=yes", []),
        ("highway=|route=ferry|foot=yes|motorcar=yes", BOTH),
        ("highway=|route=shuttle_train|motor_vehicle=yes", BOTH),
    ],
)
def test_tags_decide_the_directions(tmp_path, tags, expected):
    assert arcs(tagged_road(tmp_path, tags)) == [*expected, (2, 3)]


@pytest.mark.parametrize(
    "tags",
    [
        *["access=destination", "motor_vehicle=delivery", "access=no|vehicle=destination"],
        *["access=private", "motorcar=permit", "access=no|access:conditional=yes @ delivery"],
        *[f"service={kind}|access=yes" for kind in ("parking_aisle", "driveway", "drive-through")],
    ],
)
def test_destination_roads_are_for_stops_only(tmp_path, tags):
    assert tagged_road(tmp_path, tags).access_only.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("maxspeed", "expected_kph"),
    [
        *[("30 mph", 48.28), ("30mph", 48.28), ("50 km/h", 50), ("70;50", 50), ("none", 130), ("walk", 7)],
        *[("DE:urban", 50), ("DE:rural", 100), ("DE:zone30", 30)],
        *[("BE-VLG:rural", 70), ("BE-WAL:rural", 90), ("BE-BRU:urban", 30), ("PL:motorway", 140)],
        *[(unusable, 60) for unusable in ("signals", "0", "fast", "5000")],
    ],
)
def test_speed_limits(tmp_path, maxspeed, expected_kph):
    network = tagged_road(tmp_path, f"highway=primary|maxspeed={maxspeed}")
    assert network.speed_kph[0] == pytest.approx(expected_kph, abs=0.01)


def test_attributes_follow_the_direction(tmp_path):
    tags = "highway=primary_link|maxspeed=50|maxspeed:forward=70|lanes=3|lanes:forward=2|name=Rua São João"
    network = tagged_road(tmp_path, tags)
    assert network.speed_kph[:2].tolist() == [70, 50]
    assert network.lanes[:2].tolist() == [2, 1]
    assert (ROAD_CLASSES[network.road_class[0]], network.is_link[0]) == ("primary", True)
    assert (network.name[0], network.edge_id[0]) == ("Rua São João", 10)
    assert network.reverse.tolist() == [1, 0, -1]
    assert network.length_m == pytest.approx(100, abs=0.02)


@pytest.mark.parametrize(
    ("tags", "passes"),
    [
        ("barrier=bollard", False),
        ("barrier=block|bicycle=yes", False),
        ("barrier=bollard|motor_vehicle=yes", True),
        ("barrier=toll_booth", True),
        ("barrier=gate", True),
        ("barrier=gate|access=no", False),
        ("motor_vehicle=no", False),
        ("barrier=gate|locked=yes", False),
    ],
)
def test_barriers(tmp_path, tags, passes):
    network = read_osm(tmp_path, LINE | {2: (100, 0, tags)}, {10: ([1, 2, 3], "oneway=yes")})
    assert network.length_m.sum() == pytest.approx(200, abs=0.1)
    assert network.n_nodes == (2 if passes else 4)


def test_signals_count_where_they_face_the_driver(tmp_path):
    light = "highway=traffic_signals"
    nodes = {1: (0, 0), 2: (50, 0, f"{light}|traffic_signals:direction=forward"), 3: (100, 0, light)}
    network = read_osm(tmp_path, nodes, {10: ([1, 2, 3],)})
    assert network.signals.tolist() == [2, 0]
    assert network.traffic_signal.tolist() == [False, True]


def test_parallel_roads_and_loops_stay(tmp_path):
    nodes = LINE | {4: (50, 40), 5: (50, -40), 6: (200, 100)}
    network = read_osm(
        tmp_path, nodes, {10: ([1, 2],), 11: ([1, 4, 2],), 12: ([1, 5, 2],), 13: ([2, 3, 6, 2],)}
    )
    assert arcs(network) == [*BOTH * 3, (2, 2), (2, 2)]
    assert network.length_m[::2] == pytest.approx([100, 128.06, 128.06, 341.42], abs=0.1)
    assert network.reverse.tolist() == [1, 0, 3, 2, 5, 4, 7, 6]
    assert_shapes_fit(network)


@pytest.mark.parametrize("sign", [1, -1])
def test_clipped_ways_keep_the_parts_that_exist(tmp_path, sign):
    nodes = {sign * number: (100 * number, 0) for number in (1, 2, 4, 5, 7)}
    network = read_osm(
        tmp_path, nodes, {sign * 10: ([sign * n for n in (1, 1, 2, 3, 4, 5, 6, 7)], "oneway=yes")}
    )
    assert arcs(network) == [(sign, 2 * sign), (4 * sign, 5 * sign)]
    assert "Cut roads at 2 nodes that the file lacks." in network.account


def test_nodes_may_follow_the_ways_in_any_order(tmp_path):
    head, root, *elements, end = osm_text(LINE, {10: ([1, 2, 3],)}).splitlines()
    network = read_text(tmp_path, "query.xml", "\n".join([head, root, *reversed(elements), end]))
    assert network.length_m == pytest.approx([200, 200], abs=0.1)


@pytest.mark.parametrize(
    ("to_way", "tags", "expected"),
    [
        (30, "restriction=no_left_turn", {(1, 5, 3)}),
        (10, "restriction=no_u_turn", {(1, 5, 1)}),
        (20, "restriction=only_straight_on", {(1, 5, 1), (1, 5, 3), (1, 5, 4)}),
        (30, "restriction:motorcar=no_left_turn", {(1, 5, 3)}),
        (30, "type=restriction:motorcar|restriction=no_left_turn", {(1, 5, 3)}),
        (30, "restriction=no_left_turn|except=bicycle;psv", {(1, 5, 3)}),
        (30, "restriction=no_left_turn|except=psv; motorcar", set()),
        (30, "restriction:hgv=no_left_turn", set()),
        (40, "restriction=no_right_turn_on_red", set()),
        (99, "restriction=only_left_turn", set()),
    ],
)
def test_restrictions_through_a_node(tmp_path, to_way, tags, expected):
    assert forbidden(read_osm(tmp_path, CROSS, ARMS, [(10, 5, to_way, tags)])) == expected


def test_the_rule_picks_the_turn_onto_a_way_that_runs_through(tmp_path):
    ways = {10: ([1, 5],), 30: ([3, 5, 4],)}
    assert forbidden(read_osm(tmp_path, CROSS, ways, [(10, 5, 30, "restriction=no_left_turn")])) == {
        (1, 5, 3)
    }


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("no_straight_on", {(1, 2, 3, 4, 5, 6)}),
        ("only_straight_on", {(1, 2, 1), (1, 2, 3, 2), (1, 2, 3, 7), (1, 2, 3, 4, 3), (1, 2, 3, 4, 5, 4)}),
    ],
)
def test_restrictions_through_ways(tmp_path, rule, expected):
    nodes = {number: (100 * number, 0) for number in range(1, 7)} | {7: (300, 100)}
    ways = {10: ([1, 2],), 20: ([4, 3, 2],), 30: ([4, 5],), 40: ([5, 6],), 50: ([3, 7],)}
    assert forbidden(read_osm(tmp_path, nodes, ways, [(10, [20, 30], 40, f"restriction={rule}")])) == expected


def test_charging_stations(tmp_path):
    station = "amenity=charging_station"
    nodes = LINE | {
        4: (0, 9, f"{station}|name=Depot|socket:type2:output=22 kW|socket:type2_combo:output=50kW;150 kW"),
        5: (9, 9, f"{station}|charging_station:output=3700 W"),
        6: (20, 9, f"{station}|bicycle=yes"),
        7: (30, 9, f"{station}|access=private"),
        8: (100, 40),
        9: (40, 9, f"{station}|access=private|motorcar=yes"),
        10: (50, 9, f"{station}|access=employees"),
        11: (60, 9, f"{station}|socket:bosch_3pin=2"),
        12: (70, 9, f"{station}|scooter=yes|socket:schuko=1"),
        13: (80, 9, f"{station}|access=customers|bicycle=yes|socket:nacs=4"),
    }
    network = read_osm(tmp_path, nodes, {10: ([1, 2],), 20: ([2, 3, 8, 2], f"highway=|{station}")})
    assert network.charger_id.tolist() == ["node/4", "node/5", "node/13", "way/20"]
    np.testing.assert_array_equal(network.charger_power_kw, [150, 3.7, np.nan, np.nan])
    assert network.charger_name[0] == "Depot"
    assert (network.charger_lat[3], network.charger_lon[3]) == pytest.approx(degrees(150, 20), abs=1e-6)


@pytest.fixture
def encodings(tmp_path):
    """One map, as the bytes of each kind of file."""
    text = osm_text(CROSS, ARMS, [(10, 5, 30, "restriction=no_left_turn")]).encode()
    with osmium.SimpleWriter(tmp_path / "map.osm.pbf") as writer:
        for element in osmium.FileProcessor(osmium.io.FileBuffer(text, "osm")):
            writer.add(element)
    packed = [library.compress(text) for library in (gzip, bz2, lzma)]
    return [text, (tmp_path / "map.osm.pbf").read_bytes(), *packed]


def test_the_content_tells_the_encoding(tmp_path, encodings):
    networks = set()
    for content in encodings:
        (tmp_path / "download").write_bytes(content)
        networks.add(pack_network(read_network(tmp_path / "download")))
    assert len(networks) == 1


@pytest.mark.parametrize("share", [0.3, 0.6, 0.95])
def test_cut_off_files_get_one_message(tmp_path, encodings, share, capfd):
    for content in encodings:
        (tmp_path / "download").write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError, match=r"Cannot read the map .*download.*(cut off|whole)"):
            read_network(tmp_path / "download")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("has_ids", [True, False])
def test_ways_may_carry_their_own_positions(tmp_path, has_ids):
    def way(number, nodes):
        places = ((f'ref="{node}"' * has_ids, *degrees(*CROSS[node])) for node in nodes)
        members = "".join(f'<nd {ref} lat="{lat:.7f}" lon="{lon:.7f}"/>' for ref, lat, lon in places)
        bounds = '<bounds minlat="45" minlon="9" maxlat="46" maxlon="10"/>'
        return f'<way id="{number}">{bounds}{members}<tag k="highway" v="primary"/></way>'

    relation = (
        '<relation id="1"><member type="way" ref="1" role=""><nd lat="45" lon="9"/></member></relation>'
    )
    head = '<osm version="0.6"><note>From Overpass.</note><meta osm_base="2025-01-01T00:00:00Z"/>'
    network = read_text(tmp_path, "query.osm", f"{head}{way(1, [1, 5, 2])}{way(2, [3, 5])}{relation}</osm>")
    assert (network.n_nodes, network.n_edges) == (4, 6)
    assert network.length_m == pytest.approx(100, abs=0.1)


def test_overpass_json_gives_the_network_of_the_extract(tmp_path):
    def place(node):
        return dict(zip(("lat", "lon"), np.round(degrees(*CROSS[node]), 7), strict=True))

    road = {"type": "way", "tags": {"highway": "residential"}}
    ways = [
        road | {"id": way, "nodes": ends, "geometry": list(map(place, ends))} for way, (ends,) in ARMS.items()
    ]
    parts = (("way", 10, "from"), ("node", 5, "via"), ("way", 30, "to"))
    members = [dict(zip(("type", "ref", "role"), part, strict=True)) for part in parts]
    ban = {
        "type": "relation",
        "id": 1,
        "members": members,
        "tags": {"type": "restriction", "restriction": "no_left_turn"},
    }
    answer = {"version": 0.6, "elements": [*ways, ban]}
    extract = read_osm(tmp_path, CROSS, ARMS, [(10, 5, 30, "restriction=no_left_turn")])
    assert pack_network(read_text(tmp_path, "answer.json", json.dumps(answer))) == pack_network(extract)
    with pytest.raises(InputError, match="did not finish"):
        read_text(tmp_path, "answer.json", json.dumps(answer | {"remark": "runtime error: Query timed out"}))


def test_a_map_without_roads_is_refused(tmp_path):
    with pytest.raises(InputError, match="no roads that a car may use"):
        read_osm(tmp_path, LINE, {10: ([1, 2], "highway=footway")})
