"""Logs as fleets have them: in several files, with faulty sensors, and sent again in another shape."""

import time
from dataclasses import replace

import numpy as np
import pytest

from tests.fleet.town import belief, counts, town_trips
from tests.telemetry.drives import grid, surging, trip_of
from waylore.fleet.fleet import Fleet
from waylore.telemetry.motion import running_integral


def positions(trip):
    return trip.without("power_kw", "temperature_c", "payload_kg", "speed_kph")


def battery(trip):
    return replace(trip.without("lat", "lon"), label="")


def energies_wh(fleet):
    return [trip.energy_wh for trip in sorted(fleet.trips(), key=lambda trip: (trip.vehicle, trip.start))]


@pytest.fixture
def clean_wh(tmp_path, log):
    with Fleet.create(tmp_path / "clean.db", "demo") as fleet:
        fleet.learn(log(*town_trips()))
        return energies_wh(fleet)


@pytest.mark.parametrize("uploads", [["pb"], ["bp"], ["p", "b"], ["b", "p"]])
def test_positions_and_battery_join_in_any_order(fleet, log, clean_wh, uploads):
    files = {"p": log(*map(positions, town_trips())), "b": log(*map(battery, town_trips()))}
    results = [fleet.learn([files[name] for name in upload]) for upload in uploads]
    assert energies_wh(fleet) == pytest.approx(clean_wh, rel=1e-6)
    assert (results[0].waiting_samples > 0, results[-1].waiting_samples) == (uploads[0] == "b", 0)
    before = belief(fleet)
    assert counts(fleet.learn(list(files.values()))) == counts(fleet.learn(log(*town_trips()))) == (0, 8, 0)
    assert np.array_equal(belief(fleet), before)
    assert fleet.status().trips == fleet.report().trips == 8


def test_forgetting_a_joined_trip_erases_all_its_samples(file_fleet, log):
    trip, untaught = town_trips()[0], belief(file_fleet)
    for part in (positions, battery):
        file_fleet.learn(log(part(trip)))
    file_fleet.forget(trip=trip.label)
    assert np.array_equal(belief(file_fleet), untaught)
    assert file_fleet.learn(log(positions(trip))).energy_km == 0


def test_a_corrected_battery_file_replaces_one_that_was_refused(file_fleet, log, clean_wh):
    file_fleet.learn(log(*map(positions, town_trips())))
    flipped = file_fleet.learn(log(*(battery(replace(t, power_kw=-t.power_kw)) for t in town_trips())))
    assert (flipped.learned, [each.cause for each in flipped.verdicts]) == (
        0,
        ["energy of the opposite sign"] * 2,
    )
    assert file_fleet.learn(log(*map(battery, town_trips()))).learned == 8
    assert energies_wh(file_fleet) == pytest.approx(clean_wh, rel=1e-6)
    other = file_fleet.learn(log(battery(replace(town_trips()[0], power_kw=2 * town_trips()[0].power_kw))))
    assert "clashes" in other.rejections[0].reason


def test_predict_finds_the_energy_in_another_file(file_fleet, log):
    trip = town_trips()[0]
    (joined,) = file_fleet.predict([log(positions(trip)), log(battery(trip))]).trips
    assert joined.measured_wh == pytest.approx(np.trapezoid(trip.power_kw, trip.time_s) / 3.6)


@pytest.mark.parametrize("noise_kw", [0.0, 0.05])
def test_a_dead_sensor_gets_one_verdict_and_teaches_only_times(file_fleet, log, clean_wh, noise_kw):
    rng = np.random.default_rng(0)
    dead = [replace(t, power_kw=noise_kw * rng.normal(size=len(t))) for t in town_trips()[:4]]
    result = file_fleet.learn(log(*dead, *town_trips()[4:]))
    assert counts(result) == (8, 0, 0)
    assert [(v.vehicle, v.cause, v.trips) for v in result.verdicts] == [("van-1", "next to no energy", 4)]
    assert energies_wh(file_fleet)[:4] == [None] * 4
    assert result.time_only_km == pytest.approx(sum(t.length_m for t in dead) / 1000, rel=0.1)
    assert counts(file_fleet.learn(log(*town_trips()))) == (4, 4, 0)
    assert energies_wh(file_fleet) == pytest.approx(clean_wh)


