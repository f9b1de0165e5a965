"""Each group's own factor, such as a vehicle's: a lasting part with heavy tails, and parts that fade."""

import math

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.pooled.linear import add_scaled, dot, set_scaled
from waylore.beliefs.pooled.posterior import (
    FACTOR,
    FAST,
    GROUP_LEVEL,
    GROUP_VARIANCE,
    LASTING,
    RESOLVED_VARIANCE,
    ROUND_VARIANCE,
    SETTINGS,
    SLOW,
    LearningOptions,
    Posterior,
)
from waylore.kernels.compiled import inlined, lean_kernel

ALL_GROUPS = 0
"""Holds the usual error of all groups, and the passing one that they share."""
DEGREES_OF_FREEDOM = 4.0
MOST_LOG_FACTOR = 3.0
WEIGHT, _DATE = range(-2, 0)


def make_groups(posterior: Posterior, count: int) -> Floats:
    return np.zeros((count, *posterior.groups.shape[1:]))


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


@inlined
def _passing_error(
    posterior: Posterior, sums: Floats, share: float, span: float, date: float, explained: float
) -> tuple[float, float]:
    """What is left at this date of a mean-reverting error, and the variance that knowing it removes."""
    if not sums[WEIGHT]:
        return 0.0, 0.0
    prior, fade = share * posterior.state[ROUND_VARIANCE], math.exp(-abs(date - sums[_DATE]) / span)
    gain = prior * sums[WEIGHT] / (1 + prior * sums[WEIGHT])
    return fade * gain * (mean_error(posterior, sums) - explained), fade**2 * gain * prior


@lean_kernel
def set_group(
    posterior: Posterior, options: LearningOptions, group: int, prior_sd: float, date: float, context: Floats
) -> None:
    """Put a group's factor at this date into the context."""
    own, everyone, settings = posterior.groups[group], posterior.groups[ALL_GROUPS], context[SETTINGS]
    weight, error = own[LASTING, WEIGHT], mean_error(posterior, own[LASTING])
    settings[GROUP_VARIANCE] = variance = heavy_tailed_variance(prior_sd, error, weight)
    set_to_mean(context[GROUP_LEVEL][: posterior.effects.shape[1]], variance * weight, own[LASTING])
    lasting, (slow_span, fast_span), shares = variance * weight * error, options.spans, options.span_shares
    if not weight:  # How a level is split between the effects and the known groups depends on who came first.
        usual = everyone[LASTING]
        lasting = mean_error(posterior, usual) * usual[WEIGHT] / (usual[WEIGHT] + 1 / prior_sd**2)
    slow, _ = _passing_error(posterior, own[SLOW], shares[0], slow_span, date, lasting)
    common, _ = _passing_error(posterior, everyone[FAST], shares[2], fast_span, date, 0.0)
    fast, of_fast = _passing_error(posterior, own[FAST], shares[1], fast_span, date, lasting + slow + common)
    settings[FACTOR] = math.exp(bounded(lasting + slow + common + fast))
    settings[RESOLVED_VARIANCE] = of_fast  # The other two are nearly always known, and so calibrated.
