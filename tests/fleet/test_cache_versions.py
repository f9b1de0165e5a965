"""Stores cache what the matcher and the model made of each trip, and trust that until a version rises.

If one of these tests fails after a deliberate change, raise that version and put in the new figures.
"""

from datetime import datetime, timedelta

import numpy as np
import pytest

import waylore as wl
from tests.routing.towns import VAN, grid_town
from tests.telemetry.drives import grid, trip_of
from waylore.fleet.matching import MATCHING_VERSION
from waylore.routing.cost_models import SNAPSHOT_VERSION
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.observation import observation_of

# fmt: off
MATCHED = {2: [4263, 0.391037, 44.1149, 5935.93, 240, 240, 3199.85, 0, 501.632, 0, 1280.44]}
LEARNED = {4: [254.378, 196.237, 330.568, 100.97, 110.434, 37.0715, 13.2631, 16.165, 237.879, 185.303,
    290.456, 102.092, 113.824, 33.7743, 9.66333, 16.0872]}
# fmt: on


def waves(count, phase):
    """Irregular numbers between -1 and 1, which no change to NumPy's generators can alter."""
    return np.sin(phase + np.arange(count) ** 2)


def matched_figures():
    time_s = np.arange(0.0, 240, 2)
    speed_mps = 7 + 6 * np.sin(time_s / 9)
    along_m = 60 + np.cumsum(2 * speed_mps)
    east_m, north_m = np.minimum(along_m, 1200), np.maximum(along_m - 1200, 0)
    channels = {"speed_kph": 3.6 * speed_mps, "power_kw": 9 + 12 * np.cos(time_s / 9)}
    trip = trip_of(time_s, east_m + 5 * waves(120, 1), north_m + 5 * waves(120, 2), **channels)
    seen = observation_of(trip, Matcher(grid(slope=0.01)), VAN)
    columns = *seen.parts, *seen.energies, *seen.times
    return [column @ np.arange(1, len(column) + 1) for column in columns]


def learned_figures():
    figures, start = [], datetime(2025, 1, 6, 7)
    for hills_m in (8.0, None):
        network = grid_town(8, hills_m=hills_m)
        router, plain, length_m = (
            wl.Router(network, VAN),
            wl.Router(network, VAN, model="loss"),
            network.length_m,
        )
        for number in range(60):
            edges = plain.route(number, (number + 27) % 64, explore=False).edges
            cost = length_m[edges] * (
                1 + 0.5 * waves(len(length_m), 0)[edges] + 0.2 * waves(len(edges), number)
            )
            trip = {"vehicle_id": "abc"[number % 3], "departure": start + timedelta(hours=7 * number)}
            energy_wh = 0.3 * (cost if number % 5 else cost.sum())
            router.observe(edges, energy_wh, duration_s=cost / 7, temperature_c=number % 25, **trip)
        route = router.predict(edges, temperature_c=-2, payload_kg=300, **trip)
        estimates = router.edge_estimates()
        figures += [route.energy_wh, route.low_wh, route.high_wh, route.duration_s, route.high_s]
        figures += [estimates.loss_wh.mean(), estimates.sd_wh.mean(), estimates.duration_s.mean()]
    return figures


def test_the_matcher_changes_only_with_its_version():
    assert matched_figures() == pytest.approx(MATCHED[MATCHING_VERSION], rel=1e-4, abs=1e-6)


def test_the_model_changes_only_with_its_version():
    assert learned_figures() == pytest.approx(LEARNED[SNAPSHOT_VERSION], rel=1e-3)
