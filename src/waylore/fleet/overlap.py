"""Which samples of an arriving trip are new, given the vehicle's stored trips of the same time.

Labels play no part: exports restart them, and split the same driving differently.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from waylore.telemetry.motion import BREAK_S
from waylore.telemetry.trip import Role, Trip

# Exports round times differently.
SAME_TIME_S = 0.0015


class Clash(Exception):
    """The trip says something else about a time that `stored` already covers."""

    def __init__(self, stored: Trip, time_s: float) -> None:
        self.stored, self.time_s = stored, time_s


def new_parts(trip: Trip, stored_trips: Sequence[Trip]) -> list[Trip]:
    """The stretches of `trip` that no stored trip covers; none if it is a duplicate.

    A part keeps the stored sample at its border, so that the energy up to that sample is not lost.
    """
    for stored in stored_trips:
        if (trip.is_summary or stored.is_summary) and _is_same_trip(trip, stored):
            if trip.is_summary and stored.is_summary and not _agree(trip, stored):
                raise Clash(stored, trip.start_s)
            return []
    stored_trips = [stored for stored in stored_trips if not stored.is_summary]
    if trip.is_summary or not stored_trips:
        return [trip]
    is_known = np.zeros(len(trip), dtype=bool)
    step_is_known = np.zeros(len(trip) - 1, dtype=bool)
    for stored in stored_trips:
        for stretch in _unbroken(stored):
            start_s, end_s = stretch.start_s - SAME_TIME_S, stretch.end_s + SAME_TIME_S
            inside = (trip.time_s >= start_s) & (trip.time_s <= end_s)
            _require_agreement(trip, trip[inside], stretch, stored)
            is_known |= inside
            step_is_known |= (trip.time_s[:-1] < stretch.end_s - SAME_TIME_S) & (
                trip.time_s[1:] > stretch.start_s + SAME_TIME_S
            )
    step_is_known |= is_known[:-1] & is_known[1:]
    borders = np.flatnonzero(np.diff(step_is_known, prepend=True, append=True))
    parts = [trip[first : last + 1] for first, last in borders.reshape(-1, 2)]
    return parts if len(trip) > 1 or is_known.all() else [trip]


def is_same_driving(trip: Trip, other: Trip) -> bool:
    """Whether the two share samples, whatever vehicles they name."""
    if trip.is_summary or other.is_summary:
        return len(trip) == len(other) and _agree(trip, other)
    shared = trip.between(other.start_s - SAME_TIME_S, other.end_s + SAME_TIME_S)
    if np.isfinite(shared.lat).sum() < 2:
        return False
    try:
        return not new_parts(shared, [other])
    except Clash:
        return False


def _is_same_trip(one: Trip, other: Trip) -> bool:
    """A summary's times are often rounded, so that it overlaps its neighbours a little."""
    shared_s = min(one.end_s, other.end_s) - max(one.start_s, other.start_s)
    are_drives = Role.STOP not in (one.role, other.role)
    return are_drives and 2 * shared_s > min(one.end_s - one.start_s, other.end_s - other.start_s)


def _unbroken(trip: Trip) -> list[Trip]:
    """No energy is integrated across a long silence, so samples that fill one are new."""
    cuts = [0, *(np.flatnonzero(np.diff(trip.time_s) > BREAK_S) + 1), len(trip)]
    return [trip[first:last] for first, last in itertools.pairwise(cuts)]


def _require_agreement(trip: Trip, arriving: Trip, stretch: Trip, stored: Trip) -> None:
    """Over their common time, one must be the other or a thinned copy of it."""
    start_s, end_s = max(trip.start_s, stretch.start_s), min(trip.end_s, stretch.end_s)
    if not len(arriving) or end_s - start_s <= SAME_TIME_S:  # One may begin as the other ends.
        return
    fewer, more = sorted((arriving, stretch.between(start_s - SAME_TIME_S, end_s + SAME_TIME_S)), key=len)
    twins = np.searchsorted(more.time_s, fewer.time_s - SAME_TIME_S).clip(max=len(more) - 1)
    if not len(fewer) or not _agree(fewer, more[twins]):
        raise Clash(stored, arriving.start_s)


def _agree(one: Trip, other: Trip) -> bool:
    """Whether the samples are the same, in the values that both give."""
    either_lacks = np.isnan(one.samples) | np.isnan(other.samples)
    masked = [Trip("", "", *np.where(either_lacks, np.nan, trip.samples)) for trip in (one, other)]
    return masked[0].same_samples(masked[1])
