from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import waylore as wl
from tests.routing.towns import VAN, grid_town
from waylore.energy.basis import N_BASIS, fill_loss_weights, physics_basis
from waylore.energy.physics import edge_loss_wh
from waylore.roads.build import Shapes


def road(heights_m):
    """One kilometre at 36 km/h, through evenly spaced heights."""
    lat = np.linspace(0, 0.009, len(heights_m))
    shapes = Shapes(np.array([0, len(lat)]), lat, 0 * lat, np.array(heights_m, dtype=float))
    ends_m = [heights_m[0], heights_m[-1]]
    return wl.build_network(
        tail=[0],
        head=[1],
        lat=lat[[0, -1]],
        lon=[0, 0],
        elevation_m=ends_m,
        length_m=1000,
        speed_kph=36,
        shapes=shapes,
    )


# By hand, for the van over 1 km at 10 m/s: drag 0.6 * 3.6 * 0.36 * 100 = 77.76 N, weight 23,544 N,
# rolling 258.984 N on the level and 258.660 N on a 5% slope, and 41.667 Wh of auxiliary energy.
@pytest.mark.parametrize(
    ("heights_m", "energy_wh"),
    [
        ([0, 0], 336.744 / 3.6 / 0.88 + 41.667),
        ([0, 50], (1177.2 + 336.420) / 3.6 / 0.88 + 41.667),
        ([50, 0], (-1177.2 + 336.420) / 3.6 * 0.65 + 41.667),
        ([0, 25, 0], ((1177.2 + 336.420) / 0.88 + (-1177.2 + 336.420) * 0.65) / 7.2 + 41.667),
    ],
)
@pytest.mark.parametrize("model", ["loss", "rectified"])
def test_energy_matches_cases_worked_by_hand(heights_m, energy_wh, model):
    assert wl.Router(road(heights_m), VAN, model=model).route(0, 1).energy_wh == pytest.approx(
        energy_wh, abs=0.01
    )


@given(st.integers(0, 1000), st.floats(0.5, 1), st.floats(0, 1), st.floats(300, 40_000))
def test_loss_is_never_negative_and_its_sums_give_it_exactly(seed, drive, regen, mass_kg):
    network = grid_town(4, seed, hills_m=30)
    vehicle = replace(VAN, drive_efficiency=drive, regen_efficiency=regen, mass_kg=mass_kg)
    loss_wh = edge_loss_wh(network, vehicle)
    assert loss_wh.min() >= 0
    weights = np.zeros(N_BASIS)
    fill_loss_weights(vehicle.physics, 0.0, weights)
    np.testing.assert_allclose(physics_basis(network, vehicle) @ weights, loss_wh, rtol=1e-9)


@pytest.mark.parametrize("preset", ["car", "truck"])
def test_one_routers_sums_serve_another_vehicle_with_a_payload(preset):
    network, other = grid_town(10), wl.Vehicle.preset(preset)
    loaded, weights = replace(other, mass_kg=other.mass_kg + 400), np.zeros(N_BASIS)
    fill_loss_weights(other.physics, 400.0, weights)
    exact_wh = edge_loss_wh(network, loaded)
    assert np.abs(physics_basis(network, VAN) @ weights - exact_wh).sum() < 0.005 * exact_wh.sum()
