import json
from xml.etree import ElementTree

import numpy as np
import pytest

import waylore as wl
from tests.fleet.town import EAST, STATIONS, WEST
from tests.roads.maps import degrees, read_osm
from waylore.routing.directions import directions

CROSS = {0: (0, 0), 1: (0, -300), 2: (0, 300), 3: (-300, 0), 4: (300, 0)}
MAIN, SIDE = "name=Main Street|ref=B 1", "name=Side Street"


def told(tmp_path, nodes, ways, origin, destination, relations=()):
    """The steps between the departure and the arrival."""
    router = wl.Router(
        read_osm(tmp_path, nodes, ways, relations), wl.Vehicle.preset("van"), model="rectified"
    )
    route = router.route(degrees(*origin), degrees(*destination), objective="distance", explore=False)
    return directions(route, router.roads.junctions, "Arrive")[1:-1]


def briefly(steps):
    return [(step.type, step.modifier, step.instruction) for step in steps]


def test_a_crossroads_is_told_only_where_the_route_turns(tmp_path):
    ways = {1: ([1, 0, 2], MAIN), 2: ([3, 0, 4], SIDE)}
    assert told(tmp_path, CROSS, ways, (0, -200), (0, 200)) == []
    (step,) = told(tmp_path, CROSS, ways, (-200, 0), (0, 200))
    assert briefly([step]) == [("turn", "left", "Turn left onto Main Street (B 1)")]
    assert (step.name, step.ref, step.bearing_before_deg, step.bearing_after_deg) == (
        "Main Street",
        "B 1",
        90,
        0,
    )
    assert (step.lat, step.lon, step.length_m) == pytest.approx((*degrees(0, 0), 200), rel=1e-4)


@pytest.mark.parametrize(
    ("ways", "destination", "expected"),
    [
        (
            {1: ([1, 0], MAIN), 2: ([3, 0, 4], SIDE)},
            (200, 0),
            ("end of road", "right", "At the end of the road, turn right onto Side Street"),
        ),
        (
            {1: ([1, 0], MAIN), 2: ([3, 0, 4], SIDE), 3: ([2, 0], "oneway=yes")},
            (200, 0),
            ("turn", "right", "Turn right onto Side Street"),
        ),
        (
            {1: ([1, 0], MAIN), 2: ([0, 2], SIDE)},
            (0, 200),
            ("new name", "straight", "Continue onto Side Street"),
        ),
        (
            {1: ([1, 0, 3], MAIN), 2: ([0, 2], SIDE)},
            (-200, 0),
            ("continue", "left", "Turn left to stay on Main Street (B 1)"),
        ),
        (
            {1: ([1, 0], MAIN), 2: ([0, 5], SIDE), 3: ([0, 6], "name=Other Street")},
            (-60, 200),
            ("fork", "slight left", "Keep left at the fork onto Side Street"),
        ),
    ],
)
def test_kinds_of_junction(tmp_path, ways, destination, expected):
    nodes = CROSS | {5: (-90, 300), 6: (90, 300)}
    assert briefly(told(tmp_path, nodes, ways, (0, -200), destination)) == [expected]


@pytest.mark.parametrize(("destination", "number"), [((200, 0), 1), ((0, 200), 2), ((-200, 0), 3)])
def test_a_roundabout_counts_the_exits_that_one_may_take(tmp_path, destination, number):
    ring = {10: (0, -20), 11: (14, -14), 12: (20, 0), 13: (14, 14), 14: (0, 20), 15: (-14, 14), 16: (-20, 0)}
    ways = {
        1: ([*ring, 10], "junction=roundabout"),
        **{2 + n: (arm, SIDE) for n, arm in enumerate([[1, 10], [12, 4], [14, 2], [16, 3]])},
        6: ([20, 11], "oneway=yes"),
        7: ([13, 21], "highway=service|service=driveway"),
    }
    enter, leave = told(tmp_path, CROSS | ring | {20: (99, -99), 21: (99, 99)}, ways, (0, -200), destination)
    assert (enter.type, enter.exit, leave.type, leave.exit) == (
        "roundabout",
        number,
        "exit roundabout",
        number,
    )
    ordinal = ["first", "second", "third"][number - 1]
    assert enter.instruction == f"At the roundabout, take the {ordinal} exit onto Side Street"


def test_an_exit_beside_the_entry_of_a_roundabout_is_its_first(tmp_path):
    ring = {10: (0, -20), 12: (20, 0), 14: (0, 20), 16: (-20, 0)}
    ways = {1: ([*ring, 10], "junction=roundabout"), 2: ([1, 10],), 3: ([10, 4],), 4: ([14, 2],)}
    assert told(tmp_path, CROSS | ring, ways, (0, -200), (0, 200))[0].exit == 2


def test_a_few_metres_under_another_name_are_not_told(tmp_path):
    ways = {1: ([1, 0], MAIN), 2: ([0, 5], "name=Old Bridge"), 3: ([5, 2], MAIN)}
    assert told(tmp_path, CROSS | {5: (0, 20)}, ways, (0, -200), (0, 200)) == []


