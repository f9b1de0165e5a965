"""How the pooled belief learns its own variances, and calibrates its intervals, from its surprises."""

import math

from waylore.arrays import Floats
from waylore.beliefs.pooled.linear import add_scaled, set_scaled
from waylore.beliefs.pooled.posterior import (
    DOWNSIDE,
    EVIDENCE,
    LAST_MISS,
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
from waylore.beliefs.pooled.predict import noise_variance, prior_variance, usual_noise
from waylore.beliefs.pooled.samples import RoundSamples, share_of
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import inlined, lean_kernel

MOST_SCORE = 4.0
"""Past this many deviations a sample says no more about noise or change."""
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
) -> None:
    """One equation of the regression of squared surprises on the shapes."""
    shapes[:] = usual = whole = unseen = 0.0
    for part in range(begin, end):
        item, share = unsigned(samples.items[part]), share_of(samples, part)
        tail = posterior.rows[item][posterior.effects.shape[1] :]
        for shape in range(N_NOISE_SHAPES):
            shapes[shape] += share * posterior.items[item, NOISE_SHAPES + shape]
        unseen_share = (share / (1 + max(tail[EVIDENCE], 0.0))) ** 2
        for shape in range(N_OFFSET_SHAPES):
            shapes[N_NOISE_SHAPES + shape] += unseen_share * tail[OFFSET_SHAPES + shape]
        unseen += unseen_share * prior_variance(tail, posterior.state)
        usual, whole = usual + share * usual_noise(posterior, item), whole + share**2
    shapes[N_SHAPES] = (squared_score - 1) * variance + noise + unseen
    # A part of an item, such as a trip's first or last edge, may hold more than its share: idling, say.
    weight *= whole / (end - begin)
    precision = weight**2 / (2 * (variance - noise + usual) ** 2)
    for shape in range(N_SHAPES):
        add_scaled(posterior.equations[shape], precision * shapes[shape], shapes)


@inlined
def note_item_noise(posterior: Posterior, item: int, miss: float, left: float, weight: float) -> None:
    """By von Neumann's successive differences, which a wrong mean cannot inflate. `left` is the miss now."""
    facts, tail = posterior.items[item], posterior.rows[item][posterior.effects.shape[1] :]
    if facts[LAST_MISS]:
        noise = noise_variance(posterior, item)
        variance = min((miss - facts[LAST_MISS]) ** 2 / 2, MOST_SCORE**2 * noise)
        facts[NOISE_COUNT] += weight
        facts[NOISE_SUM] += weight * variance / usual_noise(posterior, item)
        if tail[EVIDENCE] > 0:  # The earlier samples had this noise too, and weigh no more than later ones.
            tail[EVIDENCE] *= noise / noise_variance(posterior, item)
    facts[LAST_MISS] = left


@inlined
def _information(equations: Floats) -> float:
    total = 0.0
    for row in range(N_SHAPES):
        for column in range(N_SHAPES):
            total += equations[-1, row] * equations[row, column] * equations[-1, column]
    return total


@lean_kernel
def refit_scales(posterior: Posterior, most_offset_scale: float) -> None:
    """A few sweeps of coordinate descent, which keep each scale above its own standard error."""
    equations, scales, before = (
        posterior.equations,
        posterior.equations[-1],
        _information(posterior.equations),
    )
    for _ in range(3):
        for row in range(N_SHAPES):
            miss = equations[row, N_SHAPES]
            for column in range(N_SHAPES):
                miss -= equations[row, column] * scales[column]
            least = max(min(equations[row, row] ** -0.5, scales[row]), LEAST_SCALE)
            scales[row] = max(scales[row] + miss / equations[row, row], least)
    # Surprises that met too small a variance were given too much weight.
    kept = KEPT_PER_ROUND * min(before / _information(equations), 1.0)
    for row in range(N_SHAPES):
        set_scaled(equations[row], kept, equations[row])
        anchor = (1 - KEPT_PER_ROUND) * SCALE_PRIOR_SAMPLES / 2 / scales[row] ** 2
        equations[row, row] += anchor
        equations[row, N_SHAPES] += anchor * scales[row]
    for shape in range(N_OFFSET_SHAPES):
        scale = max(scales[N_NOISE_SHAPES + shape], LEAST_OFFSET_SCALE)
        posterior.state[OFFSET_SCALES + shape] = min(scale, most_offset_scale)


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
def _tail_start(counts: Floats, n_beyond: float, above: float, below: float) -> float:
    """The score beyond which so many lie. `above` and `below` are 1 for the tails that count."""
    middle, left = N_SCORE_BINS // 2, max(n_beyond - 0.5, 0.0)  # The next score may be the largest.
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
