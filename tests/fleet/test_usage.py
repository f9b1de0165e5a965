"""Estimates of weather, loads, batteries and standing power, on readings whose truth is known."""

import math
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waylore.energy.vehicle import Vehicle
from waylore.fleet.usage.battery_size import fit_gauge
from waylore.fleet.usage.estimate import DAY_S, Estimate
from waylore.fleet.usage.history import GAUGE, LOAD, NO_HISTORY, STOP
from waylore.fleet.usage.standing import NO_STOPS, StandingModel, StopSums
from waylore.fleet.usage.weather import Climate, Weather

VAN = Vehicle.preset("van")
ALPINE = Climate(46.0, 9.0, 500.0)


def noon_s(year, month, day):
    return datetime(year, month, day, 12, tzinfo=UTC).timestamp()


TOWNS = {
    "London": (Climate(51.5, 0, 20), 5, 19),
    "Oslo": (Climate(59.9, 11, 20), -3, 17),
    "Denver": (Climate(39.7, -105, 1600), 0, 24),
    "Chicago": (Climate(41.9, -88, 180), -4, 24),
    "Beijing": (Climate(39.9, 116, 50), -3, 27),
    "Singapore": (Climate(1.3, 104, 10), 27, 28),
    "Sydney": (Climate(-33.9, 151, 30), 23, 13),
}


@pytest.mark.parametrize("town", TOWNS)
def test_the_climate_covers_real_towns(town):
    climate, january_c, july_c = TOWNS[town]
    weather = Weather(climate)
    for month, true_c in ((1, january_c), (7, july_c)):
        guess = weather.temperature_c(noon_s(2025, month, 15) - 3 * 3600)
        assert abs(guess.mean - true_c) < 1.3 * guess.sd < 11


def test_temperature_comes_from_near_days_then_the_season_then_the_climate():
    days_s = noon_s(2025, 1, 1) + DAY_S * np.arange(30)
    prior, weather = Weather(ALPINE), Weather(ALPINE).having_seen(days_s, np.full(30, -15.0))
    tomorrow, next_year, summer = (
        weather.temperature_c(noon_s(*date)) for date in ((2025, 1, 31), (2026, 1, 15), (2025, 7, 15))
    )
    assert tomorrow.mean == pytest.approx(-15, abs=1.5)
    assert next_year.mean == pytest.approx(-15, abs=1.5)
    assert summer.mean == pytest.approx(prior.temperature_c(noon_s(2025, 7, 15)).mean, abs=1)
    assert tomorrow.sd < next_year.sd < summer.sd


@given(st.integers(0, 1000))
def test_weather_does_not_depend_on_the_order(seed):
    rng = np.random.default_rng(seed)
    times_s, temperatures_c = noon_s(2025, 1, 1) + rng.uniform(0, 60 * DAY_S, 40), rng.normal(3, 6, 40)
    shuffled = Weather(ALPINE)
    for chosen in np.array_split(rng.permutation(40), 3):
        shuffled = shuffled.having_seen(times_s[chosen], temperatures_c[chosen])
    whole = Weather(ALPINE).having_seen(times_s, temperatures_c)
    assert shuffled.temperature_c(times_s[0]) == pytest.approx(whole.temperature_c(times_s[0]))


@given(st.integers(0, 1000))
def test_a_history_keeps_the_same_latest_readings_in_any_order(seed):
    rng = np.random.default_rng(seed)
    rows = np.column_stack([rng.choice([LOAD, GAUGE, STOP, STOP + 3], 1500), rng.random((1500, 4))])
    history = NO_HISTORY
    for chosen in np.array_split(rng.permutation(1500), 7):
        history = history.with_rows(rows[chosen])
    assert np.array_equal(history.rows, NO_HISTORY.with_rows(rows).rows)
    kept_s, all_s = (np.sort(table[table[:, 0] == GAUGE, 1]) for table in (history.rows, rows))
    assert 50 < len(kept_s) < len(all_s)
    assert np.array_equal(kept_s, all_s[-len(kept_s) :])


def gauge_readings(rng, sizes_kwh, drift_percent=0.3):
    used_wh = rng.uniform(1000, 8000, len(sizes_kwh))
    true_percent = used_wh / (10 * sizes_kwh)
    fall = np.round(true_percent + rng.normal(0, np.sqrt(drift_percent * true_percent)))
    return DAY_S * np.arange(len(fall)), used_wh, fall, np.ones(len(fall))


def test_the_fit_of_a_gauge_is_unbiased_and_knows_its_error():
    rng = np.random.default_rng(0)
    fits = [fit_gauge(*gauge_readings(rng, np.full(40, 37.5))) for _ in range(200)]
    scores = [(fit.log_kwh.mean - math.log(37.5)) / fit.log_kwh.sd for fit in fits]
    assert abs(np.mean(scores)) < 0.2
    assert 0.7 < np.std(scores) < 1.1
    assert np.mean([fit.drift_percent for fit in fits]) == pytest.approx(0.3, rel=0.15)


def test_the_size_follows_a_fading_battery_and_ignores_a_gauge_that_drops_out():
    time_s, used_wh, fall, step = gauge_readings(np.random.default_rng(1), np.linspace(50, 44, 128), 0.02)
    fall[[-2, -20]] = 90, -70
    assert math.exp(fit_gauge(time_s, used_wh, fall, step).log_kwh.mean) == pytest.approx(45, rel=0.03)


def test_the_size_follows_a_sudden_loss_within_a_fortnight():
    readings = gauge_readings(np.random.default_rng(2), np.repeat([50, 37.5], [100, 14]), 0.02)
    assert math.exp(fit_gauge(*readings).log_kwh.mean) < 42


def test_a_gauge_that_stands_still_tells_nothing():
    assert fit_gauge(np.arange(9.0), np.full(9, 3000.0), np.zeros(9), np.zeros(9)) is None


def stops_of(watts, temperatures_c):
    return StopSums.of(watts(temperatures_c) / 4, np.full(len(temperatures_c), 900.0), temperatures_c)


def test_standing_power_is_learned_by_weather_and_shared_within_a_type():
    heated = stops_of(lambda c: 800 + 260 * np.maximum(16 - c, 0), np.linspace(-8, 22, 30))
    for own, others in ((heated, NO_STOPS), (NO_STOPS, heated)):
        power = StandingModel(VAN, own, others)
        assert power.watts(Estimate(-5, 0)).mean == pytest.approx(800 + 260 * 21, rel=0.03)
        assert power.watts(Estimate(20, 0)).mean == pytest.approx(800, rel=0.1)
    switched_off = stops_of(np.zeros_like, np.linspace(-8, 22, 30))
    assert StandingModel(VAN, switched_off, NO_STOPS).watts(Estimate(-5, 0)).mean < 100


def test_summer_stops_leave_the_heater_on_and_unsure():
    summer = stops_of(lambda c: np.full_like(c, 600), np.linspace(17, 22, 30))
    winter_w = StandingModel(VAN, summer, NO_STOPS).watts(Estimate(-5, 0))
    assert winter_w.mean > 3000
    assert winter_w.mean + 1.645 * winter_w.sd > 6000


def test_an_unsure_temperature_is_averaged_over():
    power, rng = StandingModel(VAN, NO_STOPS, NO_STOPS), np.random.default_rng(0)
    sampled_w = [power.watts(Estimate(c, 0)).mean for c in rng.normal(15, 7, 4000)]
    assert power.watts(Estimate(15, 7)).mean == pytest.approx(np.mean(sampled_w), rel=0.02)
