"""A damaged map of any format gives a network or an `InputError`, and nothing else."""

import contextlib
import json
import random
import re

import pytest

import waylore as wl
from tests.roads.maps import osm_text
from waylore.roads.readers.osm_access import RULE_KEYS
from waylore.roads.readers.osm_chargers import map_charger
from waylore.roads.readers.osm_restrictions import turn_rules
from waylore.roads.readers.osm_tags import directions

ROUNDS = 120
TAGS = {"highway": "primary", "name": "Ring", "maxheight": "2.8", "hgv:conditional": "no @ (Mo 07:00-09:00)"}
PLACES = [{"lat": 45.5, "lon": 9.5}, {"lat": 45.51, "lon": 9.5}]
MEMBERS = [{"type": "way", "ref": 1, "role": role} for role in ("from", "to")]
SAMPLES = {
    "map.osm": osm_text(
        {1: (0, 0), 2: (200, 0, "maxwidth=2"), 3: (200, 100, "amenity=charging_station|output=22 kW")},
        {1: ([1, 2], "maxspeed=30|lanes=2"), 2: ([2, 3], "route=ferry|duration=00:10")},
        [(1, 2, 2, "restriction=no_left_turn")],
    ),
    "overpass.json": json.dumps(
        {
            "elements": [
                {"type": "way", "id": 1, "nodes": [1, 2], "geometry": PLACES, "tags": TAGS},
                {"type": "relation", "id": 2, "members": MEMBERS, "tags": {"type": "restriction"}},
            ]
        }
    ),
    "roads.geojson": json.dumps(
        {
            "crs": {"properties": {"name": "EPSG:4326"}},
            "features": [
                {
                    "id": 7,
                    "properties": TAGS | {"other_tags": '"oneway"=>"yes"', "speed_kph": 50},
                    "geometry": {"type": "LineString", "coordinates": [[9.5, 45.5, 3], [9.5, 45.51, 4]]},
                },
                {
                    "properties": {"barrier": "bollard"},
                    "geometry": {"type": "Point", "coordinates": [9.5, 45.5]},
                },
            ],
        }
    ),
    "town.net.xml": """<net><location netOffset="0,0" projParameter="+proj=utm +zone=32"/>
        <edge id="a" from="1" to="2"><lane id="a_0" index="0" speed="13.9" shape="0,0,1 100,0,2"/></edge>
        <edge id="b" from="2" to="1" length="90"><lane id="b_0" index="0" speed="8" shape="100,0 0,0"/></edge>
        <junction id="1" type="traffic_light" x="0" y="0" z="1"/><junction id="2" x="100" y="0"/>
        <connection from="a" to="b" fromLane="0" toLane="0"/></net>""",
    "town.graphml": """<graphml><key id="x" for="node" attr.name="x"/><key id="y" for="node" attr.name="y"/>
        <key id="l" for="edge" attr.name="length"/><key id="g" for="edge" attr.name="geometry"/>
        <key id="h" for="edge" attr.name="maxspeed"/><graph edgedefault="directed">
        <node id="1"><data key="x">9.5</data><data key="y">45.5</data></node>
        <node id="2"><data key="x">9.5</data><data key="y">45.51</data></node>
        <edge source="1" target="2"><data key="l">1200</data><data key="h">['30', '50']</data>
        <data key="g">LINESTRING (9.5 45.5, 9.5 45.51)</data></edge></graph></graphml>""",
    "town_net.tntp": """<NUMBER OF NODES> 3\n<FIRST THRU NODE> 2\n<NUMBER OF LINKS> 2\n<END OF METADATA>
        ~ from to capacity length (miles) time ;\n1 2 1000 1.5 2.5 ;\n2 3 1000 2 3 ;\n""",
    "town.gr": "c small\np sp 3 3\na 1 2 10\na 2 3 1200\na 3 1 25\n",
    "list.txt": "# small\n1 2 1.5\n2 3 1200\n3 1 -2\n",
}
ODD = ["", "0", "-1", "1e308", "1e-320", "nan", "inf", "9" * 30, "9" * 5000, "null", "[]", "{}", '""', "true"]
ODD += [r"\u0000", r"\ud800", "\0", "é²", "&#0;", ";", "@", "(", "\n", '"', "[" * 3000, "x" * 3000]


def garbled(text, rng):
    parts = re.findall(r"[\w.]+|\W", text)
    words = [index for index, part in enumerate(parts) if part[0].isalnum()]
    for _ in range(rng.choice([1, 1, 2, 4])):
        index = rng.choice(words) if rng.random() < 0.85 else rng.randrange(len(parts))
        parts[index] = rng.choice(ODD) if rng.random() < 0.75 else rng.choice(parts)
    return "".join(parts[: rng.randrange(len(parts))] if rng.random() < 0.05 else parts)


@pytest.mark.parametrize("name", SAMPLES)
def test_garbled_files(tmp_path, name):
    rng, path, n_read = random.Random(name), tmp_path / name, 0
    for text in [SAMPLES[name], *(garbled(SAMPLES[name], rng) for _ in range(ROUNDS))]:
        path.write_text(text, encoding="utf-8")
        with contextlib.suppress(wl.InputError):
            n_read += wl.read_network(path).n_edges > 0
        assert n_read
    assert 3 < n_read < ROUNDS


def test_a_nul_in_an_overpass_tag_is_dropped(tmp_path):
    (tmp_path / "map.json").write_text(SAMPLES["overpass.json"].replace("Ring", r"Ri\u0000ng"))
    assert wl.read_network(tmp_path / "map.json").name[0] == "Ring"


def test_garbled_tags_are_read_as_far_as_they_make_sense():
    rng = random.Random(0)
    values = ["no @ (Mo-Fr 07:00-09:00 AND weight>7.5); destination @ Sa", "12'6\"", "7,500 kg", "DE:zone:30"]
    values += ["PT1H30M", "2 x 150 kW", "no_left_turn @ (22:00-06:00)", "yes", "01:30"]
    keys = [*RULE_KEYS, "oneway", "maxspeed", "lanes", "duration", "restriction", "hour_on", "output"]
    for _ in range(10 * ROUNDS):
        tags = rng.choice([{"highway": "primary"}, {"route": "ferry"}]) | {"amenity": "charging_station"}
        for key in rng.sample(keys, 4):
            tags[key + rng.choice(["", ":conditional"])] = garbled(rng.choice(values), rng)
        for way in directions(tags):
            assert way.speed_kph >= 3
            assert min(way.rules[2:6]) > 0
        assert all(rule.minutes for rule in turn_rules(tags))
        charger = map_charger("node/1", tags)
        assert charger is None or not charger.power_kw > 4000
