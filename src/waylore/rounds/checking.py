"""A tour put to the full model: its real roads, turns, hours, loads and risk."""

from typing import NamedTuple, Protocol

import numpy as np

from waylore.arrays import Floats
from waylore.charging.plan import Plan
from waylore.rounds.day import Tour, Travel
from waylore.rounds.estimates import Estimates
from waylore.rounds.times import RoundTimes, round_times
from waylore.routing.journey import Stranded

_MOST_PASSES, _MOST_MOVES = 10, 2
_SAME_DEPARTURE_S, _SAME_CHARGING_S = 120.0, 0.5


class Trial(NamedTuple):
    """What the full model makes of a tour."""

    legs_s: Floats
    charging_s: Floats
    needed_wh: Floats
    """Per stretch between chargings, what it must start with above the reserve."""
    plan: Plan | None
    """None if the reserve is not safe."""


class FullModel(Protocol):
    def travels(self, objective: str) -> list[Travel]:
        """One for each profile."""

    def drive(self, tour: Tour, objective: str, assumed: RoundTimes) -> Trial:
        """Leave at the departure assumed. Raises `Stranded` with the leg that has no way."""


class CheckedTour(NamedTuple):
    tour: Tour
    trial: Trial
    times: RoundTimes

    @property
    def holds(self) -> bool:
        return self.trial.plan is not None and self.times.slack_s.min() >= 0


def check_tour(model: FullModel, estimates: Estimates, tour: Tour) -> CheckedTour | None:
    """The tour, without the charging stops that it can spare and the jobs that a closure cuts off."""
    lean = tour
    for index in reversed([i for i, place in enumerate(tour.places) if place >= estimates.day.first_station]):
        if estimates.has_charge(lean.without(index)):
            lean = lean.without(index)
    checked = _passable(model, estimates, lean)
    return checked if lean == tour or (checked and checked.holds) else _passable(model, estimates, tour)


def _passable(model: FullModel, estimates: Estimates, tour: Tour) -> CheckedTour | None:
    while estimates.day.jobs_of(tour):
        try:
            return _drive(model, estimates, tour)
        except Stranded as stranded:
            index = min(stranded.args[0], len(tour.places) - 1)
            estimates.cut_off.add(tour.places[index])
            tour = tour.without(index)
    return None


def _drive(model: FullModel, estimates: Estimates, tour: Tour) -> CheckedTour:
    """The hour decides the legs, and the legs the departure and the charging: repeat until they agree."""
    day, legs_s = estimates.day, estimates.legs_s(tour)
    for leg in np.flatnonzero(legs_s == np.inf):
        raise Stranded(int(leg))
    charging_s, last = np.zeros(len(tour.places) - len(day.jobs_of(tour))), None
    assumed = round_times(day, tour, legs_s, charging_s)
    for done in range(_MOST_PASSES):
        trial = model.drive(tour, estimates.objective, assumed)
        times = round_times(day, tour, trial.legs_s, trial.charging_s, assumed.departure_s)
        best = round_times(day, tour, trial.legs_s, trial.charging_s)
        moves = abs(best.departure_s - times.departure_s) > _SAME_DEPARTURE_S * (times.slack_s.min() >= 0)
        if done < _MOST_MOVES and moves:
            assumed, charging_s, last = best, trial.charging_s, None
        elif trial.plan is None or abs(trial.charging_s - charging_s).sum() <= _SAME_CHARGING_S:
            return CheckedTour(tour, trial, times)
        else:
            # Waiting takes power, and charging for it shortens the wait. Secant steps damp the swing.
            now = np.array([charging_s.sum(), trial.charging_s.sum()])
            given_s, found_s = now - (now if last is None else last)
            slope = min(found_s / given_s, 0.0) if given_s else 0.0
            charging_s, last = charging_s + (trial.charging_s - charging_s) / (1 - slope), now
            assumed = round_times(day, tour, trial.legs_s, charging_s, assumed.departure_s)
    return CheckedTour(tour, trial._replace(plan=None), times)
