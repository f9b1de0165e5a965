import re
from datetime import datetime

import numpy as np
import pytest
import routingpy
import vroom
from hypothesis import given
from hypothesis import strategies as st
from routingpy.utils import decode_polyline5, decode_polyline6

from tests.fleet.town import EAST, WEST
from tests.roads.maps import degrees, read_osm
from tests.service.servers import place, running, trip
from waylore.fleet.fleet import Fleet
from waylore.roads.geometry import distance_m
from waylore.service.faults import OsrmError
from waylore.service.osrm.polylines import decode, geometry
from waylore.service.osrm.route import ROUTE
from waylore.service.osrm.table import TABLE

READ_TOKEN = "only-to-look-at_0123456789"
MOMENT = "2030-05-07T10:00"
PLACES = [WEST, EAST, (39.752, -104.991), (39.7585, -104.983), (39.747, -104.982)]


def spelt(*points):
    return ";".join(f"{lon},{lat}" for lat, lon in points)


PAIR, THREE = spelt(WEST, EAST), spelt(*PLACES[:3])


def ask(client, service, coordinates, profile="driving", **options):
    answer = client.get(f"/{service}/v1/{profile}/{coordinates}", params={"departure": MOMENT} | options)
    assert (answer.status_code, answer.json()["code"]) == (200, "Ok"), answer.text
    return answer.json()


@pytest.fixture(scope="module")
def server(town_db):
    """Its clients cannot send a header."""
    with running("serve", town_db, "--access-log", read_token=READ_TOKEN) as server:
        server.client.base_url = f"{server.url}/{READ_TOKEN}"
        yield server


def test_a_route_is_the_best_known_one_of_our_own_api(client):
    own = client.post("/v1/routes", json=trip(WEST, EAST, explore=False, departure=MOMENT)).json()
    for profile in ("driving", "car") * 3:
        answer = ask(client, "route", PAIR + ".json", profile, overview="full", geometries="geojson")
        (route,) = answer["routes"]
        ours = [own[name] for name in ("length_m", "duration_s", "energy_wh", "low_wh")]
        assert [route[name] for name in ("distance", "duration", "energy_wh", "low_wh")] == pytest.approx(
            ours, abs=0.06
        )
        np.testing.assert_allclose(
            route["geometry"]["coordinates"], own["geometry"]["coordinates"], atol=1e-6
        )
    for theirs, ours in zip(answer["waypoints"], own["waypoints"], strict=True):
        assert [*theirs["location"], theirs["distance"]] == pytest.approx(
            [ours["lon"], ours["lat"], ours["distance_m"]], abs=1e-3
        )


def test_the_geometries_are_one_line(client):
    def line(**options):
        return ask(client, "route", PAIR, **options)["routes"][0].get("geometry")

    full = np.array(line(overview="full", geometries="geojson")["coordinates"])
    np.testing.assert_allclose(decode_polyline5(line(overview="full")), full, atol=6e-6)
    np.testing.assert_allclose(
        decode_polyline6(line(overview="full", geometries="polyline6")), full, atol=1.1e-6
    )
    brief = np.array(decode_polyline6(line(geometries="polyline6")))
    assert 2 < len(brief) < len(full)
    length_m = [distance_m(*each[:-1, ::-1].T, *each[1:, ::-1].T).sum() for each in (brief, full)]
    assert length_m[0] == pytest.approx(length_m[1], rel=0.005)
    assert line(overview="false") is None


@pytest.mark.parametrize("options", [{}, {"continue_straight": "false"}, {"waypoints": "0;2;5"}])
def test_legs_steps_and_annotations_add_up(client, options):
    places = spelt(*PLACES[:3], *PLACES[2:])
    answer = ask(client, "route", places, steps="true", annotations="true", geometries="geojson", **options)
    (route,) = answer["routes"]
    assert len(route["legs"]) + 1 == len(answer["waypoints"]) == (3 if "waypoints" in options else 6)
    assert sum(leg["distance"] for leg in route["legs"]) == pytest.approx(route["distance"], abs=0.5)
    for leg, start, end in zip(route["legs"], answer["waypoints"], answer["waypoints"][1:], strict=False):
        steps = leg["steps"]
        kinds = [step["maneuver"]["type"] for step in steps]
        assert (kinds[0], kinds[-1], kinds.count("arrive")) == ("depart", "arrive", 1)
        for name in ("distance", "duration"):
            assert sum(step[name] for step in steps) == pytest.approx(leg[name], abs=1)
            assert sum(leg["annotation"][name]) == pytest.approx(leg[name], abs=0.5)
        here = start["location"]
        for step in steps:
            line, first = step["geometry"]["coordinates"], step["intersections"][0]
            assert len(line) >= 2
            for location in (line[0], step["maneuver"]["location"], first["location"]):
                assert location == pytest.approx(here, abs=2e-6)
            assert all(each["entry"][each.get("out", 0)] for each in step["intersections"])
            here = line[-1]
        assert here == pytest.approx(end["location"], abs=2e-6)


