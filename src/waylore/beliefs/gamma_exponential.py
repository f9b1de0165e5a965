"""Exponential costs, with a Gamma belief about each rate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.beliefs.sampling import gamma
from waylore.beliefs.tallied import AVERAGE, COUNT, FLOOR, TalliedBelief, add_to_tally
from waylore.checks import per_item, positive
from waylore.draws import AT_MEAN, QUANTILE, SAMPLE, Draw
from waylore.errors import InputError
from waylore.kernels.compiled import compiled_methods, inlined, lean_kernel

# Rows of a posterior. COST holds one draw.
SHAPE, RATE, WEIGHT, COST = range(4)


@inlined
def _excess(tally: Floats, item: int) -> float:
    return float(tally[COUNT, item] * max(tally[AVERAGE, item] - tally[FLOOR, item], 0.0))


@lean_kernel
def _likeliest_rate(tally: Floats, shape: Floats) -> float:
    """The prior rate b under which the samples are likeliest: sum (a + n) b / (b + excess) = sum a.

    The left side is concave in b, so Newton's method from 0 climbs to the root.
    """
    rate = 0.0
    for _ in range(100):
        short = slope = 0.0
        for item in range(tally.shape[1]):
            excess = _excess(tally, item)
            if excess > 0:
                share = (shape[item] + tally[COUNT, item]) / (rate + excess)
                short += shape[item] - share * rate
                slope += share * (excess / (rate + excess))
        if slope == 0:
            return 1.0  # Nothing sets a scale yet, and any scale ranks the solutions alike.
        rate += short / slope
        if short / slope < 1e-6 * rate:
            break
    return rate


@lean_kernel
def _condition(
    tally: Floats, prior: Floats, key: int, spread: float, posterior: Floats, costs: Floats
) -> None:
    shared_rate = _likeliest_rate(tally, prior[SHAPE]) if prior[SHAPE, 0] and not prior[RATE, 0] else 0.0
    for item in range(tally.shape[1]):
        shape = prior[SHAPE, item] + tally[COUNT, item]
        shape = shape if shape else 1.0
        rate = prior[RATE, item] + shared_rate + _excess(tally, item)
        # With a shape of 1 or less the prior has no mean, so rate / shape stands in.
        weight = shape - 1 if prior[SHAPE, item] > 1 else shape
        ratio = weight / gamma(key, item, shape) if spread else 1.0
        if spread and spread != 1:
            ratio = min(ratio**spread, 1e150)
        posterior[SHAPE, item], posterior[RATE, item], posterior[WEIGHT, item] = shape, rate, weight
        costs[item] = tally[FLOOR, item] + rate / weight * ratio


@compiled_methods
class GammaExponentialPosterior(NamedTuple):
    tally: Floats
    prior: Floats
    posterior: Floats

    def read_costs(self, draw: Draw, costs: Floats) -> None:
        spread = draw.level if draw.kind == SAMPLE else 0.0
        _condition(self.tally, self.prior, draw.key, spread, self.posterior, costs)

    def add_samples(self, items: Ints, costs: Floats) -> bool:
        return add_to_tally(self.tally, items, costs, False) < 0


class GammaExponential(TalliedBelief):
    """Each cost is `lower` plus an exponential, whose rate is believed to be Gamma(shape, rate).

    A sample adds 1 to the shape and its excess over `lower` to the rate. The mean cost is then
    lower + rate / (shape - 1). Without `shape` and `rate` the prior is Jeffreys', which knows no scale, and
    the mean is that of the samples. With a `shape` alone, the rate is fitted to the samples of all items,
    so that those seen vouch for the rest; the larger the shape, the more alike the items are taken to be.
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
        self._prior = np.zeros((2, self.n_items))
        if shape is not None:
            self._prior[SHAPE] = positive(per_item(shape, "shape", self.n_items), "shape")
        if rate is not None:
            if shape is None:
                raise InputError("A prior rate needs a shape; the prior mean is rate / (shape - 1).")
            self._prior[RATE] = positive(per_item(rate, "rate", self.n_items), "rate")

    def _compiled(self) -> GammaExponentialPosterior:
        return GammaExponentialPosterior(self._tally, self._prior, np.empty((4, self.n_items)))

    def _posterior(self, draw: Draw = AT_MEAN) -> Floats:
        compiled = self._compiled()
        posterior = compiled.posterior
        compiled.read_costs(draw, posterior[COST])
        return posterior

    def evidence(self) -> tuple[Floats, Floats]:
        _, rate, weight, _ = self._posterior()
        return rate / weight**1.5, weight

    def costs(self, draw: Draw) -> Floats:
        posterior = self._posterior(draw)
        costs: Floats = posterior[COST]
        if draw.kind == QUANTILE:
            from scipy.special import gammainccinv, ndtr  # Slow to import, and planning a charge needs none.

            gammas = np.maximum(gammainccinv(posterior[SHAPE], ndtr(draw.level)), 1e-150)
            costs = self._tally[FLOOR] + posterior[RATE] / gammas
        return costs
