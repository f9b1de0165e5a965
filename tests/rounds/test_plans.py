import csv
import itertools
import json
from datetime import datetime, time, timedelta
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import waylore as wl
from tests.fleet.town import EAST, MIDDLE, MORNING, STATIONS, WEST
from waylore.cancellation import Cancellation, Cancelled
from waylore.fleet.results import document

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = {"temperature_c": 5, "seconds": 20}
"""Small days end long before the limit."""


@pytest.fixture
def fleet(tmp_path):
    with wl.Fleet.create(tmp_path / "fleet.db", "demo", chargers=[], vehicle="van") as fleet:
        for name in "van-1", "van-2":
            fleet.set_vehicle(name, type="van", battery_kwh=20)
        yield fleet


def hours(count):
    return MORNING + timedelta(hours=float(count))


def shift(vehicle="van-1", soc_percent=100, length_h=6, **more):
    return wl.Shift(vehicle, *MIDDLE, MORNING, hours(length_h), soc_percent, **more)


def random_jobs(fleet, seed, count, window_h=1.0):
    network, rng = fleet.network, np.random.default_rng(seed)
    nodes = rng.choice(network.n_nodes, 3 * count, replace=False)
    points = np.column_stack([network.lat[nodes], network.lon[nodes]]).tolist()
    both_ways = fleet.matrix([MIDDLE], points).length_m[0] + fleet.matrix(points, [MIDDLE]).length_m[:, 0]
    return [
        wl.Job(
            f"j{index}",
            *point,
            stop_s=int(rng.integers(60, 400)),
            load_kg=int(rng.integers(5, 80)),
            earliest=hours(opens_h := rng.integers(3) / 2),
            latest=hours(opens_h + window_h),
        )
        for index, point in enumerate(np.array(points)[both_ways < np.inf][:count].tolist())
    ]


def local(text):
    return datetime.fromisoformat(text).replace(tzinfo=None)


def assert_sound(plan, jobs, shifts):
    by_id, by_vehicle = {job.id: job for job in jobs}, {each.vehicle: each for each in shifts}
    named = [name for each in plan.rounds for name in each.jobs] + [job.id for job in plan.unassigned]
    assert sorted(named) == sorted(by_id)
    for route in plan.rounds:
        own, served = by_vehicle[route.vehicle], [by_id[name] for name in route.jobs]
        assert own.start <= local(route.departure) < local(route.end) <= own.end
        assert (local(route.end) - local(route.departure)).total_seconds() == pytest.approx(
            route.duration_s, abs=3
        )
        assert route.reserve_probability >= 0.95
        loads_kg = np.cumsum([0, *(job.load_kg for job in reversed(served))])[::-1]
        assert [leg.payload_kg for leg in route.legs] == pytest.approx(loads_kg)
        assert loads_kg[0] <= (own.capacity_kg or np.inf)
        for job, arrival, leg in zip(served, route.arrivals, route.legs[:-1], strict=True):
            assert job.earliest <= local(arrival) <= job.latest
            left = local(leg.arrival) + timedelta(seconds=leg.stop_s)
            assert (left - local(arrival)).total_seconds() == pytest.approx(job.stop_s, abs=3)


def as_route(fleet, route, jobs, **options):
    """The same visits, asked for as a route."""
    by_id = {job.id: job for job in jobs}
    via = [
        wl.Visit(by_id[name].lat, by_id[name].lon, leg.stop_s, -by_id[name].load_kg)
        for name, leg in zip(route.jobs, route.legs, strict=False)
    ]
    options |= {"vehicle": route.vehicle, "departure": local(route.departure), "explore": False}
    return fleet.route(MIDDLE, via=via, round_trip=True, temperature_c=5, **options)


