import csv
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from tests.fleet.town import belief, belief_after, counts, town_trips
from waylore.energy.observation import ObservationBatch
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.fleet.fleet import Fleet
from waylore.routing.router import Router
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.observation import observation_of
from waylore.telemetry.reading import read_log


def test_learning_is_kept_and_equals_the_router_fed_by_hand(db, fleet, log):
    path, van = log(*town_trips()), Vehicle.preset("van")
    assert counts(fleet.learn(path)) == (8, 0, 0)
    router, matcher = Router(fleet.network, van), Matcher(fleet.network)
    seen = [observation_of(trip, matcher, van, "America/Denver") for trip in read_log(path)]
    router.learn(ObservationBatch.of(sorted(seen, key=lambda each: each.start_s)))
    fleet.close()
    conditions = {"departure": datetime(2025, 3, 1, 17), "temperature_c": 3, "payload_kg": 200}
    expected = router.edge_estimates(vehicle_id="van-2", **conditions)
    with Fleet(db) as reopened:
        assert np.array_equal(reopened.edges(vehicle="van-2", **conditions).energy_wh, expected.energy_wh)
        status = reopened.status()
    assert (status.trips, status.vehicles, status.samples) == (8, 2, sum(map(len, town_trips())))


def test_the_same_samples_count_once_in_any_file_and_under_any_label(fleet, log):
    first, second = town_trips()[:2]
    assert counts(fleet.learn([log(first), log(first, second)])) == (2, 1, 0)
    before = belief(fleet)
    assert counts(fleet.learn(log(replace(first, label="other"), second[50:150]))) == (0, 2, 0)
    assert np.array_equal(belief(fleet), before)


def test_another_vehicle_may_drive_the_same_samples(file_fleet, log):
    trip = town_trips()[0]
    assert counts(file_fleet.learn(log(trip, replace(trip, vehicle="van-9")))) == (2, 0, 0)


@pytest.mark.parametrize("second_starts", [0, 100, 150], ids=["whole", "overlapping", "adjoining"])
def test_both_parts_of_a_trip_are_learned_and_nothing_twice(fleet, log, second_starts):
    trip = max(town_trips(), key=len)
    assert counts(fleet.learn(log(trip[:150]))) == counts(fleet.learn(log(trip[second_starts:]))) == (1, 0, 0)
    in_parts = fleet.trips()
    assert counts(fleet.learn(log(trip))) == (0, 1, 0)
    fleet.forget(vehicle=trip.vehicle)
    fleet.learn(log(trip))
    (whole,) = fleet.trips()
    assert sum(part.length_m for part in in_parts) == pytest.approx(whole.length_m, rel=0.03)
    assert sum(part.energy_wh for part in in_parts) == pytest.approx(whole.energy_wh, rel=0.03)


def test_a_label_used_again_at_another_time_is_a_new_trip(fleet, log):
    first, second = town_trips()[:2]
    fleet.learn(log(first))
    assert counts(fleet.learn(log(replace(second, label=first.label)))) == (1, 0, 0)
    assert [trip.trip for trip in fleet.trips()] == [first.label] * 2


def test_a_clash_names_the_stored_trip_and_spares_the_others(fleet, log):
    first, second, third = town_trips()[:3]
    fleet.learn(log(replace(first, label="morning run")))
    result = fleet.learn(
        log(replace(second, time_s=second.time_s - second.start_s + first.start_s + 20), third)
    )
    assert counts(result) == (1, 0, 1)
    assert "'morning run'" in result.rejections[0].reason
    assert result.rejections[0].trip == second.label


def test_a_clash_within_one_run_is_found_too(file_fleet, log):
    trip = town_trips()[0]
    other = replace(trip, label="other", power_kw=trip.power_kw * 1.1)
    assert counts(file_fleet.learn([log(trip), log(other)])) == (1, 0, 1)


