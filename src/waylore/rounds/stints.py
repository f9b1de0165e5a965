"""Cutting shifts into stints, with a charging stop between each and the next.

PyVRP cannot trade time or energy between two stints. So a cut is made around a round that holds, and shares
its spare time, charge and capacity out at random: the round stays feasible, and each cut tries other gains.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.charging.curve import clock_s
from waylore.rounds.checking import CheckedTour
from waylore.rounds.day import Duty, Stint, Tour, along, between
from waylore.rounds.estimates import Estimates
from waylore.rounds.times import RoundTimes, round_times

_TOP_SHARE, _LEAST_SHARE = 0.95, 0.03
"""Of the battery: the highest level that is planned for, and the least charge that is worth a stop."""
_SURPLUS = 1.0, 5.0
"""The range of the energy that is offered, in multiples of what the jobs that are left seem to need."""
_MOVING_CHANCE = 0.15
"""That a round's stop is placed anew, since its jobs have changed."""


class _Course(NamedTuple):
    """A tour with its seconds per leg and per charging stop, and the charge that each stretch needs."""

    tour: Tour
    legs_s: Floats
    charging_s: Floats
    needed_wh: Floats


def cut_shifts(
    estimates: Estimates, rounds: Sequence[CheckedTour], left: Sequence[int], rng: np.random.Generator
) -> tuple[list[Stint], list[Tour]]:
    """Stints for all shifts, and tours that fit them. Stops are added until the jobs `left` have enough."""
    day = estimates.day
    courses = {shift: _estimated(estimates, Tour(shift, ()), np.zeros(0)) for shift in range(len(day.shifts))}
    courses |= {tour.shift: _Course(tour, *trial[:3]) for tour, trial, _ in rounds}
    surplus = np.exp(rng.uniform(*np.log(_SURPLUS)))
    needs_wh = {duty.profile: shift for shift, duty in enumerate(day.shifts)}
    wanted_wh = {profile: surplus * _demand_wh(estimates, shift, left) for profile, shift in needs_wh.items()}
    stints, missing = {}, float(bool(left))
    for shift in rng.permutation(len(day.shifts)).tolist():
        duty, course = day.shifts[shift], courses[shift]
        all_wh, least_wh = max(wanted_wh[duty.profile], 1.0), _LEAST_SHARE * duty.full_wh
        if len(course.charging_s) == 1 and rng.random() < _MOVING_CHANCE:
            bare = _estimated(estimates, Tour(shift, tuple(day.jobs_of(course.tour))), np.zeros(0))
            course = courses[shift] = _with_stop(estimates, bare, least_wh, rng)
        is_at_limit = course.needed_wh[1:].min(initial=np.inf) > _room_wh(duty) * rng.uniform(0.6, 1)
        if missing > 0 and is_at_limit:
            course = courses[shift] = _with_stop(estimates, course, max(missing * all_wh, least_wh), rng)
        stints[shift] = _cut(estimates, course, max(all_wh, least_wh), rng)
        if len(stints[shift]) > 1:
            # Of what is on offer, the time to use it allows only a part.
            missing -= (
                rng.random() * (sum(s.spare_wh for s in stints[shift]) - course.needed_wh.sum()) / all_wh
            )
    return [stint for shift in sorted(stints) for stint in stints[shift]], [c.tour for c in courses.values()]


def _room_wh(duty: Duty) -> float:
    return _TOP_SHARE * duty.full_wh - duty.reserve_wh


def _charge_s(duty: Duty, station: int, from_wh: float, to_wh: float) -> float:
    """Between two levels above the reserve."""
    low, high = clock_s(duty.clocks[station], (duty.reserve_wh + np.array([from_wh, to_wh])) / duty.full_wh)
    return float(max(high - low, 0.0))


def _estimated(estimates: Estimates, tour: Tour, charging_s: Floats) -> _Course:
    needed_wh = [estimates.needed_wh(tour.shift, path) for path in estimates.day.stretches(tour)]
    return _Course(tour, estimates.legs_s(tour), charging_s, np.maximum(needed_wh, 0.0))


