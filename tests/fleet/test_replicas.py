"""Several `Fleet`s on one store. Each has its own connections and belief, as a process would."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tests.fleet.stores import postgres_database, run_sql
from tests.fleet.town import EAST, MORNING, WEST, belief, belief_after, town_trips
from tests.service.servers import wait_for
from waylore.fleet import learning, replay, replica
from waylore.fleet.errors import StoreError
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.roads.town import demo_town


def test_writers_at_once_store_each_trip_once_and_agree(db, fleet, log, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "BATCH_TRIPS", 1)
    monkeypatch.setattr(replay, "PAGE_TRIPS", 3)
    files = [log(trip) for trip in town_trips()]
    with Fleet(db) as second, Fleet(db) as third, ThreadPoolExecutor(4) as pool:
        writers = [fleet, fleet, second, third]
        results = list(pool.map(Fleet.learn, writers, [files, files[::-1], files, files[4:] + files[:4]]))
        beliefs = [belief(writer) for writer in writers]
    assert sum(result.learned for result in results) == 8
    assert sum(result.duplicates for result in results) == 24
    by_name = {(trip.vehicle, trip.label): trip for trip in town_trips()}
    expected = belief_after(tmp_path, [by_name[trip.vehicle, trip.trip] for trip in fleet.trips()])
    assert all(np.array_equal(each, expected) for each in beliefs)


def test_the_order_of_uploads_does_not_matter(db, fleet, log, tmp_path):
    trips = town_trips()
    for index in np.random.default_rng(0).permutation(len(trips)):
        with Fleet(db) as other:  # Each of these starts from the last one's snapshot.
            other.learn(log(trips[index]))
        belief(fleet)
    assert np.array_equal(belief(fleet), belief_after(tmp_path, trips))


def test_a_late_trip_in_a_grown_store_replays_nothing(db, fleet, log, monkeypatch):
    monkeypatch.setattr("waylore.fleet.store.journal.DATED_TRIPS", 3)
    first, *others = sorted(town_trips(), key=lambda trip: trip.start_s)
    for trip in reversed(others):
        fleet.learn(log(trip))
    sizes, learn = [], replay.learn_entries
    monkeypatch.setattr(replay, "learn_entries", lambda *given: (sizes.append(len(given[1])), learn(*given)))
    fleet.learn(log(first))
    assert sizes == [1]
    with Fleet(db) as other:
        assert np.array_equal(belief(other), belief(fleet))


def test_a_follower_takes_in_every_kind_of_change(db, fleet, log, monkeypatch):
    monkeypatch.setattr(replica, "POLL_S", 0.02)
    town = demo_town()
    changes = [
        lambda: fleet.learn(log(*town_trips()[2:6])),
        lambda: fleet.report_charging([ChargingReport("depot", time=MORNING, queue_s=900, vehicle="van-1")]),
        lambda: fleet.set_vehicle("van-1", type="car"),
        lambda: fleet.forget(trip_id=fleet.trips()[-1].id),
        lambda: fleet.update_map(replace(town, speed_kph=town.speed_kph * 0.8)),
        lambda: fleet.learn(log(town_trips()[0])),
        lambda: fleet.forget(vehicle="van-1"),
    ]
    with Fleet(db) as follower:
        follower.follow()
        for change in changes:
            before = belief(fleet), fleet.stations()
            change()
            assert not np.array_equal(belief(fleet), before[0]) or fleet.stations() != before[1]
            wait_for(lambda: follower.revision == fleet.revision)
            assert np.array_equal(belief(follower), belief(fleet))
            assert follower.stations() == fleet.stations()


def test_a_late_process_does_not_save_what_another_has_forgotten(db, fleet, log):
    fleet.learn(log(*town_trips()[:2]))
    with Fleet(db) as other:
        other.forget(vehicle="van-1")
    fleet.close()
    assert run_sql(db, "SELECT count(*) FROM snapshots WHERE last_trip >= 0") == [(0,)]


def test_a_follower_routes_while_a_log_is_learned(file_fleet, log, monkeypatch):
    monkeypatch.setattr(replica, "POLL_S", 3600)
    monkeypatch.setattr(learning, "BATCH_TRIPS", 2)
    file_fleet.follow()
    answers = []
    with ThreadPoolExecutor(1) as pool:

        def route_meanwhile(_):
            route = pool.submit(file_fleet.route, WEST, EAST, explore=False, departure=MORNING).result(60)
            answers.append(route.energy_wh)

        file_fleet.learn(log(*town_trips()), progress=route_meanwhile)
    assert len(set(answers)) == 4


def test_a_follower_outlives_an_outage(log, monkeypatch):
    monkeypatch.setattr(replica, "POLL_S", 0.02)
    with postgres_database() as db, Fleet.create(db, "demo") as fleet, Fleet(db) as follower:
        follower.follow()
        run_sql(
            db,
            "ALTER TABLE store RENAME TO away",
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()",
        )
        with pytest.raises(StoreError):
            follower.ping()
        assert follower.route(WEST, EAST).length_m > 0
        run_sql(db, "ALTER TABLE away RENAME TO store")
        fleet.learn(log(town_trips()[0]))
        wait_for(lambda: follower.revision == fleet.revision)
