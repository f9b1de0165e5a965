"""How the pooled belief learns its own variances from its surprises."""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.pooled.linear import padded, set_scaled
from waylore.beliefs.pooled.table import N_OFFSET_SHAPES
from waylore.kernels.compiled import inlined, lean_kernel

# Columns of `Variances.items`, which are followed by the item's noise shapes.
SAMPLES, NOISE_COUNT, NOISE_SUM, DRIFT, LAST_SURPRISE, DOUBT, SHIFT, LAST_ROUND, NOISE_SHAPES = range(9)

ITEM_PRIOR_SAMPLES = 5.0
"""An item's own noise level counts for half after this many samples."""
SCALE_PRIOR_SAMPLES = 4.0
LEAST_SCALE = 1e-3
ROUND_SD_STEPS = 20
ROUND_MEMORY = 0.999
"""The evidence on the round error fades by this factor a round."""


class Variances(NamedTuple):
    items: Floats
    scales: Floats
    """The weight of each noise shape, and then those of the offsets' shapes."""
    equations: Floats
    """Weighted least squares of squared surprises on the shapes: a Gram matrix of both."""
    rounds: Floats
    """Candidates for the variance of the error that a round shares, and the log-posterior of each."""


def starting_variances(noise_shapes: Floats, round_sd: float) -> Variances:
    n_items, n_shapes = noise_shapes.shape
    items = np.zeros((n_items, NOISE_SHAPES + n_shapes))
    items[:, NOISE_SHAPES:] = noise_shapes
    scales = np.ones(n_shapes + N_OFFSET_SHAPES)
    equations, size = np.zeros((padded(len(scales) + 1),) * 2), len(scales)
    equations[: size + 1, :size] = SCALE_PRIOR_SAMPLES / 2 * np.vstack([np.eye(size), scales])
    log_ratio = np.linspace(-3.2, 1.9, ROUND_SD_STEPS)
    rounds = np.stack([(round_sd * np.exp(log_ratio)) ** 2, -np.abs(log_ratio) / 1.5])
    return Variances(items, scales, equations, rounds)


@inlined
def usual_noise(variances: Variances, item: int) -> float:
    """The noise variance of items like this one."""
    total = 0.0
    for shape in range(len(variances.scales) - N_OFFSET_SHAPES):
        total += variances.scales[shape] * variances.items[item, NOISE_SHAPES + shape]
    return total


@inlined
def noise_factor(variances: Variances, item: int) -> float:
    """How much noisier than usual this item has been."""
    count, total = variances.items[item, NOISE_COUNT], variances.items[item, NOISE_SUM]
    return float((ITEM_PRIOR_SAMPLES + total) / (ITEM_PRIOR_SAMPLES + count))


@lean_kernel
def refit_scales(variances: Variances, kept_share: float) -> None:
    """A few sweeps of coordinate descent, which keep the scales positive. Then the evidence fades."""
    scales, equations, size = variances.scales, variances.equations, len(variances.scales)
    for _ in range(3):
        for row in range(size):
            miss = equations[size, row]
            for column in range(size):
                miss -= equations[row, column] * scales[column]
            scales[row] = max(scales[row] + miss / equations[row, row], LEAST_SCALE)
    for row in range(size + 1):
        set_scaled(equations[row], kept_share, equations[row])
    for row in range(size):
        equations[row, row] += (1 - kept_share) * SCALE_PRIOR_SAMPLES / 2
        equations[size, row] += (1 - kept_share) * SCALE_PRIOR_SAMPLES / 2 * scales[row]


@lean_kernel
def refit_round_variance(variances: Variances, error: float, other_variance: float) -> float:
    """Weigh the candidates by one round's error, as Student's t with 15 degrees; return their mean."""
    candidates, log_weights = variances.rounds[0], variances.rounds[1]
    best = -math.inf
    for index in range(len(candidates)):
        variance = candidates[index] + other_variance
        tail = 1 + error**2 / (13.5 * variance)
        log_weights[index] = ROUND_MEMORY * log_weights[index] - 0.5 * math.log(variance * tail**16)
        best = max(best, log_weights[index])
    total = weighted = 0.0
    for index in range(len(candidates)):
        log_weights[index] = max(log_weights[index] - best, -30.0)
        if log_weights[index] > -8.0:
            weight = math.exp(log_weights[index])
            total, weighted = total + weight, weighted + weight * candidates[index]
    return weighted / total
