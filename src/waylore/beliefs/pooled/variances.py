"""How the pooled belief learns its own variances, and calibrates its intervals, from its surprises."""

import math

from waylore.arrays import Floats
from waylore.beliefs.pooled.linear import add_scaled, set_scaled
from waylore.beliefs.pooled.posterior import (
    DOWNSIDE,
    EVIDENCE,
    N_NOISE_SHAPES,
    N_OFFSET_SHAPES,
    N_SCORE_BINS,
    N_SHAPES,
    NOISE_COUNT,
    NOISE_SHAPES,
    NOISE_SUM,
    OFFSET_SCALES,
    OFFSET_SHAPES,
    ROUND_VARIANCE,
    SCALE_PRIOR_SAMPLES,
    WIDENING,
    Posterior,
)
from waylore.beliefs.pooled.predict import prior_variance, usual_noise
from waylore.beliefs.pooled.samples import RoundSamples, share_of
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import inlined, lean_kernel

LEAST_SCALE = 1e-3
LEAST_OFFSET_SCALE = 0.4
"""A scale near zero would freeze items at the shared prediction."""
KEPT_PER_ROUND = 0.999
"""Surprises tell of the model as it stood when they came, so they fade by arrival, and not by date."""
SCORE_BIN = 0.125
CALIBRATION_PRIOR_ROUNDS = 15.0
_SCORE_OF_95_PERCENT = 1.645


@inlined
def add_surprise(
    posterior: Posterior,
    samples: RoundSamples,
    begin: int,
    end: int,
    squared_score: float,
    variance: float,
    noise: float,
    weight: float,
    shapes: Floats,
    learns_item_noise: bool,
) -> None:
    """One equation of the regression of squared surprises on the shapes, and a step for the item's noise."""
    shapes[:] = usual = unseen = 0.0
    for part in range(begin, end):
        item, share = unsigned(samples.items[part]), share_of(samples, part)
        tail = posterior.rows[item][posterior.effects.shape[1] :]
        for shape in range(N_NOISE_SHAPES):
            shapes[shape] += share * posterior.items[item, NOISE_SHAPES + shape]
        unseen_share = (share / (1 + max(tail[EVIDENCE], 0.0))) ** 2
        for shape in range(N_OFFSET_SHAPES):
            shapes[N_NOISE_SHAPES + shape] += unseen_share * tail[OFFSET_SHAPES + shape]
        unseen += unseen_share * prior_variance(tail, posterior.state)
        usual += share * usual_noise(posterior, item)
    shapes[N_SHAPES] = (squared_score - 1) * variance + noise + unseen
    if end == begin + 1 and learns_item_noise:  # One step of expectation maximisation.
        expected = noise * (1 + noise / variance * (squared_score - 1))
        posterior.items[samples.items[begin], NOISE_COUNT] += weight
        posterior.items[samples.items[begin], NOISE_SUM] += weight * expected / usual
    precision = weight**2 / (2 * (variance - noise + usual) ** 2)
    for shape in range(N_SHAPES):
        add_scaled(posterior.equations[shape], precision * shapes[shape], shapes)


@lean_kernel
def refit_scales(posterior: Posterior) -> None:
    """A few sweeps of coordinate descent, which keep the scales positive. Then the equations fade."""
    equations, scales = posterior.equations, posterior.equations[-1]
    for _ in range(3):
        for row in range(N_SHAPES):
            miss = equations[row, N_SHAPES]
            for column in range(N_SHAPES):
                miss -= equations[row, column] * scales[column]
            scales[row] = max(scales[row] + miss / equations[row, row], LEAST_SCALE)
    for row in range(N_SHAPES):
        set_scaled(equations[row], KEPT_PER_ROUND, equations[row])
        equations[row, row] += (1 - KEPT_PER_ROUND) * SCALE_PRIOR_SAMPLES / 2
        equations[row, N_SHAPES] += (1 - KEPT_PER_ROUND) * SCALE_PRIOR_SAMPLES / 2 * scales[row]
    for shape in range(N_OFFSET_SHAPES):
        posterior.state[OFFSET_SCALES + shape] = max(scales[N_NOISE_SHAPES + shape], LEAST_OFFSET_SCALE)


@lean_kernel
def refit_round_variance(posterior: Posterior, error: float, other_variance: float, weight: float) -> None:
    """Weigh the candidates by one round's error, as Student's t with 15 degrees, and take their mean."""
    candidates, log_weights = posterior.round_variances[0], posterior.round_variances[1]
    best = -math.inf
    for index in range(len(candidates)):
        variance = candidates[index] + other_variance
        tail = 1 + min(error**2 / (13.5 * variance), 1e12)
        log_weights[index] = KEPT_PER_ROUND * log_weights[index] - weight / 2 * math.log(variance * tail**16)
        best = max(best, log_weights[index])
    total = weighted = 0.0
    for index in range(len(candidates)):
        log_weights[index] = max(log_weights[index] - best, -30.0)
        if log_weights[index] > -8.0:
            share = math.exp(log_weights[index])
            total, weighted = total + share, weighted + share * candidates[index]
    posterior.state[ROUND_VARIANCE] = weighted / total


@inlined
def _tail_start(counts: Floats, share: float, above: float, below: float) -> float:
    """The score beyond which this share lies. `above` and `below` are 1 for the tails that count."""
    middle, left = N_SCORE_BINS // 2, share
    for step in range(middle - 1, -1, -1):
        count = above * counts[middle + step] + below * counts[middle - 1 - step]
        if count > left:
            return float(SCORE_BIN * (step + 1 - left / count))
        left -= count
    return 0.0


@lean_kernel
def calibrate(posterior: Posterior, score: float, weight: float) -> None:
    """Weighted conformal prediction: scale deviations so that past totals would have kept their promises.

    Those are 90% within as many deviations on either side, and 95% under the top, on which a reserve rests.
    `DOWNSIDE` then shortens the interval's lower half, where errors are skewed.
    """
    counts, total = posterior.scores, 0.0
    set_scaled(counts, KEPT_PER_ROUND**2, counts)
    counts[int(min(max(score / SCORE_BIN + N_SCORE_BINS // 2, 0.0), N_SCORE_BINS - 1.0))] += weight
    for count in counts:
        total += count
    high = max(_tail_start(counts, 0.05 * total, 1, 0), _tail_start(counts, 0.1 * total, 1, 1))
    low = _tail_start(counts, 0.05 * total, 0, 1)
    prior = CALIBRATION_PRIOR_ROUNDS * _SCORE_OF_95_PERCENT
    high, low = prior + total * high, prior + total * low
    posterior.state[WIDENING] = (high / (prior + total * _SCORE_OF_95_PERCENT)) ** 2
    posterior.state[DOWNSIDE] = min(low / high, 1.0)
