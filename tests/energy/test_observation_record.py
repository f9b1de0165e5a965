from dataclasses import replace

import numpy as np
import pytest

from tests.telemetry.drives import VAN, grid, steady, surging
from waylore.energy.observation import Observation, ObservationBatch, is_intact
from waylore.errors import InputError
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.observation import observation_of

MATCHER = Matcher(grid())
GAUGED = steady(7000, soc_percent=80 - np.arange(701) * 0.005)
SEEN = [observation_of(trip, MATCHER, VAN) for trip in (surging(), steady(900, temperature_c=3.0), GAUGED)]


def test_bytes_keep_everything_and_damage_is_noticed():
    for seen in SEEN:
        data = seen.to_bytes()
        np.testing.assert_equal(vars(Observation.from_bytes(data, VAN, seen.vehicle_id)), vars(seen))
    damaged = data[:200] + bytes([data[200] ^ 1]) + data[201:]
    assert not is_intact(damaged)
    with pytest.raises(InputError, match="damaged"):
        Observation.from_bytes(damaged, VAN, "van-1")


def test_a_batch_holds_each_trip_s_columns_end_to_end():
    batch = ObservationBatch.of(SEEN)
    np.testing.assert_equal(batch.temperature_c, [np.nan, 3, np.nan])
    for trip, seen in enumerate(SEEN):
        parts = slice(*batch.part_start[trip : trip + 2])
        np.testing.assert_equal([column[parts] for column in batch.parts], list(seen.parts))
        totals_wh = batch.energies_wh()[0][slice(*batch.energy_start[trip : trip + 2])]
        assert np.nansum(totals_wh) == seen.energy_wh
    assert len(ObservationBatch.of([]).parts.edges) == 0


def test_the_battery_s_size_comes_in_only_when_it_is_read():
    small = observation_of(GAUGED, MATCHER, replace(VAN, battery_kwh=10))
    assert small.to_bytes() == SEEN[2].to_bytes()
    assert (small.energy_wh, SEEN[2].energy_wh) == pytest.approx((350, 1750))
