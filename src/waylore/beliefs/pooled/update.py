"""One round of samples into the pooled belief, in time proportional to their number.

A sample is a vector x, in a row's columns, such that `x . weights` is the prediction minus the sample. Given
the weights, its item's offset takes a Kalman step, which is `row -= gain * x`, and the weights themselves gain
the precision `x x' / variance`. The round's shared error is one more weight, integrated out at the end.
"""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.linear import add_scaled, dot, factorise, solve_lower, solve_upper
from waylore.beliefs.pooled.predict import effects_variance, level_variance, spell_out
from waylore.beliefs.pooled.table import (
    BASIS,
    CLOCK,
    EFFECTS_STOP,
    FIRST_EFFECT,
    GROUP,
    KNOWN,
    LEVEL_DRIFT,
    N_SEEN,
    OFFSET,
    OFFSET_SCALE,
    PRIOR_SHAPE,
    ROUND_ERROR,
    ROUND_VARIANCE,
    SCALE,
    SEEN_AT,
    SETTINGS,
    SETTLED,
    UNSEEN_SHAPE,
    PooledTable,
    offset_variance,
)
from waylore.beliefs.pooled.variances import (
    DOUBT,
    DRIFT,
    NOISE_COUNT,
    NOISE_SHAPES,
    NOISE_SUM,
    SAMPLES,
    Variances,
    noise_factor,
    note_surprise,
    refit_round_variance,
    refit_scales,
    usual_noise,
)
from waylore.compiled import inlined, kernel, lean_kernel

OUTLIER_SCORE = 4.0
DRIFT_MEMORY, DRIFT_LIMIT = 0.85, 7.0
"""Surprises add up, fading by this factor; past the limit, what was learned is taken to have changed."""
LEVEL_JUMP_SD, LEVEL_SD_PER_AGE = 0.1, 0.03
AGE_PER_CHANGE = 1.0


class Samples(NamedTuple):
    """Empty `shares` are all 1; an empty `stretch` gives each item a value of its own."""

    items: Ints
    shares: Floats
    values: Floats
    stretch: Ints
    extra_sd: Floats


class Habits(NamedTuple):
    learns_variances: bool
    resists_outliers: bool
    follows_change: bool


@inlined
def _share(samples: Samples, part: int) -> float:
    return float(samples.shares[part]) if len(samples.shares) else 1.0


@inlined
def _end_of(samples: Samples, total: int, begin: int) -> int:
    end = begin + 1
    while end < len(samples.stretch) and samples.stretch[end] == total:
        end += 1
    return end


@lean_kernel
def _gather(
    table: PooledTable, variances: Variances, samples: Samples, total: int, begin: int, end: int, x: Floats
) -> tuple[float, float, float]:
    """Fill in the sample's vector. Returns its exposure, its offsets' variance and its noise variance."""
    context, scale = table.context, table.context[SETTINGS, SCALE]
    x[:] = 0.0
    offsets, noise = 0.0, (samples.extra_sd[total] / scale) ** 2 if len(samples.extra_sd) else 0.0
    for part in range(begin, end):
        item, share = samples.items[part], _share(samples, part)
        add_scaled(x, share, table.rows[item])
        offsets += share**2 * _resolvable_variance(table, variances, item, end - begin)
        noise += share * usual_noise(variances, item) * noise_factor(variances, item)
    exposure = spell_out(table, x)
    level = table.levels[0, 0] + table.levels[int(context[SETTINGS, GROUP]), 0]
    x[OFFSET] += dot(context[KNOWN], x) + level * exposure - samples.values[total] / scale
    x[ROUND_ERROR] += exposure
    x[:OFFSET] = 0.0
    x[BASIS : int(table.state[FIRST_EFFECT])] = 0.0
    return exposure, offsets, noise


@inlined
def _resolvable_variance(table: PooledTable, variances: Variances, item: int, n_parts: int) -> float:
    doubt = variances.items[item, DOUBT] if n_parts > 1 else 0.0
    return float(max(offset_variance(table.rows, item, table.state) - doubt, 0.0))


