"""A pooled model on roads, and a trip's conditions, as kernels see them."""

import math
from typing import NamedTuple

from waylore.arrays import Array, Floats, Ints
from waylore.beliefs.pooled.groups import ALL_GROUPS, WEIGHT, bounded, heavy_tailed_variance, mean_error
from waylore.beliefs.pooled.posterior import CLOCK, LearningOptions, Posterior
from waylore.energy.turns import Turns, kind_between
from waylore.energy.vehicle import Physics
from waylore.kernels.compiled import inlined, lean_kernel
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
# Entries of `RoadState.usage`.
OVER_PRIOR, PHYSICS_SHARE = range(2)

TOO_LOW_OF_PRIOR, TOO_LOW_OF_PHYSICS, TOO_HIGH_OF_PRIOR = 0.5, 0.8, 2.0
"""No real vehicle takes half of what is usual and also less than steady driving does."""
USAGE_PRIOR_UNITS = 15.0


class RoadState(NamedTuple):
    posterior: Posterior
    usual: Floats
    """Dated sums of the trips' weather terms and hour terms; and the day at which the clock reads zero."""
    usage: Floats
    """Per group, dated sums of its measured loss and of the physics, as shares of the prior's loss."""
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
def usage_ratio(road: RoadState, group: int, column: int) -> float:
    sums = road.usage[group]
    return float((sums[column] + USAGE_PRIOR_UNITS) / (sums[WEIGHT] + USAGE_PRIOR_UNITS))


@inlined
def is_too_low(road: RoadState, group: int) -> bool:
    of_physics = TOO_LOW_OF_PHYSICS * usage_ratio(road, group, PHYSICS_SHARE)
    return usage_ratio(road, group, OVER_PRIOR) < min(TOO_LOW_OF_PRIOR, of_physics)


@inlined
def is_too_high(road: RoadState, group: int) -> bool:
    return usage_ratio(road, group, OVER_PRIOR) > TOO_HIGH_OF_PRIOR


@inlined
def factor_sd(road: RoadState, group: int) -> float:
    """A vehicle that cannot be of its type says nothing about the level of the others."""
    return 3.0 if is_too_low(road, group) or is_too_high(road, group) else road.vehicle_sd


@lean_kernel
def describe_vehicle(road: RoadState, group: int) -> tuple[float, float, bool, bool]:
    """Its lasting factor, the deviation of that, and whether it is too low or too high for its type."""
    sums = road.posterior.groups[group, 0]
    error = mean_error(road.posterior, sums)
    variance = heavy_tailed_variance(factor_sd(road, group), error, sums[WEIGHT])
    factor = math.exp(bounded(variance * sums[WEIGHT] * error))
    return factor, factor * math.sqrt(variance), is_too_low(road, group), is_too_high(road, group)


@inlined
def turn_after(road: RoadState, edges: Ints, part: int) -> int:
    if part + 1 == len(edges) or edges[part] == edges[part + 1]:
        return 0
    return kind_between(road.turns, road.reverse, edges[part], edges[part + 1])
