"""The area within reach, against what the planner accepts place by place."""

import json

import numpy as np
import pytest
import shapely

import waylore as wl
from tests.andorra import read_andorra
from tests.fleet.town import MORNING

STATED = {"temperature_c": 10, "payload_kg": 200, "departure": MORNING}


def area_of(result):
    area = shapely.geometry.shape(result.features[0]["geometry"])
    assert area.is_valid
    return area


def needed_percent(fleet, origin, place, round_trip=False):
    trip = {"via": [place], "round_trip": True} if round_trip else {"destination": place}
    with pytest.raises(wl.NoRoute) as refusal:
        fleet.route(origin, soc_percent=0, objective="energy", explore=False, **trip, **STATED)
    return getattr(refusal.value, "needed_soc_percent", None) or np.inf


@pytest.fixture(scope="module")
def andorra(public_data, tmp_path_factory):
    db = tmp_path_factory.mktemp("reach") / "andorra.db"
    with wl.Fleet.create(db, read_andorra(public_data), chargers=[]) as fleet:
        yield fleet


@pytest.mark.parametrize(("soc_percent", "round_trip"), [(24, False), (32, True)])
def test_in_the_mountains_it_agrees_with_the_planner(andorra, soc_percent, round_trip):
    network, origin = andorra.network, (42.5063, 1.5218)
    nodes = np.random.default_rng(0).choice(network.n_nodes, 60)
    lat, lon = network.lat[nodes], network.lon[nodes]
    result = andorra.reach(origin, soc_percent=soc_percent, round_trip=round_trip, **STATED)
    inside = shapely.contains_xy(area_of(result), lon, lat)
    needed = np.array([needed_percent(andorra, origin, p, round_trip) for p in zip(lat, lon, strict=True)])
    assert 10 < inside.sum() < 50
    # The area turns round on the spot, whereas a planned round may drive on to a junction.
    assert needed[inside].max() <= soc_percent + (1.0 if round_trip else 0.1)
    assert needed[~inside].min() > soc_percent - 1.5


@pytest.fixture
def long_road(tmp_path):
    line = {"type": "LineString", "coordinates": [[9, 45], [9, 47]]}
    road = {"type": "Feature", "geometry": line, "properties": {"highway": "primary"}}
    (tmp_path / "road.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [road]}))
    with wl.Fleet.create(tmp_path / "road.db", tmp_path / "road.geojson", flat=True) as fleet:
        yield fleet


def test_it_ends_in_the_middle_of_a_long_edge(long_road):
    def farthest_m(**options):
        return long_road.reach((45.5, 9), **STATED | options).features[0]["properties"]["farthest_m"]

    one_way_m = farthest_m(soc_percent=50)
    for share, expected in ((0.95, True), (1.08, False)):
        assert (
            needed_percent(long_road, (45.5, 9), (45.5 + share * one_way_m / 111_195, 9)) <= 50
        ) == expected
    assert farthest_m(soc_percent=50, round_trip=True) == pytest.approx(one_way_m / 2, rel=0.08)
    assert (
        farthest_m(soc_percent=50, confidence=0.999) < one_way_m < farthest_m(soc_percent=50, confidence=0.5)
    )
    assert farthest_m(soc_percent=5) == 0


def test_it_is_written_as_geojson(long_road, tmp_path):
    result = long_road.reach((45.5, 9), soc_percent=30)
    long_road.write_reach(result, tmp_path / "reach.geojson")
    assert shapely.from_geojson((tmp_path / "reach.geojson").read_text()).contains(shapely.Point(9, 45.6))
