"""Means and variances of costs and of their totals under the pooled belief, in the context's unit."""

from waylore.arrays import Array, Floats
from waylore.beliefs.pooled.cholesky import solve
from waylore.beliefs.pooled.linear import add_scaled, dot, set_scaled
from waylore.beliefs.pooled.posterior import (
    CLOCK,
    DOUBTS,
    EFFECTS_STOP,
    EVIDENCE,
    EXPOSURE,
    FACTOR,
    FIRST_EFFECT,
    FIRST_MIXED,
    GROUP_LEVEL,
    GROUP_VARIANCE,
    KNOWN,
    N_NOISE_SHAPES,
    N_SLOPES,
    NOISE_COUNT,
    NOISE_SHAPES,
    NOISE_SUM,
    OFFSET,
    OFFSET_SCALES,
    OFFSET_SHAPES,
    RESOLVED_VARIANCE,
    ROUND_VARIANCE,
    SEEN_AT,
    SETTINGS,
    SLOPE_EVIDENCE,
    SLOPES,
    UNIT,
    Posterior,
)
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.kernels.keyed_random import normal

ITEM_PRIOR_SAMPLES = 5.0
"""An item's own noise level counts for half after this many samples."""


@inlined
def prior_variance(tail: Array, state: Floats) -> float:
    first = state[OFFSET_SCALES] * tail[OFFSET_SHAPES]
    return float(first + state[OFFSET_SCALES + 1] * tail[OFFSET_SHAPES + 1])


@inlined
def offset_variance(tail: Array, state: Floats) -> float:
    """Evidence fades as 1 / (1 + age) here, which a search can afford, and exponentially in updates."""
    age = 1 + max(state[CLOCK] - tail[SEEN_AT], 0.0)
    return float(prior_variance(tail, state) * age / (age + tail[EVIDENCE]))


@inlined
def slope_variance(posterior: Posterior, slope_share: float, item: int, slope: int) -> float:
    prior = prior_variance(posterior.rows[item][posterior.effects.shape[1] :], posterior.state)
    return float(slope_share * prior / (1 + posterior.items[item, SLOPE_EVIDENCE + slope]))


@inlined
def slopes_variance(posterior: Posterior, context: Floats, slope_share: float, item: int) -> float:
    total = 0.0
    if slope_share:
        for slope in range(N_SLOPES):
            term = context[KNOWN, posterior.effects.shape[1] + SLOPES + slope]
            total += term**2 * slope_variance(posterior, slope_share, item, slope)
    return total


@inlined
def usual_noise(posterior: Posterior, item: int) -> float:
    """The noise variance of items like this one."""
    total = 0.0
    for shape in range(N_NOISE_SHAPES):
        total += posterior.equations[-1, shape] * posterior.items[item, NOISE_SHAPES + shape]
    return total


@inlined
def noise_variance(posterior: Posterior, item: int) -> float:
    count, total = posterior.items[item, NOISE_COUNT], posterior.items[item, NOISE_SUM]
    return float(usual_noise(posterior, item) * (ITEM_PRIOR_SAMPLES + total) / (ITEM_PRIOR_SAMPLES + count))


@inlined
def add_part(
    posterior: Posterior, context: Floats, slope_share: float, summed: Floats, item: int, share: float
) -> float:
    """Add a share of an item to a sum of rows. Returns the variance that is the part's own."""
    add_scaled(summed, share, posterior.rows[item])
    unsure = offset_variance(posterior.rows[item][posterior.effects.shape[1] :], posterior.state)
    unsure += slopes_variance(posterior, context, slope_share, item)
    return share * (share * unsure + noise_variance(posterior, item))


@inlined
def spell_out(context: Floats, row: Array, head: Array) -> float:
    """Fill `head` with a row's features in this context. Returns what a relative error of 1 would add."""
    width = len(head)
    set_scaled(head, 1.0, row)
    for mixed in range(FIRST_MIXED, len(context)):
        add_scaled(head, dot(row[width:], context[mixed][width:]), context[mixed])
    head[OFFSET] += dot(row[width:], context[KNOWN][width:])
    return float(dot(row[width:], context[EXPOSURE][width:]))


@inlined
def effects_variance(effects: Floats, state: Floats, head: Array) -> float:
    """The variance of `head . effects`. Overwrites the head."""
    return solve(effects[1:], head, head, FIRST_EFFECT, int(state[EFFECTS_STOP]), 1)


@inlined
def doubt_variance(context: Floats, summed: Floats, width: int) -> float:
    total = 0.0
    for doubt in range(DOUBTS, KNOWN):
        total += dot(summed[width:], context[doubt][width:]) ** 2
    return total


@inlined
def exposure_gain(mean: float, exposure: float) -> float:
    """A group's factor multiplies the learned mean, and not the prior's."""
    return min(max(mean / exposure, 0.3), 3.0) if exposure > 0 else 1.0


@lean_kernel
def total_variances(
    posterior: Posterior, context: Floats, summed: Floats, head: Floats
) -> tuple[float, float]:
    """What a sum of rows shares: the variance of its mean, and that of one round's error around it."""
    exposure, settings = spell_out(context, summed, head), context[SETTINGS]
    if len(posterior.groups):
        exposure *= exposure_gain(dot(head, posterior.effects[0]), exposure)
    add_scaled(head, -exposure, context[GROUP_LEVEL])
    of_mean = effects_variance(posterior.effects, posterior.state, head)
    of_round = exposure**2 * (posterior.state[ROUND_VARIANCE] - settings[RESOLVED_VARIANCE])
    of_round += doubt_variance(context, summed, len(head))
    return of_mean + exposure**2 * settings[GROUP_VARIANCE], of_round


@inlined
def scale_of(context: Floats) -> float:
    return float(context[SETTINGS, UNIT] * context[SETTINGS, FACTOR])


@lean_kernel
def spread_weights(context: Floats, width: int, weights: Array) -> None:
    """Given the weights on a row's head, fill in those on its tail, and scale all to the costs' unit."""
    weights[width:] = 0.0
    for row in range(KNOWN, len(context)):
        add_scaled(weights[width:], dot(weights[:width], context[row]), context[row][width:])
    set_scaled(weights, scale_of(context), weights)


@lean_kernel
def draw_weights(
    effects: Floats, state: Floats, context: Floats, key: int, spread: float, n_items: int, out: Array
) -> None:
    """Put into `out[0]` the weights on a row under one sample of the effects. `out[1]` is scratch."""
    width, stop = effects.shape[1], int(state[EFFECTS_STOP])
    weights, normals = out[0][:width], out[1][:width]
    weights[:] = normals[:] = 0.0
    for column in range(FIRST_EFFECT, stop):
        normals[column] = spread * normal(key, n_items + column)
    solve(effects[1:], normals, weights, stop - 1, FIRST_EFFECT - 1, -1)
    add_scaled(weights, 1.0, effects[0])
    spread_weights(context, width, out[0])
