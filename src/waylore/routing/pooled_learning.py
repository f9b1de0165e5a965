"""Teaching a pooled model on roads, any number of trips in one call."""

import math
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.groups import add_dated
from waylore.beliefs.pooled.linear import BLOCK, dot, set_scaled
from waylore.beliefs.pooled.posterior import BASIS, CLOCK, KNOWN, N_ROUNDS, SETTINGS, UNIT
from waylore.beliefs.pooled.samples import RoundSamples, Workspace, make_workspace
from waylore.beliefs.pooled.update import learn_round
from waylore.energy.basis import BRAKING, RISE, STOPS
from waylore.energy.context import N_HOUR_TERMS, hour_term
from waylore.energy.vehicle import GRAVITY_MPS2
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
from waylore.routing.pooled_misfits import add_total, excess_masses, is_too_high, is_too_low
from waylore.routing.pooled_priors import MEMORY_DAYS
from waylore.routing.pooled_state import (
    CALENDAR,
    DAY,
    FIRST_PART,
    FIRST_TOTAL,
    GROUP,
    IS_JUDGED,
    IS_PATH_KNOWN,
    STOP_PART,
    STOP_TOTAL,
    TEMPERATURE_C,
    USUAL_HOURS,
    USUAL_WEATHER,
    RoadState,
    date_of,
    factor_sd,
    physics_of,
    turn_after,
)
from waylore.routing.pooled_table import off_limit_cost

MEMORY_TRIPS = 100_000
"""Trips count for age only where they have no date."""
WEATHER_SPAN, USAGE_SPAN = 14 / MEMORY_DAYS, 60 / MEMORY_DAYS
_WEIGHT_WITHOUT_HEIGHTS = 0.03
"""Where the map hides the hills, one cheap trip may just have been a descent."""
_EXCESS_SD = 0.3
"""The relative error of a misfit's estimated excess mass."""


class TripWorkspace(NamedTuple):
    of_round: Workspace
    context: Floats
    totals: Floats
    """Rows of each total's value, its added noise, and the potential energy that the type's mass gains."""
    links: Ints


_VALUES, _EXTRA_SD, _LIFT = range(3)


def make_trip_workspace(road: RoadState, n_parts: int) -> TripWorkspace:
    context = np.empty((N_CONTEXT_ROWS, road.posterior.rows.shape[1]))
    totals, links = np.empty((_LIFT + 1, n_parts)), np.empty(n_parts, np.int64)
    return TripWorkspace(make_workspace(road.posterior, n_parts), context, totals, links)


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
        parts, count = (edges[first:stop], fractions[first:stop], stretch[first:stop]), len(values[totals])
        _fill_totals(road, trip, parts, values[totals], extra_sd[totals], date, work)
        if not is_too_low(road.usage[group]):
            samples = RoundSamples(
                *parts,
                work.totals[_VALUES][:count],
                work.totals[_EXTRA_SD][:count],
                work.links[: stop - first],
                road.turn_rows,
                date,
                group,
                trip[IS_PATH_KNOWN] > 0,
                not is_too_high(road.usage[group]),
            )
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
def _fill_totals(
    road: RoadState,
    trip: Floats,
    parts: tuple[Ints, Floats, Ints],
    values: Floats,
    extra_sd: Floats,
    date: float,
    work: TripWorkspace,
) -> None:
    """The turn after each part, and the totals without what is known outside the linear model."""
    (edges, fractions, stretch), width, totals = parts, road.posterior.effects.shape[1], work.totals
    for total in range(len(values)):
        totals[_VALUES, total], totals[_LIFT, total] = values[total], 0.0
        totals[_EXTRA_SD, total] = extra_sd[total] if len(extra_sd) else 0.0
    for part, edge in enumerate(edges):
        total, share = stretch[part] if len(stretch) else part, fractions[part] if len(fractions) else 1.0
        tail, work.links[part] = road.posterior.rows[unsigned(edge)][width:], turn_after(road, edges, part)
        totals[_VALUES, total] -= share * off_limit_cost(tail, work.context[SETTINGS])
        rise_m = tail[BASIS + RISE] + tail[BASIS + BRAKING + RISE]
        totals[_LIFT, total] += share * rise_m * physics_of(trip).mass_kg * GRAVITY_MPS2 / 3600
    if road.is_energy and trip[IS_JUDGED]:
        _note_usage(road, trip, parts, date, work)
        excess = excess_masses(road.usage[int(trip[GROUP])])
        for total in range(len(values) if excess else 0):
            excess_wh = excess * totals[_LIFT, total]
            totals[_VALUES, total] -= excess_wh
            totals[_EXTRA_SD, total] = math.sqrt(
                totals[_EXTRA_SD, total] ** 2 + (_EXCESS_SD * excess_wh) ** 2
            )


@lean_kernel
def _note_usage(
    road: RoadState, trip: Floats, parts: tuple[Ints, Floats, Ints], date: float, work: TripWorkspace
) -> None:
    (edges, fractions, stretch), width = parts, road.posterior.effects.shape[1]
    known, unit_wh = work.context[KNOWN][width:], work.context[SETTINGS, UNIT]
    sums = work.of_round.sums[0][:BLOCK]
    sums[:] = prior = stops = all_prior = 0.0
    for part, edge in enumerate(edges):
        total, share = stretch[part] if len(stretch) else part, fractions[part] if len(fractions) else 1.0
        tail, turn = road.posterior.rows[unsigned(edge)][width:], road.turn_rows[work.links[part]][width:]
        prior += share * dot(tail, known) + dot(turn, known)
        stops += (share * tail[BASIS + STOPS] + turn[BASIS + STOPS]) * known[BASIS + STOPS]
        if part + 1 < len(stretch) and stretch[part + 1] == total:
            continue
        measured = work.totals[_VALUES, total] / unit_wh
        if prior > 0 and not math.isnan(measured):
            add_total(sums, measured, prior, prior - stops, work.totals[_LIFT, total] / unit_wh)
            all_prior += prior
        prior = stops = 0.0
    if all_prior > 0:
        set_scaled(sums, 1 / all_prior, sums)
        weight = all_prior if road.has_floor else _WEIGHT_WITHOUT_HEIGHTS * all_prior
        add_dated(road.usage[int(trip[GROUP])], sums, weight, date, USAGE_SPAN)
