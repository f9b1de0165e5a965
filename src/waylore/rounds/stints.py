"""Cutting shifts into stints, with a charging stop between each and the next."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.charging.curve import clock_s
from waylore.rounds.day import Stint, Tour, between
from waylore.rounds.estimates import Estimates

MAX_STOPS = 3
_TOP_SHARE = 0.95
_LEAST_SHARE = 0.02


class Attempt(NamedTuple):
    """One guess at how to charge."""

    surplus: float
    """The energy to add, as a multiple of what the jobs that are left seem to need."""
    first_share: float | None
    """How much of a shift's working time comes before its first stop. None: as much as of its energy."""
    n_stops: int = 1


ATTEMPTS = (
    Attempt(1.5, None), Attempt(3, 0.0), Attempt(4, None), Attempt(8, None, 2), Attempt(1.0, 0.0),
    Attempt(1.5, 0.5), Attempt(8, 0.0, 2), Attempt(1.5, 0.25), Attempt(1.5, 0.75),
    Attempt(12, None, MAX_STOPS),
    Attempt(12, 0.0, MAX_STOPS), Attempt(0.6, None), Attempt(0.6, 0.0), Attempt(4, 0.5), Attempt(4, 0.25),
)  # fmt: skip


class _Demand(NamedTuple):
    energy_wh: float
    wh_per_s: float
    """While driving to such jobs and serving them."""


def charging_stints(
    estimates: Estimates, tours: Sequence[Tour], left: Sequence[int], attempt: Attempt
) -> list[Stint]:
    """Stints for all shifts. Those that can add most energy get stops, until the jobs `left` have enough."""
    day, visited = estimates.day, {tour.shift: tour.places for tour in tours}
    demands = {duty.profile: _demand(estimates, duty.profile, left) for duty in day.shifts}

    def cut(shift: int, share: float) -> list[Stint]:
        demand = demands[day.shifts[shift].profile]
        wanted = demand._replace(energy_wh=share * attempt.surplus * demand.energy_wh)
        return _cut(estimates, shift, [*visited.get(shift, ()), *left], wanted, attempt)

    def added_wh(stints: list[Stint]) -> float:
        return sum(stint.spare_wh for stint in stints[1:])

    shifts = range(len(day.shifts))
    stints, missing = {shift: [day.whole_shift(shift)] for shift in shifts}, 1.0
    for shift in sorted(shifts, key=lambda shift: -added_wh(cut(shift, 1.0))):
        if missing > 1e-6:
            stints[shift] = cut(shift, missing)
            wanted_wh = attempt.surplus * demands[day.shifts[shift].profile].energy_wh
            missing -= added_wh(stints[shift]) / max(wanted_wh, 1.0)
    return [stint for shift in shifts for stint in stints[shift]]


def _demand(estimates: Estimates, profile: int, left: Sequence[int]) -> _Demand:
    """As if each job lay a return trip from its nearest neighbour, and the farthest needed its own round."""
    day, travel = estimates.day, estimates.travels[profile]
    shift = next(index for index, duty in enumerate(day.shifts) if duty.profile == profile)
    figures = []
    for matrix in travel.loss_wh, travel.duration_s:
        return_trips = matrix[: day.first_station, left] + matrix[left, : day.first_station].T
        return_trips[left, np.arange(len(left))] = np.inf
        nearest, alone = return_trips.min(axis=0), return_trips[day.n_jobs :].min(axis=0)
        reached = np.isfinite(alone)
        figures.append(nearest[reached].sum() + (alone - nearest)[reached].max(initial=0))
    energy_wh = estimates.caution(shift) * figures[0]
    return _Demand(energy_wh, max(energy_wh, 1.0) / (1 + figures[1] + day.jobs.stop_s[left].sum()))


def _cut(estimates: Estimates, shift: int, jobs: list[int], demand: _Demand, attempt: Attempt) -> list[Stint]:
    """The shift with stops at the station that loses least time, or whole if none is in reach."""
    day, travel, whole = estimates.day, estimates.travel(shift), estimates.day.whole_shift(shift)
    duty, first_wh = day.shifts[shift], max(whole.spare_wh, 0.0)
    stations = np.arange(day.first_station, len(travel.height_wh))
    room_wh = _TOP_SHARE * duty.full_wh - duty.reserve_wh
    reach_wh = np.array([estimates.needed_wh(shift, [duty.depot, station]) for station in stations.tolist()])
    if room_wh <= 0 or not (reach_wh <= first_wh).any():
        return [whole]

    def charge_s(station: int, energy_wh: float) -> float:
        shares = np.array([duty.reserve_wh, duty.reserve_wh + energy_wh]) / duty.full_wh
        return float(np.diff(clock_s(duty.clocks[station], shares))[0])

    trial_wh = float(np.clip(demand.energy_wh, _LEAST_SHARE * duty.full_wh, room_wh))
    charging_s = np.array([charge_s(station, trial_wh) for station in range(len(stations))])
    return_trips_s = between(travel.duration_s, jobs, stations) + between(travel.duration_s, stations, jobs).T
    lost_s = np.minimum(return_trips_s, 1e6).mean(axis=0) + duty.queue_s + charging_s
    chosen = int(np.argmin(np.where(reach_wh <= first_wh, lost_s, np.inf)))
    station, queue_s, s_per_wh = int(stations[chosen]), duty.queue_s[chosen], charging_s[chosen] / trial_wh

    reach_s = travel.duration_s[duty.depot, station]
    begin_s = max(duty.start_s + reach_s, day.jobs.earliest_s[jobs].min())
    span_s = min(duty.end_s, (day.jobs.latest_s + day.jobs.stop_s)[jobs].max() + reach_s) - begin_s
    # The energy that there is time to charge, and then to use.
    usable_wh = (span_s - queue_s - first_wh / demand.wh_per_s) / (1 / demand.wh_per_s + s_per_wh)
    added_wh = min(demand.energy_wh, max(usable_wh, _LEAST_SHARE * duty.full_wh), attempt.n_stops * room_wh)
    n_stops = math.ceil(added_wh / room_wh - 1e-9)
    if n_stops < 1:
        return [whole]
    each_wh = added_wh / n_stops
    stop_s = queue_s + charge_s(chosen, each_wh)
    share = first_wh / (first_wh + added_wh) if attempt.first_share is None else attempt.first_share
    working_s = max(span_s - n_stops * stop_s, 0.0)
    end_s = begin_s + share * working_s if share else duty.start_s + reach_s
    stints = [whole._replace(destination=station, end_s=end_s, share=share)]
    for index in range(1, n_stops + 1):
        start_s, is_last = end_s + stop_s, index == n_stops
        end_s = duty.end_s if is_last else start_s + (1 - share) * working_s / n_stops
        # After charging first, the vehicle also has what it did not use on the way.
        spare_wh = each_wh if share or index > 1 else min(each_wh + first_wh - reach_wh[chosen], room_wh)
        ends = station, duty.depot if is_last else station
        stints.append(Stint(shift, *ends, start_s, end_s, spare_wh, (1 - share) / n_stops, queue_s, s_per_wh))
    return stints if all(stint.start_s <= stint.end_s <= duty.end_s for stint in stints) else [whole]
