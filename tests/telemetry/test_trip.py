import zlib
from dataclasses import replace

import numpy as np
import pytest

from tests.telemetry.drives import START_S, surging
from waylore.errors import InputError
from waylore.telemetry.trip import Trip


def test_bytes_keep_every_sample():
    trip = surging()
    again = Trip.from_bytes("a", "b", trip.to_bytes())
    np.testing.assert_array_equal(again.samples, trip.samples)


def test_the_first_stored_format_stays_readable():
    stored = b"WLT1" + zlib.compress(np.arange(18, dtype="<f8").tobytes())
    trip = Trip.from_bytes("a", "b", stored)
    names = "time_s lat lon speed_kph temperature_c payload_kg power_kw energy_kwh soc_percent"
    assert [getattr(trip, name)[0] for name in names.split()] == list(range(0, 18, 2))


@pytest.mark.parametrize("data", [b"", b"WLT9", b"WLT1junk", b"WLT1" + zlib.compress(bytes(16))])
def test_damaged_bytes_are_an_input_error(data):
    with pytest.raises(InputError, match="damaged"):
        Trip.from_bytes("a", "b", data)


def test_between_includes_both_ends():
    assert (surging().between(START_S + 3, START_S + 5).time_s - START_S).tolist() == [3, 4, 5]
    assert len(surging().between(0, 1)) == 0


def test_same_samples_forgives_only_rounding():
    trip = surging()
    assert trip.same_samples(replace(trip, lat=trip.lat.round(6), power_kw=trip.power_kw.round(2)))
    assert not trip.same_samples(replace(trip, power_kw=trip.power_kw * 1.01))
    assert not trip.same_samples(trip[1:])
