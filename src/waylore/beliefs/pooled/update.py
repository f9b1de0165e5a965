"""One round of samples into the pooled belief, in time proportional to their number.

Given the weights, a sample x moves its item's offset by a Kalman step, `row -= gain * x`, and the weights
gain the precision `x x' / variance`. The round's shared error is one more weight, integrated out at the end.
"""

import math

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.linear import add_scaled, dot, factorise, solve_lower, solve_upper
from waylore.beliefs.pooled.predict import level_variance
from waylore.beliefs.pooled.samples import Samples, end_of, gather, resolvable_variance, share_of
from waylore.beliefs.pooled.surprises import (
    KNOWN_AFTER_SAMPLES,
    OUTLIER_SCORE,
    Habits,
    judge_round,
    learn_variances,
    reopen_changed,
)
from waylore.beliefs.pooled.table import (
    CLOCK,
    EFFECTS_STOP,
    FIRST_EFFECT,
    GROUP,
    N_OFFSET_SHAPES,
    N_ROUNDS,
    N_SEEN,
    ROUND_ERROR,
    ROUND_VARIANCE,
    SEEN_AT,
    SETTINGS,
    SETTLED,
    UNSEEN_SHARE,
    PooledTable,
    offset_variance,
    prior_variance,
)
from waylore.beliefs.pooled.variances import DOUBT, SAMPLES, SHIFT, Variances, refit_scales
from waylore.compiled import kernel, lean_kernel

LEVEL_SD_PER_AGE = 0.03


@kernel
def learn_round(
    table: PooledTable, variances: Variances, precision: Floats, samples: Samples, habits: Habits, age: float
) -> None:
    """`age` is the share of all evidence that has gone stale since the last round."""
    state, width = table.state, table.rows.shape[1]
    state[CLOCK] += age
    state[N_ROUNDS] += 1
    table.levels[0, 1] += min(age, 1.0) * LEVEL_SD_PER_AGE**2
    gram, x, scratch = np.zeros((width, width)), np.zeros(width), np.zeros(width)
    common, common_precision, distrust = judge_round(
        table, variances, samples, habits, x, np.zeros((2, width))
    )
    end = 0
    for total in range(len(samples.values)):
        begin, end = end, end_of(samples, total, end)
        exposure, offsets, noise = gather(table, variances, samples, total, begin, end, x)
        if noise <= 0:
            continue
        variance, surprise = offsets + noise, -dot(x, table.effects[0]) - common * x[ROUND_ERROR]
        # Taking out the common error also took out this share of the sample's own.
        trust = max(1 - exposure**2 / (variance * common_precision), 1e-6) if common_precision else 1.0
        score = surprise / math.sqrt(variance * trust) if trust > 0.05 else 0.0
        if habits.learns_variances:
            squared = min(score**2, OUTLIER_SCORE**2) * variance
            learn_variances(
                table, variances, samples, begin, end, squared, variance, trust / distrust, scratch
            )
        added = 0.0
        if habits.follows_change:
            added = reopen_changed(table, variances, samples, begin, end, surprise, score)
        variance += added
        if habits.resists_outliers:
            variance *= max(1.0 if added else distrust, surprise**2 / (variance * OUTLIER_SCORE**2))
        _step_offsets(table, variances, samples, begin, end, x, surprise, variance)
        add_scaled(gram[ROUND_ERROR], x[ROUND_ERROR] / variance, x)
        for row in range(int(state[FIRST_EFFECT]), int(state[EFFECTS_STOP])):
            add_scaled(gram[row], x[row] / variance, x)
    _close_round(table, precision, samples.items, gram, scratch)
    if habits.learns_variances:
        refit_scales(variances, 1 - min(age * 10, 0.5))
        for shape in range(N_OFFSET_SHAPES):
            state[shape] = variances.scales[shape - N_OFFSET_SHAPES]


@lean_kernel
def _step_offsets(
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    begin: int,
    end: int,
    x: Floats,
    surprise: float,
    variance: float,
) -> None:
    """The Kalman step of each item in a total.

    A total cannot tell its items apart, however often it is seen. The variance that only such totals would
    remove stays on the item as doubt, which counts in predictions and draws, but not in later gains.
    """
    rows, state, prior = table.rows, table.state, 0.0
    for part in range(begin, end):
        prior += share_of(samples, part) ** 2 * prior_variance(rows, samples.items[part], state)
    for part in range(begin, end):
        item, share = samples.items[part], share_of(samples, part)
        own_prior = prior_variance(rows, item, state)
        resolvable = resolvable_variance(table, variances, item, end - begin)
        gain = share * resolvable / variance
        add_scaled(rows[item], -gain, x)
        variances.items[item, SHIFT] += gain * surprise
        kept = 1 - share * gain
        after = resolvable * kept
        if end > begin + 1 and prior > 0:
            floor = own_prior * (1 - share**2 * own_prior / prior)
            after = max(after, min(floor, offset_variance(rows, item, state)))
        variances.items[item, DOUBT] = after - resolvable * kept
        unseen = min(rows[item, UNSEEN_SHARE] * kept**2, after / own_prior)
        rows[item, UNSEEN_SHARE], rows[item, SETTLED] = unseen, after - unseen * own_prior
        rows[item, SEEN_AT] = state[CLOCK]
        seen = variances.items[item, SAMPLES]
        state[N_SEEN] += seen < KNOWN_AFTER_SAMPLES <= seen + share
        variances.items[item, SAMPLES] = seen + share


@lean_kernel
def _close_round(table: PooledTable, precision: Floats, items: Ints, gram: Floats, scratch: Floats) -> None:
    """Replace the round's error by its estimate, and credit the levels with their share of it."""
    rows, levels = table.rows, table.levels
    round_variance = max(table.state[ROUND_VARIANCE] + level_variance(table), 1e-30)
    measured = gram[ROUND_ERROR, ROUND_ERROR]
    gram[ROUND_ERROR, ROUND_ERROR] += 1 / round_variance
    for item in items:
        add_scaled(rows[item], -rows[item, ROUND_ERROR] / gram[ROUND_ERROR, ROUND_ERROR], gram[ROUND_ERROR])
        rows[item, ROUND_ERROR] = 0.0
    _step_effects(table, precision, gram, scratch)
    error = -dot(gram[ROUND_ERROR], table.effects[0]) / gram[ROUND_ERROR, ROUND_ERROR]
    for level in (0, int(table.context[SETTINGS, GROUP])):
        share = levels[level, 1] / round_variance
        levels[level, 0] += share * error
        levels[level, 1] *= 1 - share * measured / gram[ROUND_ERROR, ROUND_ERROR]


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
