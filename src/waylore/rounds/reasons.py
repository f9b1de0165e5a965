"""Why a job is not in the plan."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.rounds.checking import CheckedTour
from waylore.rounds.day import Tour, along, between
from waylore.rounds.estimates import Estimates
from waylore.rounds.times import round_times

_LEEWAY = 0.05
"""The solver keeps margins, so a job counts as fitting only with this share of the charge to spare."""


class Reason(NamedTuple):
    cause: str
    text: str
    is_final: bool = False
    """No plan could serve the job."""


_NO_ROAD = Reason("road", "No road that the vehicles may use leads from a depot to it and back.", True)
_TOO_HEAVY = Reason("capacity", "Its load is more than the capacity of any vehicle that can reach it.", True)
_OUT_OF_HOURS = Reason("time", "No shift can reach it within its time window and be back by its end.", True)
_CUT_OFF = Reason("road", "A closure or a weight limit bars the way when a round would get there.")
_TOO_FAR = Reason("battery", "No vehicle has the charge to get there and back with its battery's reserve.")
_NO_TIME = Reason("time", "No round has time left for it within its time window and the shift.")
_FULL = Reason("capacity", "The vehicles with time for it have too little capacity left for its load.")
_NO_CHARGE = Reason("battery", "The vehicles with time for it have too little charge left in the battery.")
_NOT_FOUND = Reason(
    "search", "It fits narrowly if at all, and the search found no place. Allow more seconds."
)


def find_reasons(
    estimates: Estimates, rounds: Sequence[CheckedTour], left: Sequence[int]
) -> dict[int, Reason]:
    """Try each job as the only one of each shift, and then at each position of the rounds."""
    day, jobs = estimates.day, np.array(left, dtype=np.int64)
    by_shift = {each.tour.shift: each for each in rounds}
    reached, carried, in_time, in_range, has_time, has_room, has_charge = np.zeros((7, len(jobs)), dtype=bool)
    for shift, duty in enumerate(day.shifts):
        empty, checked = Tour(shift, ()), by_shift.get(shift)
        tour, spare_wh = checked.tour if checked else empty, duty.start_wh - duty.reserve_wh
        alone_wh = _detours_wh(estimates, empty, jobs)[0]
        possible = np.isfinite(alone_wh)
        reached |= possible
        possible &= day.jobs.load_kg[jobs] <= duty.capacity_kg
        carried |= possible
        possible &= _gaps(estimates, shift, None, jobs)[0]
        in_time |= possible
        in_range |= possible & (alone_wh <= spare_wh)
        gaps = possible & _gaps(estimates, shift, checked, jobs)
        has_time |= gaps.any(axis=0)
        gaps &= day.jobs.load_kg[jobs] + day.jobs.load_kg[day.jobs_of(tour)].sum() <= duty.capacity_kg
        has_room |= gaps.any(axis=0)
        left_wh = (1 - _LEEWAY) * spare_wh - (checked.trial.needed_wh.sum() if checked else 0.0)
        has_charge |= (gaps & (_detours_wh(estimates, tour, jobs) <= left_wh)).any(axis=0)
    tests = {
        _NO_ROAD: ~reached,
        _TOO_HEAVY: ~carried,
        _OUT_OF_HOURS: ~in_time,
        _CUT_OFF: np.isin(jobs, list(estimates.cut_off)),
        _TOO_FAR: ~in_range,
        _NO_TIME: ~has_time,
        _FULL: ~has_room,
        _NO_CHARGE: ~has_charge,
    }
    reasons = {}
    for index, job in enumerate(left):
        reason = next((reason for reason, applies in tests.items() if applies[index]), _NOT_FOUND)
        if reason.cause == "battery":
            remark = "No charging stop was found that helps." if day.has_stations else "No station is known."
            reason = reason._replace(text=f"{reason.text} {remark}")
        reasons[job] = reason
    return reasons


def _detours_wh(estimates: Estimates, tour: Tour, jobs: Ints) -> Floats:
    """For each leg and job, the charge that a visit during that leg takes."""
    path, loss_wh = estimates.day.path(tour), estimates.travel(tour.shift).loss_wh
    visit_wh = between(loss_wh, path[:-1], jobs) + between(loss_wh, jobs, path[1:]).T
    return estimates.caution(tour.shift) * (visit_wh - np.nan_to_num(along(loss_wh, path), posinf=0)[:, None])


def _gaps(estimates: Estimates, shift: int, checked: CheckedTour | None, jobs: Ints) -> Bools:
    """For each leg and job, whether there is time for a visit during that leg."""
    day, duty = estimates.day, estimates.day.shifts[shift]
    path, duration_s = day.path(Tour(shift, ())), estimates.travel(shift).duration_s
    leave_s, arrive_by_s = np.array([duty.start_s]), np.array([duty.end_s])
    if checked:
        path, trial = day.path(checked.tour), checked.trial
        times = round_times(day, checked.tour, trial.legs_s, trial.charging_s, duty.start_s)
        leave_s, arrive_by_s = np.append(leave_s, times.ends_s[:-1]), times.latest_arrivals_s
    begin_s = np.maximum(leave_s[:, None] + between(duration_s, path[:-1], jobs), day.jobs.earliest_s[jobs])
    onward_s = begin_s + day.jobs.stop_s[jobs] + between(duration_s, jobs, path[1:]).T
    fits: Bools = (begin_s <= day.jobs.latest_s[jobs]) & (onward_s <= arrive_by_s[:, None])
    return fits
