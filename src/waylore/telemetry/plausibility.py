"""Checks that keep a wrong sign or unit out of the model."""

import numpy as np

from waylore.arrays import Bools, Floats
from waylore.energy.physics import potential_wh, stretch_energy_wh
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.meter import Meter
from waylore.telemetry.passage import Passage
from waylore.telemetry.trip import TripRejected

_BIN_S = 4.0
_COARSEST_S = 10.0
_MOST_TIMES_PHYSICS, _LEAST_TIMES_PHYSICS = 12.0, 0.05
_MOST_HEATING_W = 10_000.0
_MOST_UNEXPLAINED_W_PER_KG = 100.0


def _binned(time_s: Floats, is_driving: Bools, *totals: Floats) -> list[Floats]:
    """How much each running total rises in every few seconds of driving."""
    bins = ((time_s[:-1] - time_s[0]) // _BIN_S).astype(np.int64)[is_driving]
    bins = np.unique(bins, return_inverse=True)[1]
    return [np.bincount(bins, np.diff(total)[is_driving]).astype(np.float64) for total in totals]


def clear_sign(effect: Floats, cause: Floats, sds: float) -> int:
    """The sign of their correlation, or 0 unless it is strong and that many deviations from chance."""
    (effect_variance, covariance), (_, cause_variance) = np.cov(effect, cause)
    correlation = covariance / max(np.sqrt(effect_variance * cause_variance), 1e-9)
    return int(np.sign(correlation)) if abs(correlation) > max(0.4, sds / np.sqrt(len(effect))) else 0


def _response(meter: Meter, time_s: Floats, gained_wh: Floats, is_driving: Bools) -> int:
    """1 if the battery clearly drains when the vehicle gains speed or height, -1 if it fills, else 0."""
    used, gained = _binned(time_s, is_driving, meter.used_wh, gained_wh)
    if meter.resolution_s > _COARSEST_S or len(used) < 6:
        return 0
    (_, shared_wh2), (_, gained_wh2) = np.cov(used, gained)
    return clear_sign(used, gained, sds=2) if abs(shared_wh2) > 0.25 * gained_wh2 else 0


def check_sign(meter: Meter, passage: Passage, gained_wh: Floats, time_s: Floats) -> None:
    """Refuse energy of the opposite sign. `gained_wh` is kinetic plus potential energy at each sample.

    A real descent has a negative total too, so the total decides only where the response says nothing.
    """
    response = _response(meter, time_s, gained_wh, passage.is_seen)
    total_wh, total_gain_wh = (np.diff(wh)[passage.is_seen].sum() for wh in (meter.used_wh, gained_wh))
    noise_wh = 1.5 * meter.rounding_wh + 0.5 * np.sqrt(meter.drift_wh2_per_s * passage.duration_s.sum())
    if response < 0:
        symptom = "The battery fills when the vehicle speeds up or climbs"
    elif response == 0 and total_wh < min(total_gain_wh, 0.0) - noise_wh:
        symptom = f"The battery gains {-total_wh:,.0f} Wh, more than the map's heights explain"
    else:
        return
    column = "current or power" if meter.column == "power" else meter.column
    other_cause = " If it is a descent, give the map its heights." * (response == 0)
    raise TripRejected(
        f"{symptom}, so {column} seems to have the opposite sign. Map it with scale = -1.{other_cause}"
    )


def check_spikes(meter: Meter, passage: Passage, gained_wh: Floats, time_s: Floats, vehicle: Vehicle) -> None:
    """Refuse a burst of power, such as a sensor's error code, that no change of speed or height explains."""
    steps = np.diff([meter.used_wh, gained_wh, time_s]) * passage.is_seen
    totals = np.pad(np.cumsum(steps, axis=1), ((0, 0), (1, 0)))
    used, gained, span_s = (
        totals[:, np.searchsorted(time_s, time_s + _BIN_S).clip(max=len(time_s) - 1)] - totals
    )
    excess_w = (np.abs(used) - 2 * np.abs(gained)) * 3600 / np.maximum(span_s, _BIN_S)
    if meter.column == "power" and excess_w.max() > _MOST_UNEXPLAINED_W_PER_KG * vehicle.mass_kg:
        worst = np.argmax(excess_w)
        raise TripRejected(
            f"Its power averages {3.6 * used[worst] / span_s[worst]:,.0f} kW for {span_s[worst]:g} s, which "
            "its driving cannot explain. Empty the cells that hold a sensor's error code."
        )


def check_size(meter: Meter, passage: Passage, gained_wh: Floats, vehicle: Vehicle) -> None:
    """Refuse energy far beyond what this vehicle could use on that distance, or far below."""
    length_m, duration_s = passage.parts.length_m.sum(), passage.duration_s.sum()
    steps_wh, gain_wh = np.diff(meter.used_wh)[passage.is_seen], np.diff(gained_wh)[passage.is_seen].sum()
    rises_m = np.array([0.0, gain_wh / potential_wh(vehicle.mass_kg, 1.0)])
    lengths_m, speeds_kph = np.full(2, length_m), np.full(2, 3.6 * length_m / duration_s)
    physics_wh, sloped_wh = stretch_energy_wh(vehicle, lengths_m, rises_m, speeds_kph)
    # Where the slope does half of the work or more, a sound sensor may well read nothing.
    least_wh = _LEAST_TIMES_PHYSICS * min(physics_wh, 2 * sloped_wh - physics_wh)
    most_wh = _MOST_TIMES_PHYSICS * physics_wh + _MOST_HEATING_W * duration_s / 3600 + 2 * abs(gain_wh)
    if abs(steps_wh.sum()) - 2 * meter.rounding_wh > most_wh:
        cause = "Is it in watts or Wh, not kW or kWh, or is the vehicle a much heavier type?"
    elif np.abs(steps_wh).sum() + 2 * meter.rounding_wh < least_wh:
        cause = "Is the sensor dead, or the unit wrong?"
    else:
        return
    raise TripRejected(
        f"Its {meter.column} gives {1000 * steps_wh.sum() / length_m:,.0f} Wh/km, where about "
        f"{1000 * physics_wh / length_m:,.0f} are to be expected. {cause}"
    )
