"""One round of samples into the pooled belief, in time proportional to their number.

A sample x moves its item's offset by a Kalman step, `row -= gain * x`, and adds `x x' / variance` to the
evidence on the effects. The round's weighted mean error is split off first: it counts as one sample of the
group's log factor. `tests/beliefs/pooled_oracle.py` has the same steps in plain NumPy.
"""

import math
from typing import NamedTuple

from waylore.arrays import Floats
from waylore.beliefs.pooled.effects import estimate_effects
from waylore.beliefs.pooled.groups import (
    ALL_GROUPS,
    add_dated,
    bounded,
    heavy_tailed_variance,
    mean_error,
    set_to_mean,
    weight_at,
)
from waylore.beliefs.pooled.linear import BLOCK, add_gram, add_scaled, dot, set_scaled
from waylore.beliefs.pooled.posterior import (
    CLOCK,
    DRIFT,
    EVIDENCE,
    FAST,
    FIRST_EFFECT,
    KNOWN,
    LAST_ROUND,
    LAST_SURPRISE,
    LASTING,
    N_ROUNDS,
    N_SLOPES,
    OFFSET,
    ROUND_VARIANCE,
    SAMPLES,
    SEEN_AT,
    SETTINGS,
    SHIFT,
    SLOPE_EVIDENCE,
    SLOPES,
    SLOW,
    UNIT,
    LearningOptions,
    Posterior,
)
from waylore.beliefs.pooled.predict import (
    doubt_variance,
    effects_variance,
    exposure_gain,
    prior_variance,
    slope_variance,
    spell_out,
)
from waylore.beliefs.pooled.samples import (
    BEGIN,
    END,
    ERROR,
    EXPOSED,
    EXTRA,
    INFLATION,
    LEVEL,
    NOISE,
    ROUND_ROW,
    SCRATCH,
    UNSURE,
    VALUE,
    RoundSamples,
    Workspace,
    fade,
    gather,
    list_totals,
    share_of,
)
from waylore.beliefs.pooled.variances import (
    MOST_SCORE,
    add_surprise,
    calibrate,
    note_item_noise,
    refit_round_variance,
    refit_scales,
)
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import inlined, lean_kernel

DRIFT_MEMORY, JUMP_SHARE = 0.85, 0.35
MOST_USUAL_LOG_FACTOR = 0.5
"""A group further out says nothing about the others."""


class _Frame(NamedTuple):
    """Samples are divided by the likely factor, and the rest of it is taken as linear."""

    log_factor: float
    inverse_factor: float
    exposure_gain: float
    level_variance: float
    """Of the group's log factor before this round."""
    round_variance: float


@inlined
def _clipped(score: float) -> float:
    return min(max(score, -MOST_SCORE), MOST_SCORE)


@inlined
def _tail_inflation(squared_score: float, limit: float) -> float:
    """Student's t weighs a far sample by the inverse of its squared score."""
    return max(squared_score / limit**2, 1.0)


