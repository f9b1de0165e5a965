"""What a round's surprises say besides the means: outliers, changes, and the size of the noise."""

import math
from typing import NamedTuple

from waylore.arrays import Floats
from waylore.beliefs.pooled.linear import add_scaled, dot
from waylore.beliefs.pooled.predict import effects_variance, level_variance, total_variance
from waylore.beliefs.pooled.samples import Samples, SampleVectors, facts_of, item_of, share_of
from waylore.beliefs.pooled.table import (
    CLOCK,
    LEVEL_DRIFT,
    N_OFFSET_SHAPES,
    N_ROUNDS,
    N_SEEN,
    OWN_WIDENING,
    ROUND_ERROR,
    ROUND_VARIANCE,
    ROUND_WIDENING,
    SCALE,
    SETTINGS,
    SETTLED,
    UNSEEN_SHARE,
    PooledTable,
    prior_variance,
)
from waylore.beliefs.pooled.variances import (
    DRIFT,
    LAST_SURPRISE,
    NOISE_COUNT,
    NOISE_SHAPES,
    NOISE_SUM,
    SAMPLES,
    Variances,
    noise_factor,
    refit_round_variance,
    usual_noise,
)
from waylore.kernels.compiled import inlined, lean_kernel

OUTLIER_SCORE = 4.0
"""Past this many deviations a round is distrusted, and a sample says no more about noise or change."""
DRIFT_MEMORY, ITEM_DRIFT_LIMIT, LEVEL_DRIFT_LIMIT = 0.85, 8.5, 7.5
"""Scores add up, fading by this factor; past the limit, what was learned is taken to have changed."""
LEVEL_JUMP_SD, ITEM_JUMP_SHARE = 0.1, 0.35
KNOWN_AFTER_SAMPLES = 5


class UpdateOptions(NamedTuple):
    learns_variances: bool
    resists_outliers: bool
    follows_change: bool


@inlined
def add_drift(drift: float, score: float, limit: float) -> tuple[float, bool]:
    """The fading sum of scores after one more, and whether it shows a change. No single score can."""
    drift = DRIFT_MEMORY * drift + min(max(score, -OUTLIER_SCORE), OUTLIER_SCORE)
    return (0.0, True) if abs(drift) > limit else (drift, False)


@lean_kernel
def _calibrate(table: PooledTable, summed: Floats, own: float, rounding: float) -> None:
    """Widen or narrow the intervals of totals until 90% of them hold, whatever the tails are like.

    This is stochastic approximation of a quantile, with the edge of the interval blurred to steady it.
    """
    state, miss = table.state, dot(summed, table.effects[0])
    rest, shared = total_variance(table, summed, own, summed[ROUND_ERROR])
    variance = rest + shared + rounding
    outside = min(max((abs(miss) / math.sqrt(variance) - 1.645) / 0.8 + 0.5, 0.0), 1.0)
    step = max(8 / (state[N_ROUNDS] + 30), 0.02) * (outside - 0.105) / variance
    for widening, part in ((OWN_WIDENING, rest), (ROUND_WIDENING, shared)):
        state[widening] = min(max(state[widening] * math.exp(step * part), 0.9), 10.0)


