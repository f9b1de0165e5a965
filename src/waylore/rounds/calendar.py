"""The times of jobs and shifts as Unix time, where some may be only times of day."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from waylore.arrays import Floats
from waylore.errors import InputError
from waylore.rounds.request import MAX_DAYS, Job, Moment, Shift

_DAY = timedelta(days=1)


def working_times(
    jobs: Sequence[Job], shifts: Sequence[Shift], day: date | None, zone: ZoneInfo
) -> tuple[Floats, Floats]:
    """Rows of each job's window, infinite where it is open, and of each shift's start and end."""
    for name, count in Counter(job.id for job in jobs).most_common(1):
        if count > 1:
            raise InputError(f"{count} jobs have the id {name!r}. Give each its own.")
    job_times, shift_times = [(j.earliest, j.latest) for j in jobs], [(s.start, s.end) for s in shifts]
    day = day or _first_day(shift_times, zone) or _first_day(job_times, zone) or datetime.now(zone).date()
    hours = np.array(
        [
            _span(*times, day, zone, f"The shift of {s.vehicle!r}")
            for s, times in zip(shifts, shift_times, strict=True)
        ]
    )
    first_s, last_s = hours[:, 0].min(), hours[:, 1].max()
    if last_s - first_s > MAX_DAYS * _DAY.total_seconds():
        raise InputError(f"The shifts span more than {MAX_DAYS} days. Check their dates, or plan them apart.")
    in_turn = sorted((shift.vehicle, *span) for shift, span in zip(shifts, hours.tolist(), strict=True))
    for (vehicle, _, end_s), (other, start_s, _) in pairwise(in_turn):
        if vehicle == other and start_s < end_s:
            raise InputError(f"Vehicle {vehicle!r} has two shifts at once. Give each driver a vehicle.")

    def distance_s(span: tuple[float, float]) -> float:
        ends_s = [end_s for end_s in span if math.isfinite(end_s)] or [0.0]
        return float(abs(sum(ends_s) / len(ends_s) - (first_s + last_s) / 2))

    # In a night shift, a window in the small hours is one of the next day.
    days = sorted({datetime.fromtimestamp(at_s, zone).date() for at_s in (first_s, last_s - 1)})
    days = days if last_s - first_s <= _DAY.total_seconds() else days[:1]
    windows = [
        min((_span(*times, each, zone, f"Job {job.id!r}") for each in days), key=distance_s)
        for job, times in zip(jobs, job_times, strict=True)
    ]
    return np.array(windows).reshape(-1, 2), hours


def _first_day(spans: Sequence[tuple[Moment | None, Moment | None]], zone: ZoneInfo) -> date | None:
    dated = (_local(moment, zone) for span in spans for moment in span if isinstance(moment, datetime))
    return min((moment.date() for moment in dated), default=None)


def _local(moment: datetime, zone: ZoneInfo) -> datetime:
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _span(
    start: Moment | None, end: Moment | None, day: date, zone: ZoneInfo, what: str
) -> tuple[float, float]:
    """A time of day that ends a span before its start is one of the next day."""
    if isinstance(start, time):
        start = datetime.combine(day, start)
    start = start and _local(start, zone)
    if isinstance(end, time):
        end = _local(datetime.combine(start.date() if start else day, end), zone)
        end += _DAY * bool(start and end < start)
    start_s, end_s = start.timestamp() if start else -np.inf, _local(end, zone).timestamp() if end else np.inf
    if end_s < start_s:
        raise InputError(f"{what} ends before it begins. Check its two times.")
    return start_s, end_s