@lean_kernel
def learn_round(
    posterior: Posterior,
    options: LearningOptions,
    context: Floats,
    samples: RoundSamples,
    group_sd: float,
    work: Workspace,
) -> None:
    state, width = posterior.state, work.heads.shape[1]
    count = list_totals(samples, context[SETTINGS, UNIT], work.facts)
    if not count:
        return
    state[N_ROUNDS] += 1
    if samples.date > state[CLOCK]:
        set_scaled(posterior.evidence, math.exp(state[CLOCK] - samples.date), posterior.evidence)
        state[CLOCK] = samples.date
    recency = math.exp(samples.date - state[CLOCK])
    work.sums[:] = 0.0
    gather(posterior, context, options.slope_share, samples, work, 0, count)
    frame = _choose_frame(posterior, context, samples, group_sd, work, count)
    for total in range(count):
        _subtract_sample(frame, work, total)
    if options.learns_variances and samples.is_typical:
        calibrate(posterior, _total_score(posterior, context, frame, work, count), recency)

    error, level, innovation = work.sums[ERROR][:width], work.sums[LEVEL][:width], work.heads[count]
    _weigh_samples(posterior, options, frame, work, count)
    precision = _mean_error(work, count)
    set_scaled(innovation, 1.0, error)
    add_scaled(innovation, -1.0, level)
    miss, distrust = -dot(innovation, posterior.effects[0]), 1.0
    other = 1 / precision + frame.level_variance + effects_variance(posterior.effects, state, innovation)
    if precision:
        distrust = _tail_inflation(miss**2 / (other + frame.round_variance), options.round_outlier_score)
        if options.learns_variances and samples.is_typical:
            doubt = frame.round_variance - state[ROUND_VARIANCE]
            refit_round_variance(posterior, miss, other + doubt, recency)
    weight = 1 / (distrust * (1 / precision + frame.round_variance))
    absorbed = frame.level_variance * weight / (1 + frame.level_variance * weight)
    common = 1 - 1 / (1 + precision * (other - 1 / precision + frame.round_variance)) if precision else 0.0

    # The offsets are taught without the group's factor, but with the round's own error, as part of their
    # noise. Taking that out too would let items that are always dear together pass for unlucky rounds.
    known_level = work.sums[SCRATCH][:width]
    set_scaled(known_level, 1 - absorbed, level)
    add_scaled(known_level, absorbed, error)
    round_error = common * miss - dot(level, posterior.effects[0])
    leverage = common / precision if precision else 0.0
    if _teach_items(
        posterior, options, context, samples, frame, work, count, round_error, leverage, distrust, recency
    ):
        precision = _mean_error(work, count)
        weight = 1 / (distrust * (1 / precision + frame.round_variance))

    for total in range(count):
        facts, x = work.facts[total], work.heads[total]
        add_scaled(x, -facts[EXPOSED], error)
        for column in range(FIRST_EFFECT, FIRST_EFFECT + options.n_between):  # Held at their estimates.
            x[OFFSET] += x[column] * posterior.effects[0, column]
            x[column] = 0.0
        set_scaled(x, math.sqrt(recency / (distrust * _variance(facts))), x)
    set_scaled(innovation, 1.0, error)
    add_scaled(innovation, -1.0, level)
    if len(posterior.groups) and weight:
        _teach_groups(posterior, options, samples, error, innovation, weight, frame)
    set_scaled(innovation, math.sqrt(recency / (1 / weight + frame.level_variance)), innovation)
    add_gram(posterior.evidence, work.heads[: count + 1])
    estimate_effects(posterior, error, level, work.directions)
    if options.learns_variances and samples.is_typical:
        refit_scales(posterior, options.most_offset_scale)


@inlined
def _variance(facts: Floats) -> float:
    return float((facts[UNSURE] + facts[NOISE] + facts[EXTRA]) * facts[INFLATION])


@lean_kernel
def _choose_frame(
    posterior: Posterior, context: Floats, samples: RoundSamples, group_sd: float, work: Workspace, count: int
) -> _Frame:
    """Also leaves the group's log factor before this round in `sums[LEVEL]`."""
    exposure = precision = measured = predicted = 0.0
    for total in range(count):
        facts = work.facts[total]
        weight = facts[EXPOSED] / (facts[UNSURE] + facts[NOISE] + facts[EXTRA])
        exposure, precision = exposure + facts[EXPOSED], precision + weight * facts[EXPOSED]
        measured += weight * facts[VALUE]
        predicted += weight * dot(work.heads[total], posterior.effects[0])
    width, variance = work.heads.shape[1], posterior.state[ROUND_VARIANCE]
    if not len(posterior.groups) or exposure <= 0:
        return _Frame(0.0, 1.0, 1.0, 0.0, variance)
    gain = exposure_gain(predicted, precision)
    variance += doubt_variance(context, work.sums[ROUND_ROW], width) / (gain * exposure) ** 2
    ratio = max(1 + (measured - predicted) / (gain * precision), 0.05)
    sums = posterior.groups[samples.group, LASTING]
    before, lateness = weight_at(sums, samples.date, 1.0)
    now = lateness / (1 / (precision * (gain * min(ratio, 1.0)) ** 2) + variance)
    error = (before * mean_error(posterior, sums) + now * math.log(ratio)) / max(before + now, 1e-300)
    unsure = heavy_tailed_variance(group_sd, error, before + now)
    log_factor, unsure_before = bounded(unsure * (before + now) * error), 1 / (1 / unsure - now)
    set_to_mean(work.sums[LEVEL][:width], unsure_before * before, sums)
    return _Frame(log_factor, math.exp(-log_factor), gain, lateness * unsure_before, variance)


