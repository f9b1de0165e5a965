"""From a trip's samples to what they show: energy and time on each edge that was seen being driven."""

from functools import partial

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.observation import DrivenParts, EnergyTotals, Observation, TimeTotals, empty
from waylore.energy.physics import potential_wh
from waylore.energy.vehicle import Vehicle
from waylore.roads.network import Network
from waylore.telemetry.activity import Activity, activity_of, spans_of
from waylore.telemetry.context import departure_of, mean_of, payload_of, with_payload
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.motion import Motion, motion_of
from waylore.telemetry.passage import Passage, passage_of
from waylore.telemetry.plausibility import check_energy, check_standing
from waylore.telemetry.summaries import match_trip
from waylore.telemetry.totals import driven_lengths_m, energy_stretches, energy_totals, time_totals
from waylore.telemetry.trip import Cause, Role, Trip, TripRejected


def _standing(trip: Trip, vehicle: Vehicle, time_zone: str, activity: Activity) -> partial[Observation]:
    """All that needs no map. Calling it, with what the map adds, gives the observation."""
    offset, gauge = departure_of(trip, time_zone).utcoffset(), activity.gauge
    return partial(
        Observation,
        vehicle=vehicle,
        vehicle_id=trip.vehicle,
        start_s=trip.start_s,
        end_s=trip.end_s,
        utc_offset_s=offset.total_seconds() if offset else 0.0,
        temperature_c=mean_of(trip.temperature_c),
        payload_kg=payload_of(trip),
        length_m=0.0,
        matched_m=0.0,
        off_road_m=0.0,
        driven_m=0.0,
        gauge_step_percent=gauge.rounding_wh / gauge.wh_per_percent if gauge else np.nan,
        parts=_NO_PARTS,
        energies=_NO_ENERGIES,
        times=_NO_TIMES,
        spans=spans_of(trip, activity),
    )


_NO_PARTS, _NO_ENERGIES, _NO_TIMES = empty(DrivenParts), empty(EnergyTotals), empty(TimeTotals)


def _energies(
    trip: Trip,
    network: Network,
    loaded: Vehicle,
    activity: Activity,
    motion: Motion,
    passage: Passage,
    stretch: Ints,
    driven_m: Floats,
) -> EnergyTotals:
    if not activity.meters:
        return EnergyTotals(*np.full((4, stretch[-1] + 1), np.nan))
    borders_s = np.column_stack([passage.enter_s, passage.leave_s]).ravel()
    heights_m = np.column_stack(passage.parts.heights_m(network))
    height_m = np.interp(trip.time_s, borders_s, heights_m.ravel())
    check_energy(trip, passage, activity.meters, motion, height_m if network.has_heights else None, loaded)
    # Speeding up takes more than the kinetic energy from the battery, and braking gives back less.
    kinetic_wh = loaded.mass_kg * motion.speed_mps**2 / 7200
    kinetic_wh *= (1 / loaded.drive_efficiency + loaded.regen_efficiency) / 2
    stored_wh = kinetic_wh + potential_wh(loaded.mass_kg, height_m)
    rise_wh = potential_wh(loaded.mass_kg, heights_m[:, 1] - heights_m[:, 0])
    return energy_totals(trip, passage, activity.meters, stretch, driven_m, stored_wh, rise_wh)


def observation_of(trip: Trip, matcher: Matcher, vehicle: Vehicle, time_zone: str = "UTC") -> Observation:
    """What the trip teaches. Raises `TripRejected` if that is nothing, or cannot be true."""
    if trip.role == Role.WAITING:
        raise TripRejected("These battery samples wait for their positions.", Cause.GAP)
    loaded = with_payload(vehicle, payload_of(trip))
    if trip.role == Role.STOP:
        activity = activity_of(trip, loaded)
        check_standing(trip, activity.meters)
        return _standing(trip, vehicle, time_zone, activity)()
    match = match_trip(trip, matcher)
    activity = activity_of(trip, loaded)
    motion = motion_of(trip, needs_speeds=bool(activity.meters))
    passage = passage_of(trip, match, activity, motion)
    parts, driven_m = passage.parts, driven_lengths_m(match, passage)
    stretch = energy_stretches(trip, passage, activity.meters, motion)
    energies = _energies(trip, matcher.network, loaded, activity, motion, passage, stretch, driven_m)
    time_stretch, times = time_totals(passage, driven_m, stretch, motion)
    is_measured = np.isfinite(energies.energy_wh)[stretch]
    if not match.is_path_known and not is_measured.any():
        raise TripRejected("Its distance fits no route between its ends, and it has no energy.", Cause.GAP)
    if not match.is_path_known or trip.role in (Role.ENERGY_ONLY, Role.MORE_ENERGY):
        times.duration_s[:] = np.nan
    elapsed_s = passage.enter_s - trip.start_s
    return _standing(trip, vehicle, time_zone, activity)(
        length_m=float(parts.length_m[is_measured].sum() or parts.length_m.sum()),
        matched_m=float(driven_m.sum()),
        off_road_m=float(match.driven_m[~match.on_road].sum()),
        driven_m=match.length_m,
        is_path_known=match.is_path_known,
        parts=DrivenParts(parts.edges, parts.starts, parts.fractions, elapsed_s, stretch, time_stretch),
        energies=energies,
        times=times,
    )
