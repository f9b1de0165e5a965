"""One verdict on a fault that runs through a vehicle's trips.

Judged one by one, a few trips of a faulty sensor pass by chance, and the model learns from just those.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.energy.physics import potential_wh
from waylore.energy.vehicle import Vehicle
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.telemetry.fixes import track_m
from waylore.telemetry.held_gauge import hold_gauge
from waylore.telemetry.meter import USUAL_WH_PER_KG_M, meter_of
from waylore.telemetry.motion import BREAK_S, motion_of
from waylore.telemetry.plausibility import HEAVIEST_KG, LEAST_TIMES_PHYSICS, STEEPEST_DESCENT, clear_sign
from waylore.telemetry.trip import ENERGY_CHANNELS, Cause, RejectedTrip, Role, Trip, TripRejected

Item = Trip | RejectedTrip

JUDGED_SAMPLES = 1_000_000
"""So many of a vehicle's samples are held in memory, and get one verdict."""

_LEAST_TRIPS = 3
_LEAST_M = 300.0
_DEAD_MEDIAN = 2 * LEAST_TIMES_PHYSICS
"""Above the bound for one trip, so that this bound never picks among a vehicle's ordinary trips."""
_MOST_MISSED_STEPS = 10
_MOST_WH_PER_M = 1.5 * USUAL_WH_PER_KG_M * HEAVIEST_KG
_ANY_VEHICLE = Vehicle(mass_kg=500, frontal_area_m2=1.5, drag_coefficient=0.4, battery_kwh=10)


class Verdict(NamedTuple):
    vehicle: str
    cause: Cause
    reason: str
    trips: int


class _Reading(NamedTuple):
    """What one column shows over the part of one drive that it covers."""

    place: int
    length_m: float
    net_wh: float
    moved_wh: float
    """In and out of the battery."""
    rounding_wh: float


def _reading(place: int, trip: Trip, column: str, along_m: Floats, vehicle: Vehicle) -> _Reading | None:
    try:
        meter = meter_of(trip, column, vehicle, np.zeros(len(trip) - 1, dtype=np.bool_))
    except TripRejected as fault:
        is_too_fast = fault.cause == Cause.TOO_MUCH and column == "energy_kwh"
        return _Reading(place, along_m[-1], np.inf, np.inf, 0.0) if is_too_fast else None
    if meter is None or (length_m := float(np.diff(along_m)[~meter.is_broken].sum())) < _LEAST_M:
        return None
    steps_wh = np.diff(meter.used_wh)[~meter.is_broken]
    moved_wh = float(np.abs(steps_wh).sum())
    return _Reading(place, length_m, float(steps_wh.sum()), moved_wh, meter.rounding_wh)


def _speeding_up(trip: Trip) -> tuple[Floats, Floats]:
    """Power on the move, and the gain in squared speed around each of those samples."""
    if trip.is_summary or np.isnan(trip.power_kw).all():
        return np.empty(0), np.empty(0)
    read = np.flatnonzero(np.isfinite(trip.power_kw))
    speed_mps, time_s = motion_of(trip).speed_mps[read], trip.time_s[read]
    is_usable = (speed_mps[1:-1] > 1.5) & (time_s[2:] - time_s[:-2] <= 2.5 * BREAK_S)
    return trip.power_kw[read][1:-1][is_usable], (speed_mps[2:] ** 2 - speed_mps[:-2] ** 2)[is_usable]


def _drains_on_speeding_up(trip: Trip) -> bool:
    """Whether the trip proves its own sign right, whatever the vehicle's other trips show."""
    power_kw, gain = _speeding_up(trip)
    return len(gain) > 2 and clear_sign(power_kw, gain, sds=4) > 0


def _net_displacement_m(trips: Sequence[Trip]) -> float:
    """Trips that come back to where they began have not lost height, however steep the hills."""
    north = east = 0.0
    for trip in trips:
        first, last = np.flatnonzero(np.isfinite(trip.lat))[[0, -1]]
        north += trip.lat[last] - trip.lat[first]
        east += (trip.lon[last] - trip.lon[first]) * np.cos(np.radians(trip.lat[first]))
    return METRES_PER_DEGREE * float(np.hypot(north, east))


