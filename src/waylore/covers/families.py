"""Families of costs with one parameter, and how well a sample tells two of their means apart."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import per_item, positive, unknown_name
from waylore.errors import InputError
from waylore.kernels.compiled import inlined, kernel

NOISES = ("exponential", "gaussian", "bernoulli")
EXPONENTIAL, GAUSSIAN, BERNOULLI = range(3)


class Family(NamedTuple):
    """Item i costs `origin[i] + unit[i] * x`, where x is exponential, Gaussian of deviation 1, or 0 or 1."""

    law: int
    origin: Floats
    unit: Floats

    def divergences(self, items: Ints, means: Floats, others: Floats) -> Floats:
        """KL(mean, other) for each entry."""
        origin, unit = self.origin[items], self.unit[items]
        return _divergences(self.law, (means - origin) / unit, (others - origin) / unit)


def family_of(noise: str, lower: Floats, unit: ArrayLike = 1.0) -> Family:
    """`unit` is the deviation of Gaussian costs, or the range of Bernoulli ones."""
    if noise not in NOISES:
        raise unknown_name("noise", noise, NOISES)
    if noise != "gaussian" and not np.isfinite(lower).all():
        raise InputError(f"The noise {noise!r} needs a lower bound on each cost; give `lower`.")
    units = positive(per_item(unit, "noise_sd", len(lower)), "noise_sd")
    return Family(NOISES.index(noise), np.zeros(len(lower)) if noise == "gaussian" else lower, units)


def true_family(noise: str, noise_sd: ArrayLike | None, means: Floats, lower: Floats) -> Family:
    """As the regret bounds take it. A Bernoulli item of negative mean or bound is a reward: -1 or 0."""
    if (noise == "gaussian") != (noise_sd is not None):
        raise InputError("Give noise_sd with noise='gaussian', and only then.")
    if noise == "bernoulli":
        origin = np.where((means < 0) | ((means == 0) & (lower < 0)), -1.0, 0.0)
        if np.abs(means).max() > 1:
            raise InputError(
                "Bernoulli costs are 0 or 1, and rewards 0 or -1, "
                "so means must lie from 0 to 1, or from -1 to 0."
            )
        return family_of(noise, origin)
    return family_of(noise, lower, 1.0 if noise_sd is None else noise_sd)


@inlined
def kl(law: int, mean: float, other: float) -> float:
    """The Kullback-Leibler divergence between two means, in the family's own unit."""
    if law == GAUSSIAN:
        return (mean - other) ** 2 / 2
    if mean == other or other <= 0:
        return 0.0 if mean == other else np.inf
    excess = (mean - other) / other
    if law == EXPONENTIAL:
        return excess - math.log1p(excess)
    hits = mean * math.log1p(excess) if mean > 0 else 0.0
    return hits + ((1 - mean) * math.log1p((other - mean) / (1 - other)) if mean < 1 else 0.0)


@kernel
def _divergences(law: int, means: Floats, others: Floats) -> Floats:
    values = np.empty(len(means))
    for index in range(len(means)):
        values[index] = kl(law, means[index], others[index])
    return values


@inlined
def variance_at(law: int, mean: float) -> float:
    """The slope of `kl` in its second mean is the two means' distance over this."""
    return 1.0 if law == GAUSSIAN else mean**2 if law == EXPONENTIAL else mean * (1 - mean)