def _soonest(estimates: Estimates, course: _Course) -> RoundTimes:
    return round_times(estimates.day, *course[:3], estimates.day.shifts[course.tour.shift].start_s)


def _demand_wh(estimates: Estimates, shift: int, left: Sequence[int]) -> float:
    """As if each job lay a return trip from its nearest neighbour, and the farthest needed its own round."""
    day, loss_wh = estimates.day, estimates.travel(shift).loss_wh
    others = range(day.first_station)
    return_trips = between(loss_wh, others, left) + between(loss_wh, left, others).T
    return_trips[list(left), range(len(left))] = np.inf
    nearest, alone = return_trips.min(axis=0), return_trips[day.n_jobs :].min(axis=0)
    nearest, alone = nearest[alone < np.inf], alone[alone < np.inf]
    return float(estimates.caution(shift) * (nearest.sum() + (alone - nearest).max(initial=0)))


def _with_stop(estimates: Estimates, course: _Course, wanted_wh: float, rng: np.random.Generator) -> _Course:
    """One more stop, which adds much energy for its time. The last jobs make way, if none fits otherwise."""
    day, shorter = estimates.day, course
    while (found := _best_stop(estimates, shorter, wanted_wh, rng)) is None:
        if not (jobs := day.jobs_of(tour := shorter.tour)):
            return course
        kept = tuple(place for place in tour.places if place not in jobs[len(jobs) * 2 // 3 :])
        shorter = _estimated(estimates, tour._replace(places=kept), course.charging_s)
    (leg, station, stop_s), places = found, shorter.tour.places
    n_before = sum(place >= day.first_station for place in places[:leg])
    tour = shorter.tour._replace(places=(*places[:leg], station, *places[leg:]))
    return _estimated(estimates, tour, np.insert(shorter.charging_s, n_before, stop_s))


def _best_stop(
    estimates: Estimates, course: _Course, wanted_wh: float, rng: np.random.Generator
) -> tuple[int, int, float] | None:
    """The leg, the station, and the least time there. Arrays have a row per leg and a column per station."""
    day, shift = estimates.day, course.tour.shift
    duty, travel, path = day.shifts[shift], estimates.travel(shift), day.path(course.tour)
    stations, room_wh = np.arange(day.first_station, len(travel.height_wh)), _room_wh(duty)
    if room_wh <= 0 or not len(stations):
        return None
    to_s, from_s = (
        between(travel.duration_s, path[:-1], stations),
        between(travel.duration_s, stations, path[1:]).T,
    )
    to_wh, from_wh = (
        between(travel.loss_wh, path[:-1], stations),
        between(travel.loss_wh, stations, path[1:]).T,
    )
    caution, lift_wh = estimates.caution(shift), travel.height_wh[stations] - travel.height_wh[path][:, None]
    before_wh, after_wh, level_wh = np.zeros((3, len(path) - 1, 1))
    leg = 0
    for index, stretch in enumerate(day.stretches(course.tour)):
        legs_wh = caution * along(travel.loss_wh, stretch) + np.diff(travel.height_wh[stretch])
        rows, leg = slice(leg, leg + len(legs_wh)), leg + len(legs_wh)
        before_wh[rows, 0], after_wh[rows, 0] = legs_wh.cumsum() - legs_wh, legs_wh.sum() - legs_wh.cumsum()
        level_wh[rows] = room_wh if index else duty.start_wh - duty.reserve_wh
    arrival_wh = level_wh - before_wh - caution * to_wh - lift_wh[:-1]
    onward_wh = after_wh + caution * from_wh - lift_wh[1:]
    is_reached = (arrival_wh >= 0) | ((before_wh == 0) & (to_s == 0))

    times, middle_wh = _soonest(estimates, course), min(wanted_wh, room_wh)
    s_per_wh = np.array([_charge_s(duty, each, 0, middle_wh) for each in range(len(stations))]) / middle_wh
    least_s = duty.queue_s + s_per_wh * np.clip(onward_wh - arrival_wh, 0, duty.full_wh)
    gap_s = times.latest_arrivals_s - np.append(duty.start_s, times.ends_s[:-1])
    spare_s = gap_s[:, None] - to_s - from_s - least_s
    gain_wh = np.minimum(
        np.minimum(wanted_wh, spare_s / s_per_wh), room_wh - np.maximum(onward_wh, arrival_wh)
    )
    fits = is_reached & (gain_wh > 0) & ~np.isin(stations, list(estimates.cut_off))
    if not fits.any():
        return None
    legs, columns = np.nonzero(fits)
    lost_s = (to_s + from_s + least_s)[fits] - course.legs_s[legs] + gain_wh[fits] * s_per_wh[columns]
    best = np.argmax(gain_wh[fits] / np.maximum(lost_s, 1) * rng.lognormal(0, 0.15, len(legs)))
    return int(legs[best]), int(stations[columns[best]]), float(least_s[fits][best])


def _cut(estimates: Estimates, course: _Course, wanted_wh: float, rng: np.random.Generator) -> list[Stint]:
    day, shift = estimates.day, course.tour.shift
    duty, paths, whole = day.shifts[shift], day.stretches(course.tour), day.whole_shift(shift)
    if len(paths) == 1:
        return [whole]
    times, spare_wh = _soonest(estimates, course), course.needed_wh.copy()
    stops = [index for index, place in enumerate(course.tour.places) if place >= day.first_station]
    stints, start_s, delay_s, stop_s, s_per_wh = [], duty.start_s, 0.0, 0.0, 0.0
    for index, (at, base_s) in enumerate(zip(stops, course.charging_s.tolist(), strict=True)):
        station = course.tour.places[at] - day.first_station
        slack_s = max(times.latest_arrivals_s[at] - times.begins_s[at] - delay_s, 0) / (len(stops) - index)
        before_s, charging_s, _ = slack_s * rng.dirichlet([1, 1.5, 1])
        unused_wh = 0.0 if index else whole.spare_wh - spare_wh[0]
        level_wh = max(spare_wh[index + 1], unused_wh)
        free_wh, room_wh = level_wh - spare_wh[index + 1], max(_room_wh(duty) - level_wh, 0.0)
        added_wh = min(wanted_wh, room_wh + max(unused_wh, 0.0))
        if (added_s := _charge_s(duty, station, level_wh, level_wh + min(added_wh, room_wh))) > 0:
            added_s *= added_wh / min(added_wh, room_wh)
        if added_s > charging_s:
            added_wh, added_s = added_wh * charging_s / added_s, charging_s
        earlier_wh = float(np.clip((free_wh + added_wh) * rng.random(), 0, max(unused_wh, 0.0)))
        spare_wh[index] += earlier_wh
        spare_wh[index + 1] += min(free_wh + added_wh - earlier_wh, free_wh + room_wh)
        end_s = times.begins_s[at] + delay_s + before_s
        stints.append((start_s, end_s, stop_s, s_per_wh))
        start_s, delay_s = end_s + base_s + added_s, delay_s + before_s + added_s
        stop_s, s_per_wh = duty.queue_s[station], _charge_s(duty, station, 0, level_wh + 1) / (level_wh + 1)
    stints.append((min(start_s, duty.end_s), duty.end_s, stop_s, s_per_wh))

    loads_kg = np.array([day.jobs.load_kg[path[1:-1]].sum() for path in paths])
    growth_wh = spare_wh - course.needed_wh + 0.1 * course.needed_wh + 1
    loads_kg += (duty.capacity_kg - loads_kg.sum()) * growth_wh / growth_wh.sum()
    return [
        Stint(shift, path[0], path[-1], *hours[:2], wh, kg, *hours[2:])
        for path, hours, wh, kg in zip(paths, stints, spare_wh.tolist(), loads_kg.tolist(), strict=True)
    ]
