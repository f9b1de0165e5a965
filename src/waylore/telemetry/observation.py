"""From a trip to what a router can learn: energy and time on each edge that was seen being driven."""

from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.physics import potential_wh
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.context import conditions_of, with_payload
from waylore.telemetry.match import Match, Parts
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.meter import Meter, meter_of
from waylore.telemetry.motion import Motion, motion_of
from waylore.telemetry.passage import Passage, passage_of
from waylore.telemetry.plausibility import check_sign, check_size, check_spikes
from waylore.telemetry.trip import Trip

_FINE_S = 5.0
_SHORTEST_STRETCH_M = 10.0
_PLACE_SD_M = 5.0


class Observation(NamedTuple):
    """Pass it on as `router.observe(observation.edges, **observation.keywords)`."""

    edges: Ints
    keywords: dict[str, Any]
    length_m: float
    energy_wh: float


def _stretches(parts: Parts, duration_s: Floats, shortest_s: float) -> Ints:
    """Number runs of parts, each long enough to be measured. A piece's leftover joins the run before."""
    stretch: list[int] = []
    number, first, piece, length_m, time_s = -1, 0, -1, 0.0, 0.0
    rows = zip(parts.piece.tolist(), parts.length_m.tolist(), duration_s.tolist(), strict=True)
    for part_piece, part_m, part_s in [*rows, (-1, 0.0, 0.0)]:
        is_full = length_m >= _SHORTEST_STRETCH_M and time_s >= shortest_s
        if part_piece != piece and not is_full and first > 0 and parts.piece[first - 1] == piece:
            number -= 1
            stretch[first:] = [number] * (len(stretch) - first)
        if part_piece != piece or is_full:
            number, first, piece, length_m, time_s = number + 1, len(stretch), part_piece, 0.0, 0.0
        stretch.append(number)
        length_m, time_s = length_m + part_m, time_s + part_s
    return np.array(stretch[:-1])


def _road_per_driven(match: Match, parts: Parts) -> Floats:
    """Per part, how much longer it is than what was driven there: 1, except on a false detour."""
    driven_m = np.concatenate([[0.0], np.cumsum(match.driven_m * match.on_road)])
    begin_m, end_m = (np.interp(parts.begin_m + m, match.along_m, driven_m) for m in (0.0, parts.length_m))
    ratio: Floats = np.maximum(parts.length_m / np.maximum(end_m - begin_m, 1e-6), 1.0)
    return ratio


def _readings(
    match: Match, passage: Passage, meter: Meter, motion: Motion, loss_wh: Floats, rise_wh: Floats
) -> dict[str, Any]:
    """The parts' energies and times, summed as far as the samples' coarseness demands."""
    parts, resolution_s = passage.parts, max(meter.resolution_s, motion.resolution_s)
    stretch = _stretches(parts, passage.duration_s, 3 * resolution_s if resolution_s > _FINE_S else 0.0)
    driven_m = np.bincount(stretch, parts.length_m / _road_per_driven(match, parts))
    scale = np.bincount(stretch, parts.length_m) / driven_m
    stretch_s = np.bincount(stretch, passage.duration_s)
    border_wh = _PLACE_SD_M * loss_wh.sum() / parts.length_m.sum()
    variance_wh2 = meter.rounding_wh**2 / 6 + meter.drift_wh2_per_s * stretch_s + 2 * border_wh**2
    is_timed_finely = motion.resolution_s <= _FINE_S < resolution_s
    return {
        "energy_wh": np.bincount(stretch, loss_wh) * scale + np.bincount(stretch, rise_wh),
        "duration_s": passage.duration_s * scale[stretch] if is_timed_finely else stretch_s * scale,
        "fractions": parts.fractions,
        "starts": parts.starts,
        "stretch": stretch,
        "extra_sd_wh": np.sqrt(variance_wh2) * scale,
    }


def observation_of(trip: Trip, matcher: Matcher, vehicle: Vehicle, time_zone: str = "UTC") -> Observation:
    """What the trip teaches. Raises `TripRejected` if that is nothing, or cannot be true."""
    match = matcher.match(trip.lat, trip.lon)
    conditions = conditions_of(trip, vehicle, time_zone)
    loaded = with_payload(vehicle, conditions["payload_kg"])
    meter, motion = meter_of(trip, loaded), motion_of(trip)
    passage = passage_of(trip, match, meter, motion)
    borders_s = np.column_stack([passage.enter_s, passage.leave_s])
    height_wh = potential_wh(loaded.mass_kg, np.column_stack(passage.parts.heights_m(matcher.network)))
    kinetic_wh = loaded.mass_kg * motion.speed_mps**2 / 7200
    gained_wh = kinetic_wh + np.interp(trip.time_s, borders_s.ravel(), height_wh.ravel())
    check_size(meter, passage, gained_wh, loaded)
    check_spikes(meter, passage, gained_wh, trip.time_s, loaded)
    check_sign(meter, passage, gained_wh, trip.time_s)

    # Speeding up takes more than the kinetic energy from the battery, and braking gives back less.
    steady_wh = meter.used_wh - kinetic_wh * (1 / vehicle.drive_efficiency + vehicle.regen_efficiency) / 2
    rise_wh = np.diff(height_wh).ravel()
    loss_wh = np.diff(np.interp(borders_s, trip.time_s, steady_wh)).ravel() - rise_wh
    readings = _readings(match, passage, meter, motion, loss_wh, rise_wh)
    length_m, energy_wh = float(passage.parts.length_m.sum()), float(readings["energy_wh"].sum())
    return Observation(passage.parts.edges, readings | conditions, length_m, energy_wh)
