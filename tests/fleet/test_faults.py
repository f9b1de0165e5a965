"""Refused writes, damaged caches, poolers, busy servers and disks that cannot be written."""

import json
import shlex
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import psycopg
import pytest

from tests.fleet.erasure import SECRET, learn_secret, table_files, traces
from tests.fleet.stores import contents, pgbouncer, postgres_database, run_sql
from tests.fleet.town import EAST, MORNING, STATIONS, WEST, belief, belief_after, counts, town_trips
from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.fleet.store import scrubbing
from waylore.fleet.traffic.entries import TrafficEntry
from waylore.fleet.vehicles import VehicleChange
from waylore.roads.build import build_network
from waylore.roads.town import demo_town
from waylore.routing.router import Router

LONG_NAME = "v" * 201


def test_a_refused_write_changes_nothing(db, fleet, log, tmp_path):
    stop = ChargingReport("depot", time=MORNING, queue_s=60, vehicle="van-1")
    closure = TrafficEntry(lat=fleet.network.lat[0], lon=fleet.network.lon[0], speed_kph=0)
    crowd = [Station(str(number), *WEST, 50) for number in range(600)]
    (table := tmp_path / "vehicles.csv").write_text("vehicle,type\nnew,car\nvan-1,no such type\n")
    fleet.learn(log(town_trips()[0]))
    fleet.report_charging([stop])
    fleet.add_traffic([closure])
    (entry,) = fleet.traffic()
    before = contents(db)
    for write in [
        lambda: fleet.set_stations(crowd),
        lambda: fleet.set_stations([STATIONS[0], STATIONS[0]]),
        lambda: fleet.set_stations([replace(STATIONS[0], id=LONG_NAME)]),
        lambda: fleet.set_vehicle(LONG_NAME, battery_kwh=40),
        lambda: fleet.set_vehicle("new", type="car", battery_kwh=-1),
        lambda: fleet.set_vehicles(table),
        lambda: fleet.set_vehicles([VehicleChange("new"), VehicleChange("van-1", battery_kwh=1e9)]),
        lambda: fleet.set_default_vehicle(type="car", battery_kwh=0),
        lambda: fleet.report_charging([replace(stop, vehicle="new"), replace(stop, station="nowhere")]),
        lambda: fleet.report_charging([replace(stop, vehicle="new"), replace(stop, queue_s=61)]),
        lambda: fleet.report_charging([replace(stop, vehicle=LONG_NAME)]),
        lambda: fleet.add_traffic(
            [replace(closure, speed_kph=5), replace(closure, lat=0)], replace_speeds=True
        ),
        lambda: fleet.remove_traffic([entry.id, entry.id + 1]),
        lambda: fleet.forget(vehicle="van-1", trip="no such trip"),
        lambda: fleet.forget(vehicle="van-9", before=datetime(2100, 1, 1)),
        lambda: fleet.update_map(build_network(tail=[0, 1], head=[1, 0], lat=[50, 50.01], lon=[8, 8])),
        lambda: fleet.update_map(demo_town(), workers=0),
        lambda: fleet.learn([log(town_trips()[1]), tmp_path / "absent.csv"]),
        lambda: fleet.learn(log(town_trips()[1]), workers=0),
    ]:
        with pytest.raises(InputError):
            write()
        assert contents(db) == before
    with Fleet(db) as reopened:
        assert reopened.status().stations == len(STATIONS)


def test_a_new_map_on_which_the_stations_would_crowd_one_road_is_refused(tmp_path):
    def street(n_nodes):
        ends = np.arange(n_nodes - 1), np.arange(1, n_nodes)
        tail, head = np.concatenate(ends), np.concatenate(ends[::-1])
        return build_network(tail=tail, head=head, lat=np.linspace(50, 50.06, n_nodes), lon=[8] * n_nodes)

    stations = [Station(str(number), 50.00005 + number / 10_000, 8, 50) for number in range(600)]
    with Fleet.create(db := tmp_path / "a.db", street(61), flat=True, chargers=stations) as fleet:
        before = contents(db)
        with pytest.raises(InputError, match="stations"):
            fleet.update_map(street(2), flat=True)
        assert (contents(db), fleet.status().stations) == (before, 600)


def test_a_log_with_an_overlong_name_is_not_stored_under_a_shorter_one(file_fleet, log):
    first, second = town_trips()[:2]
    result = file_fleet.learn(log(replace(first, vehicle=LONG_NAME), replace(second, vehicle=LONG_NAME[1:])))
    assert counts(result) == (1, 0, 1)
    assert "200 characters" in result.rejections[0].reason
    assert [(each.id, each.trips) for each in file_fleet.vehicles()] == [(LONG_NAME[1:], 1)]


