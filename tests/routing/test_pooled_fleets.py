"""The pooled model with several vehicles, dates and turns."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest

import waylore as wl
from tests.routing.towns import VAN, grid_town, two_way
from waylore.energy.physics import edge_energy_wh, edge_loss_wh

TOWN, START = grid_town(12, hills_m=10), datetime(2025, 3, 3, 7)
LIMIT_S = TOWN.length_m * 3.6 / TOWN.speed_kph


@pytest.fixture(scope="module")
def paths():
    router, rng = wl.Router(TOWN, VAN), np.random.default_rng(0)
    found = [router.route(*rng.choice(TOWN.n_nodes, 2), explore=False).edges for _ in range(300)]
    return [edges for edges in found if len(edges) >= 8]


def true_wh(vehicle=VAN, factor=1.0):
    loss_wh = edge_loss_wh(TOWN, vehicle)
    return edge_energy_wh(TOWN, vehicle) + loss_wh * (factor * (1.6 + 0.5 * TOWN.signals) - 1)


def drive(router, paths, vehicle_id, energy_wh, days=0.0, seed=0):
    rng = np.random.default_rng(seed)
    for number, edges in enumerate(paths):
        trip = {"vehicle_id": vehicle_id, "departure": START + timedelta(days + number / 3)}
        noise_wh = (rng.normal(0, 0.06) + rng.normal(0, 0.15, len(edges))) * edge_loss_wh(TOWN, VAN)[edges]
        router.observe(edges, energy_wh[edges] + noise_wh, **trip)


def loss_wh(router, paths, **conditions):
    return np.array([router.predict(edges, **conditions).loss_wh for edges in paths[-20:]])


def trained(paths):
    router = wl.Router(TOWN, VAN)
    for number, name in enumerate("abc"):
        drive(router, paths[20 * number :][:20], name, true_wh(), seed=number)
    return router


def test_a_truck_among_vans_is_learned_as_itself_and_harms_no_van(paths):
    router, truck = trained(paths), wl.Vehicle.preset("truck")
    before = router.predict(paths[-1], vehicle_id="a")
    drive(router, paths[60:120], "truck", true_wh(truck))
    after = router.predict(paths[-1], vehicle_id="a")
    assert after.loss_wh == pytest.approx(before.loss_wh, rel=0.05)
    assert after.sd_wh < 1.2 * before.sd_wh
    assert router.vehicle_factor("truck").is_too_high
    routes = [router.predict(edges, vehicle_id="truck") for edges in paths[-40:]]
    assert np.mean([true_wh(truck)[route.edges].sum() <= route.high_wh for route in routes]) >= 0.9
    assert min(route.loss_wh for route in routes) > 0


def test_a_sensor_that_reads_a_third_is_reported_and_lowers_nothing(paths):
    router = trained(paths)
    before = {name: loss_wh(router, paths, vehicle_id=name) for name in ("weak", "a")}
    drive(router, paths[60:80], "weak", true_wh() / 3)
    factor = router.vehicle_factor("weak")
    assert factor.is_too_low
    assert 0.25 < factor.factor < 0.45
    for name, expected_wh in before.items():
        ratios = loss_wh(router, paths, vehicle_id=name) / expected_wh
        assert 0.97 < ratios.min() < ratios.max() < 1.06


def test_the_order_of_uploads_hardly_moves_any_vehicles_level(paths):
    uploads = [("a", 1.0, 0), ("b", 1.2, 100), ("c", 0.85, 30), ("a", 1.1, 200)]
    results = []
    for order in ([0, 1, 2, 3], [3, 2, 1, 0], [1, 3, 0, 2]):
        router = wl.Router(TOWN, VAN)
        for number in order:
            name, factor, days = uploads[number]
            drive(router, paths[25 * number :][:25], name, true_wh(factor=factor), days, number)
        asked = ({"vehicle_id": name, "departure": START + timedelta(210)} for name in ("a", "b", "new"))
        results.append([loss_wh(router, paths, **conditions).mean() for conditions in asked])
    assert (np.ptp(results, axis=0) < 0.03 * np.mean(results, axis=0)).all()


def test_a_dear_morning_raises_that_afternoon_but_hardly_the_next_week(paths):
    router, morning = trained(paths), START + timedelta(10)

    def predictions():
        moments = (morning + timedelta(hours=3), morning + timedelta(7, hours=3))
        return np.array([loss_wh(router, paths, vehicle_id="a", departure=at).sum() for at in moments])

    before = predictions()
    for edges in paths[60:63]:
        router.observe(edges, true_wh(factor=1.15)[edges], vehicle_id="a", departure=morning)
    today, next_week = predictions() / before - 1
    assert today > 1.3 * next_week > 0


def test_turns_are_learned_by_kind_and_never_as_a_gain(paths):
    for turn_s in (12.0, -3.0):
        router = wl.Router(TOWN, VAN)
        for edges in paths[:100]:
            turns = np.append(np.abs(np.diff(np.abs(TOWN.head - TOWN.tail)[edges])) > 0, False)
            router.observe(edges, duration_s=LIMIT_S[edges] + turn_s * turns)
        straight, bent = np.arange(24, 28), np.array([24, 25, 26, 38])
        times_s = []
        for nodes in (straight, bent):
            edges = [np.flatnonzero((TOWN.tail == a) & (TOWN.head == b))[0] for a, b in pairwise(nodes)]
            parts_s = [router.predict([edge]).duration_s for edge in edges]
            times_s.append(router.predict(edges).duration_s - sum(parts_s))
        assert min(times_s) > -1e-3
        assert times_s[1] - times_s[0] == pytest.approx(max(turn_s, 0.0), abs=3.0)


def line(**more):
    return wl.build_network(**two_way(list(pairwise(range(9)))), length_m=250, **more)


def test_signals_cost_time_and_energy_before_any_learning():
    plain, lit = (wl.Router(line(speed_kph=50, traffic_signal=on), VAN).route(0, 8) for on in (False, True))
    assert lit.duration_s > plain.duration_s + 8 * 5
    assert lit.energy_wh > 1.1 * plain.energy_wh


def test_a_top_speed_under_the_limit_takes_longer_and_less_energy():
    router = wl.Router(line(speed_kph=120), VAN)
    free, slow = (router.route(0, 8, vehicle=replace(VAN, top_speed_kph=kph)) for kph in (130, 60))
    assert free.duration_s < 2000 * 3.6 / 60 <= slow.duration_s
    assert slow.energy_wh < 0.8 * free.energy_wh


def test_the_time_interval_holds_nine_skewed_trips_in_ten(paths):
    router, rng, held = wl.Router(TOWN, VAN), np.random.default_rng(0), []
    for edges in paths * 4:
        route, waits_s = router.predict(edges), rng.exponential(20, len(edges)) * TOWN.signals[edges]
        time_s = LIMIT_S[edges] * rng.lognormal(0.2, 0.1) + waits_s
        held.append(route.low_s <= time_s.sum() <= route.high_s)
        router.observe(edges, duration_s=time_s)
    assert 0.85 <= np.mean(held) <= 0.95


def test_a_copy_learns_apart(paths):
    router = trained(paths)
    before, twin = router.snapshot(), router.copy()
    drive(twin, paths[60:70], "d", true_wh(factor=1.3))
    np.testing.assert_equal(router.snapshot(), before)
    assert twin.vehicle_factor("d").factor > 1.1
