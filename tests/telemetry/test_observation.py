from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.telemetry.drives import COLUMNS, VAN, grid, steady, surging, trip_of
from waylore.routing.router import Router
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.observation import observation_of
from waylore.telemetry.trip import Trip, TripRejected

GRID = grid()
MATCHER = Matcher(GRID)
ROUTER = Router(GRID, VAN)


def observe(trip, matcher=MATCHER):
    return observation_of(trip, matcher, VAN)


def wh_per_block(observation):
    values = observation.keywords
    return values["energy_wh"] / np.bincount(values["stretch"], values["fractions"])


def blocks(observation):
    return (GRID.tail[observation.edges] % COLUMNS).tolist()


def held(values, samples):
    return values[np.arange(len(values)) // samples * samples]


def test_each_edge_gets_its_own_energy_and_time():
    time_s = np.arange(101.0)
    observation = observe(trip_of(time_s, 10 * time_s, speed_kph=36, power_kw=0.18 * time_s))
    assert blocks(observation) == [0, 1, 2, 3, 4]
    np.testing.assert_allclose(observation.keywords["energy_wh"], [10, 30, 50, 70, 90], atol=0.1)
    np.testing.assert_allclose(observation.keywords["duration_s"], 20, atol=0.05)


@pytest.mark.parametrize("has_speed", [True, False])
def test_kinetic_energy_is_taken_out(has_speed):
    trip = surging(2100)
    observation = observe(trip if has_speed else replace(trip, speed_kph=trip.soc_percent))
    np.testing.assert_allclose(wh_per_block(observation)[1:-1], 50, atol=1 if has_speed else 3)


def test_a_descent_keeps_its_negative_energy():
    for network in (grid(slope=-0.1), GRID):
        observation = observe(surging(slope=-0.1), Matcher(network))
        np.testing.assert_allclose(wh_per_block(observation), 50 - 2400 * 9.81 * 20 / 3600, atol=1.5)
    assert observe(steady(power_kw=-10.0), Matcher(grid(slope=-0.1))).energy_wh < -500


@pytest.mark.parametrize(
    "channels",
    [
        {"energy_kwh": 1234 + np.arange(201) * 0.0025},
        {"soc_percent": 80 - np.arange(201) * 0.005},
        {"power_kw": np.where(np.arange(201) % 4, np.nan, 9.0)},
        {"power_kw": 0.0, "energy_kwh": np.arange(201) * 0.0025},
        {"energy_kwh": (900 + np.arange(201) * 0.0025) % 900.26},
    ],
    ids=["total", "charge", "slow power", "dead power", "total that is reset"],
)
def test_every_kind_of_energy_column(channels):
    np.testing.assert_allclose(wh_per_block(observe(steady(**channels))), 50, rtol=0.01)


@given(st.sampled_from([1, 3, 10, 30]), st.booleans(), st.integers(0, 2**32))
def test_repeated_positions_lose_no_energy(samples, has_speed, seed):
    trip = steady(2400, power_kw=np.random.default_rng(seed).uniform(0, 20, 241))
    trip = replace(
        trip, lon=held(trip.lon, samples), speed_kph=trip.speed_kph if has_speed else trip.soc_percent
    )
    observation = observe(trip)
    assert blocks(observation) == list(range(12))
    assert observation.energy_wh == pytest.approx(np.trapezoid(trip.power_kw) / 3.6, rel=1e-3)
    assert observation.keywords["duration_s"].sum() == pytest.approx(240)


def test_a_row_every_30_s_is_learned_over_stretches():
    observation = observe(steady(6000)[::30])
    assert blocks(observation) == list(range(30))
    assert 3 <= len(observation.keywords["energy_wh"]) <= 7
    np.testing.assert_allclose(wh_per_block(observation), 50, rtol=0.01)


def test_whole_percent_gives_totals_with_the_rounding_as_noise():
    totals = []
    for start_percent in np.arange(80, 81, 0.1) + 0.025:
        observation = observe(steady(7000, soc_percent=np.round(start_percent - np.arange(701) * 0.005)))
        assert len(observation.keywords["energy_wh"]) <= 2
        variance = 1 / 6 + 0.03 * observation.keywords["energy_wh"] / 500  # Rounding, and the gauge.
        np.testing.assert_allclose(observation.keywords["extra_sd_wh"], 500 * np.sqrt(variance), rtol=0.01)
        np.testing.assert_allclose(observation.keywords["duration_s"], 20, rtol=0.01)
        totals.append(observation.energy_wh)
    assert np.mean(totals) == pytest.approx(1750)
    assert observe(steady(600, soc_percent=80.0)).energy_wh == 0


@pytest.mark.parametrize("kind", ["no rows", "no positions", "frozen position", "leap"])
def test_a_gap_of_kilometres_teaches_only_its_sides(kind):
    trip, rows = steady(5000), np.arange(501)
    in_gap = (rows > 100) & (rows < 400)
    trip = {
        "no rows": trip[~in_gap],
        "no positions": replace(trip, lon=np.where(in_gap, np.nan, trip.lon)),
        "frozen position": replace(trip, lon=np.where(in_gap, trip.lon[100], trip.lon)),
        "leap": replace(trip[~in_gap], time_s=trip.time_s[: (~in_gap).sum()]),
    }[kind]
    observation = observe(trip)
    assert blocks(observation) == [0, 1, 2, 3, 4, 20, 21, 22, 23, 24]
    np.testing.assert_allclose(wh_per_block(observation), 50, rtol=0.01)


def with_stop(stop_s, stop_kw, *, has_speed=True):
    """Ten blocks, and a stop in the middle of the fifth."""
    speed_mps = np.repeat([10.0, 0.0, 10.0], [90, stop_s, 111])
    east_m = np.cumsum(speed_mps) - speed_mps
    speed_kph = 3.6 * speed_mps if has_speed else np.nan
    return trip_of(
        np.arange(len(east_m)), east_m, speed_kph=speed_kph, power_kw=np.where(speed_mps, 9, stop_kw)
    )


@pytest.mark.parametrize("has_speed", [True, False])
@pytest.mark.parametrize(("stop_s", "stop_kw"), [(1200, 4.0), (1800, -50.0), (60, -50.0)])
def test_parking_and_charging_are_not_the_roads(stop_s, stop_kw, has_speed):
    observation = observe(with_stop(stop_s, stop_kw, has_speed=has_speed))
    assert observation.length_m > 1850
    assert observation.energy_wh / observation.length_m == pytest.approx(0.25, rel=0.03)
    assert observation.keywords["duration_s"].sum() < 205


def test_a_wait_in_traffic_is_the_roads():
    energy_wh = observe(with_stop(72, 2.0)).keywords["energy_wh"]
    np.testing.assert_allclose(energy_wh, [50] * 4 + [90] + [50] * 5, atol=0.5)


def test_no_energy_is_integrated_across_a_break():
    trip = with_stop(100, 9.0)
    observation = observe(trip[(trip.speed_kph > 0)])
    assert observation.energy_wh / observation.length_m == pytest.approx(0.25, rel=0.01)
    assert observation.length_m > 1900


@pytest.mark.parametrize(
    ("trip", "reason"),
    [
        (replace(surging(), power_kw=-surging().power_kw), "opposite sign"),
        (replace(surging(), power_kw=-surging(slope=-0.1).power_kw), "opposite sign"),
        (steady(power_kw=-40.0), "opposite sign"),
        (steady(power_kw=-40.0)[::30], "opposite sign"),
        (steady(energy_kwh=40 - np.arange(201) * 0.01), "opposite sign"),
        (steady(power_kw=900.0), "watts"),
        (steady(energy_kwh=np.arange(201) * 2.5), "Wh, not kWh"),
        (steady(power_kw=0.009), "unit wrong"),
        (steady(power_kw=0.0), "sensor dead"),
        (steady(soc_percent=0.8 - np.arange(201) * 5e-5), "fraction"),
        (steady(8000)[::200], "every 150 s"),
        (replace(steady(), time_s=steady().time_s[0] + np.arange(201) / 100), "km/h"),
    ],
)
def test_what_cannot_be_true_is_refused_with_its_cause(trip, reason):
    with pytest.raises(TripRejected, match=reason):
        observe(trip)


@pytest.mark.parametrize(("slope", "power_kw"), [(-0.02, 0.05), (-0.03, -0.05), (-0.08, 0.0), (0.0, 50.0)])
def test_rolling_downhill_and_heavy_going_are_learned(slope, power_kw):
    observation = observe(steady(power_kw=power_kw), Matcher(grid(slope=slope)))
    assert observation.energy_wh == pytest.approx(power_kw * 200 / 3.6, abs=0.1)


def test_a_last_position_that_is_not_yet_overdue_is_no_halt():
    trip = steady(power_kw=9.0, speed_kph=np.nan)
    assert observe(replace(trip, lon=held(trip.lon, 30))).energy_wh == pytest.approx(500, abs=1)


def test_conditions_are_local():
    trip = steady(power_kw=9.0, temperature_c=np.linspace(0, 10, 201), payload_kg=300.0)
    keywords = observation_of(trip, MATCHER, VAN, "Asia/Tokyo").keywords
    assert (keywords["vehicle_id"], keywords["payload_kg"], keywords["departure"].hour) == ("van-1", 300, 17)
    assert keywords["temperature_c"] == pytest.approx(5)


def test_a_router_learns_from_it():
    router, observation = Router(GRID, VAN), observe(steady(power_kw=12.0))
    for _ in range(20):
        router.observe(observation.edges, **observation.keywords)
    route = router.predict(observation.edges, vehicle_id="van-1")
    assert route.energy_wh == pytest.approx(12 * 200 / 3.6, rel=0.1)


@given(st.integers(0, 2**32))
def test_any_damage_gives_a_rejection_or_something_a_router_takes(seed):
    rng = np.random.default_rng(seed)
    trip = with_stop(int(rng.choice([0, 30, 400])), rng.choice([2.0, -40.0]))
    used_kwh = np.cumsum(trip.power_kw) / 3600
    samples = replace(
        trip, energy_kwh=used_kwh.round(rng.integers(4)), soc_percent=(80 - 2 * used_kwh).round()
    ).samples
    samples[1:3] += rng.normal(0, rng.choice([0, 5e-5, 3e-4]), (2, len(trip)))
    for channel in samples[1:]:
        channel[rng.random(len(trip)) < rng.choice([0, 0, 0, 0.5, 0.98, 1])] = np.nan
    damaged = Trip("a", "b", *samples)[rng.random(len(trip)) < rng.choice([1, 0.3, 0.03])]
    try:
        observation = observe(damaged)
    except TripRejected:
        return
    ROUTER.observe(observation.edges, **observation.keywords)
    assert observation.keywords["duration_s"].min() >= 0
    assert np.isfinite(observation.energy_wh)
