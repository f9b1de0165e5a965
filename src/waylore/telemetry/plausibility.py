"""Checks that keep a wrong sign or unit out of the model.

They allow for any road vehicle, since a store may take a truck for a van. Bounds that fitted only the van
would pass the truck's descents and no other trip.
"""

import numpy as np

from waylore.arrays import Bools, Floats
from waylore.energy.physics import potential_wh, stretch_energy_wh
from waylore.energy.vehicle import Vehicle
from waylore.roads.geometry import distance_m
from waylore.telemetry.meter import USUAL_WH_PER_KG_M, Meter
from waylore.telemetry.motion import Motion
from waylore.telemetry.passage import Passage
from waylore.telemetry.trip import Cause, Trip, TripRejected

STEEPEST_DESCENT = 0.12
"""Without heights, a trip may have dropped by this share of the distance between its ends."""
LEAST_TIMES_PHYSICS = 0.05

_BIN_S = 4.0
_COARSEST_S = 10.0
HEAVIEST_KG = 44_000.0
_MOST_TIMES_USUAL = 2.0
_MOST_HEATING_W = 30_000.0
_ALTITUDE_WINDOW_S = 30.0


def clear_sign(effect: Floats, cause: Floats, sds: float) -> int:
    """The sign of their correlation, or 0 unless it is strong and that many deviations from chance."""
    effect, cause = effect - effect.mean(), cause - cause.mean()
    correlation = effect @ cause / max(np.sqrt((effect @ effect) * (cause @ cause)), 1e-9)
    return int(np.sign(correlation)) if abs(correlation) > max(0.4, sds / np.sqrt(len(effect))) else 0


