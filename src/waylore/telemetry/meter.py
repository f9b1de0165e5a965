"""The energy that had left the battery at each sample, from each column that a log has."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.fixes import track_m
from waylore.telemetry.motion import BREAK_S, running_integral, usual_step_s
from waylore.telemetry.trip import ENERGY_CHANNELS, Cause, Trip, TripRejected

USUAL_WH_PER_KG_M = 1e-4
"""A rule of thumb, for sharing out a total and for telling the possible from the absurd."""

# A stand-in for the battery's size, so that nothing drawn from a log depends on what the user has set.
_USUAL_BATTERY_WH_PER_KG = 50_000 / 2400
_MOST_DRAW_W, _MOST_GAIN_W = 2e6, 1.5e6
_MOST_FALL_PERCENT_PER_S, _MOST_RISE_PERCENT_PER_S = 1.0, 0.5
_LONGEST_UNREAD_STOP_S = 1800.0
_GRIDS = (1.0, 0.5, 0.1, 0.01, 0.001)
# A trip's own spread of power would not do: readings that happen to be high would count for less.
_POWER_SD_W_PER_KG, _POWER_MEMORY_S = 6.0, 15.0


class Meter(NamedTuple):
    column: str
    used_wh: Floats
    """Per sample, the net energy so far."""
    rows: Ints
    """The samples at which that was read. Between them it is shared out by `progress`."""
    progress: Floats
    is_broken: Bools
    """Per interval between samples, whether its energy is unknown."""
    step_s: float
    """The usual time between readings."""
    rounding_wh: float = 0.0
    """The size of the steps in which the column moves."""
    rounding_s: float = 0.0
    """The time that one such step takes."""
    drift_wh2_per_s: float = 0.0
    """How fast variance builds up because power is read only now and then."""
    wh_per_percent: float = 0.0
    """For a gauge, what its percent were multiplied by."""

    @property
    def resolution_s(self) -> float:
        """The time over which a difference of `used_wh` begins to mean something."""
        return max(self.step_s, self.rounding_s)

    def shared_out(self, values: Floats) -> Floats:
        """A running total as this meter would have seen it: only at its readings."""
        return np.interp(self.progress, self.progress[self.rows], values[self.rows])


def _rounding(values: Floats) -> float:
    """The usual jump of a column that is held between jumps, or else the last digit that it is given in."""
    steps = np.abs(np.diff(values))
    grid = next(
        (grid for grid in _GRIDS if np.abs(values / grid - np.round(values / grid)).max() < 1e-3), 0.0
    )
    is_held = 0 < np.count_nonzero(steps) < 0.5 * len(steps)
    return float(np.percentile(steps[steps > 0], 25, method="lower")) if is_held else grid


def _from_power(trip: Trip, rows: Ints, mass_kg: float) -> Meter:
    time_s, read_s = trip.time_s, trip.time_s[rows]
    used_wh = running_integral(time_s, np.interp(time_s, read_s, trip.power_kw[rows])) / 3.6
    step_s = usual_step_s(read_s)
    # Two loggers do not tick together, so the first and the last reading hold for one step more.
    reach_s = min(step_s, BREAK_S)
    spans_s = np.diff(read_s, prepend=read_s[0], append=read_s[-1])[np.searchsorted(read_s, time_s[1:])]
    is_broken = (
        (spans_s > BREAK_S) | (time_s[:-1] < read_s[0] - reach_s) | (time_s[1:] > read_s[-1] + reach_s)
    )
    drift = (_POWER_SD_W_PER_KG * mass_kg / 3600) ** 2 * step_s * min(1.0, step_s / _POWER_MEMORY_S)
    return Meter("power", used_wh, np.arange(len(trip)), time_s, is_broken, step_s, drift_wh2_per_s=drift)


def _resets(column: str, read_s: Floats, values: Floats, rounding: float) -> Ints:
    """The steps between readings that no battery can make."""
    is_gauge = column == "soc_percent"
    steps = np.diff(values) * (-1 if is_gauge else 1)
    jumps = np.flatnonzero(steps)
    seconds = np.diff(read_s[jumps + 1], prepend=read_s[0])
    if is_gauge:
        most = np.where(steps[jumps] > 0, _MOST_FALL_PERCENT_PER_S, _MOST_RISE_PERCENT_PER_S) * seconds
    else:
        most = np.where(steps[jumps] > 0, _MOST_DRAW_W, _MOST_GAIN_W) * seconds / 3.6e6
        # A counter that starts again falls to nothing, however long ago it was read.
        most[(steps[jumps] < -0.5) & (np.abs(values[jumps + 1]) < 0.1 * values[jumps])] = 0.0
    resets: Ints = jumps[np.abs(steps[jumps]) > most + 1.5 * rounding]
    if len(resets) > max(3, 0.2 * len(jumps)) or len(resets) == len(steps):
        hint = "Check its unit." if is_gauge else "Is it in Wh, not kWh? A mapping file converts units."
        raise TripRejected(f"{column} changes faster than any battery can. {hint}", Cause.TOO_MUCH)
    return resets


def _from_total(trip: Trip, column: str, rows: Ints, vehicle: Vehicle, is_parked: Bools) -> Meter:
    """A counter or a gauge gives the total between two readings, however far apart they are."""
    time_s, values = trip.time_s, getattr(trip, column)[rows]
    if column == "soc_percent" and values.max() <= 1:
        reason = 'soc_percent stays below 1. If it is a share, map it with unit = "fraction".'
        raise TripRejected(reason, Cause.TOO_LITTLE)
    wh_per_percent = (column == "soc_percent") * _USUAL_BATTERY_WH_PER_KG * vehicle.mass_kg / 100
    wh_per_unit, rounding = -wh_per_percent or 1000.0, min(_rounding(values), 2.0)
    steps_wh = np.diff(values) * wh_per_unit
    is_unknown = np.zeros(len(steps_wh), dtype=np.bool_)
    is_unknown[_resets(column, time_s[rows], values, rounding)] = True
    steps_wh[is_unknown] = 0.0
    progress = time_s
    if len(rows) < len(trip):
        moved_m = track_m(trip.time_s, trip.lat, trip.lon)
        standing_wh = (vehicle.auxiliary_w + 1) * (time_s - time_s[0]) / 3600
        progress = moved_m * USUAL_WH_PER_KG_M * vehicle.mass_kg + standing_wh
        # A total over both driving and a stop is of no use if the stop may hold a charge.
        parked_s = np.diff(np.append(0.0, np.cumsum(np.diff(time_s) * is_parked))[rows])
        may_charge = (parked_s > _LONGEST_UNREAD_STOP_S) | ((parked_s > 0) & (steps_wh < 0))
        is_unknown |= may_charge & (np.diff(moved_m[rows]) > 300)
    used_wh = np.interp(progress, progress[rows], np.append(0.0, np.cumsum(steps_wh)))
    is_broken = np.ones(len(trip) - 1, dtype=np.bool_)
    is_broken[rows[0] : rows[-1]] = np.repeat(is_unknown, np.diff(rows))
    rounding_wh = rounding * abs(wh_per_unit)
    rounding_s = rounding_wh * (time_s[rows[-1]] - time_s[rows[0]]) / max(np.abs(steps_wh).sum(), 1e-9)
    step_s = usual_step_s(time_s[rows])
    return Meter(
        column, used_wh, rows, progress, is_broken, step_s, rounding_wh, rounding_s, 0.0, wh_per_percent
    )


def _doubt_wh2(meter: Meter, trip: Trip, usual_wh: float) -> float:
    """The variance of the trip's total, with a penalty for a gauge and for not telling where it went."""
    duration_s = trip.end_s - trip.start_s
    share = 0.15 * bool(meter.wh_per_percent) + 0.1 * min(1.0, meter.resolution_s / duration_s)
    return meter.rounding_wh**2 / 6 + meter.drift_wh2_per_s * duration_s + (share * usual_wh) ** 2


