"""A drive's positions, joined with battery samples that came in another file."""

from collections.abc import Sequence

import numpy as np

from waylore.arrays import Floats
from waylore.telemetry.motion import BREAK_S
from waylore.telemetry.trip import CHANNELS, Trip

_OWN_CHANNELS = 3  # The time and the position.


def _readings(others: Sequence[Trip], name: str) -> tuple[Floats, Floats]:
    """Where several cover one time, the first of them counts."""
    time_s, values, covered = [np.empty(0)], [np.empty(0)], list[Floats]()
    for other in others:
        is_read = np.isfinite(getattr(other, name))
        read_s = other.time_s[is_read]
        for start_s, end_s in covered if len(read_s) else ():
            is_read &= (other.time_s < start_s) | (other.time_s > end_s)
        covered += [read_s[[0, -1]]] if len(read_s) else []
        time_s.append(other.time_s[is_read])
        values.append(getattr(other, name)[is_read])
    order = np.argsort(np.concatenate(time_s))
    return np.concatenate(time_s)[order], np.concatenate(values)[order]


def joined(trip: Trip, others: Sequence[Trip]) -> Trip:
    """The trip over its own time, with each signal that it lacks and the others have.

    Two loggers do not start together, so a reading shortly outside gives the value at the trip's end.
    """
    if not others or trip.is_summary:
        return trip
    own, signals = trip.samples, {}
    ends_s = np.array([trip.start_s, trip.end_s])
    for channel in range(_OWN_CHANNELS, len(CHANNELS)):
        time_s, values = _readings(others, CHANNELS[channel])
        is_near = (time_s >= trip.start_s - BREAK_S) & (time_s <= trip.end_s + BREAK_S)
        time_s, values = time_s[is_near], values[is_near]
        if (
            np.isnan(own[channel]).all()
            and len(time_s)
            and time_s[0] < trip.end_s
            and time_s[-1] > trip.start_s
        ):
            is_inside = (time_s > trip.start_s) & (time_s < trip.end_s)
            at_s = np.append(time_s[is_inside], ends_s[[time_s[0] <= trip.start_s, time_s[-1] >= trip.end_s]])
            signals[channel] = at_s, np.interp(at_s, time_s, values)
    if not signals:
        return trip
    time_s = np.unique(np.concatenate([trip.time_s, *(at_s for at_s, _ in signals.values())]))
    samples = np.full((len(CHANNELS), len(time_s)), np.nan)
    samples[:, np.searchsorted(time_s, trip.time_s)] = own
    samples[0] = time_s
    for channel, (at_s, values) in signals.items():
        samples[channel, np.searchsorted(time_s, at_s)] = values
    return trip.with_samples(samples)
