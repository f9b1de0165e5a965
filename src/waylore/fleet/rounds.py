"""A day's plan from a store, in plain values."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from waylore.errors import WayloreError
from waylore.fleet.clock import time_text
from waylore.fleet.planning import route_result
from waylore.fleet.results import RouteResult
from waylore.fleet.round_model import RoundModel
from waylore.fleet.state import State
from waylore.rounds.checking import CheckedTour
from waylore.rounds.reading import Records, load_records
from waylore.rounds.request import Job, PlanOptions, Shift


@dataclass(frozen=True)
class RoundVisit:
    """One job of a round."""

    id: str
    lat: float
    lon: float
    arrival: str
    """When the stop begins. The vehicle is there `wait_s` sooner."""
    wait_s: float
    stop_s: float
    load_kg: float
    soc_percent: float
    """On getting there."""


@dataclass(frozen=True)
class Round(RouteResult):
    """A route from a depot through its jobs and back. A leg's `stop_s` includes the wait for the window."""

    vehicle: str
    jobs: list[str]
    arrivals: list[str]
    """When each job's stop begins."""
    visits: list[RoundVisit]
    waiting_s: float
    end: str
    """When it is back."""
    shift_start: str
    shift_end: str
    start_soc_percent: float


@dataclass(frozen=True)
class Unassigned:
    id: str
    reason: str
    cause: str
    """road, capacity, time, battery or search."""
    lat: float
    lon: float


@dataclass(frozen=True)
class PlanResult:
    """The rounds are in the order of the shifts. A shift that is not needed has none."""

    rounds: list[Round]
    unassigned: list[Unassigned]


@dataclass(frozen=True)
class PlanProgress:
    elapsed_s: float
    limit_s: float
    served: int
    jobs: int


def answer_plan(
    state: State,
    job_source: "Records[Job]",
    shift_source: "Records[Shift]",
    keywords: Mapping[str, Any],
    progress: Callable[[PlanProgress], None] | None,
) -> PlanResult:
    began, options, zone = time.monotonic(), PlanOptions.of(**keywords), state.header.timezone
    jobs, shifts = load_records(job_source, Job, zone), load_records(shift_source, Shift, zone)
    model, limit_s = RoundModel(state, jobs, shifts, options), options.limit_s(len(jobs))
    if not find_spec("pyvrp"):
        raise WayloreError("Planning rounds needs PyVRP. On an Intel Mac, `pip install pyvrp` compiles it.")
    from waylore.rounds.planner import DayPlanner  # PyVRP is slow to load.

    def report(served: int) -> None:
        if progress:
            progress(PlanProgress(time.monotonic() - began, limit_s, served, len(jobs)))

    best = DayPlanner(model.day, model, began, limit_s, options.seed, report).plan()
    unassigned = []
    for index, (cause, text, is_final) in best.left.items():
        job, is_off_map = jobs[index], cause == "road" and is_final and index in model.off_map
        unassigned.append(
            Unassigned(job.id, model.off_map[index] if is_off_map else text, cause, job.lat, job.lon)
        )
    rounds = [_round(state, model, each, jobs, shifts[each.tour.shift], options) for each in best.rounds]
    return PlanResult(rounds, unassigned)


def _round(
    state: State,
    model: RoundModel,
    checked: CheckedTour,
    jobs: Sequence[Job],
    shift: Shift,
    options: PlanOptions,
) -> Round:
    def clock(at_s: float) -> str:
        return time_text(model.start_s + at_s, state.header.timezone)

    (tour, trial, times), duty = checked, model.day.shifts[checked.tour.shift]
    assert trial.plan is not None
    assert trial.plan.charge is not None
    route = route_result(state, trial.plan, model.situation_of(tour, times), options.profile, options.steps)
    columns = times.begins_s.tolist(), times.waits_s.tolist(), trial.plan.charge.leg_arrival_soc_percent
    visits = [
        RoundVisit(job.id, job.lat, job.lon, clock(round(at_s)), wait_s, job.stop_s, job.load_kg, percent)
        for place, at_s, wait_s, percent in zip(tour.places, *columns, strict=False)
        if place < len(jobs) and (job := jobs[place])
    ]
    return Round(
        **vars(route),
        vehicle=shift.vehicle,
        jobs=[visit.id for visit in visits],
        arrivals=[visit.arrival for visit in visits],
        visits=visits,
        waiting_s=float(times.waits_s.sum()),
        end=clock(times.begins_s[-1]),
        shift_start=clock(duty.start_s),
        shift_end=clock(duty.end_s),
        start_soc_percent=shift.soc_percent,
    )