def test_a_forced_turn_between_unnamed_roads_is_told(tmp_path):
    ways = {1: ([1, 0],), 2: ([4, 0, 3], "oneway=yes")}
    assert briefly(told(tmp_path, CROSS, ways, (0, -200), (-200, 0))) == [
        ("end of road", "left", "At the end of the road, turn left")
    ]


def test_onto_a_motorway_and_off_it(tmp_path):
    nodes = {1: (0, 0), 2: (800, 0), 3: (3000, 0), 4: (4000, 0), 5: (400, -60), 6: (3400, -60)}
    nodes |= {7: (400, -400), 8: (400, -30), 9: (3400, -400)}
    link = "highway=motorway_link|oneway=yes"
    ways = {
        1: ([1, 2, 3, 4], "highway=motorway|ref=A 5"),
        2: ([5, 2], link),
        3: ([3, 6], link),
        4: ([7, 5, 8], MAIN),
        5: ([6, 9], SIDE),
    }
    assert briefly(told(tmp_path, nodes, ways, (400, -300), (3400, -300))) == [
        ("on ramp", "right", "Take the ramp on the right"),
        ("merge", "slight left", "Merge left onto A 5"),
        ("off ramp", "slight right", "Take the exit on the right"),
        ("turn", "right", "Turn right onto Side Street"),
    ]


def test_two_turns_across_a_divided_road_are_one_u_turn(tmp_path):
    nodes = {1: (10, -300), 2: (10, 0), 3: (10, 300), 4: (-5, 300), 5: (-5, 0), 6: (-5, -300)}
    ways = {1: ([1, 2, 3], MAIN, "oneway=yes"), 2: ([4, 5, 6], MAIN, "oneway=yes"), 3: ([2, 5],)}
    assert briefly(told(tmp_path, nodes, ways, (10, -200), (-5, -200))) == [
        ("continue", "uturn", "Make a U-turn to stay on Main Street (B 1)")
    ]


def test_a_ferry_is_boarded_and_left(tmp_path):
    nodes = {number: (1000 * number, 0) for number in range(4)}
    ferry = "highway=|route=ferry|motorcar=yes|name=Elbe"
    steps = told(
        tmp_path, nodes, {1: ([0, 1], MAIN), 2: ([1, 2], ferry), 3: ([2, 3], SIDE)}, (0, 0), (3000, 0)
    )
    assert [(step.instruction, step.ferry) for step in steps] == [
        ("Take the ferry Elbe", True),
        ("Leave the ferry onto Side Street", False),
    ]


@pytest.fixture(scope="module")
def town_db(tmp_path_factory):
    db = tmp_path_factory.mktemp("directions") / "town.db"
    with wl.Fleet.create(db, "demo", chargers=STATIONS) as fleet:
        fleet.set_vehicle("small", battery_kwh=6.0)
    return db


def test_steps_add_up_and_lie_on_the_line_of_any_round(town_db):
    rng, n_charged = np.random.default_rng(0), 0
    with wl.Fleet(town_db, seed=0) as fleet:
        assert fleet.route(WEST, EAST).steps is None
        for _ in range(12):
            places = [
                tuple(point) for point in rng.uniform(np.minimum(WEST, EAST), np.maximum(WEST, EAST), (4, 2))
            ]
            via = [places[1], places[1], *places[2:]]
            charge = {"vehicle": "small", "soc_percent": rng.uniform(35, 60)}
            route = fleet.route(places[0], via=via, round_trip=True, steps=True, **charge)
            line, steps = route.geometry["coordinates"], route.steps
            assert sum(step.length_m for step in steps) == pytest.approx(route.length_m)
            assert sum(step.duration_s for step in steps) == pytest.approx(route.driving_s)
            for index, leg in enumerate(route.legs):
                assert sum(step.length_m for step in steps if step.leg == index) == pytest.approx(
                    leg.length_m
                )
            for step in steps:
                assert line[step.point] == pytest.approx([step.lon, step.lat], abs=2e-7)
            assert steps[-1].point == len(line) - 1
            arrivals = [step.instruction for step in steps if step.type == "arrive"]
            assert len(arrivals) == len(route.legs) + len(route.stops)
            assert sum("and charge to" in text for text in arrivals) == len(route.stops)
            n_charged += len(route.stops)
    assert n_charged >= 3


def test_the_command_gives_the_same_steps_as_text_json_and_gpx(town_db, tmp_path, waylore):
    def run(*options):
        trip = "--from", "{},{}".format(*WEST), "--to", "{},{}".format(*EAST), "--no-explore"
        return waylore("route", town_db, *trip, *options).out

    wanted = [step["instruction"] for step in json.loads(run("--steps", "--json"))["steps"]]
    assert len(wanted) > 2
    listed = run("--steps").partition("Then drive\n")[2].splitlines()
    assert [line.partition("  ")[0] for line in listed] == wanted
    assert wanted[0] not in run("--out", str(tmp_path / "route.gpx"))
    names = ElementTree.parse(tmp_path / "route.gpx").findall("{*}rte/{*}rtept/{*}name")
    assert [name.text for name in names] == wanted
