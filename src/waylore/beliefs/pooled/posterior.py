"""The arrays of a pooled belief.

A sample of item i costs `factor * (known + features . effects + offset + noise)`. The factor is that of the
round's group, times an error of the round's own. Given the effects, each offset and each group's log factor
is an independent Gaussian whose mean is linear in the effects. A row holds those coefficients, so the mean
cost of an item is one inner product: `rows[i] . weights`.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats
from waylore.beliefs.pooled.cholesky import factorise
from waylore.beliefs.pooled.linear import BLOCK, padded
from waylore.kernels.vectorised import aligned_zeros

# A row's head: the offset's mean, then one coefficient for each effect.
OFFSET, FIRST_EFFECT = range(2)
# A row's tail: two terms of the offset's prior variance; its evidence, as precision over the prior's, and the
# date of that; the item's own slopes on two terms of the context; and its basis, which never changes.
N_OFFSET_SHAPES, N_SLOPES = 2, 2
OFFSET_SHAPES, EVIDENCE, SEEN_AT, SLOPES, BASIS = 0, 2, 3, 4, 6

# Columns of `Posterior.items`.
N_NOISE_SHAPES = 5
NOISE_SHAPES = 0
SAMPLES, NOISE_COUNT, NOISE_SUM, LAST_MISS = range(5, 9)
DRIFT, LAST_SURPRISE, SHIFT, LAST_ROUND, SLOPE_EVIDENCE = range(9, 14)

# Entries of `Posterior.state`. Dates count in memories: evidence fades by the factor e in one.
OFFSET_SCALES = 0
CLOCK, N_ROUNDS, ROUND_VARIANCE, WIDENING, DOWNSIDE, EFFECTS_STOP = range(2, 8)

# Rows of a context. The tail of each from `KNOWN` on weighs an item's tail, and its head says to which of the
# item's features that sum is added. A doubt is one deviation of a term that nothing can learn.
SETTINGS, GROUP_LEVEL, DOUBTS, KNOWN, EXPOSURE, FIRST_MIXED = 0, 1, 2, 6, 7, 8
UNIT, FACTOR, GROUP_VARIANCE, RESOLVED_VARIANCE = range(4)

N_SHAPES = N_NOISE_SHAPES + N_OFFSET_SHAPES
SCALE_PRIOR_SAMPLES = 4.0
N_SCORE_BINS = 96
LASTING, SLOW, FAST, N_SPANS = range(4)
"""A group's errors are summed three times: over the whole memory, and over two shorter spans."""
OUTLIER_SCORE, ROUND_OUTLIER_SCORE, CHANGE_LIMIT = 7.0, 4.0, 8.5


class LearningOptions(NamedTuple):
    learns_variances: bool
    outlier_score: float
    """Past this many deviations, a sample's error has the tails of Student's t. Infinity keeps it normal."""
    round_outlier_score: float
    change_limit: float
    """An item whose fading sum of scores passes this is taken to have changed."""
    slope_share: float = 0.0
    """The prior variance of an item's own slopes, over that of its offset."""
    spans: tuple[float, float] = (1.0, 1.0)
    """The slow and the fast time over which a passing error of a group fades."""
    span_shares: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """What lasts of a round's variance: in its group over each span, and in all groups over the fast one."""
    n_between: int = 0
    """The first so many effects are learned from the rounds' levels alone, not from contrasts within one."""
    learns_item_noise: bool = True
    most_offset_scale: float = np.inf


class PooledPrior(NamedTuple):
    """All effects have the prior mean zero. Those of the context come before those of the features."""

    basis: Array
    features: Array
    effects_covariance: Floats
    offset_shapes: Floats
    """Per item, two terms whose sum is its offset's variance. Each term's weight is learned."""
    noise_shapes: Floats
    """Likewise for its noise, with up to five terms."""
    round_sd: float
    """The relative error that all samples of one round share."""
    constraints: Floats | None = None
    """Rows of a constant and a coefficient for each effect, whose sums no estimate may make negative."""
    most_round_sd: float = np.inf
    first_offset_scale: float = 1.0
    """Where the learned weight of the offsets' first term starts."""


