"""The search for a day's plan: PyVRP proposes tours on matrices, and the full model has the last word."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from waylore.cancellation import check_cancelled
from waylore.rounds.checking import CheckedTour, FullModel, check_tour
from waylore.rounds.day import Day, Stint, Tour
from waylore.rounds.estimates import Estimates
from waylore.rounds.reasons import Reason, find_reasons
from waylore.rounds.solver import solve
from waylore.rounds.stints import cut_shifts

# Shares of the time limit.
_FIRST, _STEP, _REPAIR, _LEAST_LEFT, _END = 0.07, 0.03, 0.005, 0.55, 0.94
_LEEWAY = 1.5
"""How much longer than the last the next draft's checks may take."""
_PATIENCE, _LEAST_GAIN = 12, 0.002
"""The search for charging stops ends after this many cuts that save less than this share of the time."""
_POLISHES = 3
_REPAIRS = 4
_MARGIN_PER_REPAIR, _HOPE = 0.01, 0.06


class Draft(NamedTuple):
    """A plan whose rounds all hold, and what it was made from."""

    rounds: list[CheckedTour]
    left: dict[int, Reason]
    estimates: Estimates

    @property
    def tours(self) -> list[Tour]:
        return [each.tour for each in self.rounds]

    @property
    def cost(self) -> tuple[int, float]:
        return len(self.left), sum(each.times.duration_s for each in self.rounds)

    @property
    def open_jobs(self) -> list[int]:
        return [job for job, reason in self.left.items() if not reason.is_final]

    @property
    def lacks_charge(self) -> bool:
        return any(reason.cause in ("battery", "search") for reason in self.left.values())


