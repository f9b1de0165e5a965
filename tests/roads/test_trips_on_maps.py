"""From a map's tags to the route that a fleet gets, through a store."""

import contextlib
import io
import json
import sqlite3
import zipfile
from datetime import datetime

import numpy as np
import pytest

import waylore as wl
from tests.roads.maps import degrees, osm_text, write_raster
from waylore.roads.packing import HEADER

# Way 2 is the direct road from way 1 to way 3, and way 4 a long way round. Way 5 lies behind way 2.
NODES = {1: (-500, 0), 2: (0, 0), 3: (200, 0), 4: (400, 0), 5: (900, 0), 6: (0, 900), 7: (400, 900)}
NODES |= {8: (200, -200), 9: (100, 0)}
WAYS = {1: ([1, 2],), 2: ([2, 9, 3, 4],), 3: ([4, 5],), 4: ([2, 6, 7, 4],), 5: ([3, 8],)}
WEST, EAST, BEHIND = degrees(-400, 0), degrees(800, 0), degrees(200, -150)
MONDAY = datetime(2030, 5, 6, 8)
TRUCK = {"vehicle": "truck"}


@pytest.fixture
def store(tmp_path):
    with contextlib.ExitStack() as stack:

        def create(nodes=NODES, ways=WAYS, relations=(), **options):
            (tmp_path / "map.osm").write_text(osm_text(nodes, ways, relations), encoding="utf-8")
            options = {"flat": "elevation" not in options} | options
            fleet = stack.enter_context(wl.Fleet.create(tmp_path / "f.db", tmp_path / "map.osm", **options))
            fleet.set_vehicle("truck", type="truck")
            return fleet

        yield create


def tagged(tags):
    return WAYS | {2: (WAYS[2][0], tags)}


def ways_driven(fleet, origin=WEST, destination=EAST, **options):
    route = fleet.route(origin, destination, **{"departure": MONDAY, "explore": False} | options)
    return list(dict.fromkeys(fleet.network.edge_id[route.edges].tolist()))


@pytest.mark.parametrize("is_on_node", [False, True])
@pytest.mark.parametrize(
    ("tags", "passes", "is_barred"),
    [
        ("maxheight=9'2\"", {}, TRUCK),
        ("maxheight:physical=2,8", {}, TRUCK),
        ("maxwidth=2.1", {}, TRUCK),
        ("maxlength=6 m", {}, TRUCK),
        ("maxweightrating=7500 kg", {}, TRUCK),
        ("maxweight=2.8", {"payload_kg": 300}, {"payload_kg": 500}),
        ("hgv=no", {"payload_kg": 1000}, {"payload_kg": 1200}),
        ("maxheight=default|maxweight=16", TRUCK, TRUCK | {"payload_kg": 2500}),
        ("motor_vehicle:conditional=no @ (Mo-Fr 07:00-09:00)", {"departure": MONDAY.replace(hour=9)}, {}),
    ],
)
def test_a_limit_turns_away_those_that_it_concerns(store, is_on_node, tags, passes, is_barred):
    fleet = store(NODES | {9: (100, 0, tags)}) if is_on_node else store(ways=tagged(tags))
    assert ways_driven(fleet, **passes) == [1, 2, 3]
    assert ways_driven(fleet, **is_barred) == [1, 4, 3]


@pytest.mark.parametrize(
    ("tags", "options"),
    [
        ("access=private", {}),
        ("highway=service|service=parking_aisle", {}),
        ("hgv=delivery", TRUCK),
        ("maxweight=7.5|maxweight:conditional=none @ destination", TRUCK),
        ("motor_vehicle:conditional=destination @ (weight>2)", {}),
        ("motor_vehicle:conditional=destination @ (06:00-10:00)", {}),
    ],
)
def test_a_local_road_leads_to_its_stops_but_not_through(store, tags, options):
    fleet = store(ways=tagged(tags))
    assert ways_driven(fleet, **options) == [1, 4, 3]
    assert ways_driven(fleet, WEST, BEHIND, **options) == [1, 2, 5]
    assert ways_driven(fleet, degrees(300, 0), WEST, soc_percent=80, **options)[0] == 2
    if ":00" in tags:
        assert ways_driven(fleet, departure=MONDAY.replace(hour=11)) == [1, 2, 3]
    else:
        lengths_m = fleet.matrix([WEST], [BEHIND, EAST], **options).length_m
        np.testing.assert_allclose(lengths_m, [[750, 3000]], atol=1)


def test_a_timed_rule_counts_when_the_vehicle_gets_there(store):
    rule = [(1, 2, 2, "restriction:conditional=no_straight_on @ (Mo-Fr 08:15-09:00)")]
    fleet, far = store(NODES | {1: (-9000, 0)}, relations=rule), degrees(-8900, 0)
    assert ways_driven(fleet) == [1, 2, 3]
    assert ways_driven(fleet, far)[1] == 4
    assert ways_driven(fleet, far, departure=MONDAY.replace(minute=55)) == [1, 2, 3]


def test_a_banned_turn_is_not_dodged_by_turning_round_in_the_road(store):
    nodes = {1: (0, -300), 2: (0, 0), 3: (-300, 0), 4: (5, 0), 5: (3000, 0), 6: (-300, -300)}
    ways = {1: ([1, 2],), 2: ([2, 3],), 3: ([2, 4],), 4: ([4, 5],), 5: ([1, 6, 3],)}
    fleet = store(nodes, ways, [(1, 2, 2, "restriction=no_left_turn")])
    assert ways_driven(fleet, degrees(0, -50), degrees(-50, 0)) == [1, 5, 2]


