"""Costs around their means, as pure functions of a key and an item."""

import math
from typing import NamedTuple

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.kernels.keyed_random import normal, uniform

NOISES = ("gaussian", "exponential", "uniform", "bernoulli", "log-normal")
_GAUSSIAN, _EXPONENTIAL, _UNIFORM, _BERNOULLI, _LOG_NORMAL = range(5)
_SEEN_ITEMS = 1 << 45
"""From here on, a noise key's numbers say which items are seen."""


class NoiseLaw(NamedTuple):
    law: int
    means: Floats
    sd: Floats
    lower: Floats
    loadings: Floats
    """Per item, its weights on standard normal numbers that all items share. No columns: independence."""


@inlined
def sample_costs(noise: NoiseLaw, items: Ints, key: int, costs: Floats) -> bool:
    """False if an item is unknown. Correlated items share their normal scores: a Gaussian copula."""
    law, n_items, n_shared = noise.law, min(len(noise.means), len(noise.sd)), noise.loadings.shape[1]
    for index in range(len(items)):
        item = items[index]
        if not 0 <= item < min(n_items, len(noise.lower), len(noise.loadings)):
            return False
        score, own = 0.0, 1.0
        for shared in range(n_shared):
            score += noise.loadings[item, shared] * normal(key, n_items + shared)
            own -= noise.loadings[item, shared] ** 2
        score += math.sqrt(max(own, 0.0)) * normal(key, item)
        mean, sd, lower = noise.means[item], noise.sd[item], noise.lower[item]
        if law == _GAUSSIAN:
            costs[index] = mean + sd * score
        elif law == _LOG_NORMAL:
            costs[index] = lower + (mean - lower) * math.exp(sd * (score - sd / 2))
        else:
            chance = math.erfc(score / math.sqrt(2)) / 2 if n_shared else uniform(key, item)
            if law == _EXPONENTIAL:
                costs[index] = lower - (mean - lower) * math.log(chance)
            elif law == _UNIFORM:
                reach = min(mean - lower, -mean) if mean < 0 else mean - lower
                costs[index] = mean + reach * (2 * chance - 1)
            else:
                costs[index] = math.copysign(1.0, mean) if chance < abs(mean) else 0.0
    return True


@lean_kernel
def hide_unseen(items: Ints, key: int, seen: float, costs: Floats) -> None:
    """Keep each item's cost with the chance `seen`, and set the others to NaN."""
    for index in range(len(items)):
        if uniform(key, _SEEN_ITEMS + items[index]) >= seen:
            costs[index] = math.nan
