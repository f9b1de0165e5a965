"""The physics of every edge as a few sums, so that any vehicle and payload is one weight vector."""

import numpy as np

from waylore.arrays import Floats
from waylore.energy.features import UNIT_KPH, UNIT_M, UNIT_S
from waylore.energy.physics import level_length_m, shape_steps, sum_steps, travel_time_s, wheel_work_wh
from waylore.energy.vehicle import GRAVITY_MPS2, Physics, Vehicle
from waylore.kernels.compiled import lean_kernel
from waylore.roads.network import Network

# An edge's basis: the sums where a vehicle pulls and where it brakes; the seconds at the limit; the usual
# delay in seconds; the usual loss to stops, in units; and the limit in m/s, or minus a ferry's seconds.
LEVEL, DRAG, RISE = range(3)
BRAKING = 3
TIME, DELAY, STOPS, SPEED = range(6, 10)
N_BASIS = SPEED + 1
CRUISING_DRAG_SHARE = 0.85
"""Of the drag at the speed limit: on average, vehicles cruise 8% under it."""


def physics_basis(network: Network, vehicle: Vehicle) -> Floats:
    """The basis without the usual delay and stops.

    It gives the loss of `vehicle` exactly. For another it errs only on the slopes where one pulls and the
    other brakes, and there the work is near zero.
    """
    length_m, rise_m, speed_kph = shape_steps(network)
    pulls = wheel_work_wh(vehicle, length_m, rise_m, speed_kph) > 0
    steps = level_length_m(length_m, rise_m), length_m * (speed_kph / 3.6) ** 2, rise_m
    sums = [sum_steps(network, step * where) for where in (pulls, ~pulls) for step in steps]
    basis = np.zeros((N_BASIS, network.n_edges))
    basis[: TIME + 1] = *sums, travel_time_s(network.length_m, network.speed_kph)
    basis[SPEED] = np.where(network.ferry, -basis[TIME], network.speed_kph / 3.6)
    basis[:SPEED, network.ferry] = 0.0
    return basis.T


@lean_kernel
def fill_loss_weights(physics: Physics, payload_kg: float, weights: Floats) -> float:
    """The weights on the basis that give the loss in Wh. Returns the loss on the unit of road."""
    mass_kg, scale = physics.mass_kg + payload_kg, physics.loss_factor / 3600
    lift = scale * mass_kg * GRAVITY_MPS2
    for first, factor in ((0, 1 / physics.drive_efficiency), (BRAKING, physics.regen_efficiency)):
        weights[first + LEVEL] = factor * lift * physics.rolling_coefficient
        weights[first + DRAG] = factor * scale * physics.drag_n_per_squared_mps
        weights[first + RISE] = (factor - 1) * lift
    weights[TIME] = scale * physics.auxiliary_w
    unit_wh = UNIT_M * (weights[LEVEL] + weights[DRAG] * (UNIT_KPH / 3.6) ** 2) + UNIT_S * weights[TIME]
    # Most of the usual extra is kinetic energy thrown away. For a van, one stop from 50 km/h is two units.
    wasted = 1 / physics.drive_efficiency - physics.regen_efficiency
    weights[STOPS] = 0.25 * unit_wh + 0.75 * scale * mass_kg * (UNIT_KPH / 3.6) ** 2 / 2 * wasted / 2
    return float(max(unit_wh, 0.01))  # A vehicle without any resistance still needs a unit.
