import numpy as np
import pytest

from tests.charging.simulation import VAN, read_andorra, simulate
from waylore.charging.constraints import NotEnoughCharge
from waylore.charging.planner import TripPlanner
from waylore.charging.stations import Station
from waylore.routing.router import Router


@pytest.fixture(scope="module")
def andorra(public_data):
    return read_andorra(public_data)


@pytest.mark.parametrize("trips_learned", [0, 30, 150])
def test_plans_at_95_percent_keep_the_reserve(andorra, trips_learned):
    stops, claimed, kept = simulate(andorra, trips_learned, plans=60, seed=7).T
    assert np.count_nonzero(stops) > 30
    assert claimed.min() >= 0.95
    assert kept.mean() >= 0.95


def short_trips(network, count):
    """Plans for trips that are 1 kWh short without a stop, among 25 stations of 22 kW."""
    router, rng = Router(network, VAN, seed=0), np.random.default_rng(0)
    sites = rng.choice(router.connected_nodes, 25, replace=False)
    planner = TripPlanner(
        router, [Station(str(at), network.lat[at], network.lon[at], 22) for at in sites], seed=0
    )
    while count:
        ends = rng.choice(router.connected_nodes, 2, replace=False)
        with pytest.raises(NotEnoughCharge) as caught:
            TripPlanner(router, []).plan(*ends, soc_percent=0)
        if (caught.value.needed_soc_percent or 0) > 35:
            count -= 1
            yield planner.plan(*ends, soc_percent=100 * (caught.value.missing_kwh - 1) / VAN.battery_kwh)


def test_a_trip_short_by_one_kwh_gets_a_stop_of_minutes(andorra):
    for plan in short_trips(andorra, 15):
        (stop,) = plan.stops
        assert stop.energy_kwh < 2.5
        assert stop.duration_s < 10 * 60