def as_counter(trip, factor):
    return replace(
        trip.without("power_kw"),
        energy_kwh=9e3 + factor * running_integral(trip.time_s, trip.power_kw) / 3600,
    )


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda t: replace(t, power_kw=-t.power_kw), "scale = -1"),
        (lambda t: replace(t, power_kw=-t.power_kw).without("speed_kph"), "scale = -1"),
        (lambda t: replace(t, power_kw=1000 * t.power_kw), "watts"),
        (lambda t: as_counter(t, 1000), "Wh"),
        (lambda t: as_counter(t, -1)[::20], "scale = -1"),
    ],
)
def test_a_wrong_sign_or_unit_rejects_the_vehicle_as_one(tmp_path, log, spoil, advice):
    with Fleet.create(tmp_path / "flat.db", grid(), flat=True) as fleet:
        out = [replace(t := surging(2000, label=str(n)), time_s=t.time_s + 4000 * n) for n in range(6)]
        trips = [replace(t, lon=t.lon[-1] + t.lon[0] - t.lon) if n % 2 else t for n, t in enumerate(out)]
        result = fleet.learn(log(*map(spoil, trips), surging(vehicle="van-2")))
        assert counts(result) == (1, 0, 6)
        ((verdict,), (loss,)) = result.verdicts, [loss for loss in result.losses if loss.trips]
        assert (verdict.vehicle, verdict.trips, loss.trips, advice in verdict.reason) == ("van-1", 6, 6, True)
        assert result.lost_km == pytest.approx(12, rel=0.03)
        assert counts(fleet.learn(log(*trips))) == (6, 0, 0)


def test_descents_on_a_map_without_heights_are_learned(tmp_path, log):
    trips = [replace(t := surging(slope=-0.08, label=str(n)), time_s=t.time_s + 4000 * n) for n in range(5)]
    with Fleet.create(tmp_path / "flat.db", grid(), flat=True) as fleet:
        result = fleet.learn(log(*trips))
        assert (counts(result), result.verdicts) == ((5, 0, 0), [])
        assert energies_wh(fleet) == pytest.approx([500 - 2400 * 9.81 * 160 / 3600] * 5, rel=0.02)


def test_a_log_that_gains_a_vehicle_column_is_not_learned_twice(file_fleet, log):
    trips = town_trips()[:2]
    file_fleet.learn(log(*(replace(trip, vehicle="default") for trip in trips)))
    again = file_fleet.learn(
        log(
            *trips,
            replace(
                town_trips()[2],
                time_s=town_trips()[2].time_s - town_trips()[2].start_s + trips[0].start_s,
                vehicle="van-7",
            ),
        )
    )
    assert counts(again) == (1, 2, 0)
    assert "forget that vehicle" in again.warnings[0]


def test_zone_letters_that_the_first_release_misread_still_count_once(tmp_path):
    def rows(ending):
        return [
            {"time": f"2025-07-09 10:00:{n:02}{ending}", "lat": 1.0, "lon": 30 + n * 1e-4} for n in range(60)
        ]

    with Fleet.create(tmp_path / "london.db", grid(), flat=True, timezone="Europe/London") as fleet:
        fleet.learn_samples(rows("+06:00"))
        assert counts(fleet.learn_samples(rows(" BST"))) == (0, 1, 0)
        assert counts(fleet.learn_samples(rows("+01:00"))) == (1, 0, 0)


def test_a_trip_in_the_future_is_rejected(file_fleet, log):
    trip = town_trips()[0]
    result = file_fleet.learn(
        log(replace(trip, time_s=trip.time_s - trip.start_s + round(time.time()) + 3e5), trip)
    )
    assert (counts(result), result.rejections[0].cause) == ((1, 0, 1), "dated in the future")


def test_the_account_adds_up_and_parking_is_no_rejection(tmp_path, log):
    east_m = np.cumsum(np.repeat([10.0, 0.0, 10.0], [100, 600, 100]))
    day = trip_of(np.arange(800.0), east_m, label="", power_kw=np.repeat([9.0, 2.0, np.nan], [100, 600, 100]))
    polls = trip_of(5000 + 900 * np.arange(4.0), 2000.0, label="", soc_percent=50.0)
    abroad = trip_of(20_000 + np.arange(51.0), 10 * np.arange(51.0), 90_000.0, label="")
    with Fleet.create(tmp_path / "flat.db", grid(), flat=True) as fleet:
        result = fleet.learn(log(day, polls, abroad))
        assert (counts(result), result.parked, len(fleet.trips())) == ((2, 0, 1), 5, 2)
    assert (result.energy_km, result.time_only_km, result.lost_km) == pytest.approx((1, 1, 0.5), abs=0.05)
    assert [(loss.cause, loss.trips) for loss in result.losses if loss.km > 0.1] == [("outside the map", 1)]