def flip_a_bit(db, table, column, where):
    ((blob,),) = run_sql(db, f"SELECT {column} FROM {table} WHERE {where}")
    damaged = bytearray(blob)
    damaged[len(blob) // 2] ^= 4
    literal = f"decode('{damaged.hex()}', 'hex')" if "://" in db else f"x'{damaged.hex()}'"
    run_sql(db, f"UPDATE {table} SET {column} = {literal} WHERE {where}")
    return blob


def test_a_damaged_observation_is_matched_again(db, fleet, log, tmp_path):
    fleet.learn(log(*town_trips()[:3]))
    first, _, last = fleet.trips()
    whole = flip_a_bit(db, "observations", "arrays", f"trip = {first.id}")
    fleet.forget(trip_id=last.id)
    assert np.array_equal(belief(fleet), belief_after(tmp_path, town_trips()[:2]))
    assert run_sql(db, f"SELECT arrays FROM observations WHERE trip = {first.id}") == [(whole,)]


def test_a_damaged_trip_is_named_and_can_be_forgotten_and_sent_again(db, fleet, log, tmp_path):
    path = log(*town_trips()[:2])
    fleet.learn(path)
    first = fleet.trips()[0]
    flip_a_bit(db, "trips", "samples", f"id = {first.id}")
    assert fleet.update_map("demo").trips_unmatched == 1
    assert "damaged" in fleet.trips()[0].fault
    fleet.forget(trip_id=first.id)
    assert counts(fleet.learn(path)) == (1, 1, 0)


def test_everything_works_behind_pgbouncer_in_transaction_mode(log, tmp_path):
    trips = town_trips()
    with postgres_database() as direct, pgbouncer(direct) as db:
        Fleet.create(db, "demo", chargers=STATIONS).close()
        for part in (trips[:4], trips[4:]):
            with Fleet(db) as fleet:
                assert counts(fleet.learn([log(trip) for trip in part])) == (4, 0, 0)
        with Fleet(db) as fleet:
            fleet.follow()
            fleet.report_charging([ChargingReport("depot", time=MORNING, queue_s=60)])
            fleet.update_map("demo")
            assert fleet.forget(vehicle="van-2").trips == 4
            assert np.array_equal(belief(fleet), belief_after(tmp_path, trips[:4]))


def test_forget_neither_waits_for_a_write_in_another_database_nor_leaves_a_trace(log, monkeypatch):
    monkeypatch.setattr(scrubbing, "LOCK_WAIT_S", 5)
    with (
        postgres_database() as db,
        postgres_database() as other_db,
        Fleet.create(db, "demo", chargers=STATIONS) as fleet,
        psycopg.connect(other_db) as other,
    ):
        other.execute("CREATE TABLE unfinished AS SELECT 1")
        pieces = learn_secret(fleet, log, db)
        kept = [trip for trip in fleet.trips() if trip.vehicle != SECRET]
        assert fleet.forget(vehicle=SECRET).trips == 4
        assert fleet.trips() == kept
        assert traces(pieces, table_files(db)) == []


@pytest.mark.parametrize("hindrance", ["mount -o remount,ro $DISK", "! cat /dev/zero > $DISK/filler"])
def test_routes_are_answered_on_a_read_only_or_full_disk(file_fleet, log, tmp_path, hindrance):
    (disk := tmp_path / "disk").mkdir()
    in_own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = f"DISK={shlex.quote(str(disk))}; mount -t tmpfs -o size=16m tmpfs $DISK"
    if sys.platform != "linux" or subprocess.run([*in_own_mounts, mount], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    file_fleet.learn(log(*town_trips()[:2]))
    expected = file_fleet.route(WEST, EAST, departure=MORNING, explore=False)
    file_fleet.close()
    waylore = f"{shlex.quote(sys.executable)} -m waylore"
    trip = "--from {},{} --to {},{} --departure {}".format(*WEST, *EAST, MORNING.isoformat())
    script = f"""{mount}; cp {shlex.quote(file_fleet.label)} $DISK/a.db; {hindrance}
        {waylore} route $DISK/a.db {trip} --no-explore --json
        ! {waylore} forget $DISK/a.db --vehicle van-1"""
    done = subprocess.run([*in_own_mounts, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["energy_wh"] == pytest.approx(expected.energy_wh)
    assert "Cannot use the store" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("fact", ["signals", "road_class"])
def test_a_snapshot_of_another_map_is_refused(fact):
    town, van = demo_town(), Vehicle.preset("van")
    other = replace(town, **{fact: np.roll(getattr(town, fact), 1)})
    with pytest.raises(InputError, match="another network"):
        Router(other, van).restore(Router(town, van).snapshot())
