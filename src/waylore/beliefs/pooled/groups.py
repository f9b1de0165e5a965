"""Each group's own factor, such as a vehicle's: a lasting part with heavy tails, and parts that fade."""

import math

from waylore.arrays import Floats
from waylore.beliefs.pooled.linear import add_scaled, dot, set_scaled
from waylore.beliefs.pooled.posterior import (
    FACTOR,
    GROUP_LEVEL,
    GROUP_VARIANCE,
    N_SPANS,
    RESOLVED_VARIANCE,
    ROUND_VARIANCE,
    SETTINGS,
    LearningOptions,
    Posterior,
)
from waylore.kernels.compiled import inlined, lean_kernel

ALL_GROUPS = 0
"""Holds the passing errors that all groups share."""
DEGREES_OF_FREEDOM = 4.0
MOST_LOG_FACTOR = 3.0
WEIGHT, _DATE = range(-2, 0)


@inlined
def weight_at(sums: Floats, date: float, span: float) -> tuple[float, float]:
    """The sums' weight once they have faded up to the date, and the weight of a late round beside them."""
    gap = (date - sums[_DATE]) / span if sums[WEIGHT] else 0.0
    return sums[WEIGHT] * math.exp(-max(gap, 0.0)), math.exp(min(gap, 0.0))


@inlined
def mean_error(posterior: Posterior, sums: Floats) -> float:
    return float(-dot(posterior.effects[0], sums) / sums[WEIGHT]) if sums[WEIGHT] else 0.0


@inlined
def heavy_tailed_variance(prior_sd: float, error: float, weight: float) -> float:
    """The posterior variance of a log factor with a Student-t prior, by expectation maximisation."""
    mean, variance = error, min(prior_sd**2, 1 / weight)
    for _ in range(6):
        prior = (DEGREES_OF_FREEDOM * prior_sd**2 + mean**2 + variance) / (DEGREES_OF_FREEDOM + 1)
        variance = 1 / (1 / prior + weight)
        mean = variance * weight * error
    return variance


@inlined
def set_to_mean(head: Floats, share: float, sums: Floats) -> None:
    set_scaled(head, share / sums[WEIGHT] if sums[WEIGHT] else 0.0, sums)


@inlined
def bounded(log_factor: float) -> float:
    return min(max(log_factor, -MOST_LOG_FACTOR), MOST_LOG_FACTOR)


@lean_kernel
def add_dated(sums: Floats, values: Floats, weight: float, date: float, span: float) -> None:
    """Add to a weighted sum that fades by date. It comes out the same in whatever order the terms arrive."""
    kept, late = weight_at(sums, date, span)
    if sums[WEIGHT]:
        set_scaled(sums[: len(values)], kept / sums[WEIGHT], sums)
    sums[_DATE] = max(sums[_DATE], date) if sums[WEIGHT] else date
    add_scaled(sums[: len(values)], late * weight, values)
    sums[WEIGHT] = kept + late * weight


@lean_kernel
def set_group(
    posterior: Posterior, options: LearningOptions, group: int, prior_sd: float, date: float, context: Floats
) -> float:
    """Put a group's factor at this date into the context. Returns the logarithm of its lasting part."""
    sums, settings = posterior.groups[group, 0], context[SETTINGS]
    weight, error = sums[WEIGHT], mean_error(posterior, sums)
    settings[GROUP_VARIANCE] = variance = heavy_tailed_variance(prior_sd, error, weight)
    set_to_mean(context[GROUP_LEVEL][: posterior.effects.shape[1]], variance * weight, sums)
    lasting, passing, resolved = variance * weight * error, 0.0, 0.0
    for owner in range(2):
        for span in range(N_SPANS - 1):
            sums = posterior.groups[group if owner else ALL_GROUPS, span + 1]
            prior = options.span_shares[owner * (N_SPANS - 1) + span] * posterior.state[ROUND_VARIANCE]
            if prior and sums[WEIGHT]:
                fade = math.exp(-abs(date - sums[_DATE]) / options.spans[span])
                gain = prior * sums[WEIGHT] / (1 + prior * sums[WEIGHT])
                passing += fade * gain * (mean_error(posterior, sums) - passing - owner * lasting)
                resolved += fade**2 * gain * prior
    settings[FACTOR], settings[RESOLVED_VARIANCE] = math.exp(bounded(lasting + passing)), resolved
    return bounded(lasting)
