import numpy as np
import pytest

from waylore.charging.risk import Stretch


def kept_share(stretch, own_sd_wh, shared_wh, departure_wh, rng):
    errors_wh = (
        rng.normal(size=(40_000, len(own_sd_wh))) * own_sd_wh + rng.normal(size=(40_000, 1)) * shared_wh
    )
    charge_wh, kept = departure_wh, True
    for step_wh in (np.diff(stretch.energy_wh) + errors_wh).T:
        charge_wh = np.minimum(charge_wh - step_wh, stretch.battery_wh)
        kept = kept & (charge_wh >= stretch.floor_wh[0])
    return kept.mean()


def stretch_of(steps_wh, own_sd_wh, shared_wh, battery_wh):
    sd_wh = np.sqrt(np.cumsum(own_sd_wh**2) + np.cumsum(shared_wh) ** 2)
    floor_wh = np.full(len(steps_wh) + 1, 1000.0)
    return Stretch(np.append(0, np.cumsum(steps_wh)), np.append(0, sd_wh), floor_wh, battery_wh)


@pytest.mark.parametrize("seed", range(12))
def test_the_least_safe_charge_is_safe_and_tight_in_monte_carlo(seed):
    rng = np.random.default_rng(seed)
    steps_wh = 300 + np.repeat(rng.normal(0, 900, 6), 3)
    own_sd_wh, shared_wh = np.full(18, rng.uniform(10, 80)), np.full(18, rng.uniform(10, 50))
    stretch = stretch_of(steps_wh, own_sd_wh, shared_wh, 60_000.0)
    departure_wh = stretch.least_departure_wh(0.95)
    kept = kept_share(stretch, own_sd_wh, shared_wh, departure_wh, rng)
    assert kept > 0.946
    assert kept < 0.97 or departure_wh == 1000


def test_two_passes_are_riskier_than_either():
    own_sd_wh, shared_wh = np.array([300.0, 300, 300]), np.zeros(3)
    stretch = stretch_of(np.array([5000, -3000, 2640]), own_sd_wh, shared_wh, 60_000.0)
    kept = kept_share(stretch, own_sd_wh, shared_wh, 6495.0, np.random.default_rng(0))
    assert kept < 0.93
    assert stretch.probability(6495.0) == pytest.approx(kept, abs=0.004)


def test_a_battery_that_fills_on_the_way_forgets_the_error_before():
    own_sd_wh, shared_wh = np.array([600.0, 400]), np.zeros(2)
    stretch = stretch_of(np.array([-5000, 8400]), own_sd_wh, shared_wh, 10_000.0)
    kept = kept_share(stretch, own_sd_wh, shared_wh, 9000.0, np.random.default_rng(0))
    assert stretch.probability(9000.0) == pytest.approx(kept, abs=0.004)