@pytest.mark.parametrize("seed", range(4))
def test_every_round_keeps_windows_capacity_and_reserve(fleet, seed):
    jobs = random_jobs(fleet, seed, 12)
    shifts = [shift(soc_percent=[100, 30][seed % 2], capacity_kg=250), shift("van-2", 40, 1.5)]
    fleet.set_stations(STATIONS[: seed // 2 * 2])
    plan = fleet.plan(jobs, shifts, **QUICK)
    assert_sound(plan, jobs, shifts)
    assert len(plan.unassigned) < 8


def test_a_round_is_the_route_through_its_jobs(fleet):
    jobs = random_jobs(fleet, 5, 6)
    (route,) = fleet.plan(jobs, [shift()], **QUICK).rounds
    same = as_route(
        fleet, route, jobs, objective="time", soc_percent=100, payload_kg=route.assumed.payload_kg
    )
    assert route.edges == same.edges
    for name in "energy_wh", "high_wh", "duration_s", "arrival_low_percent":
        assert getattr(route, name) == pytest.approx(getattr(same, name), rel=1e-6)


def test_the_order_is_about_as_quick_as_the_best_of_all_orders(fleet):
    points = [(job.lat, job.lon) for job in random_jobs(fleet, 6, 5)]
    (route,) = fleet.plan([wl.Job(str(i), *p) for i, p in enumerate(points)], [shift()], **QUICK).rounds
    options = {"round_trip": True, "objective": "time", "explore": False, "departure": MORNING}
    best_s = min(fleet.route(MIDDLE, via=via, **options).duration_s for via in itertools.permutations(points))
    assert best_s - 1 <= route.duration_s <= 1.08 * best_s


def test_a_charging_stop_is_made_only_where_it_serves_more(fleet):
    jobs, low = random_jobs(fleet, 7, 8, window_h=4), [shift(soc_percent=26)]
    without = fleet.plan(jobs, low, **QUICK)
    assert {job.cause for job in without.unassigned} == {"battery"}
    fleet.set_stations(STATIONS)
    plan = fleet.plan(jobs, low, **QUICK)
    assert_sound(plan, jobs, low)
    assert (plan.unassigned, len(plan.rounds[0].stops)) == ([], 1)
    assert fleet.plan(jobs, [shift()], **QUICK).rounds[0].stops == []


def test_an_empty_vehicle_charges_at_its_depot_first(fleet):
    fleet.set_stations([wl.Station("yard", MIDDLE[0] + 0.0002, MIDDLE[1], 50)])
    jobs = random_jobs(fleet, 8, 4, window_h=4)
    plan = fleet.plan(jobs, [shift(soc_percent=4)], **QUICK)
    assert (plan.unassigned, plan.rounds[0].stops[0].distance_m) == ([], 0)


def test_each_job_that_is_left_out_gets_its_reason(fleet):
    jobs = [
        wl.Job("fine", *WEST),
        wl.Job("abroad", 48.0, 11.0),
        wl.Job("piano", *EAST, load_kg=900),
        wl.Job("evening", *EAST, earliest=hours(10)),
        *(wl.Job(name, *EAST, load_kg=300) for name in ("crate", "box")),
    ]
    plan = fleet.plan(jobs, [shift(capacity_kg=400)], **QUICK)
    causes = {job.id.replace("box", "crate"): job.cause for job in plan.unassigned}
    assert causes == {"abroad": "road", "piano": "capacity", "evening": "time", "crate": "capacity"}
    empty = fleet.plan(jobs[:1], [shift(soc_percent=10.5)], **QUICK)
    assert (empty.rounds, empty.unassigned[0].cause) == ([], "battery")
    assert document(fleet.plan([], [shift()])) == {"rounds": [], "unassigned": []}


def test_no_round_drives_into_a_closure(fleet):
    network = fleet.network
    ends = [column[np.flatnonzero(network.length_m > 90)[40]] for column in (network.tail, network.head)]
    lat, lon, day = network.lat[ends].mean(), network.lon[ends].mean(), datetime.now().date() + timedelta(2)
    start, end = (datetime.combine(day, time(hour)) for hour in (7, 10))
    fleet.add_traffic([wl.TrafficEntry(lat=lat, lon=lon, speed_kph=0, start=start, end=end)])
    jobs = [
        wl.Job("early", lat, lon, latest="9:00"),
        wl.Job("late", lat, lon, earliest="11:00"),
        wl.Job("other", *WEST),
    ]
    plan = fleet.plan(jobs, [wl.Shift("van-1", *MIDDLE, "8:00", "14:00", 100)], date=day, **QUICK)
    assert [(job.id, job.cause) for job in plan.unassigned] == [("early", "road")]


def test_a_plan_stops_when_it_is_cancelled(fleet):
    cancellation, seen = Cancellation(), []

    def progress(now):
        seen.append(now)
        cancellation.cancel("Enough.")

    with cancellation.applied(), pytest.raises(Cancelled):
        fleet.plan(random_jobs(fleet, 9, 10), [shift()], progress=progress)
    assert [(now.jobs, now.limit_s) for now in seen] == [(10, 10)]


@pytest.mark.parametrize(
    ("jobs", "shifts", "message"),
    [
        ([{"id": "a", "lat": 39.75}], [shift()], r"jobs\[0\]: lon is missing"),
        ([wl.Job("a", *WEST)] * 2, [shift()], "2 jobs have the id 'a'"),
        ([wl.Job("a", *WEST)] * 2001, [shift()], "limit is 2,000"),
        ([wl.Job("a", *WEST, earliest=hours(2), latest=hours(1))], [shift()], "ends before it begins"),
        ([], [], "no shifts"),
        ([], [shift(), shift()], "two shifts at once"),
        ([], [shift("ghost")], "no vehicle 'ghost'"),
        ([], [wl.Shift("van-1", 48, 11, "8:00", "9:00", 50)], "depot of 'van-1'"),
    ],
)
def test_a_bad_day_names_its_fault(fleet, jobs, shifts, message):
    with pytest.raises(wl.InputError, match=message):
        fleet.plan(jobs, shifts)


def test_the_example_is_written_for_the_office_and_the_drivers(fleet, waylore, tmp_path):
    tables = [EXAMPLES / f"town-{name}.csv" for name in ("jobs", "shifts")]
    files = [f"--out={tmp_path / name}" for name in ("day.csv", "day.geojson", "day.json")]
    printed = waylore(
        "plan", tmp_path / "fleet.db", *tables, "--seconds=2", *files, "--gpx", tmp_path / "gpx"
    )
    plan = json.loads((tmp_path / "day.json").read_text())
    served = [name for each in plan["rounds"] for name in each["jobs"]]
    assert f"{len(served)} of 30 jobs" in printed.out
    rows = list(csv.DictReader((tmp_path / "day.csv").read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows if row["kind"] == "job"] == served
    features = [each["properties"] for each in json.loads((tmp_path / "day.geojson").read_text())["features"]]
    assert [each["id"] for each in features if each["kind"] == "job"] == served
    for each in plan["rounds"]:
        gpx = ElementTree.parse(tmp_path / "gpx" / f"round-{each['vehicle']}.gpx")
        assert [name.text for name in gpx.findall("{*}wpt/{*}name")] == each["jobs"]


def test_slow_charging_and_the_waits_that_it_shortens_agree(fleet):
    fleet.set_stations([wl.Station("yard", *MIDDLE, 3.7)])
    jobs = [
        wl.Job("first", *WEST, earliest=hours(0), latest=hours(2)),
        wl.Job("second", *EAST, earliest=hours(3), latest=hours(6)),
    ]
    shifts = [shift(soc_percent=12, length_h=8)]
    plan = fleet.plan(jobs, shifts, **QUICK)
    assert_sound(plan, jobs, shifts)
    assert plan.rounds[0].stops
