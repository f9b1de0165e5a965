"""Which parts of edges a trip was seen driving, when, and by which meter."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.energy.observation import DRIVING
from waylore.telemetry.activity import Activity
from waylore.telemetry.fixes import TOP_SPEED_MPS
from waylore.telemetry.match import Match, MatchedParts
from waylore.telemetry.matcher import SHORTEST_TRIP_M
from waylore.telemetry.motion import BREAK_S, Motion
from waylore.telemetry.stops import PARK_S
from waylore.telemetry.trip import Cause, Trip, TripRejected

LONGEST_STEP_M = 2000.0
"""Between fixes that lie further apart, the roads are a guess and nothing is learned."""
SLOWEST_LOGGER_S = 150.0
"""A logger that is always this slow leaves no gaps: its steps are all that there is to learn from."""
NO_METER = -1

_SURE_STEP_M = 300.0


class Passage(NamedTuple):
    parts: MatchedParts
    enter_s: Floats
    leave_s: Floats
    meter: Ints
    """Per part, the index of the best meter that covers it, or `NO_METER`."""
    interval_meter: Ints
    """The same per interval between samples; `NO_METER` also where it was not spent on these parts."""

    @property
    def duration_s(self) -> Floats:
        return self.leave_s - self.enter_s


def _fix_rows(trip: Trip, match: Match) -> Ints:
    """The rows of the used fixes. The last runs on for as long as its position is repeated."""
    rows = match.rows.copy()
    rows[-1] = np.flatnonzero((trip.lat == trip.lat[rows[-1]]) & (trip.lon == trip.lon[rows[-1]]))[-1]
    return rows


def _holds_none(intervals: Bools, rows: Ints) -> Bools:
    """Per step, whether none of its intervals is among these."""
    return ~np.logical_or.reduceat(intervals[: rows[-1]], rows[:-1])


def _seen_steps(trip: Trip, match: Match, rows: Ints, activity: Activity, motion: Motion) -> Bools:
    """The steps whose roads are known, and which hold no long stop."""
    if trip.is_summary:
        return match.on_road
    step_s, straight_m = np.diff(trip.time_s[rows]), match.straight_m
    is_gap = (straight_m > LONGEST_STEP_M) | ((step_s > BREAK_S) & (straight_m > _SURE_STEP_M))
    if is_gap.any() and len(step_s) > 2:
        is_gap &= (step_s > min(1.5 * np.median(step_s), SLOWEST_LOGGER_S)) | (
            straight_m > 2 * LONGEST_STEP_M
        )
    is_leap = straight_m > _SURE_STEP_M + TOP_SPEED_MPS * step_s
    # A receiver that froze on the last stretch: the vehicle drove on, but not on these roads.
    is_adrift = np.diff(motion.odometer_m[rows]) > 2 * match.road_m + _SURE_STEP_M
    is_lost = is_gap | is_leap | is_adrift | (step_s > PARK_S + BREAK_S)
    seen: Bools = match.on_road & _holds_none(activity.kind != DRIVING, rows) & ~is_lost
    return seen


def _part_times(
    trip: Trip, match: Match, rows: Ints, groups: Ints, parts: MatchedParts, motion: Motion
) -> tuple[Floats, Floats]:
    """When each part was entered and left. Between fixes, the odometer tells."""
    odometer_m = motion.odometer_m + 1e-3 * (trip.time_s - trip.start_s)
    step, fix_m = parts.first_step, odometer_m[rows]
    share = (parts.begin_m - match.along_m[step]) / match.road_m[step]
    enter_s = np.interp(fix_m[step] + share * (fix_m[step + 1] - fix_m[step]), odometer_m, trip.time_s)
    leave_s = np.append(enter_s[1:], 0.0)
    # A piece takes in the steps at its ends that go nowhere, so that no energy is lost.
    padded, piece = np.concatenate([[0], groups, [0]]), np.concatenate([[-1], parts.piece, [-1]])
    borders = np.flatnonzero(padded[1:] != padded[:-1])
    after, is_border = np.searchsorted(borders, step, side="right"), piece[1:] != piece[:-1]
    enter_s = np.where(is_border[:-1], trip.time_s[rows[borders[after - 1]]], enter_s)
    leave_s = np.where(is_border[1:], trip.time_s[rows[borders[after]]], leave_s)
    return enter_s, np.maximum(leave_s, enter_s)


def passage_of(trip: Trip, match: Match, activity: Activity, motion: Motion) -> Passage:
    rows = _fix_rows(trip, match)
    seen, meter = _seen_steps(trip, match, rows, activity, motion), np.full(len(rows) - 1, NO_METER)
    for index, each in reversed(list(enumerate(activity.meters))):
        meter[seen & _holds_none(each.is_broken, rows)] = index
    groups = seen * (meter - NO_METER + 1)
    parts = match.parts(groups)
    if (length_m := parts.length_m.sum()) < SHORTEST_TRIP_M / 2:
        reason = f"No stretch of it has a position at least every {SLOWEST_LOGGER_S:g} s while it drives."
        raise TripRejected(reason, Cause.GAP)
    interval_meter = np.full(len(trip) - 1, NO_METER)
    interval_meter[rows[0] : rows[-1]] = np.repeat(meter, np.diff(rows))
    times_s = _part_times(trip, match, rows, groups, parts, motion)
    passage = Passage(parts, *times_s, meter[parts.first_step], interval_meter)
    if (speed_mps := length_m / passage.duration_s.sum()) > TOP_SPEED_MPS:
        raise TripRejected(f"It averages {3.6 * speed_mps:,.0f} km/h. Check the unit of its times.")
    return passage