def test_a_summary_and_the_track_of_the_same_trip_count_once(file_fleet, log):
    trip = town_trips()[0]
    ends = {
        f"{end}_{name}": float(getattr(trip, column)[row])
        for end, row in (("start", 0), ("end", -1))
        for name, column in (("time", "time_s"), ("lat", "lat"), ("lon", "lon"))
    }
    summary = [ends | {"vehicle": trip.vehicle, "distance_km": trip.length_m / 1000, "energy_kwh": 0.7}]
    file_fleet.learn(log(positions(trip)))
    assert counts(file_fleet.learn_samples(summary)) == (1, 0, 0)
    assert counts(file_fleet.learn_samples(summary)) == (0, 1, 0)
    assert energies_wh(file_fleet) == pytest.approx([700], rel=0.1)


def test_taxis_with_a_fix_every_15_s_and_unix_times(file_fleet):
    rows = [
        {
            "TAXI_ID": 20000589,
            "TRIP_ID": 1372636858620000589 + n,
            "TIMESTAMP": int(t) + 9000 * n,
            "Latitude": a,
            "Longitude": o,
        }
        for n, trip in enumerate(town_trips())
        for t, a, o in (trip.samples[:3, ::15].T - [trip.start_s - town_trips()[0].start_s, 0, 0]).tolist()
    ]
    result = file_fleet.learn_samples(rows)
    assert (counts(result), result.unused_columns) == ((8, 0, 0), [])
    assert result.time_only_km > 0.9 * sum(trip.length_m for trip in town_trips()) / 1000


def test_a_counter_that_is_read_only_with_the_ignition(tmp_path, log):
    east_m, energy_kwh = np.cumsum(np.repeat([0.0, 10.0, 0.0], [400, 200, 400])), np.full(1000, np.nan)
    energy_kwh[[350, 640]] = 12.0, 12.5
    with Fleet.create(tmp_path / "flat.db", grid(), flat=True) as fleet:
        fleet.learn(log(trip_of(np.arange(1000.0), east_m, label="", energy_kwh=energy_kwh)))
        assert energies_wh(fleet) == pytest.approx([500], rel=0.08)


@pytest.mark.parametrize("logs_each_start", [True, False])
def test_charge_that_is_logged_on_change_is_not_biased(tmp_path, log, logs_each_start):
    """Short trips at 250 Wh/km, of which many see one step of the gauge or none."""
    rng, trips, percent, shown = np.random.default_rng(1), [], 90.3, 90.0
    for n in range(30):
        trip = surging(400 * rng.integers(2, 12), label=str(n))
        exact = percent - running_integral(trip.time_s, trip.power_kw) / 36 / 50
        gauge = np.where(
            np.diff(exact.round(), prepend=np.nan if logs_each_start else shown) != 0, exact.round(), np.nan
        )
        trips.append(replace(trip.without("power_kw"), time_s=trip.time_s + 4000 * n, soc_percent=gauge))
        percent, shown = exact[-1], exact[-1].round()
    with Fleet.create(tmp_path / "flat.db", grid(), flat=True) as fleet:
        result = fleet.learn(log(*trips))
        assert result.time_only_km < 0.05 * result.energy_km
        assert sum(filter(None, energies_wh(fleet))) / result.energy_km == pytest.approx(250, rel=0.05)


@pytest.mark.parametrize("column", ["energy_kwh", "soc_percent"])
def test_a_stuck_counter_or_gauge_teaches_no_energy(tmp_path, log, column):
    trip = replace(surging(6000).without("power_kw"), **{column: np.full(601, 80.0)})
    with Fleet.create(tmp_path / "flat.db", grid(), flat=True) as fleet:
        result = fleet.learn(
            log(*(replace(trip, label=str(n), time_s=trip.time_s + 4000 * n) for n in range(8)))
        )
    assert (result.learned, result.energy_km, [verdict.trips for verdict in result.verdicts]) == (8, 0, [8])


@pytest.mark.parametrize("place_of_positions", [0, 1])
def test_battery_samples_that_trickle_in_are_all_learned_once(tmp_path, log, place_of_positions):
    trip = surging(6000)
    uploads = [log(battery(trip[first : first + 200])) for first in (200, 0, 400)]
    uploads.insert(place_of_positions, log(positions(trip)))
    with Fleet.create(tmp_path / "flat.db", grid(), flat=True) as fleet:
        assert sum(fleet.learn(each).energy_km for each in uploads) == pytest.approx(6, rel=0.05)
        again = fleet.learn(uploads)
        assert (counts(again), again.energy_km, len(fleet.trips())) == ((0, 1, 0), 0, 1)