def _response(meter: Meter, time_s: Floats, gained_wh: Floats, is_seen: Bools) -> int:
    """1 if the battery clearly drains when the vehicle gains speed or height, -1 if it fills, else 0."""
    if meter.resolution_s > _COARSEST_S:
        return 0
    bins = np.unique(((time_s[:-1] - time_s[0]) // _BIN_S)[is_seen], return_inverse=True)[1]
    used, gained = (np.bincount(bins, np.diff(total)[is_seen]) for total in (meter.used_wh, gained_wh))
    gained = gained - gained.mean()
    if len(used) < 6 or abs(used @ gained) <= 0.25 * (gained @ gained):
        return 0
    return clear_sign(used.astype(np.float64), gained, sds=2)


def _agree(meter: Meter, other: Meter) -> bool:
    """Whether a gauge, whose sign is never in doubt, clearly moves with the other column."""
    is_known = ~(meter.is_broken | other.is_broken)
    totals_wh = [np.diff(each.used_wh)[is_known].sum() for each in (meter, other)]
    is_clear = all(abs(wh) > 2 * each.rounding_wh for wh, each in zip(totals_wh, (meter, other), strict=True))
    return bool(
        (meter.wh_per_percent or other.wh_per_percent) and is_clear and totals_wh[0] * totals_wh[1] > 0
    )


def _logged_heights_m(trip: Trip) -> Floats | None:
    """A receiver's altitude, averaged over its jitter."""
    is_read = np.isfinite(trip.altitude_m) & (trip.altitude_m != 0)
    if is_read.sum() < max(2, len(trip) / 4) or np.ptp(trip.altitude_m[is_read]) == 0:
        return None
    at_s = trip.time_s + np.linspace(-0.5, 0.5, 7)[:, None] * _ALTITUDE_WINDOW_S
    heights_m: Floats = np.interp(at_s, trip.time_s[is_read], trip.altitude_m[is_read]).mean(axis=0)
    return heights_m


def _displacement_m(trip: Trip) -> float:
    first, last = np.flatnonzero(np.isfinite(trip.lat))[[0, -1]]
    return float(distance_m(trip.lat[first], trip.lon[first], trip.lat[last], trip.lon[last]))


def _sign_advice(column: str) -> str:
    name = "current or power" if column == "power" else column
    return (
        f"{name} may have the opposite sign. Only if that holds for all of this vehicle's trips, map it with "
        "scale = -1."
    )


def check_standing(trip: Trip, meters: list[Meter]) -> None:
    """Refuse a stop that draws more than any heater, as one does whose watts are read as kW."""
    for meter in meters:
        if meter.used_wh[-1] - 2 * meter.rounding_wh > _MOST_HEATING_W * (trip.end_s - trip.start_s) / 3600:
            raise TripRejected(f"Its {meter.column} is too much for a vehicle that stands.", Cause.TOO_MUCH)


def check_energy(
    trip: Trip,
    passage: Passage,
    meters: list[Meter],
    motion: Motion,
    height_m: Floats | None,
    vehicle: Vehicle,
) -> None:
    """Refuse energy that no vehicle could show on this trip. `height_m` is the map's, at each sample."""
    mapped, height_m = height_m is not None, _logged_heights_m(trip) if height_m is None else height_m
    kinetic_wh = vehicle.mass_kg * motion.speed_mps**2 / 7200
    heavier = max(1.0, HEAVIEST_KG / vehicle.mass_kg)
    # The meter that covers most of the trip stands for it.
    shares_m = np.bincount(passage.meter + 1, passage.parts.length_m, len(meters) + 1)[1:]
    if not shares_m.any():
        return
    index = int(shares_m.argmax())
    meter, is_seen, length_m = meters[index], passage.interval_meter == index, shares_m[index]
    duration_s = passage.duration_s[passage.meter == index].sum()
    steps_wh = np.diff(meter.used_wh)[is_seen]
    total_wh, speed_gain_wh = steps_wh.sum(), np.diff(kinetic_wh)[is_seen].sum()
    rise_m = 0.0 if height_m is None else float(np.diff(height_m)[is_seen].sum())
    drop_m = (
        -rise_m if mapped else max(-rise_m, STEEPEST_DESCENT * _displacement_m(trip) * (height_m is None))
    )

    rises_m = np.array([0.0, rise_m + speed_gain_wh / potential_wh(vehicle.mass_kg, 1.0)])
    speeds_kph = np.full(2, 3.6 * length_m / duration_s)
    physics_wh, sloped_wh = stretch_energy_wh(vehicle, np.full(2, length_m), rises_m, speeds_kph)
    reading = (
        f"Its {meter.column} gives {1000 * total_wh / length_m:,.0f} Wh/km, where about "
        f"{1000 * physics_wh / length_m:,.0f} are to be expected."
    )
    usual_wh = (
        USUAL_WH_PER_KG_M * length_m + potential_wh(1.0, abs(rise_m)) + abs(speed_gain_wh) / vehicle.mass_kg
    )
    most_wh = _MOST_TIMES_USUAL * heavier * vehicle.mass_kg * usual_wh + _MOST_HEATING_W * duration_s / 3600
    if not meter.wh_per_percent and abs(total_wh) - 2 * meter.rounding_wh > most_wh:
        raise TripRejected(f"{reading} Is it in watts or Wh, not kW or kWh?", Cause.TOO_MUCH)
    # Where the slope does half of the work or more, a sound sensor may well read nothing.
    least_wh = LEAST_TIMES_PHYSICS * min(physics_wh, 2 * sloped_wh - physics_wh)
    if np.abs(steps_wh).sum() + 2 * meter.rounding_wh < least_wh and (meter.step_s < 60 or total_wh == 0):
        raise TripRejected(f"{reading} Is the sensor dead, or the unit wrong?", Cause.TOO_LITTLE)

    if any(_agree(meter, other) for other in meters if other is not meter):
        return
    # A real descent has a negative total too, so the total decides only where the response says nothing.
    climbed_wh = 0.0 if height_m is None else potential_wh(vehicle.mass_kg, height_m)
    response = _response(meter, trip.time_s, kinetic_wh + climbed_wh, is_seen)
    if response < 0:
        symptom = "The battery fills when the vehicle speeds up or climbs"
        raise TripRejected(f"{symptom}, so {_sign_advice(meter.column)}", Cause.WRONG_SIGN)
    noise_wh = 1.5 * meter.rounding_wh + 0.5 * np.sqrt(meter.drift_wh2_per_s * duration_s)
    is_descent = height_m is not None and drop_m > 0.01 * length_m
    freed_wh = (potential_wh(vehicle.mass_kg, drop_m) - speed_gain_wh) * (heavier if is_descent else 1.0)
    if response == 0 and -total_wh > max(freed_wh, 0.0) + noise_wh:
        symptom = "The battery gains more than any descent on this trip explains"
        raise TripRejected(f"{symptom}, so {_sign_advice(meter.column)}", Cause.WRONG_SIGN)