class DayPlanner:
    def __init__(
        self,
        day: Day,
        model: FullModel,
        began: float,
        seconds: float,
        seed: int,
        report: Callable[[int], None],
    ) -> None:
        """`began` is on the monotonic clock. `report` is often called, with the jobs served so far."""
        self._day, self._model, self._seconds = day, model, seconds
        self._seed, self._report = seed, report
        self._rng, self._end_s = np.random.default_rng(seed), began + _END * seconds
        self._checked: dict[tuple[str, Tour], CheckedTour | None] = {}
        self._overhead_s = 0.0
        """What the last draft took beyond its search."""
        estimates = Estimates(day, "time", model.travels("time"))
        self._whole_shifts = [day.whole_shift(shift) for shift in range(len(day.shifts))]
        self._best = Draft([], find_reasons(estimates, [], range(day.n_jobs)), estimates)
        self._jobs = self._best.open_jobs

    def plan(self) -> Draft:
        """The fastest roads; then, while charge is short, thriftier ones, and then charging stops."""
        fastest, whole_shifts = self._best.estimates, self._whole_shifts
        self._draft(fastest, whole_shifts, [], _FIRST * self._seconds, must_finish=True)
        # A first run also compiles code and builds the hierarchy. That must not cost the plan its quality.
        self._end_s = max(self._end_s, time.monotonic() + _LEAST_LEFT * self._seconds)
        self._overhead_s = min(self._overhead_s, _LEAST_LEFT / 4 * self._seconds)
        limit_s = self._end_s
        if self._best.lacks_charge:
            thrifty = fastest.for_roads("balanced", self._model.travels("balanced"))
            self._end_s -= self._overhead_s
            # A large day has time for few drafts, and charging gains far more than other roads.
            if not self._day.has_stations or self._overhead_s < _FIRST * self._seconds:
                self._draft(thrifty, whole_shifts, self._best.tours, _STEP * self._seconds)
            if self._best.lacks_charge and self._day.has_stations:
                self._add_charging(thrifty)
        for to_go in range(_POLISHES, 0, -1):
            if (search_s := self._left_s() / to_go - _LEEWAY * self._overhead_s) > 0:
                self._draft(self._best.estimates, *self._recut(self._best.estimates, []), search_s)
        rounds = [
            self._quickened(fastest, each) if time.monotonic() < limit_s else each
            for each in self._best.rounds
        ]
        return self._best._replace(rounds=rounds)

    def _add_charging(self, estimates: Estimates) -> None:
        n_failures, is_first = 0, True
        while is_first or (n_failures < _PATIENCE and self._has_time()):
            (n_left, total_s), cut = self._best.cost, self._recut(estimates, self._best.open_jobs)
            search_s = max(min(self._overhead_s, self._left_s() / 2), _STEP * self._seconds)
            self._draft(estimates, *cut, search_s, must_finish=is_first)
            is_first = False
            n_failures = 0 if self._best.cost < (n_left, (1 - _LEAST_GAIN) * total_s) else n_failures + 1

    def _recut(self, estimates: Estimates, left: list[int]) -> tuple[list[Stint], list[Tour]]:
        for tour, trial, _ in self._best.rounds:  # Later checks must not make these rounds seem unsafe.
            estimates.learn(tour, trial.legs_s, trial.needed_wh)
        return cut_shifts(estimates, self._best.rounds, left, self._rng)

    def _quickened(self, fastest: Estimates, checked: CheckedTour) -> CheckedTour:
        """The same tour on the fastest roads, if the battery allows and that saves time."""
        if self._best.estimates is fastest or not fastest.has_charge(checked.tour, _HOPE / 2):
            return checked
        other = self._check(fastest, checked.tour, 0.0)
        if other and other.holds and self._day.jobs_of(other.tour) == self._day.jobs_of(checked.tour):
            return min(checked, other, key=lambda each: each.times.duration_s)
        return checked

    def _left_s(self) -> float:
        return self._end_s - time.monotonic()

    def _has_time(self) -> bool:
        return self._left_s() > _LEEWAY * self._overhead_s + _STEP * self._seconds

    def _draft(
        self,
        estimates: Estimates,
        stints: list[Stint],
        start: list[Tour],
        search_s: float,
        *,
        must_finish: bool = False,
    ) -> None:
        """Search, keep the rounds that hold, and search again for the rest on what the checks showed."""
        began, day = time.monotonic(), self._day
        tours, rounds = self._solve(estimates, stints, self._jobs, start, search_s), list[CheckedTour]()
        searched_s = min(time.monotonic() - began, search_s)
        for repair in range(_REPAIRS + 1):
            failed = []
            for tour in tours:
                if self._left_s() < 0 and not must_finish:
                    return
                # The checks of other tours may have shown since the search that this one is hopeless.
                margin, has_hope = _MARGIN_PER_REPAIR * (repair + 0.5), estimates.has_charge(tour, _HOPE)
                checked = self._check(estimates, tour, margin) if has_hope else None
                if checked and checked.holds:
                    rounds.append(checked)
                else:
                    failed.append(tour)
            if not failed or repair == _REPAIRS or self._left_s() < 0:
                break
            taken = {each.tour.shift for each in rounds}
            free = [stint for stint in stints if stint.shift not in taken]
            unserved = self._unserved(rounds, self._jobs)
            tours = self._solve(estimates, free, unserved, failed, _REPAIR * self._seconds)
        rounds += filter(None, (self._shortened(estimates, tour) for tour in failed))
        reasons = find_reasons(estimates, rounds, self._unserved(rounds, range(day.n_jobs)))
        draft = Draft(sorted(rounds, key=lambda each: each.tour.shift), reasons, estimates)
        self._best = min(draft, self._best, key=lambda each: each.cost)
        self._overhead_s = time.monotonic() - began - searched_s

    def _unserved(self, rounds: list[CheckedTour], jobs: Sequence[int]) -> list[int]:
        served = {place for each in rounds for place in each.tour.places}
        return [job for job in jobs if job not in served]

    def _solve(
        self, estimates: Estimates, stints: list[Stint], jobs: list[int], start: list[Tour], search_s: float
    ) -> list[Tour]:
        self._seed += 1
        until = time.monotonic() + search_s
        return solve(estimates, stints, jobs, start, until=until, seed=self._seed, tick=self._tick)

    def _tick(self) -> None:
        check_cancelled()
        self._report(self._day.n_jobs - len(self._best.left))

    def _check(self, estimates: Estimates, tour: Tour, margin: float) -> CheckedTour | None:
        """A failure makes the estimates for this tour more cautious, by the share `margin`."""
        self._tick()
        if (key := (estimates.objective, tour)) not in self._checked:
            self._checked[key] = check_tour(self._model, estimates, tour)
        if checked := self._checked[key]:
            trial, is_late = checked.trial, checked.times.slack_s.min() < 0
            needed_wh = trial.needed_wh * (1 + margin * (trial.plan is None))
            estimates.learn(checked.tour, trial.legs_s * (1 + 3 * margin * is_late), needed_wh)
        return checked

    def _shortened(self, estimates: Estimates, tour: Tour) -> CheckedTour | None:
        """The tour without as many jobs as it takes to hold: the first that is late, or else the last."""
        while jobs := self._day.jobs_of(tour):
            checked = self._check(estimates, tour, 0.0) if estimates.has_charge(tour, _HOPE) else None
            if checked and checked.holds:
                return checked
            slack_s = zip(checked.tour.places, checked.times.slack_s, strict=False) if checked else ()
            dropped = next((place for place, slack in slack_s if slack < 0 and place in jobs), jobs[-1])
            tour = tour.without(tour.places.index(dropped))
        return None
