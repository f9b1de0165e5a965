"""The energy that had left the battery at each sample, from whichever column a log has."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats
from waylore.energy.physics import potential_wh
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.motion import BREAK_S, running_integral, usual_step_s
from waylore.telemetry.stops import find_stops
from waylore.telemetry.trip import Trip, TripRejected

PARK_S = 180.0
"""A longer stop is not traffic, so its energy is not the road's."""

_SHORTEST_CHARGE_S = 15.0
_MOST_DRAW_W_PER_KG, _MOST_GAIN_W_PER_KG = 400.0, 150.0
_GRIDS = (1.0, 0.5, 0.1, 0.01, 0.001)
# A trip's own spread of power would not do: readings that happen to be high would count for less.
_POWER_SD_W_PER_KG, _POWER_MEMORY_S = 6.0, 15.0


class Meter(NamedTuple):
    column: str
    used_wh: Floats
    """Per sample, the net energy so far."""
    is_broken: Bools
    """Per interval between samples, whether its energy is unknown."""
    is_parked: Bools
    """Per interval, whether it was spent parked or charging."""
    rounding_wh: float
    """The size of the steps in which the column moves."""
    drift_wh2_per_s: float
    """How fast variance builds up because power is read only now and then."""
    resolution_s: float
    """The time over which a difference of `used_wh` begins to mean something."""

    @property
    def is_driving(self) -> Bools:
        return ~(self.is_broken | self.is_parked)

    @property
    def total_wh(self) -> float:
        return float(np.diff(self.used_wh)[self.is_driving].sum())


def _unread(time_s: Floats, read_s: Floats) -> Bools:
    """The intervals that no two readings at most `BREAK_S` apart enclose."""
    spans_s = np.diff(read_s, prepend=-np.inf, append=np.inf)
    return spans_s[np.searchsorted(read_s, time_s[1:])] > BREAK_S


def _rounding(values: Floats) -> float:
    """The usual jump of a column that is held between jumps, or else the last digit that it is given in."""
    steps = np.abs(np.diff(values))
    grid = next(
        (grid for grid in _GRIDS if np.allclose(values / grid, np.round(values / grid), 0, 1e-3)), 0.0
    )
    is_held = 0 < np.count_nonzero(steps) < 0.5 * len(steps)
    return float(np.percentile(steps[steps > 0], 25, method="lower")) if is_held else grid


def _from_power(time_s: Floats, read_s: Floats, power_kw: Floats, mass_kg: float) -> Meter:
    used_wh = running_integral(time_s, np.interp(time_s, read_s, power_kw)) / 3.6
    step_s, is_broken = usual_step_s(read_s), _unread(time_s, read_s)
    drift = (_POWER_SD_W_PER_KG * mass_kg / 3600) ** 2 * step_s * min(1.0, step_s / _POWER_MEMORY_S)
    return Meter("power", used_wh, is_broken, np.zeros_like(is_broken), 0.0, drift, step_s)


def _from_total(
    column: str, time_s: Floats, read_s: Floats, values: Floats, wh_per_unit: float, mass_kg: float
) -> Meter:
    rounding_wh = min(_rounding(values), 2.0) * abs(wh_per_unit)
    steps_wh = np.diff(values) * wh_per_unit
    jumps = np.flatnonzero(steps_wh)
    hours = np.diff(read_s[jumps + 1], prepend=read_s[0]) / 3600
    most_w = mass_kg * np.where(steps_wh[jumps] > 0, _MOST_DRAW_W_PER_KG, _MOST_GAIN_W_PER_KG)
    resets = jumps[np.abs(steps_wh[jumps]) > most_w * hours + 1.5 * rounding_wh]
    if len(resets) > max(3, 0.2 * len(jumps)):
        raise TripRejected(
            f"{column} changes faster than any battery can. Is it in Wh, not kWh? "
            "A mapping file converts units."
        )
    steps_wh[resets] = 0.0
    is_reset = np.isin(np.searchsorted(read_s, time_s[1:]) - 1, resets)
    is_broken = _unread(time_s, read_s) | is_reset
    used_wh = np.interp(time_s, read_s, np.concatenate([[0.0], np.cumsum(steps_wh)]))
    rate_w = np.abs(np.diff(used_wh)[~is_broken]).sum() / max(np.diff(time_s)[~is_broken].sum(), 1e-9)
    resolution_s = max(usual_step_s(read_s), rounding_wh / max(rate_w, 1e-9))
    return Meter(column, used_wh, is_broken, np.zeros_like(is_broken), rounding_wh, 0.0, resolution_s)


def _meters(trip: Trip, vehicle: Vehicle) -> list[Meter]:
    """The meters that the trip has. A column that never moves counts only if there is no other."""
    columns = {name: getattr(trip, name) for name in ("power_kw", "energy_kwh", "soc_percent")}
    read = {name: np.isfinite(values) for name, values in columns.items()}
    names = [name for name in columns if read[name].sum() > 1]
    names = [name for name in names if np.nan_to_num(columns[name]).any()] or names
    meters = []
    for name in names:
        read_s, values = trip.time_s[read[name]], columns[name][read[name]]
        if name == "power_kw":
            meter = _from_power(trip.time_s, read_s, values, vehicle.mass_kg)
        else:
            wh_per_unit = 1000.0 if name == "energy_kwh" else -10.0 * vehicle.battery_kwh
            meter = _from_total(name, trip.time_s, read_s, values, wh_per_unit, vehicle.mass_kg)
        meters.append(meter)
        if meter.resolution_s <= 2 and not meter.is_broken.any():
            break
    return meters


def _doubt_wh2(meter: Meter, time_s: Floats) -> float:
    """The variance of the trip's total. Charge is doubted most, since it rests on a nominal capacity."""
    missed = np.diff(time_s)[meter.is_broken].sum() / (time_s[-1] - time_s[0])
    scale = 0.15 if meter.column == "soc_percent" else 0.0
    sampling_wh2 = meter.rounding_wh**2 / 6 + meter.drift_wh2_per_s * (time_s[-1] - time_s[0])
    return float(sampling_wh2 + (scale * meter.total_wh) ** 2 + 1e9 * missed)


def meter_of(trip: Trip, vehicle: Vehicle) -> Meter:
    """The trip's best meter, with the times of parking and charging marked."""
    meters = _meters(trip, vehicle)
    if not meters:
        raise TripRejected("It has fewer than two readings of energy.")
    meter = min(meters, key=lambda meter: _doubt_wh2(meter, trip.time_s))
    if meter.column == "soc_percent" and np.nanmax(trip.soc_percent) <= 1:
        raise TripRejected('soc_percent stays below 1. If it is a share, map it with unit = "fraction".')
    # Without speeds, a stop takes in the last metres of braking, which also charge the battery.
    braking_wh = potential_wh(vehicle.mass_kg, 2.0 if np.isfinite(trip.speed_kph).any() else 12.0)
    for first, last in find_stops(trip.time_s, trip.lat, trip.lon, trip.speed_kph, _SHORTEST_CHARGE_S):
        gain_wh = meter.used_wh[first] - meter.used_wh[last]
        if trip.time_s[last] - trip.time_s[first] > PARK_S or gain_wh > braking_wh + 0.9 * meter.rounding_wh:
            # Power is interpolated, so the interval on either side holds some of the stop's.
            meter.is_parked[max(first - 1, 0) : last + 1] = True
    return meter