def test_a_table_is_the_matrix_of_our_own_api(client):
    body = {"origins": [place(PLACES[3]), place(PLACES[0])], "destinations": [*map(place, PLACES)]}
    own = client.post("/v1/matrix", json=body | {"departure": MOMENT}).json()
    answer = ask(
        client, "table", spelt(*PLACES), sources="3;0", annotations="duration,distance", scale_factor=2
    )
    np.testing.assert_allclose(answer["durations"], 2 * np.array(own["duration_s"]), atol=0.06)
    np.testing.assert_allclose(answer["distances"], own["length_m"], atol=0.06)
    np.testing.assert_allclose(answer["energy_wh"], own["energy_wh"], atol=0.06)
    assert answer["sources"] == [answer["destinations"][index] for index in (3, 0)]
    assert ask(client, "table", PAIR, skip_waypoints="true").keys() == {"code", "durations", "energy_wh"}


def test_nearest_roads_and_bearings(client):
    found = ask(client, "nearest", spelt(PLACES[2]), number=4)["waypoints"]
    away_m = [float(distance_m(*PLACES[2], *each["location"][::-1])) for each in found]
    assert [each["distance"] for each in found] == pytest.approx(sorted(away_m), abs=0.2)
    assert len(found) == 4
    assert (
        ask(client, "nearest", spelt(PLACES[2]), number=4, radiuses=away_m[0] + 0.2)["waypoints"][0]
        == found[0]
    )
    for bearing in (45, 135, 225, 315):
        route = ask(client, "route", spelt(PLACES[2], EAST), bearings=f"{bearing},20;", steps="true")[
            "routes"
        ][0]
        assert route["legs"][0]["steps"][0]["maneuver"]["bearing_after"] == pytest.approx(bearing, abs=20)


def test_a_vehicles_id_is_a_profile_and_cut_off_places_are_marked(tmp_path):

    nodes = {1: (0, 0), 2: (2000, 0), 3: (2100, 0), 4: (4000, 0)}
    network = read_osm(tmp_path, nodes, {1: ([1, 2],), 2: ([2, 3], "maxheight=2.8|toll=yes"), 3: ([3, 4],)})
    with Fleet.create(tmp_path / "low.db", network, flat=True) as fleet:
        fleet.set_vehicle("north/truck 1", type="truck")
    ends, truck = spelt(degrees(100, 0), degrees(3900, 0)), "north%2Ftruck%201"
    with running("serve", tmp_path / "low.db") as server:
        assert ask(server.client, "route", ends)["routes"][0]["distance"] == pytest.approx(3800, abs=1)
        for path in (f"{truck}/{ends}", f"car/{ends}?exclude=toll"):
            assert server.client.get(f"/route/v1/{path}").json()["code"] == "NoRoute"
        assert ask(server.client, "table", ends, truck)["durations"] == [[0, None], [None, 0]]
        guessed = ask(server.client, "table", ends, truck, fallback_speed=10)
        assert guessed["durations"] == [[0, 380], [380, 0]]
        assert guessed["fallback_speed_cells"] == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (f"trip/v1/driving/{PAIR}", "InvalidService"),
        (f"route/v2/driving/{PAIR}", "InvalidVersion"),
        ("route/v1/driving/", "InvalidUrl"),
        (f"route/v1/driving/{PAIR};x", "InvalidQuery"),
        (f"route/v1/driving/{PAIR};nan,1", "InvalidQuery"),
        (f"route/v1/driving/{PAIR}?step=true", "InvalidQuery"),
        (f"route/v1/driving/{PAIR}?steps=1", "InvalidQuery"),
        (f"route/v1/driving/{spelt(WEST)}", "InvalidOptions"),
        (f"route/v1/driving/{PAIR}?radiuses=1", "InvalidOptions"),
        (f"route/v1/driving/{PAIR}?bearings=400,10;", "InvalidOptions"),
        (f"route/v1/driving/{PAIR}?bearings=;90,10", "InvalidOptions"),
        (f"route/v1/driving/{PAIR}?approaches=curb;", "InvalidOptions"),
        (f"route/v1/driving/{PAIR}?annotations=nodes", "InvalidOptions"),
        (f"route/v1/driving/{PAIR}?snapping=any", "InvalidOptions"),
        (f"route/v1/driving/{PAIR}.flatbuffers", "InvalidOptions"),
        (f"route/v1/driving/{PAIR};200,1", "InvalidValue"),
        (f"route/v1/driving/{PAIR}?exclude=hills", "InvalidValue"),
        (f"route/v1/driving/{PAIR}?payload_kg=-1", "InvalidValue"),
        (f"route/v1/driving/{THREE}?waypoints=0;1", "InvalidValue"),
        (f"route/v1/bike/{PAIR}", "InvalidValue"),
        (f"route/v1/driving/{PAIR};10,50", "NoSegment"),
        (f"route/v1/driving/{PAIR}?radiuses=0;0", "NoSegment"),
        (f"route/v1/driving/{spelt(*[WEST] * 1100)}", "TooBig"),
        (f"table/v1/driving/{spelt(*[WEST] * 1100)}", "TooBig"),
        (f"table/v1/driving/{PAIR}?sources=2", "InvalidOptions"),
        (f"table/v1/driving/{PAIR}?scale_factor=0", "InvalidOptions"),
        (f"table/v1/driving/{PAIR}?bearings=0,10;", "InvalidOptions"),
        (f"table/v1/driving/{PAIR};10,50", "NoSegment"),
        (f"nearest/v1/driving/{spelt(WEST)}?number=0", "InvalidOptions"),
        (f"nearest/v1/driving/{spelt(WEST)}?number=101", "TooBig"),
    ],
    ids=lambda text: text[:7] + text[-20:],
)
def test_errors_have_osrms_codes(client, path, code):
    answer = client.get(f"/{path}")
    assert (answer.status_code, answer.json()["code"]) == (400, code)
    assert answer.json()["message"]


