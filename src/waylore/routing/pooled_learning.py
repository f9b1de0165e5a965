"""Teaching a pooled model on roads, any number of trips in one call."""

import math
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.groups import add_dated
from waylore.beliefs.pooled.linear import BLOCK, add_scaled, dot
from waylore.beliefs.pooled.posterior import BASIS, CLOCK, EXPOSURE, N_ROUNDS, SETTINGS, UNIT
from waylore.beliefs.pooled.samples import RoundSamples, Workspace, make_workspace
from waylore.beliefs.pooled.update import learn_round
from waylore.energy.basis import STOPS
from waylore.energy.context import N_HOUR_TERMS, hour_term
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import inlined, lean_kernel, threaded_kernel
from waylore.routing.pooled_context import (
    HOUR_TERMS,
    N_CONTEXT_ROWS,
    SPARE_TERMS,
    WEATHER_TERMS,
    fill_context,
    set_terms,
)
from waylore.routing.pooled_priors import MEMORY_DAYS
from waylore.routing.pooled_state import (
    CALENDAR,
    DAY,
    FIRST_PART,
    FIRST_TOTAL,
    GROUP,
    IS_JUDGED,
    IS_PATH_KNOWN,
    OVER_PRIOR,
    PHYSICS_SHARE,
    STOP_PART,
    STOP_TOTAL,
    TEMPERATURE_C,
    USUAL_HOURS,
    USUAL_WEATHER,
    RoadState,
    date_of,
    factor_sd,
    turn_after,
    usage_ratio,
)
from waylore.routing.pooled_table import off_limit_cost

MEMORY_TRIPS = 100_000
"""Trips count for age only where they have no date."""
WEATHER_SPAN, USAGE_SPAN = 14 / MEMORY_DAYS, 60 / MEMORY_DAYS
LEAST_USAGE_RATIO = 0.1
"""A vehicle under this is not measuring its loss at all, as when only its descents are logged."""


class TripWorkspace(NamedTuple):
    of_round: Workspace
    context: Floats
    values: Floats
    links: Ints


def make_trip_workspace(road: RoadState, n_parts: int) -> TripWorkspace:
    context = np.empty((N_CONTEXT_ROWS, road.posterior.rows.shape[1]))
    return TripWorkspace(
        make_workspace(road.posterior, n_parts), context, np.empty(n_parts), np.empty(n_parts, np.int64)
    )


@lean_kernel
def learn_trips(
    road: RoadState,
    work: TripWorkspace,
    trips: Floats,
    edges: Ints,
    fractions: Floats,
    elapsed_s: Floats,
    stretch: Ints,
    values: Floats,
    extra_sd: Floats,
    stop_round: float,
) -> int:
    """Learn trips until `stop_round` have been learned in all. Returns how many of these were taken."""
    context = work.context
    for number in range(len(trips)):
        trip = trips[number]
        first, stop = int(trip[FIRST_PART]), int(trip[STOP_PART])
        totals = slice(int(trip[FIRST_TOTAL]), int(trip[STOP_TOTAL]))
        if not _has_value(values[totals]):
            continue
        date, group = _note_date(road, trip[DAY]), int(trip[GROUP])
        context[:] = 0.0
        _note_terms(road, trip, elapsed_s[first:stop], date, context[SETTINGS])
        fill_context(road, trip, context)
        samples = RoundSamples(
            edges[first:stop],
            fractions[first:stop],
            stretch[first:stop],
            work.values[: len(values[totals])],
            extra_sd[totals],
            work.links[: stop - first],
            road.turn_rows,
            date,
            group,
            trip[IS_PATH_KNOWN] > 0,
        )
        _fill_samples(road, context, values[totals], samples)
        if road.is_energy and trip[IS_JUDGED]:
            _note_usage(road, context, samples, work.of_round.sums[0])
        if usage_ratio(road, group, OVER_PRIOR) > LEAST_USAGE_RATIO:
            learn_round(road.posterior, road.options, context, samples, factor_sd(road, group), work.of_round)
        if road.posterior.state[N_ROUNDS] >= stop_round:
            return number + 1
    return len(trips)


