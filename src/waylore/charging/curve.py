"""How long a battery takes to charge. Power is constant within each twentieth of the battery."""

import numpy as np

from waylore.arrays import Floats
from waylore.energy.vehicle import Vehicle

CELLS = 20
PLUG_IN_S = 60.0
"""What every stop takes beside queueing and charging."""
_BORDERS_PERCENT = np.linspace(0, 100, CELLS + 1)
# Pairs of charge in percent and kW per kWh of battery: about 35 minutes from 10% to 80%.
_DEFAULT_CURVE = np.array([(0, 1.4), (45, 1.4), (80, 0.7), (100, 0.15)])


def accepted_kw(vehicle: Vehicle) -> Floats:
    """The most power that the vehicle takes in each cell."""
    curve = vehicle.charge_curve
    points = _DEFAULT_CURVE * (1, vehicle.battery_kwh) if curve is None else np.array(curve, dtype=np.float64)
    middles = (_BORDERS_PERCENT[:-1] + _BORDERS_PERCENT[1:]) / 2
    return np.interp(middles, points[:, 0], points[:, 1])


def charge_clocks(vehicle: Vehicle, station_kw: Floats) -> Floats:
    """For each station, the seconds from an empty battery to each border between cells."""
    cell_s = 3600 * vehicle.battery_kwh / CELLS / np.minimum(station_kw[:, None], accepted_kw(vehicle))
    return np.concatenate([np.zeros((len(station_kw), 1)), np.cumsum(cell_s, axis=1)], axis=1)


def clock_s(clock: Floats, share: Floats) -> Floats:
    """The reading of one station's clock at these shares of a full battery."""
    return np.interp(100 * share, _BORDERS_PERCENT, clock)