def test_rejected_trips_leave_nothing_behind(fleet, log, tmp_path):
    good, trip = town_trips()[:2]
    bad = [
        replace(trip, vehicle="abroad", lat=trip.lat + 3),
        replace(trip, vehicle="backwards", power_kw=-trip.power_kw),
        replace(trip, vehicle="watts", power_kw=trip.power_kw * 1000),
        replace(trip, vehicle="bell\x07"),
    ]
    assert counts(fleet.learn(log(good, *bad))) == (1, 0, 4)
    assert [vehicle.id for vehicle in fleet.vehicles()] == [good.vehicle]
    assert np.array_equal(belief(fleet), belief_after(tmp_path, [good]))


def test_a_bad_file_in_a_folder_is_named_and_the_others_are_learned(file_fleet, log, tmp_path):
    log(*town_trips()[:2])
    (tmp_path / "0-bad.csv").write_text("time,lat\n1,2\n")
    with pytest.raises(InputError, match=r"0-bad\.csv.*2 trips were stored"):
        file_fleet.learn(tmp_path)
    assert file_fleet.status().trips == 2


def test_a_missing_file_stops_the_run_before_it_starts(file_fleet, log):
    with pytest.raises(InputError, match=r"no log at missing\.csv"):
        file_fleet.learn([log(town_trips()[0]), "missing.csv"])
    assert file_fleet.status().trips == 0


def test_rows_in_memory_are_the_same_as_their_file(file_fleet, log):
    path = log(town_trips()[0])
    with path.open() as file:
        rows = [row | {"lat": float(row["lat"])} for row in csv.DictReader(file)]
    assert counts(file_fleet.learn_samples(rows)) == (1, 0, 0)
    assert counts(file_fleet.learn(path)) == (0, 1, 0)


def test_workers_give_the_same_belief(file_fleet, log, tmp_path, monkeypatch):
    monkeypatch.setattr("waylore.fleet.match_pool.START_AFTER_SAMPLES", sum(map(len, town_trips()[:3])))
    monkeypatch.setattr("waylore.fleet.learning.BATCH_TRIPS", 1)
    seen = []
    assert counts(file_fleet.learn(log(*town_trips()), workers=2, progress=seen.append)) == (8, 0, 0)
    assert np.array_equal(belief(file_fleet), belief_after(tmp_path, town_trips()))
    assert (seen[-1].files_read, seen[-1].learned) == (1, 8)


def test_a_small_archive_starts_no_workers(file_fleet, log, monkeypatch):
    monkeypatch.setattr("waylore.executors.Workers", None)
    assert counts(file_fleet.learn(log(*town_trips()), workers=2)) == (8, 0, 0)


def test_predict_learns_nothing_and_does_not_look_at_the_energy(file_fleet, log):
    trips = town_trips()
    file_fleet.learn(log(*trips[:6]))
    revision, before = file_fleet.revision, belief(file_fleet)
    measured = file_fleet.predict(log(*trips[6:]))
    blind = file_fleet.predict(log(*(replace(t, power_kw=t.power_kw * np.nan) for t in trips[6:])))
    assert [trip.energy_wh for trip in blind.trips] == [trip.energy_wh for trip in measured.trips]
    assert (blind.error, blind.coverage) == (None, None)
    true_wh = np.array([np.trapezoid(trip.power_kw, trip.time_s) / 3.6 for trip in trips[6:]])
    errors_wh = np.abs([trip.energy_wh for trip in measured.trips] - true_wh)
    assert measured.error == pytest.approx(errors_wh.sum() / np.abs(true_wh).sum(), abs=0.01)
    assert file_fleet.revision == revision
    assert np.array_equal(belief(file_fleet), before)


def test_predict_serves_a_new_vehicle_on_an_empty_store(file_fleet, log):
    (trip,) = file_fleet.predict(log(replace(town_trips()[0], vehicle="new"))).trips
    assert trip.vehicle == "new"
    assert trip.low_wh < trip.energy_wh < trip.high_wh
    assert file_fleet.vehicles() == []
