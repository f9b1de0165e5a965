from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

import waylore as wl
from tests.routing.towns import VAN, grid_town
from waylore.energy.physics import edge_energy_wh, edge_loss_wh

TOWN = grid_town(14)
LIMIT_S = TOWN.length_m * 3.6 / TOWN.speed_kph


def true_energy_wh(vehicle=VAN, network=TOWN):
    """The physics, with a third more loss, and as much again at signals."""
    return edge_energy_wh(network, vehicle) + edge_loss_wh(network, vehicle) * (0.3 + network.signals)


def routes(router, count, seed=0, **conditions):
    for ends in np.random.default_rng(seed).choice(router.network.n_nodes, (count, 2)):
        yield router.route(*ends, **conditions)


def error_share(estimate, truth, scale):
    return np.abs(estimate - truth).sum() / scale.sum()


def test_undriven_roads_and_a_new_vehicle_gain_from_other_trips():
    router, rng, truck = wl.Router(TOWN, VAN, seed=0), np.random.default_rng(0), wl.Vehicle.preset("truck")
    for route in routes(router, 25):
        router.observe(route, rng.normal(true_energy_wh()[route.edges], 2))
    for vehicle in (VAN, truck):
        estimates, truth_wh = router.edge_estimates(vehicle=vehicle), true_energy_wh(vehicle)
        unseen = estimates.samples == 0
        assert unseen.mean() > 0.5
        untrained_wh = wl.Router(TOWN, VAN).edge_estimates(vehicle=vehicle).energy_wh
        before, after = (np.abs(wh - truth_wh)[unseen].sum() for wh in (untrained_wh, estimates.energy_wh))
        assert after < 0.6 * before
        if vehicle is VAN:
            assert after < np.abs(estimates.physics_wh - truth_wh)[unseen].sum() / 3