def test_routingpy_gets_a_route_and_a_table(server):
    router, places = routingpy.OSRM(base_url=f"{server.url}/{READ_TOKEN}"), [point[::-1] for point in PLACES]
    route = router.directions(places[:2], steps=True, overview="full", geometries="polyline6")
    table = router.matrix(places, sources=[0], destinations=[1, 2])
    assert route.geometry[0] == pytest.approx(route.raw["waypoints"][0]["location"], abs=2e-6)
    assert (route.distance, route.duration) == pytest.approx(
        (table.distances[0][0], table.durations[0][0]), rel=0.15
    )
    assert len(router.directions(places[:2], alternatives=True)) in (1, 2)


def test_vroom_solves_a_tour_and_names_a_job_off_the_map(server, client):
    def problem(places):
        host, port = server.url.removeprefix("http://").split(":")
        tour = vroom.Input(servers={"car": f"{host}:{port}:{READ_TOKEN}/"}, geometry=True)
        depot = vroom.Location(coords=PLACES[0][::-1])
        tour.add_vehicle(vroom.Vehicle(1, start=depot, end=depot))
        tour.add_job([vroom.Job(n, location=vroom.Location(coords=p[::-1])) for n, p in enumerate(places, 1)])
        return tour

    solution = problem(PLACES[1:]).solve(exploration_level=5, nb_threads=1)
    order = [0, *solution.routes["id"].dropna(), 0]
    assert sorted(order) == [0, 0, 1, 2, 3, 4]
    now = datetime.now().astimezone().isoformat()
    durations = np.array(ask(client, "table", spelt(*PLACES), departure=now)["durations"])
    assert solution.summary.duration == pytest.approx(durations[order[:-1], order[1:]].sum(), rel=0.02)
    with pytest.raises(Exception, match=r"Could not find route near location \[10\.0+,50\.0+\]"):
        problem([EAST, (50.0, 10.0)]).solve(exploration_level=5, nb_threads=1)


def test_the_guards_apply_and_nothing_shows_a_position(server, client):
    path = f"/route/v1/driving/{PAIR}"
    assert client.get(path).headers["cache-control"] == "no-store"
    refused = client.get(server.url + path)
    assert (refused.status_code, refused.json()["code"]) == (401, "token_needed")
    assert client.get(path, headers={"Origin": "https://other.example"}).status_code == 403
    client.get(f"{path};10,50")
    shown = server.log.read_text() + client.get("/metrics").text
    assert "GET /route/v1/" in shown
    assert not re.search(rf"-104\.9|{READ_TOKEN}", shown)


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=9))
def test_polylines_agree_with_routingpys(points):
    text = geometry(np.array(points), "polyline6")
    np.testing.assert_allclose(decode_polyline6(text, order="latlng"), points, atol=5.1e-7)
    np.testing.assert_allclose(decode(text, 1e6), points, atol=5.1e-7)


def test_no_garbled_url_gets_past_the_parser_as_another_error():
    rng, n_parsed = np.random.default_rng(0), 0
    urls = [
        f"car/{THREE}?bearings=10,20;;&radiuses=5;unlimited;&steps=true&waypoints=0;2&departure={MOMENT}",
        "car/polyline(_p~iF~ps|U_ulLnnqC)?annotations=duration,distance&exclude=toll",
    ]
    for _ in range(3000):
        url = list(urls[rng.integers(2)])
        for _ in range(rng.integers(1, 4)):
            url[rng.integers(len(url))] = rng.choice(["", *";,.-=&%()~9e/\0é²", "1e999", "9" * 5000])
        try:
            (ROUTE, TABLE)[rng.integers(2)].parse(*"".join(url).partition("?")[::2])
            n_parsed += 1
        except OsrmError:
            pass
    assert n_parsed > 30