@lean_kernel
def _judge_round(
    table: PooledTable, variances: Variances, samples: Samples, habits: Habits, x: Floats, summed: Floats
) -> tuple[float, float, float]:
    """Learn from the error that the samples share.

    Returns the part of it that is no item's own, the precision of that, and how far to distrust the round.
    """
    state, levels = table.state, table.levels
    precision = error = 0.0
    end = 0
    for total in range(len(samples.values)):
        begin, end = end, _end_of(samples, total, end)
        exposure, offsets, noise = _gather(table, variances, samples, total, begin, end, x)
        if noise > 0:
            surprise, weight = -dot(x, table.effects[0]), exposure / (offsets + noise)
            if habits.resists_outliers:  # One wild sample must not pass for an error of the whole round.
                reach = 2 * OUTLIER_SCORE * math.sqrt(offsets + noise + exposure**2 * state[ROUND_VARIANCE])
                surprise = min(max(surprise, -reach), reach)
            precision, error = precision + weight * exposure, error + weight * surprise
            add_scaled(summed, weight, x)
    if precision <= 0:
        return 0.0, 0.0, 1.0
    error /= precision
    other = 1 / precision + effects_variance(table, summed) / precision**2 + level_variance(table)
    variance = other + state[ROUND_VARIANCE]
    score = error / math.sqrt(variance)
    distrust = max((score / OUTLIER_SCORE) ** 2, 1.0) if habits.resists_outliers else 1.0
    if habits.follows_change:
        state[LEVEL_DRIFT] = DRIFT_MEMORY * state[LEVEL_DRIFT] + min(max(score, -3.0), 3.0)
        if abs(state[LEVEL_DRIFT]) > DRIFT_LIMIT:
            jump = min(abs(error), LEVEL_JUMP_SD) ** 2
            levels[0, 1], variance, other = levels[0, 1] + jump, variance + jump, other + jump
            state[LEVEL_DRIFT] = 0.0
    if habits.learns_variances:
        state[ROUND_VARIANCE] = refit_round_variance(variances, error, other)
    common_share = 1 - 1 / (precision * variance)
    return error / math.sqrt(distrust) * common_share, precision / max(common_share, 1e-12), distrust


@inlined
def _has_changed(table: PooledTable, variances: Variances, item: int, score: float) -> bool:
    drift = DRIFT_MEMORY * variances.items[item, DRIFT] + min(max(score, -OUTLIER_SCORE), OUTLIER_SCORE)
    variances.items[item, DRIFT] = 0.0 if abs(drift) > DRIFT_LIMIT else drift
    return bool(abs(drift) > DRIFT_LIMIT)


@lean_kernel
def _reopen_changed(
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    begin: int,
    end: int,
    surprise: float,
    score: float,
) -> float:
    """Widen the items whose surprises keep one sign. Returns the variance added to their total."""
    rows, state, added = table.rows, table.state, 0.0
    for part in range(begin, end):
        item, share = samples.items[part], _share(samples, part)
        if _has_changed(table, variances, item, score) and share > 0:
            jump = surprise**2 / (end - begin)
            rows[item, SETTLED] += jump
            added += share**2 * jump
            if (
                variances.items[item, SAMPLES] >= 5
            ):  # If this item has changed, so have some not seen of late.
                state[CLOCK] += AGE_PER_CHANGE / max(state[N_SEEN], 100.0)
    return added


@lean_kernel
def _learn_variances(
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    begin: int,
    end: int,
    squared: float,
    variance: float,
    trust: float,
    shapes: Floats,
) -> None:
    last = len(variances.scales) - 1
    shapes[: last + 1] = 0.0
    usual = noise = 0.0
    for part in range(begin, end):
        item, share = samples.items[part], _share(samples, part)
        for shape in range(last):
            shapes[shape] += share * variances.items[item, NOISE_SHAPES + shape]
        shapes[last] += share**2 * table.rows[item, UNSEEN_SHAPE]
        usual += share * usual_noise(variances, item)
        noise += share * usual_noise(variances, item) * noise_factor(variances, item)
    unexplained = variance - noise - shapes[last] * table.state[OFFSET_SCALE]
    note_surprise(variances, shapes, squared - unexplained, trust**2 / (2 * (variance - noise + usual) ** 2))
    if end == begin + 1:  # One step of expectation maximisation for the item's own noise.
        noise_share = noise / variance
        expected = noise_share**2 * squared + noise * (1 - noise_share)
        variances.items[samples.items[begin], NOISE_COUNT] += trust
        variances.items[samples.items[begin], NOISE_SUM] += trust * expected / usual


@lean_kernel
def _step_offsets(
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    begin: int,
    end: int,
    x: Floats,
    variance: float,
) -> None:
    """The Kalman step of each item in a total.

    A total cannot tell its items apart, however often it is seen. The variance that only such totals would
    remove stays on the item as doubt, which counts in predictions and draws, but not in later gains.
    """
    rows, state, prior = table.rows, table.state, 0.0
    for part in range(begin, end):
        prior += _share(samples, part) ** 2 * rows[samples.items[part], PRIOR_SHAPE]
    for part in range(begin, end):
        item, share = samples.items[part], _share(samples, part)
        before, resolvable = (
            offset_variance(rows, item, state),
            _resolvable_variance(table, variances, item, end - begin),
        )
        kept = 1 - share**2 * resolvable / variance
        add_scaled(rows[item], -share * resolvable / variance, x)
        after = resolvable * kept
        if end > begin + 1 and prior > 0:
            floor = (
                state[OFFSET_SCALE]
                * rows[item, PRIOR_SHAPE]
                * (1 - share**2 * rows[item, PRIOR_SHAPE] / prior)
            )
            after = max(after, min(floor, before))
        variances.items[item, DOUBT] = after - resolvable * kept
        unseen = min(rows[item, UNSEEN_SHAPE] * kept**2, after / state[OFFSET_SCALE])
        rows[item, UNSEEN_SHAPE], rows[item, SETTLED] = unseen, after - unseen * state[OFFSET_SCALE]
        rows[item, SEEN_AT] = state[CLOCK]
        state[N_SEEN] += variances.items[item, SAMPLES] < 5 <= variances.items[item, SAMPLES] + share
        variances.items[item, SAMPLES] += share