@lean_kernel
def judge_round(
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    options: UpdateOptions,
    vectors: SampleVectors,
    sums: Floats,
) -> tuple[float, float, float]:
    """Learn from the error that the samples share.

    Returns the part of it that is no item's own, the precision of that, and how far to distrust the round.
    """
    state, levels = table.state, table.levels
    precision = error = own = rounding = 0.0
    summed, plain_sum = sums[0], sums[1]
    for total in range(len(samples.values)):
        x, (surprise, exposure, offsets, noise) = vectors.x[total], facts_of(vectors, total)
        if noise > 0:
            weight = exposure / (offsets + noise)
            if options.resists_outliers:  # One wild sample must not pass for an error of the whole round.
                reach = 2 * OUTLIER_SCORE * math.sqrt(offsets + noise + exposure**2 * state[ROUND_VARIANCE])
                surprise = min(max(surprise, -reach), reach)
            precision, error = precision + weight * exposure, error + weight * surprise
            add_scaled(summed, weight, x)
            add_scaled(plain_sum, 1.0, x)
            own += offsets + noise
    if precision <= 0:
        return 0.0, 0.0, 1.0
    if options.learns_variances:
        for sd in samples.extra_sd:
            rounding += (sd / table.context[SETTINGS, SCALE]) ** 2
        # What one reading misses, the next one gains, so a total keeps only about one reading's error.
        _calibrate(table, plain_sum, own - rounding, rounding / len(samples.values))
    error /= precision
    other = 1 / precision + effects_variance(table, summed) / precision**2 + level_variance(table)
    variance = other + state[ROUND_VARIANCE]
    score = error / math.sqrt(variance)
    distrust = max((score / OUTLIER_SCORE) ** 2, 1.0) if options.resists_outliers else 1.0
    if options.follows_change:
        state[LEVEL_DRIFT], has_changed = add_drift(state[LEVEL_DRIFT], score, LEVEL_DRIFT_LIMIT)
        if has_changed:
            jump = min(abs(error), LEVEL_JUMP_SD) ** 2
            levels[0, 1], variance, other = levels[0, 1] + jump, variance + jump, other + jump
    if options.learns_variances:
        state[ROUND_VARIANCE] = refit_round_variance(variances, error, other)
    common_share = 1 - 1 / (precision * variance)
    return error / math.sqrt(distrust) * common_share, precision / max(common_share, 1e-12), distrust


@inlined
def reopen_changed(
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    begin: int,
    end: int,
    surprise: float,
    score: float,
) -> None:
    """Widen the items whose surprises keep one sign."""
    rows, state = table.rows, table.state
    for part in range(begin, end):
        item, share = item_of(samples, part), share_of(samples, part)
        variances.items[item, DRIFT], has_changed = add_drift(
            variances.items[item, DRIFT], score, ITEM_DRIFT_LIMIT
        )
        earlier, variances.items[item, LAST_SURPRISE] = variances.items[item, LAST_SURPRISE], surprise
        if has_changed and share > 0:
            # Two surprises must agree on its size, or an outlier that tips the sum would pass for the change.
            rows[item, SETTLED] += ITEM_JUMP_SHARE * min(surprise**2, 4 * earlier**2) / (end - begin)
            # If one known item has changed, so has a like share of those that were not seen of late.
            if variances.items[item, SAMPLES] >= KNOWN_AFTER_SAMPLES:
                state[CLOCK] += 1 / max(state[N_SEEN], 100.0)


@inlined
def learn_variances(
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    begin: int,
    end: int,
    squared: float,
    variance: float,
    trust: float,
    shapes: Floats,
) -> float:
    """Fill in the total's equation: its shapes, then what they explain. Returns its weight."""
    n_noise = len(variances.scales) - N_OFFSET_SHAPES
    usual = noise = unseen = 0.0
    for part in range(begin, end):
        item, share = item_of(samples, part), share_of(samples, part)
        for shape in range(n_noise):
            shapes[shape] += share * variances.items[item, NOISE_SHAPES + shape]
        unseen_share = share**2 * table.rows[item, UNSEEN_SHARE]
        for shape in range(N_OFFSET_SHAPES):
            shapes[n_noise + shape] += unseen_share * table.rows[item, shape]
        unseen += unseen_share * prior_variance(table.rows, item, table.state)
        usual += share * usual_noise(variances, item)
        noise += share * usual_noise(variances, item) * noise_factor(variances, item)
    shapes[len(variances.scales)] = squared - (variance - noise - unseen)
    if end == begin + 1:  # One step of expectation maximisation for the item's own noise.
        noise_share = noise / variance
        expected = noise_share**2 * squared + noise * (1 - noise_share)
        variances.items[item_of(samples, begin), NOISE_COUNT] += trust
        variances.items[item_of(samples, begin), NOISE_SUM] += trust * expected / usual
    return trust**2 / (2 * (variance - noise + usual) ** 2)
