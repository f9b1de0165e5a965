"""How well one sample tells an item's true mean from another: the Kullback-Leibler divergence."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from waylore.arrays import Floats, Ints
from waylore.checks import numbers, per_item, positive, unknown_name
from waylore.errors import InputError

Divergence: TypeAlias = Callable[[Ints, Floats, Floats], Floats]
"""From items, their true means and other means to KL(true, other), entry by entry."""


def divergence(
    noise: str | Divergence, noise_sd: ArrayLike | None, means: Floats, lower: Floats
) -> Divergence:
    if (noise == "gaussian") != (noise_sd is not None):
        raise InputError("Give noise_sd with noise='gaussian', and only then.")
    if callable(noise):
        return partial(_checked, noise)
    if noise_sd is not None:
        sd = positive(per_item(noise_sd, "noise_sd", len(means)), "noise_sd")
        return lambda items, true, other: ((true - other) / sd[items]) ** 2 / 2
    if noise == "exponential":
        return lambda items, true, other: _exponential((true - other) / (other - lower[items]))
    if noise == "bernoulli":
        if lower.min() < 0 or means.max() > 1:
            raise InputError("Bernoulli costs are 0 or 1, so means and lower bounds must lie from 0 to 1.")
        return lambda items, true, other: rel_entr(true, other) + rel_entr(1 - true, 1 - other)
    raise unknown_name("noise", noise, ["exponential", "gaussian", "bernoulli"])


def _exponential(excess: Floats) -> Floats:
    """r - 1 - ln r, where r = 1 + excess is the true mean over the other, both less the lower bound."""
    return excess - np.log1p(excess)


def _checked(function: Divergence, items: Ints, true: Floats, other: Floats) -> Floats:
    values = numbers(function(items, true, other), "The result of your noise function")
    if values.shape != items.shape or not (values > 0).all():
        raise InputError("Your noise function must return one divergence above zero for each entry.")
    return values