@lean_kernel
def _step_effects(table: PooledTable, precision: Floats, gram: Floats, step: Floats) -> None:
    """Integrate the round's error out of its samples, and add them to the shared effects."""
    first, stop = int(table.state[FIRST_EFFECT]), int(table.state[EFFECTS_STOP])
    step[:] = 0.0
    for row in range(first, stop):
        add_scaled(gram[row], -gram[row, ROUND_ERROR] / gram[ROUND_ERROR, ROUND_ERROR], gram[ROUND_ERROR])
        add_scaled(precision[row], 1.0, gram[row])
        step[row] = -dot(gram[row], table.effects[0])
    factorise(precision, table.effects[2:], first, stop)
    solve_lower(table.effects[2:], step, first, stop)
    solve_upper(table.effects[2:], step, first, stop)
    add_scaled(table.effects[0], 1.0, step)


@kernel
def learn_round(
    table: PooledTable, variances: Variances, precision: Floats, samples: Samples, habits: Habits, age: float
) -> None:
    """`age` is the share of all evidence that has gone stale since the last round."""
    rows, state, levels, width = table.rows, table.state, table.levels, table.rows.shape[1]
    first, group = int(state[FIRST_EFFECT]), int(table.context[SETTINGS, GROUP])
    state[CLOCK] += age
    levels[0, 1] += min(age, 1.0) * LEVEL_SD_PER_AGE**2
    gram, x, scratch = np.zeros((width, width)), np.zeros(width), np.zeros(width)
    common, common_precision, distrust = _judge_round(table, variances, samples, habits, x, scratch)
    end = 0
    for total in range(len(samples.values)):
        begin, end = end, _end_of(samples, total, end)
        exposure, offsets, noise = _gather(table, variances, samples, total, begin, end, x)
        if noise <= 0:
            continue
        variance, surprise = offsets + noise, -dot(x, table.effects[0]) - common * x[ROUND_ERROR]
        # Taking out the common error also took out this share of the sample's own.
        trust = max(1 - exposure**2 / (variance * common_precision), 1e-6) if common_precision else 1.0
        score = surprise / math.sqrt(variance * trust) if trust > 0.05 else 0.0
        if habits.learns_variances:
            squared = min(score**2, OUTLIER_SCORE**2) * variance
            _learn_variances(
                table, variances, samples, begin, end, squared, variance, trust / distrust, scratch
            )
        added = 0.0
        if habits.follows_change:
            added = _reopen_changed(table, variances, samples, begin, end, surprise, score)
        if added:
            variance += added
        elif habits.resists_outliers:
            variance *= max(distrust, surprise**2 / (variance * OUTLIER_SCORE**2))
        _step_offsets(table, variances, samples, begin, end, x, variance)
        add_scaled(gram[ROUND_ERROR], x[ROUND_ERROR] / variance, x)
        for row in range(first, int(state[EFFECTS_STOP])):
            add_scaled(gram[row], x[row] / variance, x)
    round_variance = max(state[ROUND_VARIANCE] + level_variance(table), 1e-30)
    measured = gram[ROUND_ERROR, ROUND_ERROR]
    gram[ROUND_ERROR, ROUND_ERROR] += 1 / round_variance
    for item in samples.items:
        add_scaled(rows[item], -rows[item, ROUND_ERROR] / gram[ROUND_ERROR, ROUND_ERROR], gram[ROUND_ERROR])
        rows[item, ROUND_ERROR] = 0.0
    _step_effects(table, precision, gram, scratch)
    error = -dot(gram[ROUND_ERROR], table.effects[0]) / gram[ROUND_ERROR, ROUND_ERROR]
    for level in (0, group):
        share = levels[level, 1] / round_variance
        levels[level, 0] += share * error
        levels[level, 1] *= 1 - share * measured / gram[ROUND_ERROR, ROUND_ERROR]
    if habits.learns_variances:
        refit_scales(variances, 1 - min(age * 10, 0.5))
        state[OFFSET_SCALE] = variances.scales[-1]
