"""Forgetting, changing a vehicle, and moving to another map."""

import contextlib
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from tests.fleet.erasure import SECRET, files_of, learn_secret, table_files, traces
from tests.fleet.stores import postgres_database, run_sql
from tests.fleet.town import STATIONS, belief, belief_after, counts, town_trips
from waylore.errors import InputError
from waylore.fleet import forgetting, inventory
from waylore.fleet.errors import StoreError
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.fleet.store import database, scrubbing
from waylore.fleet.store.address import parse_address
from waylore.fleet.store.database import Database
from waylore.roads.build import build_network
from waylore.roads.town import demo_town
from waylore.routing.router import Router


def test_forgetting_is_never_having_learned(fleet, log, tmp_path):
    trips = town_trips()
    fleet.learn(log(*trips))
    erased = fleet.forget(vehicle="van-1", trip=trips[1].label)
    assert (erased.trips, erased.samples) == (1, len(trips[1]))
    assert fleet.forget(vehicle="van-2").trips == 4
    assert np.array_equal(belief(fleet), belief_after(tmp_path, [trips[0], *trips[2:4]]))
    assert [vehicle.id for vehicle in fleet.vehicles()] == ["van-1"]
    assert counts(fleet.learn(log(*trips))) == (5, 3, 0)


def test_forget_erases_nothing_unless_the_choice_is_clear(fleet, log):
    fleet.learn(log(*(replace(trip, label="1") for trip in town_trips()[3:5])))
    for choice, message in [
        ({}, "Say what"),
        ({"trip": "1"}, "2 trips have the label"),
        ({"vehicle": "van-3"}, "no such vehicle"),
        ({"vehicle": "van-1", "trip": "2"}, "no such trip"),
        ({"vehicle": "van-1", "trip": ""}, "label"),
    ]:
        with pytest.raises(InputError, match=message):
            fleet.forget(**choice)
    assert fleet.status().trips == 2


def test_forget_leaves_no_trace_in_the_file_or_its_log_while_others_have_it_open(file_fleet, log):
    with Fleet(file_fleet.label) as other:
        pieces = learn_secret(other, log, other.label)
    file_fleet.status()
    assert len(traces(pieces, files_of(file_fleet))) > len(pieces) / 2
    with Fleet(file_fleet.label) as other:
        assert other.forget(vehicle=SECRET).charging_reports == 1
        assert traces(pieces, files_of(file_fleet)) == []
    file_fleet.close()
    assert traces(pieces, files_of(file_fleet)) == []


def test_forget_leaves_no_trace_in_the_tables_of_the_server(log):
    with postgres_database() as db, Fleet.create(db, "demo", chargers=STATIONS) as fleet:
        pieces = learn_secret(fleet, log, db)
        assert len(traces(pieces, table_files(db))) > len(pieces) / 2
        fleet.forget(vehicle=SECRET)
        assert traces(pieces, table_files(db)) == []


def test_an_interrupted_forget_is_finished_by_running_it_again(file_fleet, log, monkeypatch):
    pieces = learn_secret(file_fleet, log, file_fleet.label)

    def fail(_):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(forgetting, "scrub", fail)
        with pytest.raises(StoreError, match="may linger"):
            file_fleet.forget(vehicle=SECRET)
    assert traces(pieces, files_of(file_fleet))
    file_fleet.forget(vehicle=SECRET)
    assert traces(pieces, files_of(file_fleet)) == []


def test_forget_does_not_claim_success_while_a_reader_pins_the_old_rows(db, fleet, log, monkeypatch):
    fleet.learn(log(town_trips()[0]))
    with monkeypatch.context() as patch, contextlib.closing(Database(parse_address(db))) as other:
        for module in (database, scrubbing):
            patch.setattr(module, "LOCK_WAIT_S", 1)
        with other.reading() as reader, Fleet(db) as impatient:
            reader.exec_driver_sql("SELECT * FROM store").all()
            with pytest.raises(StoreError, match="keeps a transaction open"):
                impatient.forget(vehicle="van-1")
    fleet.forget(vehicle="van-1")
    assert run_sql(db, "SELECT needs_scrub FROM store") == [(False,)]


