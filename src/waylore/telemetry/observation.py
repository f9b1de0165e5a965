"""From a trip to what a router can learn: energy and time on each edge that was seen being driven."""

from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.energy.physics import potential_wh
from waylore.energy.vehicle import Vehicle
from waylore.telemetry.context import conditions_of, with_payload
from waylore.telemetry.match import Match, Parts
from waylore.telemetry.matcher import SHORTEST_TRIP_M, Matcher
from waylore.telemetry.meter import PARK_S, Meter, meter_of
from waylore.telemetry.motion import BREAK_S, Motion, motion_of
from waylore.telemetry.plausibility import check_sign, check_size
from waylore.telemetry.trip import Trip, TripRejected

LONGEST_STEP_M = 2000.0
"""Between fixes that lie further apart, the roads are a guess and nothing is learned."""
TOP_SPEED_MPS = 70.0

_SURE_STEP_M = 300.0
_FINE_S = 5.0
_SHORTEST_STRETCH_M = 10.0
_PLACE_SD_M = 5.0


class Observation(NamedTuple):
    """Pass it on as `router.observe(observation.edges, **observation.keywords)`."""

    edges: Ints
    keywords: dict[str, Any]
    length_m: float
    energy_wh: float


def _fix_rows(trip: Trip, match: Match) -> Ints:
    """The rows of the used fixes. The last runs on for as long as its position is repeated."""
    rows = match.rows.copy()
    rows[-1] = np.flatnonzero((trip.lat == trip.lat[rows[-1]]) & (trip.lon == trip.lon[rows[-1]]))[-1]
    return rows


def _seen_steps(trip: Trip, match: Match, rows: Ints, meter: Meter, motion: Motion) -> Bools:
    """The steps whose roads and energy are both known."""
    step_s = np.diff(trip.time_s[rows])
    is_whole = np.diff(np.concatenate([[0], np.cumsum(~meter.is_driving)])[rows]) == 0
    is_gap = (match.straight_m > LONGEST_STEP_M) | ((step_s > BREAK_S) & (match.straight_m > _SURE_STEP_M))
    is_leap = match.straight_m > _SURE_STEP_M + TOP_SPEED_MPS * step_s
    # A receiver that froze on the last stretch: the vehicle drove on, but not on these roads.
    is_adrift = np.diff(motion.odometer_m[rows]) > 2 * match.road_m + _SURE_STEP_M
    seen: Bools = match.on_road & is_whole & ~is_gap & ~is_leap & ~is_adrift & (step_s <= PARK_S + BREAK_S)
    return seen


def _part_times(
    trip: Trip, match: Match, rows: Ints, seen: Bools, parts: Parts, motion: Motion
) -> tuple[Floats, Floats]:
    """When each part was entered and left. Between fixes, the odometer tells."""
    odometer_m = motion.odometer_m + 1e-3 * (trip.time_s - trip.start_s)
    step = parts.first_step
    share = (parts.begin_m - match.along_m[step]) / match.road_m[step]
    reading_m = odometer_m[rows[step]] + share * np.diff(odometer_m[rows])[step]
    enter_s = np.interp(reading_m, odometer_m, trip.time_s)
    leave_s = np.roll(enter_s, -1)
    # A piece takes in the steps at its ends that go nowhere, so that no energy is lost.
    borders = np.flatnonzero(np.diff(seen, prepend=False, append=False))
    opens, closes = np.diff(parts.piece, prepend=-1) > 0, np.diff(parts.piece, append=len(step)) > 0
    enter_s[opens] = trip.time_s[rows[borders[np.searchsorted(borders, step[opens], side="right") - 1]]]
    leave_s[closes] = trip.time_s[rows[borders[np.searchsorted(borders, step[closes], side="right")]]]
    return enter_s, np.maximum(leave_s, enter_s)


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
    return np.maximum(parts.length_m / np.maximum(end_m - begin_m, 1e-6), 1.0)


