"""Exponential costs, with a Gamma belief about each rate."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainccinv, ndtr

from waylore.arrays import Floats
from waylore.beliefs.sampling import gamma
from waylore.beliefs.tallied import AVERAGE, COUNT, FLOOR, TalliedBelief
from waylore.checks import per_item, positive
from waylore.compiled import lean_kernel
from waylore.draws import MEAN, SAMPLE, Draw
from waylore.errors import InputError


@lean_kernel
def _sample(tally: Floats, shape: Floats, rate: Floats, key: int, spread: float, costs: Floats) -> None:
    for item in range(len(costs)):
        count, floor = tally[COUNT, item], tally[FLOOR, item]
        total = rate[item] + count * max(tally[AVERAGE, item] - floor, 0.0)
        weight = shape[item] + count
        costs[item] = floor
        if weight > 0:
            ratio = weight / gamma(key, item, weight)
            costs[item] += total / weight * (ratio if spread == 1 else min(ratio**spread, 1e150))


class GammaExponential(TalliedBelief):
    """Each cost is `lower` plus an exponential, whose rate is believed to be Gamma(shape, rate).

    A sample adds 1 to the shape and its excess over `lower` to the rate. The mean cost is then
    lower + rate / (shape - 1). Without `shape` and `rate` the prior is Jeffreys', which knows no scale,
    and the mean is that of the samples.
    """

    def __init__(
        self,
        n_items: int,
        shape: ArrayLike | None = None,
        rate: ArrayLike | None = None,
        lower: ArrayLike = 0.0,
    ) -> None:
        super().__init__(n_items)
        self._set_lower(per_item(lower, "lower", self.n_items))
        self.vague = shape is None
        if shape is not None and rate is not None:
            self._shape = positive(per_item(shape, "shape", self.n_items), "shape")
            self._rate = positive(per_item(rate, "rate", self.n_items), "rate")
        elif shape is None and rate is None:
            self._shape, self._rate = np.zeros((2, self.n_items))
        else:
            raise InputError("Give both shape and rate for a prior, or neither for a vague one.")
        # With a shape of 1 or less the prior has no mean, so its rate / shape stands in.
        self._prior_weight = self._shape - (self._shape > 1)

    @property
    def shape(self) -> Floats:
        """The posterior's shape."""
        return self._shape + self.samples

    @property
    def rate(self) -> Floats:
        """The posterior's rate."""
        excess: Floats = np.maximum(self._tally[AVERAGE] - self._tally[FLOOR], 0.0) * self._tally[COUNT]
        return self._rate + excess

    @property
    def weight(self) -> Floats:
        return _or_one(self._prior_weight + self._tally[COUNT])

    @property
    def noise_sd(self) -> Floats:
        return self.rate / self.weight

    def costs(self, draw: Draw) -> Floats:
        costs = np.empty(self.n_items)
        if draw.kind == SAMPLE:
            _sample(self._tally, self._shape, self._rate, draw.key, draw.level, costs)
            return costs
        if draw.kind == MEAN:
            return np.add(self._tally[FLOOR], self.noise_sd, out=costs)
        rates = np.maximum(gammainccinv(_or_one(self.shape), ndtr(draw.level)), 1e-150)
        return np.add(self._tally[FLOOR], self.rate / rates, out=costs)


def _or_one(weights: Floats) -> Floats:
    return weights + (weights == 0)
