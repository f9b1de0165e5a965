"""Closures and live speeds, from the store's side."""

import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.fleet.stores import run_sql
from tests.fleet.town import town_trips
from tests.service.servers import wait_for
from waylore.errors import InputError
from waylore.fleet import replay, replica
from waylore.fleet.fleet import Fleet
from waylore.fleet.traffic import changes
from waylore.fleet.traffic.entries import TrafficEntry, TrafficResult
from waylore.roads.build import build_network

DAY = datetime(2090, 3, 14)
SOUTH, ON_MAIN, NORTH = (50.0, 8.0), (50.01, 8.0001), (50.02, 8.0)


def two_ways(order=slice(None)):
    """Main Street leads straight north, and Loop Road round by the east. Both are two-way."""
    edges = [(0, 1, 1, "Stub"), (1, 2, 7, "Main"), (1, 4, 8, "Loop"), (4, 2, 8, "Loop"), (2, 3, 2, "Stub")][
        order
    ]
    tail, head, edge_id, name = zip(*edges, *((b, a, *rest) for a, b, *rest in edges), strict=True)
    lat, lon = [50.0, 50.001, 50.019, 50.02, 50.01], [8, 8, 8, 8, 8.01]
    return build_network(tail=tail, head=head, lat=lat, lon=lon, speed_kph=50, edge_id=edge_id, name=name)


@pytest.fixture
def roads(tmp_path):
    with Fleet.create(tmp_path / "roads.db", two_ways(), flat=True, timezone="Europe/Berlin") as fleet:
        yield fleet


def at(hour):
    return DAY + timedelta(hours=hour)


def drive(fleet, hour=9, ends=(SOUTH, NORTH)):
    return fleet.route(*ends, departure=at(hour), objective="time", explore=False)


def detours(fleet, *args):
    return drive(fleet, *args).length_m > 2500


def closure(**details):
    return TrafficEntry(**{"edge_id": 7, "speed_kph": 0, "start": at(8), "end": at(10)} | details)


def test_a_closure_holds_for_its_time_in_every_process_until_it_is_removed(db):
    with Fleet.create(db, two_ways(), flat=True, timezone="Europe/Berlin") as fleet, Fleet(db) as other:
        assert not detours(other)
        assert fleet.add_traffic([closure()]) == TrafficResult(stored=1)
        assert [detours(other, hour) for hour in (7.5, 9, 10.1)] == [False, True, False]
        assert detours(other, 9, (NORTH, SOUTH))
        (listed,) = other.traffic()
        assert (listed.edge_id, listed.name, listed.start) == ("7", "Main", "2090-03-14T08:00:00+01:00")
        with pytest.raises(InputError, match="no traffic entry"):
            other.remove_traffic([listed.id, listed.id + 1])
        assert other.remove_traffic([listed.id]).removed == 1
        assert (fleet.traffic(), detours(fleet)) == ([], False)


def test_a_server_heeds_closures_and_batteries_in_the_middle_of_a_replay(db, monkeypatch):
    replaying, released = threading.Event(), threading.Event()

    def slow_replay(*arguments):
        if threading.current_thread() is not threading.main_thread():
            replaying.set()
            released.wait(60)
        return replay.next_state(*arguments)

    monkeypatch.setattr(replica, "next_state", slow_replay)
    with Fleet.create(db, two_ways(), flat=True, timezone="Europe/Berlin") as fleet, Fleet(db) as server:
        server.follow()
        fleet.set_default_vehicle(type="car")
        assert replaying.wait(60)
        fleet.set_vehicle("old", battery_kwh=20)
        fleet.add_traffic([closure()])
        if "://" in db:
            wait_for(lambda: detours(server))
        assert detours(server)
        assert server.route(SOUTH, NORTH, vehicle="old").assumed.battery_kwh == pytest.approx(20, rel=0.2)
        server.clear_traffic()
        assert not detours(server)
        released.set()
        wait_for(lambda: server.revision == fleet.revision)
        assert not detours(server)


def test_a_live_speed_sets_the_time_and_may_turn_the_route_away(roads):
    roads.add_traffic([closure(speed_kph=5), closure(edge_id=8)])
    assert drive(roads).duration_s == pytest.approx(2002 / 5 * 3.6, rel=0.05)
    roads.clear_traffic()
    roads.add_traffic([closure(speed_kph=5)])
    assert detours(roads)


def test_a_point_closes_its_road_and_a_heading_one_direction(roads):
    roads.add_traffic([closure(edge_id=None, lat=ON_MAIN[0], lon=ON_MAIN[1], heading_deg=350)])
    assert (detours(roads), detours(roads, 9, (NORTH, SOUTH))) == (True, False)
    roads.add_traffic([closure(edge_id=None, lat=ON_MAIN[0], lon=ON_MAIN[1])])
    assert detours(roads, 9, (NORTH, SOUTH))


def test_resending_is_harmless_a_correction_replaces_and_no_feed_reopens_a_road(roads):
    roads.add_traffic([closure(), closure(edge_id=8, speed_kph=20)])
    ids = [each.id for each in roads.traffic()]
    assert roads.add_traffic([closure(), closure()]) == TrafficResult(duplicates=2)
    assert [each.id for each in roads.traffic()] == ids
    assert roads.add_traffic([closure(end=at(12))]) == TrafficResult(stored=1, removed=1)
    assert roads.add_traffic([closure(speed_kph=45)], replace_speeds=True) == TrafficResult(
        stored=1, removed=1
    )
    assert [(each.edge_id, each.speed_kph) for each in roads.traffic()] == [("7", 0), ("7", 45)]
    assert detours(roads, 11)