def observation_of(trip: Trip, matcher: Matcher, vehicle: Vehicle, time_zone: str = "UTC") -> Observation:
    """What the trip teaches. Raises `TripRejected` if that is nothing, or cannot be true."""
    match = matcher.match(trip.lat, trip.lon)
    conditions = conditions_of(trip, vehicle, time_zone)
    loaded = with_payload(vehicle, conditions["payload_kg"])
    meter, motion, rows = meter_of(trip, loaded), motion_of(trip), _fix_rows(trip, match)
    seen = _seen_steps(trip, match, rows, meter, motion)
    parts = match.parts(seen)
    if parts.length_m.sum() < SHORTEST_TRIP_M / 2:
        raise TripRejected(
            f"No stretch of it has both positions and energy at least every {BREAK_S:g} s while it drives."
        )
    enter_s, leave_s = _part_times(trip, match, rows, seen, parts, motion)
    duration_s, length_m = leave_s - enter_s, float(parts.length_m.sum())
    if length_m > TOP_SPEED_MPS * duration_s.sum():
        raise TripRejected(
            f"It averages {3.6 * length_m / duration_s.sum():,.0f} km/h. Check its times' unit."
        )

    kinetic_wh = loaded.mass_kg * motion.speed_mps**2 / 7200
    begin_m, end_m = parts.heights_m(matcher.network)
    heights_m = np.interp(trip.time_s, np.ravel([enter_s, leave_s], "F"), np.ravel([begin_m, end_m], "F"))
    gained_wh = kinetic_wh + potential_wh(loaded.mass_kg, heights_m)
    is_seen = np.zeros(len(trip) - 1, dtype=np.bool_)
    is_seen[rows[0] : rows[-1]] = np.repeat(seen, np.diff(rows))
    noise_wh = 1.5 * meter.rounding_wh + float(np.sqrt(meter.drift_wh2_per_s * duration_s.sum()))
    gain_wh = float(np.diff(gained_wh)[is_seen].sum())
    check_size(meter, is_seen, loaded, length_m, float(duration_s.sum()), gain_wh)
    check_sign(meter, trip.time_s, gained_wh, is_seen, noise_wh)

    # Speeding up takes more than the kinetic energy from the battery, and braking gives back less.
    steady_wh = meter.used_wh - kinetic_wh * (1 / vehicle.drive_efficiency + vehicle.regen_efficiency) / 2
    part_wh = np.interp(leave_s, trip.time_s, steady_wh) - np.interp(enter_s, trip.time_s, steady_wh)
    rise_wh, stretching = potential_wh(loaded.mass_kg, end_m - begin_m), _road_per_driven(match, parts)
    resolution_s = max(meter.resolution_s, motion.resolution_s)
    stretch = _stretches(parts, duration_s, 3 * resolution_s if resolution_s > _FINE_S else 0.0)
    stretching = np.bincount(stretch, parts.length_m) / np.bincount(stretch, parts.length_m / stretching)
    loss_wh = np.bincount(stretch, part_wh - rise_wh) * stretching
    energy_wh, stretch_s = loss_wh + np.bincount(stretch, rise_wh), np.bincount(stretch, duration_s)
    border_wh = _PLACE_SD_M * abs(loss_wh.sum()) / length_m
    variance_wh2 = meter.rounding_wh**2 / 6 + meter.drift_wh2_per_s * stretch_s + 2 * border_wh**2
    is_timed_finely = motion.resolution_s <= _FINE_S < resolution_s
    keywords = {
        "energy_wh": energy_wh,
        "duration_s": duration_s * stretching[stretch] if is_timed_finely else stretch_s * stretching,
        "fractions": parts.fractions,
        "starts": parts.starts,
        "stretch": stretch,
        "extra_sd_wh": np.sqrt(variance_wh2) * stretching,
    }
    return Observation(parts.edges, keywords | conditions, length_m, float(energy_wh.sum()))
