import csv
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from statistics import NormalDist
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.fleet.town import EAST, MIDDLE, MORNING, STATIONS, WEST, town_trips
from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError, NoRoute
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.fleet.results import document
from waylore.roads.build import build_network
from waylore.roads.geometry import distance_m
from waylore.roads.town import demo_town
from waylore.routing.request import RouteRequest
from waylore.routing.router import Router

STEADY = {"explore": False, "departure": MORNING}


def test_a_route_is_the_routers_with_longitude_first(file_fleet):
    conditions = {"payload_kg": 300, "temperature_c": -5, **STEADY}
    expected = Router(demo_town(), Vehicle.preset("van")).route(WEST, EAST, **conditions)
    route = json.loads(json.dumps(document(file_fleet.route(WEST, EAST, **conditions)), allow_nan=False))
    for name in ("energy_wh", "low_wh", "high_wh", "length_m", "duration_s"):
        assert route[name] == pytest.approx(getattr(expected, name))
    assert np.allclose(route["geometry"]["coordinates"], expected.points[:, [1, 0]], rtol=0, atol=1e-7)
    assert (route["explored"], route["stops"], route["arrival_soc_percent"]) == (False, [], None)


def test_exploring_is_on_capped_and_declared(file_fleet):
    best = file_fleet.route(WEST, EAST, **STEADY)
    routes = file_fleet.routes([RouteRequest(WEST, EAST, departure=MORNING)] * 100)
    assert any(route.explored for route in routes)
    for route in routes:
        assert route.explored == (route.geometry != best.geometry)
        assert route.energy_wh == pytest.approx(best.energy_wh + route.extra_wh)
        assert route.energy_wh <= 1.05 * best.energy_wh


def test_a_departure_is_read_on_the_clock_of_the_map(file_fleet, log):
    file_fleet.learn(log(*town_trips()))
    same_moment = datetime(2025, 2, 3, 15, tzinfo=UTC)
    assert file_fleet.route(WEST, EAST, explore=False, departure=same_moment) == file_fleet.route(
        WEST, EAST, **STEADY
    )


def test_a_round_has_a_leg_per_place_and_its_profile_follows_the_geometry(file_fleet):
    route = file_fleet.route(
        WEST, EAST, via=[MIDDLE], round_trip=True, soc_percent=10.5, profile=True, **STEADY
    )
    points, profile = route.geometry["coordinates"], route.profile
    assert route.stops
    assert len(route.legs) == 3
    assert points[0] == pytest.approx(points[-1])
    assert sum(leg.length_m for leg in route.legs) == pytest.approx(route.length_m)
    assert sum(leg.duration_s for leg in route.legs) == pytest.approx(route.duration_s)
    assert {len(values) for values in vars(profile).values()} == {len(points)}
    assert profile.distance_m[-1] == pytest.approx(route.length_m, abs=0.01)
    assert min(profile.soc_percent) >= 10
    charged_kwh = sum(stop.energy_kwh for stop in route.stops)
    assert route.arrival_soc_percent == pytest.approx(10.5 + (charged_kwh - route.energy_wh / 1000) * 2)
    assert route.legs[-1].arrival_soc_percent == pytest.approx(route.arrival_soc_percent)


def test_a_vehicle_brings_its_own_battery(file_fleet):
    file_fleet.set_vehicle("small", battery_kwh=10)
    route = file_fleet.route(WEST, EAST, vehicle="small", soc_percent=80, **STEADY)
    assert route.arrival_soc_percent == pytest.approx(80 - route.energy_wh / 100)


def test_the_same_point_twice_is_an_empty_route_with_a_valid_line(file_fleet):
    route = file_fleet.route(WEST, WEST, soc_percent=50, profile=True)
    assert (route.length_m, route.energy_wh, route.arrival_soc_percent) == (0, 0, 50)
    assert len(route.geometry["coordinates"]) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"soc_percent": 140}, "soc_percent"),
        ({"soc_precent": 40}, "Did you mean 'soc_percent'"),
        ({"soc_percent": 50, "confidence": 95}, "confidence"),
        ({"arrival_soc_percent": 50}, "starting charge"),
        ({"vehicle": "van-7"}, "no vehicle 'van-7'"),
        ({"objective": "enrgy"}, "Did you mean 'energy'"),
        ({"departure": "today"}, "departure"),
    ],
)
def test_a_wrong_option_is_named(file_fleet, options, message):
    with pytest.raises(InputError, match=message):
        file_fleet.route(WEST, EAST, **options)


def test_one_failure_does_not_spoil_a_batch(file_fleet):
    requests = [
        RouteRequest(WEST[::-1], EAST),
        RouteRequest(WEST, EAST),
        RouteRequest(EAST, WEST, soc_percent=1),
    ]
    swapped, fine, flat = file_fleet.routes(requests)
    assert isinstance(swapped, InputError)
    assert fine.length_m > 3000
    assert isinstance(flat, NoRoute)


