"""Which parts of edges a trip was seen driving, and when."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.telemetry.match import Match, MatchedParts
from waylore.telemetry.matcher import SHORTEST_TRIP_M
from waylore.telemetry.meter import PARK_S, Meter
from waylore.telemetry.motion import BREAK_S, Motion
from waylore.telemetry.trip import Trip, TripRejected

LONGEST_STEP_M = 2000.0
"""Between fixes that lie further apart, the roads are a guess and nothing is learned."""
TOP_SPEED_MPS = 70.0

_SURE_STEP_M = 300.0


class Passage(NamedTuple):
    parts: MatchedParts
    enter_s: Floats
    leave_s: Floats
    is_seen: Bools
    """Per interval between samples, whether it was spent on these parts."""

    @property
    def duration_s(self) -> Floats:
        return self.leave_s - self.enter_s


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
    trip: Trip, match: Match, rows: Ints, seen: Bools, parts: MatchedParts, motion: Motion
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


def passage_of(trip: Trip, match: Match, meter: Meter, motion: Motion) -> Passage:
    rows = _fix_rows(trip, match)
    seen = _seen_steps(trip, match, rows, meter, motion)
    parts = match.parts(seen)
    if parts.length_m.sum() < SHORTEST_TRIP_M / 2:
        raise TripRejected(
            f"No stretch of it has both positions and energy at least every {BREAK_S:g} s while it drives."
        )
    is_seen = np.zeros(len(trip) - 1, dtype=np.bool_)
    is_seen[rows[0] : rows[-1]] = np.repeat(seen, np.diff(rows))
    passage = Passage(parts, *_part_times(trip, match, rows, seen, parts, motion), is_seen)
    if (speed_mps := parts.length_m.sum() / passage.duration_s.sum()) > TOP_SPEED_MPS:
        raise TripRejected(f"It averages {3.6 * speed_mps:,.0f} km/h. Check the unit of its times.")
    return passage
