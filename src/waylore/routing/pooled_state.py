"""A pooled model on roads, and a trip's conditions, as kernels see them."""

import math
from typing import NamedTuple

from waylore.arrays import Array, Floats, Ints
from waylore.beliefs.pooled.groups import ALL_GROUPS, WEIGHT, bounded, heavy_tailed_variance, mean_error
from waylore.beliefs.pooled.posterior import CLOCK, LASTING, LearningOptions, Posterior
from waylore.energy.turns import Turns, kind_between
from waylore.energy.vehicle import Physics
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.routing.pooled_misfits import is_too_high, is_too_low, level_over_prior
from waylore.routing.pooled_priors import MEMORY_DAYS

NEW_VEHICLE = ALL_GROUPS + 1
"""The group of vehicles that no trip has been learned from."""

# A trip is a row of numbers: its vehicle's `Physics`, and then these. NaN stands for unknown. The day is
# local time as `date.toordinal` counts it.
PAYLOAD_KG, TEMPERATURE_C, DAY, TEMPERATURE_SD_C, PAYLOAD_SD_KG, GROUP = range(8, 14)
# A driven trip goes on with these.
IS_JUDGED, IS_PATH_KNOWN, FIRST_PART, STOP_PART, FIRST_TOTAL, STOP_TOTAL = range(14, 20)

# Rows of `RoadState.usual`.
USUAL_WEATHER, USUAL_HOURS, CALENDAR = range(3)


class RoadState(NamedTuple):
    posterior: Posterior
    usual: Floats
    """Dated sums of the trips' weather terms and hour terms; and the day at which the clock reads zero."""
    usage: Floats
    """Per group, the dated sums by which `pooled_misfits` judges it."""
    options: LearningOptions
    is_energy: bool
    has_floor: bool
    vehicle_sd: float
    turns: Turns
    reverse: Ints
    turn_rows: Array


@inlined
def physics_of(trip: Floats) -> Physics:
    return Physics(trip[0], trip[1], trip[2], trip[3], trip[4], trip[5], trip[6], trip[7])


@inlined
def date_of(road: RoadState, day: float) -> float:
    """On the belief's clock. An unknown day is the one after the latest trip."""
    origin, clock = road.usual[CALENDAR, 0], road.posterior.state[CLOCK]
    if math.isnan(origin):
        return float(clock)
    return float(clock + 1 / MEMORY_DAYS if math.isnan(day) else (day - origin) / MEMORY_DAYS)


@inlined
def factor_sd(road: RoadState, group: int) -> float:
    """A vehicle that cannot be of its type says nothing about the level of the others."""
    return 3.0 if is_too_high(road.usage[group]) else road.vehicle_sd


@lean_kernel
def describe_vehicle(road: RoadState, group: int) -> tuple[float, float, bool, bool]:
    """Its lasting factor, the deviation of that, and whether it is too low or too high for its type."""
    sums = road.posterior.groups[group, LASTING]
    error = mean_error(road.posterior, sums)
    variance = heavy_tailed_variance(factor_sd(road, group), error, sums[WEIGHT])
    factor = math.exp(bounded(variance * sums[WEIGHT] * error))
    usage = road.usage[group]
    if is_too_low(usage):  # Such trips are not learned.
        factor = max(level_over_prior(usage), 0.0)
    return factor, factor * math.sqrt(variance), is_too_low(usage), is_too_high(usage)


@inlined
def turn_after(road: RoadState, edges: Ints, part: int) -> int:
    if part + 1 == len(edges) or edges[part] == edges[part + 1]:
        return 0
    return kind_between(road.turns, road.reverse, edges[part], edges[part + 1])
