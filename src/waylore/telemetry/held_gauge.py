"""A state of charge that is logged only when it changes, held between its readings.

Taken as they come, such readings are biased: each one is logged just as the gauge steps down, and trips
without a step have none. That it did not change is a reading too.
"""

from dataclasses import replace

import numpy as np

from waylore.arrays import Floats
from waylore.telemetry.trip import RejectedTrip, Role, Trip

_LEAST_CHANGES = 4


def _step_percent(drives: list[Trip]) -> float | None:
    """The gauge's step, if readings are sparse, never repeat, move by one step, and follow no clock."""
    rows = [np.flatnonzero(np.isfinite(trip.soc_percent)) for trip in drives]
    if not _LEAST_CHANGES < sum(map(len, rows)) < 0.8 * sum(map(len, drives)):
        return None
    steps, gaps_s = (
        np.abs(
            np.concatenate(
                [np.diff(getattr(trip, name)[own]) for trip, own in zip(drives, rows, strict=True)]
            )
        )
        for name in ("soc_percent", "time_s")
    )
    if len(steps) < _LEAST_CHANGES or np.mean(steps == 0) > 0.02:
        return None
    least, usual = np.quantile(steps, [0.1, 0.5])
    if np.mean(steps == 1) > 0.9:  # In steady driving, whole percent change as if by a clock.
        return 1.0
    is_timed = np.mean(np.abs(gaps_s / np.median(gaps_s) - 1) < 0.15) > 0.6
    return None if is_timed or usual > 2.5 * least else float(usual)


def _held(percent: Floats, before: float) -> Floats:
    latest = np.maximum.accumulate(np.where(np.isfinite(percent), np.arange(1, len(percent) + 1), 0))
    held: Floats = np.append(before, percent)[latest]
    return held


def hold_gauge(items: list[Trip | RejectedTrip]) -> None:
    """Fill in the gauge of one vehicle's drives, which are in the order of time, if it is logged so."""
    drives = {
        place: item
        for place, item in enumerate(items)
        if isinstance(item, Trip) and item.role == Role.DRIVE and not item.is_summary
    }
    if (step := _step_percent(list(drives.values()))) is None:
        return
    readings = [trip.soc_percent[np.isfinite(trip.soc_percent)] for trip in drives.values()]
    all_readings, n_before = np.concatenate([[np.nan], *readings, [np.nan]]), 0
    for (place, trip), own in zip(drives.items(), readings, strict=True):
        last, following = all_readings[n_before : n_before + 2]
        # If it was charged in between, the gauge stood one step above the trip's first reading.
        before = (
            last
            if abs(following - last) < 1.5 * step
            else min(following + step, 100.0)
            if len(own)
            else np.nan
        )
        items[place] = replace(trip, soc_percent=_held(trip.soc_percent, before))
        n_before += len(own)
