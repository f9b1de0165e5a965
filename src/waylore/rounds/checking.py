"""A tour put to the full model: its real roads, turns, hours, loads and risk."""

from typing import NamedTuple, Protocol

import numpy as np

from waylore.arrays import Floats
from waylore.charging.plan import Plan
from waylore.rounds.day import Tour, Travel
from waylore.rounds.estimates import Estimates
from waylore.rounds.times import RoundTimes, round_times
from waylore.routing.journey import Stranded

_MOST_PASSES = 4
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
    charging_s = np.zeros(len(tour.places) - len(day.jobs_of(tour)))
    assumed = round_times(day, tour, legs_s, charging_s)
    for to_go in reversed(range(_MOST_PASSES)):
        trial = model.drive(tour, estimates.objective, assumed)
        times = round_times(day, tour, trial.legs_s, trial.charging_s, assumed.departure_s)
        best = round_times(day, tour, trial.legs_s, trial.charging_s)
        moves = abs(best.departure_s - times.departure_s) > _SAME_DEPARTURE_S * (times.slack_s.min() >= 0)
        if to_go > 1 and moves:
            assumed = best
        elif trial.plan and abs(trial.charging_s - charging_s).sum() > _SAME_CHARGING_S:
            assumed = times
        else:
            break
        charging_s = trial.charging_s
    return CheckedTour(tour, trial, times)