@inlined
def _subtract_sample(frame: _Frame, work: Workspace, total: int) -> None:
    """After this, `head . weights` is the prediction less the sample."""
    facts = work.facts[total]
    facts[EXPOSED] *= frame.exposure_gain
    work.heads[total, OFFSET] -= facts[VALUE] * frame.inverse_factor + facts[EXPOSED] * frame.log_factor


@lean_kernel
def _total_score(posterior: Posterior, context: Floats, frame: _Frame, work: Workspace, count: int) -> float:
    """How many deviations the round's plain total lies above its prediction."""
    head, variance, rounding = work.sums[SCRATCH][: work.heads.shape[1]], 0.0, 0.0
    exposure = frame.exposure_gain * spell_out(context, work.sums[ROUND_ROW], head)
    add_scaled(head, -exposure, work.sums[LEVEL])
    miss = exposure * frame.log_factor - dot(head, posterior.effects[0])
    for total in range(count):
        facts = work.facts[total]
        miss += facts[VALUE] * frame.inverse_factor
        variance, rounding = variance + facts[UNSURE] + facts[NOISE], rounding + facts[EXTRA]
    # What one reading misses, the next one gains, so a total keeps only about one reading's error.
    variance += rounding / count + exposure**2 * (frame.level_variance + frame.round_variance)
    return float(miss / math.sqrt(variance + effects_variance(posterior.effects, posterior.state, head)))


@lean_kernel
def _weigh_samples(
    posterior: Posterior, options: LearningOptions, frame: _Frame, work: Workspace, count: int
) -> None:
    shared = frame.level_variance + frame.round_variance
    level = dot(posterior.effects[0], work.sums[LEVEL])
    for total in range(count):
        facts = work.facts[total]
        facts[INFLATION] = 1.0
        miss = dot(work.heads[total], posterior.effects[0]) - facts[EXPOSED] * level
        squared_score = miss**2 / (_variance(facts) + facts[EXPOSED] ** 2 * shared)
        facts[INFLATION] = _tail_inflation(squared_score, options.outlier_score)


@lean_kernel
def _mean_error(work: Workspace, count: int) -> float:
    """Put the round's relative error, by weighted least squares, into `sums[ERROR]`; return its precision."""
    error, precision = work.sums[ERROR][: work.heads.shape[1]], 0.0
    error[:] = 0.0
    for total in range(count):
        weight = work.facts[total, EXPOSED] / _variance(work.facts[total])
        add_scaled(error, weight, work.heads[total])
        precision += weight * work.facts[total, EXPOSED]
    set_scaled(error, 1 / precision if precision else 0.0, error)
    return precision


@lean_kernel
def _teach_items(
    posterior: Posterior,
    options: LearningOptions,
    context: Floats,
    samples: RoundSamples,
    frame: _Frame,
    work: Workspace,
    count: int,
    round_error: float,
    leverage: float,
    distrust: float,
    recency: float,
) -> bool:
    """Returns whether any total had to be gathered again, since an earlier one had changed its items."""
    width, weights, stamp = work.heads.shape[1], posterior.effects[0], posterior.state[N_ROUNDS] % 2**23 + 1
    level, step, has_repeats = work.sums[SCRATCH][:width], work.heads[count], False
    level_mean = dot(level, weights)
    for total in range(count if samples.teaches_items else 0):
        facts, x = work.facts[total], work.heads[total]
        begin, end, is_stale = int(facts[BEGIN]), int(facts[END]), False
        for part in range(begin, end):
            is_stale |= posterior.items[unsigned(samples.items[part]), LAST_ROUND] == stamp
        if is_stale:
            gather(posterior, context, options.slope_share, samples, work, total, total + 1)
            _subtract_sample(frame, work, total)
            has_repeats = True
        exposure, miss = facts[EXPOSED], -dot(x, weights)
        plain, own_miss = facts[UNSURE] + facts[NOISE] + facts[EXTRA], miss - exposure * round_error
        # Taking out the round's error also took out this share of the sample's own.
        trust = max(1 - leverage * exposure**2 / _variance(facts), 1e-6)
        score = _clipped(own_miss / math.sqrt(plain * trust)) if trust > 0.05 else 0.0
        if options.learns_variances and samples.is_typical:
            weight, shapes = recency * trust / distrust, step[:BLOCK]
            add_surprise(posterior, samples, begin, end, score**2, plain, facts[NOISE], weight, shapes)
        set_scaled(step, -exposure, level)
        add_scaled(step, 1.0, x)
        shared, surprise = exposure**2 * frame.round_variance, miss + exposure * level_mean
        variance = distrust * (_variance(facts) + shared)
        for part in range(begin, end):
            item, share = unsigned(samples.items[part]), share_of(samples, part)
            is_newest = _step_item(posterior, item, share, step, surprise, variance, samples.date)
            if options.slope_share:
                _step_slopes(posterior, options, context, item, share, surprise, variance / recency)
            if is_newest and share > 0:
                _watch_for_change(posterior, options, item, surprise, plain + shared, end - begin)
            posterior.items[item, LAST_ROUND] = stamp
        is_alone = end == begin + 1 and share_of(samples, begin) > 0.999
        if is_alone and options.learns_variances and options.learns_item_noise and samples.is_typical:
            left = own_miss - facts[UNSURE] / variance * surprise
            note_item_noise(posterior, samples.items[begin], own_miss, left, recency * trust / distrust)
    return has_repeats


