"""The reserve on default settings, in a world unlike the models, and what drivers are told."""

import json
import math
from datetime import datetime

import numpy as np
import pytest

import waylore as wl
from tests.andorra import read_andorra
from tests.fleet.reserve_trials import TRIALS, bare_logs, day_one, run_trial, unseen_winter
from tests.fleet.town import EAST, MIDDLE, MORNING, WEST
from tests.fleet.world import World


@pytest.fixture(scope="module")
def andorra_store(public_data, tmp_path_factory):
    db = tmp_path_factory.mktemp("reserve") / "andorra.db"
    wl.Fleet.create(db, read_andorra(public_data), chargers=[]).close()
    return db


@pytest.mark.parametrize("trial", TRIALS)
def test_the_least_accepted_charge_keeps_the_reserve_and_is_not_lavish(trial, andorra_store, tmp_path):
    """Of twelve rounds at 95%, more than two fail one time in fifty. The benchmark drives hundreds."""
    outcomes = run_trial(trial, andorra_store, tmp_path, seed=TRIALS.index(trial), n_rounds=12)
    assert outcomes.claimed.min() >= 0.95
    assert outcomes.is_kept.sum() >= 10
    knows_no_weather = trial in (unseen_winter, bare_logs, day_one)
    most = 2.2 if knows_no_weather else 1.5
    assert outcomes.asked_percent.sum() <= most * outcomes.used_percent.sum()


def test_a_new_store_accepts_a_long_trip_that_takes_half_the_battery(tmp_path):
    line = {"type": "LineString", "coordinates": [[9, 48], [9, 49.1]]}
    road = {"type": "Feature", "geometry": line, "properties": {"highway": "primary", "maxspeed": "80"}}
    (tmp_path / "road.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [road]}))
    departure = datetime(2025, 6, 2, 10)
    with wl.Fleet.create(tmp_path / "road.db", tmp_path / "road.geojson", flat=True) as fleet:
        plan = fleet.route((48, 9), (49.035, 9), soc_percent=100, departure=departure)
        world = World(fleet.network, 0)
    assert plan.length_m == pytest.approx(115_000, rel=0.01)
    assert 35 < plan.arrival_soc_percent < 65
    assert (
        world.drive_plan(world.vehicle("van"), plan, departure, 100).lowest_percent > plan.arrival_low_percent
    )


def test_the_profile_of_a_descent_from_full_ends_at_the_headline(andorra_store):
    with wl.Fleet(andorra_store) as fleet:
        trip = {"origin": (42.5403, 1.7194), "destination": (42.578, 1.664), "explore": False}
        trip |= {"payload_kg": 900, "temperature_c": 20}
        full, half = (fleet.route(**trip, soc_percent=soc, profile=True) for soc in (100, 50))
    assert full.energy_wh > half.energy_wh + 300
    for route in (full, half):
        assert route.profile.energy_wh[-1] == pytest.approx(route.energy_wh, abs=0.01)
    assert min(full.profile.energy_wh) >= 0


def test_the_interval_on_charge_has_the_gauges_error_and_that_on_energy_has_not(file_fleet):
    plain, route = (
        file_fleet.route(WEST, EAST, soc_percent=soc, explore=False, departure=MORNING) for soc in (None, 60)
    )
    assert (route.low_wh, route.high_wh) == pytest.approx((plain.low_wh, plain.high_wh))
    by_energy_percent = (route.high_wh - route.energy_wh) / (10 * route.assumed.battery_kwh)
    assert route.arrival_soc_percent - route.arrival_low_percent > 1.1 * by_energy_percent


def test_a_stop_has_a_whole_target_above_its_arrival_and_a_place_in_the_day(file_fleet):
    via, targets = [wl.Visit(*MIDDLE, stop_s=600), EAST], set()
    for soc_percent in np.arange(10.0, 17.0, 0.7):
        route = file_fleet.route(WEST, via=via, round_trip=True, soc_percent=soc_percent, departure=MORNING)
        ends = [route.departure, *(leg.arrival for leg in route.legs)]
        for stop in route.stops:
            assert math.floor(stop.arrival_soc_percent) < stop.target_percent
            assert 0 <= stop.target_percent - stop.departure_soc_percent + 1e-9 < 1
            assert ends[stop.leg] <= stop.arrival <= ends[stop.leg + 1]
            targets.add(stop.target_percent)
    assert targets


@pytest.mark.parametrize("arrival_percent", [None, 100])
def test_a_vehicle_under_its_reserve_is_told_the_way_to_a_charger(file_fleet, arrival_percent):
    with pytest.raises(wl.NotEnoughCharge, match="likeliest charger is depot") as refusal:
        file_fleet.route(EAST, MIDDLE, soc_percent=6, arrival_soc_percent=arrival_percent, departure=MORNING)
    charger = refusal.value.nearest_charger
    assert charger.probability > 0.99
    ends = np.array(charger.geometry["coordinates"])[[0, -1], 1::-1]
    assert ends == pytest.approx(np.array([EAST, (charger.lat, charger.lon)]), abs=1e-3)
    assert (refusal.value.needed_soc_percent is None) == (arrival_percent == 100)