def _has_opposite_sign(
    trips: Sequence[Trip], readings: Sequence[_Reading], column: str, mass_kg: float
) -> bool:
    """Whether the battery fills over all these drives, and descents cannot be the cause."""
    if (gain_wh := -sum(each.net_wh + each.rounding_wh for each in readings)) <= 0:
        return False
    gauges = [trip.soc_percent[np.isfinite(trip.soc_percent)] for trip in trips]
    if column == "power_kw" and sum(gauge[-1] - gauge[0] for gauge in gauges if len(gauge)) > 0:
        return False
    if column == "power_kw":
        power_kw, gain = (np.concatenate(each) for each in zip(*map(_speeding_up, trips), strict=True))
        if len(gain) > 2 and power_kw.std() > 1e-6 and gain.std() > 1e-6:
            correlation, chance = np.corrcoef(power_kw, gain)[0, 1], max(0.05, 3 / np.sqrt(len(gain)))
            if abs(correlation) > chance:
                return bool(correlation < 0)
    n_gaining = sum(each.net_wh < 0 for each in readings)
    freed_wh = potential_wh(mass_kg, STEEPEST_DESCENT * _net_displacement_m(trips))
    return n_gaining >= max(_LEAST_TRIPS, 0.75 * len(readings)) and gain_wh > freed_wh


def _dead_places(readings: Sequence[_Reading], column: str, vehicle: Vehicle) -> list[int]:
    """The drives over which the column is dead: all, those of the time when it was, or none."""
    usual_wh = USUAL_WH_PER_KG_M * vehicle.mass_kg * np.array([each.length_m for each in readings])
    moved_wh, rounding_wh = np.array([(each.moved_wh, each.rounding_wh) for each in readings]).T
    if (
        len(readings) >= _LEAST_TRIPS
        and moved_wh.sum() + 2 * rounding_wh.max() < _DEAD_MEDIAN * usual_wh.sum()
    ):
        return [each.place for each in readings]
    shares = (moved_wh + 2 * rounding_wh) / usual_wh
    is_dead = shares < LEAST_TIMES_PHYSICS
    if len(low := np.flatnonzero(is_dead)) < _LEAST_TRIPS:
        is_dead[:] = False
    elif np.median(shares[low[0] : low[-1] + 1]) < _DEAD_MEDIAN:
        is_dead[low[0] : low[-1] + 1] = True
    # A coarse column may stand still for a short trip, but not for many in a row.
    spell = np.cumsum(moved_wh > 0)
    still_wh = np.bincount(spell, usual_wh * (moved_wh == 0))[spell]
    is_dead |= (moved_wh == 0) & (still_wh > _MOST_MISSED_STEPS * rounding_wh)
    return [each.place for each in itertools.compress(readings, is_dead)]


def _refuse(items: list[Item], cause: Cause, reason: str, spared: Sequence[int] = ()) -> Verdict:
    """Reject the drives, and drop the stops. Nothing is stored, so the corrected file can be learned."""
    vehicle, kept = items[0].vehicle, {place: items[place] for place in spared}
    items[:] = [
        kept[place] if place in kept else RejectedTrip(vehicle, item.label, reason, cause, item.length_m)
        for place, item in enumerate(items)
        if isinstance(item, RejectedTrip) or item.role != Role.STOP
    ]
    return Verdict(vehicle, cause, reason, len(items) - len(kept))


def _wrong_column(items: list[Item]) -> Verdict | None:
    """Where a third of the trips are out of range in one column, the others are only less far off."""
    faults = [item for item in items if isinstance(item, RejectedTrip) and item.column]
    n_drives = sum(isinstance(item, RejectedTrip) or item.role != Role.STOP for item in items)
    for column, count in Counter(fault.column for fault in faults).most_common(1):
        if count >= max(_LEAST_TRIPS, n_drives / 3):
            example = next(fault for fault in faults if fault.column == column)
            return _refuse(
                items, example.cause, f"In {count:,} of this vehicle's {n_drives:,} trips: {example.reason}"
            )
    return None


