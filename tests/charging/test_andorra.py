from dataclasses import replace

import numpy as np
import pytest

from tests.andorra import read_andorra
from waylore.charging.constraints import NotEnoughCharge
from waylore.charging.planner import TripPlanner
from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.routing.router import Router

VAN = replace(Vehicle.preset("van"), battery_kwh=30)


@pytest.fixture(scope="module")
def andorra(public_data):
    return read_andorra(public_data)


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