def test_entries_go_when_they_have_ended(roads):
    now = datetime.now(UTC)
    assert roads.add_traffic([closure(start=None, end=now)]) == TrafficResult(ended=1)
    assert roads.traffic() == []
    assert roads.route(SOUTH, NORTH).length_m < 2500
    roads.add_traffic([closure(edge_id=8)])
    assert run_sql(roads.label, "SELECT edge_id FROM traffic") == [("8",)]


def test_entries_follow_their_road_to_a_new_map_and_outlast_one_that_lacks_it(roads):
    roads.add_traffic(
        [closure(), closure(edge_id=None, lat=ON_MAIN[0], lon=ON_MAIN[1], start=at(14), end=None)]
    )
    roads.update_map(build_network(tail=[0, 1], head=[1, 0], lat=[40, 40.01], lon=[8, 8]), flat=True)
    assert [each.edges for each in roads.traffic()] == [[], []]
    roads.update_map(two_ways(slice(None, None, -1)), flat=True)
    assert [detours(roads, hour) for hour in (9, 12, 15)] == [True, False, True]


def test_traffic_relearns_nothing(file_fleet, log, monkeypatch):
    file_fleet.learn(log(*town_trips()[:2]))
    monkeypatch.setattr(replay, "learn_entries", None)
    file_fleet.add_traffic([closure(edge_id=file_fleet.network.edge_id[0])])
    assert file_fleet.status().edges_driven > 0


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"edge_id": 99}, r"traffic\[1\].*no road with the edge_id '99'"),
        ({"edge_id": None, "lat": 50.01, "lon": 8.003}, "within 50 m"),
        ({"lat": 50.01, "lon": 8.01}, "edge_id '7' passes within"),
        ({"end": at(7)}, "not after the start"),
        ({"edge_id": None}, "Name the road"),
        ({"speed_kph": -1}, "speed_kph"),
        ({"start": "tomorrow"}, "start must be"),
        ({"heading_deg": 90}, "needs a point"),
    ],
)
def test_one_wrong_entry_refuses_all(roads, wrong, message):
    with pytest.raises(InputError, match=message):
        roads.add_traffic([closure(), closure(**wrong)])
    assert (roads.traffic(), roads.revision) == ([], 0)


def test_unknown_roads_may_be_skipped_and_the_store_has_a_limit(roads, monkeypatch):
    assert roads.add_traffic([closure(edge_id=99), closure()], skip_unknown=True) == TrafficResult(
        1, skipped=1
    )
    monkeypatch.setattr(changes, "MAX_ENTRIES", 2)
    with pytest.raises(InputError, match="3 entries"):
        roads.add_traffic([closure(edge_id=1), closure(edge_id=2)])


@pytest.mark.parametrize(
    "text",
    [
        "edge_id,lat,lon,speed_kph,start,end\n7,,,0,2090-03-02T08:00,2090-03-14T23:59:59\n,50.01,8.01,7.5,,\n",
        "Roadworks\n\nEdge_ID;Lat;Lon;Speed_kph;Start;End;Why\n"
        "7.0;;;0;02.03.2090 08:00;14.03.2090;pipes\n\n;50,01;8,01;7,5;;n/a;\n",
        "end,start,speed_kph,lon,lat,edge_id\n03/14/2090,03/02/2090 8:00 AM,0,,,7\n,,7.5,8.01,50.01,\n",
        "edge_id,lat,lon,speed_kph,start,end\n7,,,0,3792121200,2090-03-14T22:59:59Z\n,50.01,8.01,7.5\n",
    ],
)
def test_tables_as_people_save_them(roads, tmp_path, text):
    (path := tmp_path / "traffic.csv").write_text(text)
    assert roads.add_traffic(path).stored == 2
    closed, slow = (replace(each, id=0, edges=[]) for each in roads.traffic())
    assert (closed.name, closed.speed_kph) == ("Main", 0)
    assert (closed.start, closed.end) == ("2090-03-02T08:00:00+01:00", "2090-03-14T23:59:59+01:00")
    assert (slow.name, slow.speed_kph, slow.start, slow.end) == ("Loop", 7.5, None, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("edge_id,speed_kph,start,until\n7,0,,2090-03-14T10:00\n", "no column 'end', but has 'until'"),
        ("edge_id,speed_kph,start,end\n7,0,01/02/2090 08:00,03/02/2090 08:00\n", "day or month"),
        ("edge_id,speed_kph,start,end\n7,0,,\n8,0,,soon\n", "row 2: end is 'soon'"),
        ("edge_id,speed_kph,start,end\n7,0,08:00,10:00\n", "row 1: start is '08:00'"),
        ("edge_id,speed_kph\n7,\n", "speed_kph is empty"),
        ("edge_id,speed_kph\n7,0\n,0\n", "row 2: Name the road"),
        ("road,speed_kph\n7,0\n", "names no road"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(roads, tmp_path, text, message):
    (path := tmp_path / "traffic.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        roads.add_traffic(path)