def _judge_column(
    items: list[Item], drives: dict[int, tuple[Trip, Floats]], column: str, vehicle: Vehicle
) -> Verdict | None:
    found = (_reading(place, trip, column, along_m, vehicle) for place, (trip, along_m) in drives.items())
    if not (readings := [each for each in found if each]):
        return None
    wh_per_m = float(np.median([each.moved_wh / each.length_m for each in readings]))
    is_alone = all(
        np.isnan(getattr(trip, c)).all()
        for trip, _ in drives.values()
        for c in ENERGY_CHANNELS
        if c != column
    )
    if len(readings) >= _LEAST_TRIPS and wh_per_m > 3 * _MOST_WH_PER_M and column != "soc_percent":
        if is_alone or column == "power_kw":
            reason = (
                f"This vehicle's {column} is far more than any vehicle uses. Is it in watts or Wh, not kW "
                "or kWh? A mapping file converts units."
            )
            return _refuse(items, Cause.TOO_MUCH, reason)
        return None
    trips = [drives[each.place][0] for each in readings]
    if (is_alone or column == "power_kw") and _has_opposite_sign(trips, readings, column, vehicle.mass_kg):
        name = "current or power" if column == "power_kw" else column
        reason = (
            f"Throughout the log, this vehicle's battery fills as it drives, and descents cannot explain "
            f"it, so {name} seems to have the opposite sign. Map it with scale = -1."
        )
        spared = [place for place, (trip, _) in drives.items() if _drains_on_speeding_up(trip)]
        return _refuse(items, Cause.WRONG_SIGN, reason, spared)
    if not (dead := _dead_places(readings, column, vehicle)):
        return None
    is_throughout, dead_places = len(dead) == len(readings), set(dead)
    for place, item in enumerate(items):
        is_short = place not in drives or drives[place][1][-1] < _LEAST_M
        is_dead = is_throughout or place in dead_places or (is_short and dead[0] < place < dead[-1])
        if is_dead and isinstance(item, Trip):
            items[place] = item.without(column)
    if not is_throughout and all(
        isinstance(trip := items[place], Trip) and trip.has_energy for place in dead
    ):
        return None  # Another column stands in for it.
    shown = [each for each in readings if each.place in dead_places]
    wh_per_km = 1000 * sum(each.net_wh for each in shown) / sum(each.length_m for each in shown)
    reason = (
        f"This vehicle's {column} shows {wh_per_km:,.0f} Wh/km, next to nothing for its type, so that "
        "column was not learned. Is the sensor dead, or the unit or the vehicle's type wrong? Once that is "
        "mended, learn the log again."
    )
    return Verdict(items[0].vehicle, Cause.TOO_LITTLE, reason, len(dead))


def _judge_vehicle(items: list[Item], vehicle: Vehicle) -> tuple[list[Item], list[Verdict]]:
    if verdict := _wrong_column(items):
        return items, [verdict]
    hold_gauge(items)
    drives = {
        place: (
            item,
            np.array([0.0, item.summary_m]) if item.is_summary else track_m(item.time_s, item.lat, item.lon),
        )
        for place, item in enumerate(items)
        if isinstance(item, Trip) and item.role == Role.DRIVE and item.has_energy
    }
    verdicts = []
    for column in ENERGY_CHANNELS:
        if verdict := _judge_column(items, drives, column, vehicle):
            verdicts.append(verdict)
            if verdict.cause != Cause.TOO_LITTLE:
                break
    return items, verdicts


def judge_trips(
    items: Iterable[Item], type_of: Callable[[str], Vehicle] | None
) -> Iterator[tuple[list[Item], list[Verdict]]]:
    """Vehicle by vehicle, the trips less what a fault spoils. Without types, any light vehicle must pass.

    A wrong sign or unit rejects all of a vehicle's trips. A dead column is emptied, and the rest is learned.
    """
    for name, own in itertools.groupby(items, key=lambda item: item.vehicle):
        vehicle, held, n_samples = type_of(name) if type_of else _ANY_VEHICLE, [], 0
        for item in own:
            held.append(item)
            if (n_samples := n_samples + len(item)) >= JUDGED_SAMPLES:
                yield _judge_vehicle(held, vehicle)
                held, n_samples = [], 0
        yield _judge_vehicle(held, vehicle)