@inlined
def _step_item(
    posterior: Posterior, item: int, share: float, x: Floats, surprise: float, variance: float, date: float
) -> bool:
    """The Kalman step of one offset. Returns whether the sample is the item's newest."""
    head, tail = posterior.rows[item][: len(x)], posterior.rows[item][len(x) :]
    evidence, weight = fade(tail, date)
    prior = weight * prior_variance(tail, posterior.state)
    gain = share * prior / (1 + evidence) / variance
    add_scaled(head, -gain, x)
    tail[SEEN_AT] = max(tail[SEEN_AT], date) if tail[EVIDENCE] else date
    tail[EVIDENCE] = evidence + share**2 * prior / (variance * max(1 - share * gain, 1e-9))
    posterior.items[item, SHIFT] += gain * surprise
    posterior.items[item, SAMPLES] += share
    return weight > 0.9999


@inlined
def _step_slopes(
    posterior: Posterior,
    options: LearningOptions,
    context: Floats,
    item: int,
    share: float,
    surprise: float,
    variance: float,
) -> None:
    first = posterior.effects.shape[1] + SLOPES
    for slope in range(N_SLOPES):
        term = share * context[KNOWN, first + slope]
        gain = term * slope_variance(posterior, options.slope_share, item, slope) / variance
        posterior.rows[item, first + slope] += gain * surprise
        evidence = 1 + posterior.items[item, SLOPE_EVIDENCE + slope]
        posterior.items[item, SLOPE_EVIDENCE + slope] = evidence / max(1 - term * gain, 1e-3) - 1


@inlined
def _watch_for_change(
    posterior: Posterior, options: LearningOptions, item: int, surprise: float, variance: float, n_parts: int
) -> None:
    """A control chart on the item's scores. Past its limit, the offset's variance grows by the jump's."""
    facts, tail = posterior.items[item], posterior.rows[item][posterior.effects.shape[1] :]
    facts[DRIFT] = DRIFT_MEMORY * facts[DRIFT] + _clipped(surprise / math.sqrt(variance))
    if abs(facts[DRIFT]) > options.change_limit:
        # Two surprises must agree on its size, or an outlier that tips the sum would pass for the change.
        jump = JUMP_SHARE * min(surprise**2, 4 * facts[LAST_SURPRISE] ** 2) / n_parts
        share = 1 / (1 + tail[EVIDENCE]) + jump / prior_variance(tail, posterior.state)
        facts[DRIFT], tail[EVIDENCE] = 0.0, max(1 / share, 1e-3) - 1
    facts[LAST_SURPRISE] = surprise


@lean_kernel
def _teach_groups(
    posterior: Posterior,
    options: LearningOptions,
    samples: RoundSamples,
    error: Floats,
    innovation: Floats,
    weight: float,
    frame: _Frame,
) -> None:
    own, (slow_span, fast_span) = posterior.groups[samples.group], options.spans
    add_dated(own[LASTING], error, weight, samples.date, 1.0)
    add_dated(own[SLOW], error, weight, samples.date, slow_span)
    add_dated(own[FAST], error, weight, samples.date, fast_span)
    if samples.is_typical and abs(frame.log_factor) < MOST_USUAL_LOG_FACTOR:
        add_dated(posterior.groups[ALL_GROUPS, LASTING], error, weight, samples.date, 1.0)
        diluted = 1 / (1 / weight + frame.level_variance)
        add_dated(posterior.groups[ALL_GROUPS, FAST], innovation, diluted, samples.date, fast_span)