def test_a_toll_or_a_ferry_is_used_unless_avoided(store):
    ways = tagged("highway=|route=ferry|motor_vehicle=yes|duration=00:01") | {4: (WAYS[4][0], "toll=yes")}
    fleet = store(ways=ways)
    assert ways_driven(fleet, avoid=["toll"]) == [1, 2, 3]
    assert ways_driven(fleet, avoid=["ferry"]) == [1, 4, 3]
    on_board = fleet.route(WEST, EAST, avoid=["toll"], steps=True).steps[1]
    assert (on_board.ferry, on_board.duration_s) == (True, pytest.approx(60, rel=0.05))
    assert on_board.energy_wh == pytest.approx(0, abs=2)
    with pytest.raises(wl.NoRoute, match=rf"from \({WEST[0]}, {WEST[1]}\) to .* that avoid rules out"):
        fleet.route(WEST, EAST, avoid=["toll", "ferry"])


def test_signals_cost_time_and_energy(store):
    fleet = store(NODES | {9: (100, 0, "highway=traffic_signals|traffic_signals:direction=forward")})
    there, back = fleet.route(WEST, EAST, explore=False), fleet.route(EAST, WEST, explore=False)
    assert there.duration_s > back.duration_s + 3
    assert there.energy_wh > back.energy_wh + 3


def test_a_place_above_a_tunnel_is_reached_by_the_street(store, tmp_path):
    ridge = write_raster(
        tmp_path / "ridge.tif", lambda east, _: 500 + 0.1 * np.maximum(1000 - abs(east - 1000), 0)
    )
    nodes = {1: (-400, 0), 2: (0, 0), 3: (2000, 0), 4: (2400, 0), 5: (0, 60), 6: (1100, 60)}
    ways = {1: ([1, 2],), 2: ([2, 3], "tunnel=yes"), 3: ([3, 4],), 4: ([2, 5, 6],)}
    top = degrees(1000, 10)
    fleet = store(nodes, ways, elevation=ridge, chargers=[wl.Station("top", *top, 50)])
    up = fleet.route(WEST, top, profile=True)
    assert (up.profile.elevation_m[-1], up.waypoints[1].distance_m) == pytest.approx((600, 50), abs=4)
    assert ways_driven(fleet, WEST, degrees(2300, 0), soc_percent=16, arrival_soc_percent=30) == [1, 4, 2, 3]
    assert ways_driven(fleet, top, degrees(2300, 0), heading_deg=90) == [2, 3]


def test_requests_that_cannot_be_served_say_why(store):
    fleet = store(ways={way: WAYS[way] for way in (1, 3)} | {2: (WAYS[2][0], "maxheight=2.8|name=Low Lane")})
    assert fleet.route(WEST, WEST).length_m == 0
    with pytest.raises(wl.NoRoute, match=r"height limit of 2\.8 m on Low Lane"):
        fleet.route(WEST, EAST, **TRUCK)
    for place, options, message in [
        (EAST[::-1], {}, "km from the nearest road.*look swapped"),
        (EAST, {"soc_precent": 50}, "soc_percent"),
        (EAST, {"soc_percent": 140}, "soc_percent.*100"),
    ]:
        with pytest.raises(wl.InputError, match=message):
            fleet.route(WEST, place, **options)


def as_the_first_release_packed_it(packed):
    older = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(packed)) as source, zipfile.ZipFile(older, "w") as target:
        header = json.loads(source.read(HEADER))
        kept = {name: header[name] for name in ("has_heights", "has_positions", "account")}
        target.writestr(HEADER, json.dumps(kept | {"version": 1}))
        for name in source.namelist():
            if not name.startswith((HEADER, "max_", "timed_")):
                target.writestr(name, source.read(name))
    return older.getvalue()


def test_a_map_of_the_first_release_refuses_trucks_until_the_named_command_has_run(store, tmp_path, waylore):
    with store(ways=tagged("maxheight=2.8")) as fleet:
        places = (degrees(-450 + 10 * second, 0) for second in range(130))
        fleet.learn_samples(
            [
                {"time": 1_736_150_400 + s, "lat": lat, "lon": lon, "power_kw": 8}
                for s, (lat, lon) in enumerate(places)
            ]
        )
    with contextlib.closing(sqlite3.connect(tmp_path / "f.db")) as connection, connection:
        (packed,) = connection.execute("SELECT network FROM maps").fetchone()
        connection.execute("UPDATE maps SET network = ?", [as_the_first_release_packed_it(packed)])
    trip = "route", "f.db", "--from", "{},{}".format(*WEST), "--to", "{},{}".format(*EAST)
    assert "1.2 km" in waylore(*trip).out
    command = waylore(*trip, "--vehicle", "truck", code=1).err.split("`")[1].split()[1:]
    assert "relearned 1 trip" in waylore(*({"DB": "f.db", "MAP": "map.osm"}.get(w, w) for w in command)).out
    assert "3.0 km" in waylore(*trip, "--vehicle", "truck").out


def test_init_overrides_the_zone_and_the_side(tmp_path, waylore):
    (tmp_path / "map.osm").write_text(osm_text(NODES, WAYS))
    judged = waylore("init", "a.db", "map.osm", "--flat").err
    assert "Europe/Rome" in judged
    assert "keeps right" in judged
    waylore("init", "b.db", "map.osm", "--flat", "--timezone", "Asia/Tokyo", "--driving-side", "left")
    with wl.Fleet("a.db") as right, wl.Fleet("b.db") as left:
        turning_left = [each.route(WEST, degrees(0, 400), departure=MONDAY) for each in (right, left)]
    assert [route.departure[-6:] for route in turning_left] == ["+02:00", "+09:00"]
    assert turning_left[1].duration_s < turning_left[0].duration_s