def meter_of(trip: Trip, column: str, vehicle: Vehicle, is_parked: Bools) -> Meter | None:
    """None for a column with fewer than two readings. Raises `TripRejected` if they cannot be true."""
    if len(rows := np.flatnonzero(np.isfinite(getattr(trip, column)))) < 2:
        return None
    if column == "power_kw":
        return _from_power(trip, rows, vehicle.mass_kg)
    return _from_total(trip, column, rows, vehicle, is_parked)


def meters_of(trip: Trip, vehicle: Vehicle, is_parked: Bools) -> list[Meter]:
    """The trip's meters, the best first. One that is faulty or never moves counts only if all are so."""
    meters, faults = [], []
    for column in ENERGY_CHANNELS:
        try:
            if meter := meter_of(trip, column, vehicle, is_parked):
                meters.append(meter)
        except TripRejected as fault:
            faults.append(fault)
    if faults and not meters:
        raise faults[0]
    if len(meters) < 2:
        return meters
    meters = [meter for meter in meters if meter.used_wh.any() or meter.wh_per_percent] or meters
    usual_wh = max(np.ptp(meter.used_wh) for meter in meters)
    return sorted(meters, key=lambda meter: (not meter.used_wh.any(), _doubt_wh2(meter, trip, usual_wh)))


def combined(meters: list[Meter], n_intervals: int, battery_kwh: float) -> Floats:
    """Per interval, the energy by the best meter that knows it, or NaN."""
    steps_wh = np.full(n_intervals, np.nan)
    for meter in reversed(meters):
        scale = 10 * battery_kwh / meter.wh_per_percent if meter.wh_per_percent else 1.0
        steps_wh = np.where(meter.is_broken, steps_wh, np.diff(meter.used_wh) * scale)
    return steps_wh
