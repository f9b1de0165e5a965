"""The physics of every edge as a few sums, so that any vehicle and payload is one weight vector."""

import numpy as np

from waylore.arrays import Floats
from waylore.energy.physics import (
    level_length_m,
    potential_wh,
    shape_steps,
    sum_steps,
    travel_time_s,
    wheel_work_wh,
)
from waylore.energy.vehicle import Vehicle
from waylore.roads.network import Network

N_SUMS, TIME = 7, 6


def physics_sums(network: Network, vehicle: Vehicle) -> Floats:
    """Per edge: level distance, distance times squared speed, and rise, first where `vehicle` pulls and then
    where it brakes; and last the time.

    They give its loss exactly. For another vehicle they err only on the slopes where one pulls and the other
    brakes, and there the work is near zero.
    """
    length_m, rise_m, speed_kph = shape_steps(network)
    pulls = wheel_work_wh(vehicle, length_m, rise_m, speed_kph) > 0
    steps = level_length_m(length_m, rise_m), length_m * (speed_kph / 3.6) ** 2, rise_m
    sums = [sum_steps(network, step * where) for where in (pulls, ~pulls) for step in steps]
    return np.column_stack([*sums, travel_time_s(network.length_m, network.speed_kph)])


def loss_weights(vehicle: Vehicle, payload_kg: float) -> Floats:
    """The weights on `physics_sums` that give the loss in Wh."""
    lift = potential_wh(vehicle.mass_kg + payload_kg, 1.0)
    drag = vehicle.physics.drag_n_per_squared_mps / 3600
    weights = []
    for factor in (1 / vehicle.drive_efficiency, vehicle.regen_efficiency):
        weights += [factor * lift * vehicle.rolling_coefficient, factor * drag, (factor - 1) * lift]
    return vehicle.physics.loss_factor * np.array([*weights, vehicle.auxiliary_w / 3600])