def test_changing_a_vehicle_later_is_the_same_as_beforehand(fleet, file_fleet, log):
    path = log(*town_trips()[2:6])
    fleet.learn(path)
    before = belief(fleet)
    for each in (fleet, file_fleet):
        each.set_vehicle("van-1", type="car")
        each.set_vehicle("van-1", battery_kwh=40)
    file_fleet.learn(path)
    assert np.array_equal(belief(fleet), belief(file_fleet))
    assert not np.array_equal(belief(fleet), before)
    assert [(v.id, v.type, v.battery_kwh, v.trips) for v in fleet.vehicles()] == [
        ("van-1", "car", 40, 2),
        ("van-2", "van", 50, 2),
    ]


def test_a_refused_change_does_not_add_the_vehicle(fleet):
    with pytest.raises(InputError, match="battery_kwh"):
        fleet.set_vehicle("new", battery_kwh=50_000)
    assert fleet.vehicles() == []


def test_a_new_map_is_as_if_it_had_always_been_there_and_a_wrong_one_loses_nothing(fleet, log, tmp_path):
    trips, town = town_trips()[:3], demo_town()
    fleet.learn(log(*trips))
    elsewhere = build_network(tail=[0, 1], head=[1, 0], lat=[50, 50.01], lon=[8, 8])
    with pytest.raises(InputError, match="--flat"):
        fleet.update_map(elsewhere)
    status = fleet.update_map(elsewhere, flat=True)
    assert (status.trips, status.trips_unmatched, status.edges, status.stations) == (3, 3, 2, 0)
    newer = replace(town, speed_kph=town.speed_kph * 0.8)
    status = fleet.update_map(newer)
    assert (status.trips_unmatched, status.stations) == (0, len(STATIONS))
    assert np.array_equal(belief(fleet), belief_after(tmp_path, trips, map=newer))


def test_forgetting_by_date_keeps_what_began_later(db, fleet, log, tmp_path):
    trips = town_trips()
    fleet.learn(log(*trips))
    cut = datetime.fromtimestamp(sorted(trip.start_s for trip in trips)[3], UTC)
    stops = [ChargingReport("depot", time=cut + timedelta(hours=hours), queue_s=60) for hours in (-1, 1)]
    fleet.report_charging(stops)
    erased = fleet.forget(before=cut)
    assert (erased.trips, erased.charging_reports) == (3, 1)
    later = [trip for trip in trips if trip.start_s >= cut.timestamp()]
    assert np.array_equal(belief(fleet), belief_after(tmp_path, later))
    assert fleet.forget(before=cut).trips == 0
    assert fleet.forget(before=date(2100, 1, 1), vehicle="van-1").trips == sum(
        trip.vehicle == "van-1" for trip in later
    )
    assert {trip.vehicle for trip in fleet.trips()} == {"van-2"}


def test_stations_and_a_metered_vehicles_battery_replay_no_trip_in_any_process(db, fleet, log, monkeypatch):
    fleet.learn(log(*town_trips()[:2]))
    with Fleet(db) as other:
        other.status()
    with monkeypatch.context() as patch:
        patch.setattr(Router, "learn", lambda *_: pytest.fail("trips were replayed"))
        fleet.set_vehicle("van-1", battery_kwh=40)
        fleet.set_stations(STATIONS[:1])
        with Fleet(db) as other:
            assert (other.vehicles()[0].battery_kwh, len(other.stations())) == (40, 1)


def test_trips_are_read_a_page_at_a_time(fleet, log, monkeypatch):
    fleet.learn(log(*town_trips()))
    whole = fleet.trips()
    monkeypatch.setattr(inventory, "PAGE_TRIPS", 3)
    stream = fleet.iter_trips()
    first = next(stream)
    fleet.forget(trip_id=whole[-1].id)
    assert [first, *stream] == whole[:-1]
    assert fleet.trips(after=whole[1].id, limit=4) == whole[2:6]