class Posterior(NamedTuple):
    rows: Array
    items: Array
    effects: Floats
    """The mean weights on a row's head, and below them the Cholesky factor of the effects' precision."""
    prior_precision: Floats
    evidence: Floats
    """The date-weighted sum of the samples' outer products, on and above the diagonal."""
    constraints: Floats
    """Heads whose product with the mean weights is never negative."""
    groups: Floats
    """Per group and span: a weighted sum of rounds' errors as heads, then its weight and its date."""
    state: Floats
    equations: Floats
    """Least squares of squared surprises on the variances' shapes. The last row is the solution."""
    round_variances: Floats
    """Candidates for the variance of a round's error, and the log-posterior of each."""
    scores: Floats
    """A histogram of how many deviations the rounds' totals lay from their predictions."""


def make_rows(basis: Array, features: Array, n_effects: int, first_feature: int) -> Array:
    head = padded(FIRST_EFFECT + n_effects)
    rows = aligned_zeros((len(basis), head + padded(BASIS + basis.shape[1])), np.float32)
    rows[:, FIRST_EFFECT + first_feature :][:, : features.shape[1]] = features
    rows[:, head + BASIS :][:, : basis.shape[1]] = basis
    return rows


def starting_posterior(prior: PooledPrior) -> Posterior:
    n_effects = len(prior.effects_covariance)
    stop, head = FIRST_EFFECT + n_effects, padded(FIRST_EFFECT + n_effects)
    rows = make_rows(prior.basis, prior.features, n_effects, n_effects - prior.features.shape[1])
    rows[:, head + OFFSET_SHAPES :][:, :N_OFFSET_SHAPES] = prior.offset_shapes
    items = aligned_zeros((len(rows), 2 * BLOCK), np.float32)
    items[:, NOISE_SHAPES:][:, : prior.noise_shapes.shape[1]] = prior.noise_shapes

    precision, evidence, effects = (aligned_zeros((head + more, head), np.float64) for more in (0, 0, 1))
    precision[FIRST_EFFECT:stop, FIRST_EFFECT:stop] = np.linalg.inv(prior.effects_covariance)
    effects[0, OFFSET] = 1.0
    factorise(precision, evidence, effects[1:], FIRST_EFFECT, stop)
    state = np.ones(EFFECTS_STOP + 1)
    state[[CLOCK, N_ROUNDS, ROUND_VARIANCE, EFFECTS_STOP]] = 0, 0, prior.round_sd**2, stop

    equations, scales = np.zeros((N_SHAPES + 2, N_SHAPES + 1)), np.ones(N_SHAPES)
    state[OFFSET_SCALES] = scales[N_NOISE_SHAPES] = prior.first_offset_scale
    equations[:N_SHAPES] = SCALE_PRIOR_SAMPLES / 2 * np.column_stack([np.diag(scales**-2), 1 / scales])
    equations[-1, :N_SHAPES] = scales
    log_ratio = np.linspace(-3.2, 1.9, 20)
    round_sd = np.minimum(prior.round_sd * np.exp(log_ratio), prior.most_round_sd)
    candidates = np.stack([round_sd**2, -np.abs(log_ratio) / 1.5])
    groups = np.zeros((0, N_SPANS, head + BLOCK))
    given = np.empty((0, stop)) if prior.constraints is None else prior.constraints
    constraints, scores = np.pad(given, ((0, 0), (0, head - stop))), np.zeros(N_SCORE_BINS)
    return Posterior(
        rows, items, effects, precision, evidence, constraints, groups, state, equations, candidates, scores
    )


def aligned_copy(array: Array) -> Array:
    twin = aligned_zeros(array.shape, array.dtype)
    twin[...] = array
    return twin


def blank_context(posterior: Posterior, n_mixed: int) -> Floats:
    context = np.zeros((FIRST_MIXED + n_mixed, posterior.rows.shape[1]))
    context[SETTINGS, UNIT] = context[SETTINGS, FACTOR] = context[KNOWN, OFFSET] = 1.0
    return context
