"""One round of samples into the pooled belief, in time proportional to their number.

Given the weights, a sample x moves its item's offset by a Kalman step, `row -= gain * x`, and the weights
gain the precision `x x' / variance`. The round's shared error is one more weight, integrated out at the end.
"""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.cholesky import factorise, solve
from waylore.beliefs.pooled.linear import BLOCK, add_gram, add_scaled, clear, dot, set_scaled
from waylore.beliefs.pooled.predict import level_variance
from waylore.beliefs.pooled.residuals import (
    KNOWN_AFTER_SAMPLES,
    OUTLIER_SCORE,
    UpdateOptions,
    judge_round,
    learn_variances,
    reopen_changed,
)
from waylore.beliefs.pooled.samples import (
    Samples,
    SampleVectors,
    end_of,
    facts_of,
    gather,
    item_of,
    resolvable_variance,
    share_of,
)
from waylore.beliefs.pooled.table import (
    CLOCK,
    EFFECTS_STOP,
    EXPOSURE,
    FACTOR,
    FIRST_EFFECT,
    GROUP,
    N_MIXED,
    N_OFFSET_SHAPES,
    N_ROUNDS,
    N_SEEN,
    OFFSET,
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
from waylore.beliefs.pooled.variances import DOUBT, LAST_ROUND, SAMPLES, SHIFT, Variances, refit_scales
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.kernels.vectorised import aligned_zeros, raw

LEVEL_SD_PER_AGE = 0.03
CREDIT_PRIOR_ROUNDS, CREDIT_MEMORY_ROUNDS = 3.0, 40.0
MATURE_ROUNDS, ROUNDS_PER_SOLVE = 256, 8
PENDING = 0
"""The row of the precision, outside the effects' block, that holds evidence not yet in their mean."""
DAMPED_FROM_SCORE = 6.0
"""Real stops are a one-sided tail that must count, so a sample's pull only stops growing this far out."""
LEAST_OFFSET_SCALE = 0.4
"""A scale near zero would freeze items at the shared prediction."""


class Room(NamedTuple):
    """Scratch arrays. All but `sums` and `gram` have a row for each total, or more."""

    vectors: SampleVectors
    equations: Floats
    weights: Floats
    """Of the total's vector, and of its equation for the variances."""
    sums: Floats
    gram: Floats


def make_room(n_totals: int, width: int, variances: Variances) -> Room:
    def rows(count: int, length: int) -> Floats:
        return aligned_zeros((count, length), np.float64)

    vectors = SampleVectors(rows(n_totals, width), rows(n_totals, 4))
    equations = rows(n_totals, len(variances.equations))
    return Room(vectors, equations, rows(n_totals, 2), rows(2, width), rows(width, width))


@lean_kernel
def learn_round(
    variances: Variances,
    precision: Floats,
    options: UpdateOptions,
    room: Room,
    table: PooledTable,
    samples: Samples,
    age: float,
) -> None:
    """`age` is the share of all evidence that has gone stale since the last round."""
    state, n_totals, gram = table.state, len(samples.values), room.gram
    state[CLOCK] += age
    state[N_ROUNDS] += 1
    table.levels[0, 1] += min(age, 1.0) * LEVEL_SD_PER_AGE**2
    for scratch in (room.sums, gram, room.equations[:n_totals], room.weights[:n_totals]):
        clear(scratch)
    gather(table, variances, samples, 0, n_totals, 0, room.vectors)
    verdict = judge_round(table, variances, samples, options, room.vectors, room.sums)
    _learn_each(table, variances, samples, options, verdict, room)
    _add_weighted(gram, room.vectors.x[:n_totals], room.weights, 0)
    _gather_effects(table, precision, gram)
    # Mature effects hardly move in one round, unless it can bring a context that they have never seen.
    can_wait = (
        options.learns_variances and state[N_ROUNDS] > MATURE_ROUNDS and not table.context[SETTINGS, N_MIXED]
    )
    if not can_wait or int(state[N_ROUNDS]) % ROUNDS_PER_SOLVE == 0:
        _solve_effects(table, precision, room.sums[0])
    error = _close_round(table, samples.items, gram)
    if options.learns_variances:
        if n_totals > 1:
            _credit_items(table, variances, samples, error)
        _add_weighted(variances.equations, room.equations[:n_totals], room.weights, 1)
        refit_scales(variances, 1 - min(age * 10, 0.5))
        for shape in range(N_OFFSET_SHAPES):
            state[shape] = max(variances.scales[shape - N_OFFSET_SHAPES], LEAST_OFFSET_SCALE)


@lean_kernel
def _add_weighted(gram: Floats, rows: Floats, weights: Floats, which: int) -> None:
    """Add each row's weighted outer product to a symmetric matrix. Overwrites the rows."""
    for index in range(len(rows)):
        set_scaled(rows[index], math.sqrt(weights[index, which]), rows[index])
    add_gram(gram, rows)
    for row in range(len(gram)):
        for column in range(row & -BLOCK):
            raw(gram)[column * len(gram) + row] = raw(gram)[row * len(gram) + column]


@inlined
def _is_stale(table: PooledTable, variances: Variances, samples: Samples, begin: int, end: int) -> bool:
    """Whether an earlier total of this round has changed one of these items."""
    is_stale = False
    for part in range(begin, end):
        is_stale |= variances.items[item_of(samples, part), LAST_ROUND] == table.state[N_ROUNDS]
    return is_stale


@lean_kernel
def _learn_each(
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    options: UpdateOptions,
    verdict: tuple[float, float, float],
    room: Room,
) -> None:
    (common, common_precision, distrust), clock, end = verdict, table.state[CLOCK], 0
    for total in range(len(samples.values)):
        begin, end, x = end, end_of(samples, total, end), room.vectors.x[total]
        if table.state[CLOCK] != clock or _is_stale(table, variances, samples, begin, end):
            gather(table, variances, samples, total, total + 1, begin, room.vectors)
        surprise, exposure, offsets, noise = facts_of(room.vectors, total)
        if noise <= 0:
            continue
        variance, surprise = offsets + noise, surprise - common * x[ROUND_ERROR]
        # Taking out the common error also took out this share of the sample's own.
        trust = max(1 - exposure**2 / (variance * common_precision), 1e-6) if common_precision else 1.0
        score = surprise / math.sqrt(variance * trust) if trust > 0.05 else 0.0
        if options.learns_variances:
            squared = min(score**2, OUTLIER_SCORE**2) * variance
            room.weights[total, 1] = learn_variances(
                table,
                variances,
                samples,
                begin,
                end,
                squared,
                variance,
                trust / distrust,
                room.equations[total],
            )
        if options.resists_outliers:
            far = abs(surprise) / math.sqrt(variance) / DAMPED_FROM_SCORE
            variance *= max(distrust, far, far * far / 3)
        _step_offsets(table, variances, samples, begin, end, x, surprise, variance)
        # The sample that shows a change was picked for being extreme, so only the next may move the mean far.
        if options.follows_change:
            reopen_changed(table, variances, samples, begin, end, surprise, score)
        room.weights[total, 0] = 1 / variance


@inlined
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
        prior += share_of(samples, part) ** 2 * prior_variance(rows, item_of(samples, part), state)
    for part in range(begin, end):
        item, share = item_of(samples, part), share_of(samples, part)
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
        variances.items[item, LAST_ROUND] = state[N_ROUNDS]


@lean_kernel
def _close_round(table: PooledTable, items: Ints, gram: Floats) -> float:
    """Replace the round's error by its estimate, credit the levels with their share, and return the rest."""
    rows, levels = table.rows, table.levels
    round_variance = _round_variance(table)
    measured_share = 1 - 1 / (round_variance * gram[ROUND_ERROR, ROUND_ERROR])
    for index in range(len(items)):
        item = unsigned(items[index])
        add_scaled(rows[item], -rows[item, ROUND_ERROR] / gram[ROUND_ERROR, ROUND_ERROR], gram[ROUND_ERROR])
        rows[item, ROUND_ERROR] = 0.0
    error = -dot(gram[ROUND_ERROR], table.effects[0]) / gram[ROUND_ERROR, ROUND_ERROR]
    for level in (0, int(table.context[SETTINGS, GROUP])):
        share = levels[level, 1] / round_variance
        levels[level, 0] += share * error
        levels[level, 1] *= 1 - share * measured_share
    return float(error * table.state[ROUND_VARIANCE] / round_variance)


@lean_kernel
def _credit_items(table: PooledTable, variances: Variances, samples: Samples, error: float) -> None:
    """Move each item towards the running mean of its rounds' errors.

    An offset is certain only relative to the others of its rounds. Without this step, a whole solution that
    is always dearer than expected would pass for bad luck for ever.
    """
    limit = 3 * math.sqrt(table.state[ROUND_VARIANCE])
    error = min(max(error, -limit), limit)
    for part in range(len(samples.items)):
        item = item_of(samples, part)
        rounds = CREDIT_PRIOR_ROUNDS + min(variances.items[item, SAMPLES], CREDIT_MEMORY_ROUNDS)
        exposure = dot(table.rows[item], table.context[EXPOSURE])
        table.rows[item, OFFSET] += share_of(samples, part) * exposure * error / rounds


@inlined
def _round_variance(table: PooledTable) -> float:
    return float(max(table.state[ROUND_VARIANCE] + level_variance(table), 1e-30))


@lean_kernel
def _gather_effects(table: PooledTable, precision: Floats, gram: Floats) -> None:
    """Integrate the round's error out of its samples, and add them to the evidence on the shared effects."""
    gram[ROUND_ERROR, ROUND_ERROR] += 1 / _round_variance(table)
    for row in range(int(table.state[FIRST_EFFECT]), int(table.state[EFFECTS_STOP])):
        add_scaled(gram[row], -gram[row, ROUND_ERROR] / gram[ROUND_ERROR, ROUND_ERROR], gram[ROUND_ERROR])
        add_scaled(precision[row], 1.0, gram[row])
        precision[PENDING, row] -= dot(gram[row], table.effects[0])


@lean_kernel
def _solve_effects(table: PooledTable, precision: Floats, halfway: Floats) -> None:
    first, stop = int(table.state[FIRST_EFFECT]), int(table.state[EFFECTS_STOP])
    factor, step = table.effects[FACTOR:], precision[PENDING]
    factorise(precision, factor, first, stop)
    solve(factor, step, halfway, first, stop, 1)
    solve(factor, halfway, step, stop - 1, first - 1, -1)
    for row in range(first, stop):
        table.effects[0, row] += step[row]
    step[:] = 0.0