def test_learns_temperature_payload_hour_and_each_vehicles_thirst():
    rng, loss_wh = np.random.default_rng(1), edge_loss_wh(TOWN, VAN)

    def truth(vehicle_id, payload_kg, temperature_c, departure):
        is_rush = departure.weekday() < 5 and departure.hour == 8
        energy_wh = true_energy_wh(replace(VAN, mass_kg=VAN.mass_kg + payload_kg))
        energy_wh += loss_wh * (0.2 * (vehicle_id == "thirsty") + 0.25 * is_rush)
        return energy_wh + 250 * max(10 - temperature_c, 0) * LIMIT_S / 3600, LIMIT_S * (1.2 + 0.6 * is_rush)

    router = wl.Router(TOWN, VAN, seed=0)
    for day, route in enumerate(routes(router, 500)):
        trip = {
            "vehicle_id": str(rng.choice(["thirsty", "usual"])),
            "payload_kg": rng.uniform(0, 1000),
            "temperature_c": rng.uniform(-12, 22),
            "departure": datetime(2025, 1, 1, rng.choice([8, 13, 21])) + timedelta(days=day // 4),
        }
        energy_wh, time_s = (values[route.edges] for values in truth(**trip))
        router.observe(route, rng.normal(energy_wh, 2), duration_s=time_s * rng.lognormal(0, 0.1), **trip)
    for case in [("thirsty", 900, -10, datetime(2025, 5, 5, 8)), ("usual", 0, 20, datetime(2025, 5, 4, 8))]:
        trip = dict(zip(["vehicle_id", "payload_kg", "temperature_c", "departure"], case, strict=True))
        route, (energy_wh, time_s) = router.route(0, TOWN.n_nodes - 1, explore=False, **trip), truth(*case)
        assert route.energy_wh == pytest.approx(energy_wh[route.edges].sum(), rel=0.06)
        assert route.duration_s == pytest.approx(time_s[route.edges].sum(), rel=0.08)


@pytest.mark.parametrize("trip_sd", [0.0, 0.15])
@pytest.mark.parametrize("totals", [False, True])
def test_the_interval_holds_nine_trips_in_ten_early_and_late(trip_sd, totals):
    held = []
    for seed in range(5):
        world, rng = wl.town_world(TOWN, VAN, seed), np.random.default_rng(seed)
        router, loss_wh = wl.Router(TOWN, VAN, seed=seed), edge_loss_wh(TOWN, VAN)
        for route in routes(router, 600, seed):
            energy_wh = rng.normal(world.energy_wh, world.energy_sd_wh) + rng.normal(0, trip_sd) * loss_wh
            driven_wh = energy_wh[route.edges]
            held.append(route.low_wh <= driven_wh.sum() <= route.high_wh)
            router.observe(route, driven_wh.sum() if totals else driven_wh)
    by_trip = np.reshape(held, (5, 600))
    assert 0.85 <= by_trip[:, :150].mean() <= 0.95
    assert 0.85 <= by_trip[:, -300:].mean() <= 0.95


def test_totals_over_stretches_and_partly_driven_edges_teach_the_level():
    router, truth_wh = wl.Router(TOWN, VAN, seed=0), true_energy_wh()
    for route in routes(router, 150):
        if len(route.edges) > 3:
            fractions, stretch = np.ones(len(route.edges)), np.arange(len(route.edges)) // 3
            fractions[[0, -1]] = 0.4
            totals_wh = np.bincount(stretch, fractions * truth_wh[route.edges])
            router.observe(
                route.edges, totals_wh.round(-1), fractions=fractions, stretch=stretch, extra_sd_wh=3
            )
    estimates = router.edge_estimates()
    assert error_share(estimates.energy_wh, truth_wh, estimates.loss_wh) < 0.08


def test_a_map_without_heights_learns_its_hills_for_undriven_roads():
    router, truth_wh = wl.Router(grid_town(14, hills_m=None), VAN, seed=0), true_energy_wh()
    for route in routes(router, 80):
        router.observe(route, truth_wh[route.edges])
    estimates = router.edge_estimates()
    unseen = (estimates.samples == 0) & (estimates.samples[TOWN.reverse] == 0)
    assert unseen.sum() > 50
    rise_m = TOWN.elevation_m[TOWN.head] - TOWN.elevation_m[TOWN.tail]
    assert np.corrcoef(estimates.energy_wh[unseen], rise_m[unseen])[0, 1] > 0.6


def test_evidence_fades_with_the_dates_of_later_trips():
    router, truth_wh, start = wl.Router(TOWN, VAN), true_energy_wh(), datetime(2024, 1, 1, 12)
    for _ in range(30):
        router.observe([5], truth_wh[[5]], departure=start)
    fresh_wh = router.edge_estimates().sd_wh[5]
    router.observe([300], truth_wh[[300]], departure=start + timedelta(days=700))
    assert router.edge_estimates().sd_wh[5] > 1.4 * fresh_wh


@pytest.mark.parametrize("world_name", ["luxembourg", "monaco"])
def test_wastes_a_third_of_what_the_thesis_does(public_data, world_name):
    folder = public_data / "worlds" / world_name
    network = wl.read_network(folder)
    truth = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)
    world = wl.RoadWorld(network, VAN, *truth[:, 1:].T)
    pooled, thesis = (
        wl.simulate_routes(wl.Router(network, VAN, seed=0, **options), world, horizon=2000, seed=0).regret[-1]
        for options in ({}, {"model": "rectified", "policy": "thompson"})
    )
    assert thesis > 3 * pooled


@pytest.mark.parametrize("n_edges", [2, 12])
def test_a_route_that_is_always_dearer_is_not_put_down_to_unlucky_trips(n_edges):
    first, second = np.arange(n_edges), np.arange(n_edges, 2 * n_edges)
    tail, head = np.r_[first, 0, second[1:]], np.r_[first + 1, second[1:], n_edges]
    router = wl.Router(wl.build_network(tail=tail, head=head, length_m=2000 / n_edges, speed_kph=50), VAN)
    for _ in range(30 if n_edges > 2 else 80):  # With two edges, only repetition tells them from the trip.
        router.observe(first, np.full(n_edges, 650 / n_edges))
        router.observe(second, np.full(n_edges, 325 / n_edges))
    assert router.predict(first).energy_wh == pytest.approx(650, rel=0.05)
    assert router.predict(second).energy_wh == pytest.approx(325, rel=0.08)


def test_frost_is_never_predicted_to_save_energy():
    router, truth_wh, loss_wh = wl.Router(TOWN, VAN, seed=0), true_energy_wh(), edge_loss_wh(TOWN, VAN)
    for number, route in enumerate(routes(router, 200)):
        is_cool = number % 2
        energy_wh = truth_wh - 0.15 * is_cool * loss_wh
        router.observe(route, energy_wh[route.edges], temperature_c=12 if is_cool else 18)
    mild_wh, frost_wh = (router.predict(route, temperature_c=celsius).energy_wh for celsius in (18, -10))
    assert frost_wh >= 0.98 * mild_wh
