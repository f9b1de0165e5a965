"""Battery energy at constant speed, from the forces on the vehicle."""

from typing import TypeVar

import numpy as np

from waylore.arrays import Floats
from waylore.energy.vehicle import GRAVITY_MPS2, Vehicle
from waylore.roads.network import Network

Rise = TypeVar("Rise", float, Floats)


def potential_wh(mass_kg: float, rise_m: Rise) -> Rise:
    return rise_m * (mass_kg * GRAVITY_MPS2 / 3600)


def travel_time_s(length_m: Floats, speed_kph: Floats) -> Floats:
    return length_m * 3.6 / speed_kph


def level_length_m(length_m: Floats, rise_m: Floats) -> Floats:
    return np.sqrt(np.maximum(length_m**2 - rise_m**2, 0.0))


def wheel_work_wh(vehicle: Vehicle, length_m: Floats, rise_m: Floats, speed_kph: Floats) -> Floats:
    """W = l (m g sin a + Cr m g cos a + rho A Cd v^2 / 2) / 3600, on stretches of even slope a."""
    level_m = level_length_m(length_m, rise_m)
    drag_n = vehicle.physics.drag_n_per_squared_mps * (speed_kph / 3.6) ** 2
    return (
        potential_wh(vehicle.mass_kg, rise_m + vehicle.rolling_coefficient * level_m)
        + drag_n * length_m / 3600
    )


def stretch_energy_wh(vehicle: Vehicle, length_m: Floats, rise_m: Floats, speed_kph: Floats) -> Floats:
    """Net battery energy: W / drive_efficiency, or W regen_efficiency where W < 0, plus auxiliary power."""
    work_wh = wheel_work_wh(vehicle, length_m, rise_m, speed_kph)
    battery_wh = work_wh * np.where(work_wh > 0, 1 / vehicle.drive_efficiency, vehicle.regen_efficiency)
    battery_wh += vehicle.auxiliary_w * travel_time_s(length_m, speed_kph) / 3600
    loss_wh = battery_wh - potential_wh(vehicle.mass_kg, rise_m)
    return battery_wh + (vehicle.physics.loss_factor - 1) * loss_wh


def cruising_kph(network: Network, vehicle: Vehicle) -> Floats:
    """Each edge's limit or the vehicle's top speed, whichever is lower. A ferry keeps its own speed."""
    return np.where(
        network.ferry, network.speed_kph, np.minimum(network.speed_kph, vehicle.physics.top_speed_kph)
    )


def edge_energy_wh(network: Network, vehicle: Vehicle, speed_kph: Floats | None = None) -> Floats:
    """Net battery energy of each edge, summed along its height profile, cruising or at the given speed."""
    steps = shape_steps(network, cruising_kph(network, vehicle) if speed_kph is None else speed_kph)
    driven_wh = sum_steps(network, stretch_energy_wh(vehicle, *steps))
    return np.where(network.ferry, potential_wh(vehicle.mass_kg, edge_rise_m(network)), driven_wh)


def shape_steps(network: Network, speed_kph: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """The length, rise and speed between each two neighbouring shape points."""
    speeds = np.repeat(network.speed_kph if speed_kph is None else speed_kph, np.diff(network.shape_start))
    return np.diff(network.shape_distance_m), np.diff(network.shape_elevation_m), speeds[:-1]


def sum_steps(network: Network, steps: Floats) -> Floats:
    """Per edge, the sum of a value given between each two neighbouring shape points."""
    padded = np.append(steps, 0.0)
    padded[network.shape_start[1:] - 1] = 0.0  # From one edge's last point to the next edge's first.
    return np.add.reduceat(padded, network.shape_start[:-1])


def edge_rise_m(network: Network) -> Floats:
    return network.elevation_m[network.head] - network.elevation_m[network.tail]


def edge_loss_wh(network: Network, vehicle: Vehicle, speed_kph: Floats | None = None) -> Floats:
    """What turns into heat on each edge: battery energy less the gain in height. It is never negative."""
    return edge_energy_wh(network, vehicle, speed_kph) - potential_wh(vehicle.mass_kg, edge_rise_m(network))
