"""An uncertain number, and how a prior gives way to a measurement."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats

DAY_S = 86_400.0
YEAR_DAYS = 365.25
HALF_LIFE_DAYS = 30.0


class Estimate(NamedTuple):
    mean: float
    sd: float


def recency(time_s: Floats) -> Floats:
    """Weights that halve with each month before the latest time."""
    weights: Floats = np.exp2((time_s - time_s.max()) / (HALF_LIFE_DAYS * DAY_S))
    return weights


def any_of(estimates: Sequence[Estimate]) -> Estimate:
    """For one of them, picked at random."""
    means, sds = np.array(estimates).T
    return Estimate(float(means.mean()), math.sqrt(means.var() + np.mean(sds**2)))


def updated(prior: Estimate, measured: Estimate) -> Estimate:
    """A Gaussian update in which the prior widens to take in a measurement that clearly lies outside it."""
    gap = measured.mean - prior.mean
    variance = max(prior.sd**2, gap**2 - 4 * measured.sd**2)
    gain = variance / (variance + measured.sd**2)
    return Estimate(prior.mean + gain * gap, math.sqrt(gain) * measured.sd)
