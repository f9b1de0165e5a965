from dataclasses import replace

import numpy as np
import pytest

from tests.telemetry.drives import VAN, grid, steady, trip_of
from waylore.routing.router import Router
from waylore.telemetry.itinerary import itinerary_of
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.trip import TripRejected


def forecast(network, trip):
    itinerary = itinerary_of(trip, Matcher(network), VAN)
    return itinerary.forecast(Router(network, VAN).predict(itinerary.edges, **itinerary.keywords))


@pytest.mark.parametrize("slope", [None, 0.03])
def test_a_missing_street_is_still_predicted(slope):
    whole = forecast(grid(slope=slope), steady())
    missing = [((c, 0), (c + 1, 0)) for c in (3, 4, 5)] + [((c + 1, 0), (c, 0)) for c in (3, 4, 5)]
    holed = forecast(grid(slope=slope, without=missing), steady())
    assert holed.length_m == pytest.approx(2000, rel=0.02)
    assert holed.energy_wh == pytest.approx(whole.energy_wh, rel=0.05)
    assert holed.high_wh - holed.low_wh > whole.high_wh - whole.low_wh


def test_a_gap_in_the_log_is_predicted_but_not_compared():
    trip = steady(5000)
    holed = trip[np.r_[:100, 400:501]]
    assert forecast(grid(), holed) == pytest.approx(forecast(grid(), trip))
    whole, part = (itinerary_of(each, Matcher(grid()), VAN) for each in (trip, holed))
    assert (whole.is_complete, part.is_complete, whole.measured_wh) == (True, False, pytest.approx(1250))


def test_nothing_measured_enters_a_prediction():
    trip = steady()
    slow = replace(trip, time_s=trip.start_s + 70 * np.arange(len(trip)), speed_kph=trip.soc_percent)
    assert forecast(grid(), replace(slow, power_kw=trip.soc_percent)) == forecast(grid(), trip)


def test_a_trip_mostly_off_the_map_is_refused():
    time_s = np.arange(600.0)
    with pytest.raises(TripRejected, match=r"Only 1\d% of its 6\.\d km"):
        forecast(grid(), trip_of(time_s, 0, 10 * time_s))