def test_reports_are_kept_count_once_and_move_the_plan(db, fleet):
    fleet.set_stations([*STATIONS, Station("next-door", *WEST, 50)])
    usual = fleet.route(WEST, EAST, soc_percent=10.5, **STEADY).stops[0].station
    reports = [ChargingReport(usual, time=MORNING + timedelta(days=day), queue_s=3000) for day in range(6)]
    assert vars(fleet.report_charging(reports + reports[:2])) == {"stored": 6, "duplicates": 2}
    with Fleet(db) as other:
        assert other.route(WEST, EAST, soc_percent=10.5, **STEADY).stops[0].station != usual
        assert {each.id: each.reports for each in other.stations()}[usual] == 6
    fleet.set_stations(None)
    assert fleet.stations() == []
    fleet.set_stations([replace(STATIONS[0], id=usual)])
    assert fleet.stations()[0].reports == 6


def test_a_wrong_report_stores_none_of_its_batch(fleet):
    good = ChargingReport("depot", time=MORNING, energy_kwh=20, charge_s=1800)
    for wrong, message in [
        (replace(good, station="dpot"), "no station"),
        (replace(good, energy_kwh=9), "before"),
    ]:
        with pytest.raises(InputError, match=message):
            fleet.report_charging([good, wrong])
    assert fleet.status().charging_reports == 0


def test_route_files_hold_the_line_and_the_stops_and_names_stay_text(file_fleet, tmp_path):
    name = '</name><b x="1">&'
    file_fleet.set_stations([replace(STATIONS[0], name=name)])
    route = file_fleet.route(WEST, EAST, soc_percent=10.5, profile=True)
    file_fleet.write_tracks(route, tmp_path / "route.gpx")
    file_fleet.write_tracks(route, tmp_path / "route.geojson")
    gpx = ElementTree.parse(tmp_path / "route.gpx")
    points = [[float(point.get("lon")), float(point.get("lat"))] for point in gpx.findall(".//{*}trkpt")]
    assert points == route.geometry["coordinates"]
    assert gpx.find("{*}wpt/{*}name").text == name
    line, stop = json.loads((tmp_path / "route.geojson").read_text())["features"]
    assert (line["geometry"], line["properties"]["energy_wh"]) == (route.geometry, route.energy_wh)
    assert stop["properties"]["name"] == name


def test_exports_hold_the_learned_edges_and_no_formula(tmp_path, log):
    town = demo_town()
    names = ["=1+1", " @SUM(A1)", "-2", "+3", "\t=4", 'Rue "Ölberg";=5,\nB']
    network = replace(town, name=np.array(names + town.name[len(names) :].tolist()))
    with Fleet.create(tmp_path / "store.csv", network) as fleet:
        fleet.learn(log(town_trips()[0]))
        learned = fleet.edges(departure=MORNING)
        fleet.export(tmp_path / "edges.csv", departure=MORNING)
        n_driven = fleet.export(tmp_path / "edges.geojson", driven_only=True)
        with pytest.raises(InputError, match="the store itself"):
            fleet.export(tmp_path / "store.csv")
    with (tmp_path / "edges.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows[:6]] == [f"'{name}" for name in names[:5]] + names[5:]
    assert np.allclose([float(row["energy_wh"]) for row in rows], learned.energy_wh, atol=1e-3)
    features = json.loads((tmp_path / "edges.geojson").read_text())["features"]
    assert [each["properties"]["edge"] for each in features] == np.flatnonzero(learned.samples).tolist()
    assert 0 < n_driven == len(features)
    head = town.head[features[0]["properties"]["edge"]]
    assert features[0]["geometry"]["coordinates"][-1] == pytest.approx([town.lon[head], town.lat[head]])


def test_a_survey_tries_just_the_legal_roads_that_could_win(tmp_path):
    """Four roads lead from node 1 to node 2: the best, a close rival, a forbidden one and a hopeless one."""
    network = build_network(
        tail=[0, 1, 1, 1, 1, 2],
        head=[1, 2, 2, 2, 2, 3],
        length_m=[100, 1000, 1020, 1010, 40_000, 100],
        lat=[50, 50.0009, 50.0099, 50.0108],
        lon=[8, 8, 8, 8],
        forbidden=[[0, 3]],
    )
    with Fleet.create(tmp_path / "a.db", network, flat=True) as fleet:
        survey = fleet.survey((50.00045, 8), (50.01035, 8), confidence=0.6, departure=MORNING)
        edges = fleet.edges(departure=MORNING)
    could_win = edges.energy_wh - NormalDist().inv_cdf(0.6) * edges.sd_wh < edges.energy_wh[1]
    assert could_win[2:5].tolist() == [True, True, False]
    assert [drive.length_m for drive in survey.drives] == pytest.approx([1100, 1120])
    assert survey.extra_wh == pytest.approx(edges.energy_wh[2] - edges.energy_wh[1])


def test_a_survey_starts_with_the_best_route_and_all_its_drives_join_the_two_points(file_fleet):
    survey = file_fleet.survey(WEST, MIDDLE, departure=MORNING)
    best = file_fleet.route(WEST, MIDDLE, **STEADY)
    assert len(survey.drives) > 1
    assert survey.drives[0].energy_wh == pytest.approx(best.energy_wh)
    for drive in survey.drives:
        for end in (0, -1):
            assert (
                distance_m(
                    *drive.geometry["coordinates"][end][::-1], *best.geometry["coordinates"][end][::-1]
                )
                < 0.1
            )