@threaded_kernel
def learn_trips_without_gil(*arguments: Any) -> int:
    return learn_trips(*arguments)


@inlined
def _has_value(values: Floats) -> bool:
    for value in values:  # noqa: SIM110 - kernels have no generators
        if not math.isnan(value):
            return True
    return False


@inlined
def _note_date(road: RoadState, day: float) -> float:
    clock = road.posterior.state[CLOCK]
    if math.isnan(day):
        return float(clock + 1 / MEMORY_TRIPS)
    if math.isnan(road.usual[CALENDAR, 0]):
        road.usual[CALENDAR, 0] = day - clock * MEMORY_DAYS
    return float(min(date_of(road, day), clock + 1))  # One wrong date must not wipe out all that is known.


@lean_kernel
def _note_terms(road: RoadState, trip: Floats, elapsed_s: Floats, date: float, settings: Floats) -> None:
    set_terms(road, trip, settings)
    hours = settings[HOUR_TERMS:SPARE_TERMS]
    if not math.isnan(trip[TEMPERATURE_C]):
        add_dated(road.usual[USUAL_WEATHER], settings[WEATHER_TERMS:HOUR_TERMS], 1.0, date, WEATHER_SPAN)
    if not math.isnan(trip[DAY]):
        if len(elapsed_s):  # The mean over the trip, from the middles of its quarters.
            hours[:] = 0.0
            for eighth in range(1, 8, 2):
                day = trip[DAY] + elapsed_s[eighth * len(elapsed_s) // 8] / 86_400
                for term in range(N_HOUR_TERMS):
                    hours[term] += hour_term(day if math.isfinite(day) else trip[DAY], term) / 4
        add_dated(road.usual[USUAL_HOURS], hours, 1.0, date, 1.0)


@lean_kernel
def _fill_samples(road: RoadState, context: Floats, values: Floats, samples: RoundSamples) -> None:
    """The turn after each part, and the totals without what is known outside the linear model."""
    width = road.posterior.effects.shape[1]
    for total in range(len(values)):
        samples.values[total] = values[total]
    for part, edge in enumerate(samples.items):
        samples.links[part] = turn_after(road, samples.items, part)
        known = off_limit_cost(road.posterior.rows[unsigned(edge)][width:], context[SETTINGS])
        if known:
            total = samples.stretch[part] if len(samples.stretch) else part
            samples.values[total] -= known * (samples.shares[part] if len(samples.shares) else 1.0)


@lean_kernel
def _note_usage(road: RoadState, context: Floats, samples: RoundSamples, scratch: Floats) -> None:
    """Compare the trip with the prior, which no wrong vehicle can have moved."""
    width, measured = road.posterior.effects.shape[1], 0.0
    tail, exposure, ratios = scratch[width:], context[EXPOSURE][width:], scratch[:BLOCK]
    scratch[:] = 0.0
    for part, edge in enumerate(samples.items):
        if not math.isnan(samples.values[samples.stretch[part] if len(samples.stretch) else part]):
            share = samples.shares[part] if len(samples.shares) else 1.0
            add_scaled(tail, share, road.posterior.rows[unsigned(edge)][width:])
            add_scaled(tail, 1.0, road.turn_rows[samples.links[part]][width:])
    for value in samples.values:
        measured += 0.0 if math.isnan(value) else value / context[SETTINGS, UNIT]
    prior = dot(tail, exposure)
    if prior > 0:
        ratios[OVER_PRIOR] = min(max(measured / prior, -2.0), 10.0)
        ratios[PHYSICS_SHARE] = 1 - tail[BASIS + STOPS] * exposure[BASIS + STOPS] / prior
        add_dated(road.usage[samples.group], ratios, prior, samples.date, USAGE_SPAN)
