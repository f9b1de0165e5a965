"""The maximum of independent Gaussians, whose distribution function is the product of theirs."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from waylore.arrays import Floats
from waylore.checks import finite_vector, per_item, positive
from waylore.errors import InputError
from waylore.kernels.compiled import kernel

REACH = 7.0
"""Deviations from its mean past which a Gaussian counts as certain: the tail holds 1e-12."""

_PANEL_SDS = 1.25
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def expected_maximum(mean: ArrayLike, sd: ArrayLike) -> float:
    """E[max of N(mean[i], sd[i]^2)] = low + the integral above low of 1 - the product of the Phi_i."""
    means, sds, shift = _centred(mean, sd)
    low = float((means - REACH * sds).max())
    points, weights, _ = quadrature(means, sds, low, math.inf)
    matters = means + REACH * sds > low
    below = ndtr((points[:, None] - means[matters]) / sds[matters]).prod(axis=1)
    return shift + low + float(weights @ (1 - below))


def bottleneck_probabilities(mean: ArrayLike, sd: ArrayLike) -> Floats:
    """For each of some independent costs N(mean[i], sd[i]^2), the probability that it is the largest."""
    means, sds, _ = _centred(mean, sd)
    if not sds.any():
        chances: Floats = (means == 0) / np.count_nonzero(means == 0)
        return chances
    sds = np.maximum(sds, 1e-9 * sds.max())  # A certain cost becomes a narrow one, so that ties share.
    points, weights, _ = quadrature(means, sds, float((means - REACH * sds).max()), math.inf)
    scores = (points[:, None] - means) / sds
    below = ndtr(scores)
    chances = (weights * below.prod(axis=1)) @ (np.exp(-(scores**2) / 2) / (sds * below))
    chances /= chances.sum()
    return chances


def _centred(mean: ArrayLike, sd: ArrayLike) -> tuple[Floats, Floats, float]:
    """Checked means less a shift that keeps narrow deviations from being rounded away; deviations; shift."""
    means = finite_vector(mean, "mean")
    if not len(means):
        raise InputError("mean is empty, and nothing has no maximum; give at least one value.")
    sds = positive(per_item(sd, "sd", len(means)), "sd", or_zero=True)
    shift = float(means[np.argmax(means - REACH * sds)])
    return means - shift, sds, shift


@kernel
def quadrature(mean: Floats, sd: Floats, low: float, max_panels: float) -> tuple[Floats, Floats, float]:
    """Points and weights above `low` that integrate any product of these distribution functions.

    Gauss-Legendre panels are as narrow as the narrowest Gaussian that is rising there. If `max_panels`
    forbids that, the third result bounds the error; otherwise it is 0.
    """
    high = low
    for index in range(len(mean)):
        high = max(high, mean[index] + REACH * sd[index])
    coarse = (high - low) / max_panels
    finest = 4e-16 * max(abs(low), abs(high))
    edges, error = [low], 0.0
    while edges[-1] < high:
        at, width = edges[-1], np.inf
        for index in range(len(mean)):
            if mean[index] + REACH * sd[index] > at:
                width = min(width, max(mean[index] - REACH * sd[index] - at, 0.0) + _PANEL_SDS * sd[index])
        if width < coarse and len(edges) > max_panels:
            width = error = coarse
        edges.append(at + max(width, finest))
    points, weights = np.empty(8 * len(edges) - 8), np.empty(8 * len(edges) - 8)
    for index in range(len(points)):
        panel, node = index // 8, index % 8
        half = (edges[panel + 1] - edges[panel]) / 2
        points[index], weights[index] = edges[panel] + half * (1 + _NODES[node]), half * _WEIGHTS[node]
    return points, weights, error
