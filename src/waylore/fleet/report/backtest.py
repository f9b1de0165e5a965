"""How good the predictions were: trips are replayed by date, and each is predicted before it is learned."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools
from waylore.charging.planner import TripPlanner
from waylore.energy.observation import Observation
from waylore.fleet.assumptions import Situation
from waylore.fleet.clock import time_text
from waylore.fleet.replay import learn_entries
from waylore.fleet.report.history import TripRow, read_observations, situation_on
from waylore.fleet.report.results import MonthScore
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.store.journal import JournalEntry
from waylore.fleet.usage.usage import Usage
from waylore.routing.route import INTERVAL_SCORE, Route
from waylore.routing.router import Router

SCORED_TRIPS_PER_MONTH = 2000
"""A month with more is scored on an even sample. All of its trips are learned."""

_STEPS, _MOST_STEP_TRIPS = 50, 1000


class _Outcome(NamedTuple):
    predicted: float
    measured: float
    is_inside: float


def _steps(rows: Sequence[TripRow]) -> Iterator[Sequence[TripRow]]:
    """Trips that are predicted together and then learned: one at first, and then a fiftieth of the past."""
    first = 0
    while first < len(rows):
        last = min(first + min(first // _STEPS, _MOST_STEP_TRIPS), len(rows) - 1)
        stop = bisect.bisect_right(rows, rows[last].start_s, key=lambda row: row.start_s)
        yield rows[first:stop]
        first = stop


def _predict(router: Router, seen: Observation, chosen: Bools, situation: Situation) -> Route:
    parts = seen.parts
    return router.predict(
        parts.edges[chosen],
        fractions=parts.fractions[chosen],
        starts=parts.starts[chosen],
        **situation.conditions.keywords(),
    )


def _outcomes(
    router: Router, seen: Observation, situation: Situation
) -> tuple[_Outcome | None, _Outcome | None]:
    """Of the energy and of the time, each over the roads on which it was measured."""
    energy = time = route = None
    is_measured, is_timed = seen.is_measured, np.isfinite(seen.times.duration_s)[seen.parts.time_stretch]
    if is_measured.any():
        route = _predict(router, seen, is_measured, situation)
        totals_wh, sds_wh = seen.energies.in_wh(seen.vehicle.battery_kwh)
        # The rounding of a counter or a gauge cancels from one stretch to the next.
        measured_wh, noise_wh = float(np.nansum(totals_wh)), INTERVAL_SCORE * float(np.nanmax(sds_wh))
        bound_wh = route.high_wh if measured_wh > route.energy_wh else route.low_wh
        is_inside = abs(measured_wh - route.energy_wh) <= math.hypot(bound_wh - route.energy_wh, noise_wh)
        energy = _Outcome(route.energy_wh, measured_wh, is_inside)
    if is_timed.any():
        if route is None or (is_timed != is_measured).any():
            route = _predict(router, seen, is_timed, situation)
        measured_s = float(np.nansum(seen.times.duration_s))
        time = _Outcome(route.duration_s, measured_s, route.low_s <= measured_s <= route.high_s)
    return energy, time


def _score(outcomes: Sequence[_Outcome]) -> tuple[float | None, float | None, float | None]:
    """The error, the bias and the coverage."""
    predicted, measured, is_inside = np.array(outcomes, dtype=np.float64).reshape(-1, 3).T
    if not (total := np.abs(measured).sum()):
        return None, None, None
    errors = (predicted - measured) / total
    return (
        round(float(np.abs(errors).sum()), 4),
        round(float(errors.sum()), 4),
        round(float(is_inside.mean()), 4),
    )


def score_months(database: Database, state: State, rows: Sequence[TripRow]) -> list[MonthScore]:
    zone, planner = state.header.timezone, TripPlanner(state.untaught.copy(), ())
    past = replace(state, planner=planner, usage=Usage(state.network))
    months = {
        month: list(own)
        for month, own in itertools.groupby(rows, lambda row: time_text(row.start_s, zone)[:7])
    }
    scored = {
        row.id: month
        for month, own in months.items()
        for row in own[:: -(-len(own) // SCORED_TRIPS_PER_MONTH)]
    }
    energies, times = defaultdict[str, list[_Outcome]](list), defaultdict[str, list[_Outcome]](list)
    for step in _steps(rows):
        found = list(read_observations(database, step))
        assumptions = replace(past).assumptions  # A state works these out only once.
        for row, blob in found:
            if row.id in scored:
                seen = Observation.from_bytes(blob, state.vehicle(row.vehicle), row.vehicle)
                situation = situation_on(seen, assumptions, assumptions.vehicle(row.vehicle))
                for outcomes, outcome in zip(
                    (energies, times), _outcomes(past.router, seen, situation), strict=True
                ):
                    outcomes[scored[row.id]] += filter(None, [outcome])
        learn_entries(past, [JournalEntry(row.id, row.vehicle, None, False, blob) for row, blob in found])
    scores = []
    for month, own in months.items():
        if listed := [row for row in own if row.is_listed]:
            distance_km = round(sum(row.length_m for row in listed) / 1000, 1)
            energy, (time_error, _, time_coverage) = _score(energies[month]), _score(times[month])
            scores.append(
                MonthScore(
                    month, len(listed), distance_km, len(energies[month]), *energy, time_error, time_coverage
                )
            )
    return scores
