"""Gaussian costs whose means and noise are both unknown."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.sampling import student
from waylore.beliefs.tallied import AVERAGE, COUNT, FLOOR, SQUARES, TalliedBelief, add_to_tally
from waylore.checks import per_item, positive
from waylore.draws import AT_MEAN, QUANTILE, SAMPLE, Draw
from waylore.errors import InputError
from waylore.kernels.compiled import compiled_methods, lean_kernel

# Rows of a prior and of a posterior. Only a posterior has COST, which holds one draw.
CENTRE, WEIGHT, SHAPE, RATE, COST = range(5)


@lean_kernel
def _typical(tally: Floats) -> tuple[float, float]:
    """The average of the items seen, and their pooled variance, with that between them as one more sample."""
    seen = repeats = squares = centre = between = 0.0
    for item in range(tally.shape[1]):
        if tally[COUNT, item]:
            seen += 1
            repeats += tally[COUNT, item] - 1
            squares += tally[SQUARES, item]
            surprise = tally[AVERAGE, item] - centre
            centre += surprise / seen
            between += surprise * (tally[AVERAGE, item] - centre)
    total = squares + between / max(seen - 1, 1.0)
    return centre, (total if total > 0 else centre**2 if centre else 1.0) / (repeats + 1)


@lean_kernel
def _condition(
    tally: Floats, prior: Floats, key: int, spread: float, posterior: Floats, costs: Floats
) -> None:
    typical_mean, typical_variance = _typical(tally)
    for item in range(tally.shape[1]):
        count, prior_weight = tally[COUNT, item], prior[WEIGHT, item]
        weight = prior_weight + count if prior_weight + count else 1.0
        centre = typical_mean if math.isnan(prior[CENTRE, item]) else prior[CENTRE, item]
        surprise = tally[AVERAGE, item] - centre
        centre = tally[AVERAGE, item] - surprise * (1 - count / weight)
        # Without a prior on the mean, the first sample says nothing about the noise.
        shape = prior[SHAPE, item] + (count if prior_weight else max(count - 1, 0.0)) / 2
        squares = tally[SQUARES, item] + surprise**2 * count * prior_weight / weight
        rate = (prior[RATE, item] or prior[SHAPE, item] * typical_variance) + squares / 2
        posterior[CENTRE, item], posterior[WEIGHT, item] = centre, weight
        posterior[SHAPE, item], posterior[RATE, item] = shape, rate
        if spread:
            centre += spread * math.sqrt(rate / (shape * weight)) * student(key, item, 2 * shape)
        costs[item] = max(centre, tally[FLOOR, item])


@compiled_methods
class NormalGammaPosterior(NamedTuple):
    tally: Floats
    prior: Floats
    posterior: Floats

    def read_costs(self, draw: Draw, costs: Floats) -> None:
        spread = draw.level if draw.kind == SAMPLE else 0.0
        _condition(self.tally, self.prior, draw.key, spread, self.posterior, costs)

    def add_samples(self, items: Ints, costs: Floats) -> bool:
        return add_to_tally(self.tally, items, costs, False) < 0


class NormalGamma(TalliedBelief):
    """An item's precision is Gamma(shape, rate), and its mean N(mean, 1 / (weight * precision)).

    The mean's posterior is a Student t with 2 shape degrees of freedom. A `weight` of 0 leaves the means
    open. A prior that is left out is taken from all items together: `mean` is their average, and without a
    `rate` an item's noise starts at their noise, worth 2 `shape` samples.
    """

    def __init__(
        self,
        n_items: int,
        mean: ArrayLike | None = None,
        weight: ArrayLike = 0.0,
        shape: ArrayLike = 1.0,
        rate: ArrayLike | None = None,
        lower: ArrayLike | None = None,
    ) -> None:
        super().__init__(n_items)
        self._prior = prior = np.zeros((4, self.n_items))
        prior[CENTRE] = np.nan if mean is None else per_item(mean, "mean", self.n_items)
        prior[WEIGHT] = positive(per_item(weight, "weight", self.n_items), "weight", or_zero=True)
        prior[SHAPE] = positive(per_item(shape, "shape", self.n_items), "shape")
        if rate is not None:
            prior[RATE] = positive(per_item(rate, "rate", self.n_items), "rate")
        self.vague = not prior[WEIGHT].all()
        if mean is not None and not prior[WEIGHT].any():
            raise InputError("A prior mean needs a weight: the number of samples that it is worth.")
        if lower is not None:
            self._set_lower(per_item(lower, "lower", self.n_items))
            below = (prior[CENTRE] < self._tally[FLOOR]) & (prior[WEIGHT] > 0)
            if below.any():
                raise InputError(f"mean[{np.argmax(below)}] lies below its lower bound; correct one of them.")

    def _compiled(self) -> NormalGammaPosterior:
        return NormalGammaPosterior(self._tally, self._prior, np.empty((5, self.n_items)))

    def _posterior(self, draw: Draw = AT_MEAN) -> Floats:
        compiled = self._compiled()
        posterior = compiled.posterior
        compiled.read_costs(draw, posterior[COST])
        return posterior

    def unknown(self) -> Bools | None:
        return self._tally[COUNT] + self._prior[WEIGHT] == 0 if self.vague else None

    def evidence(self) -> tuple[Floats, Floats]:
        _, weight, shape, rate, _ = self._posterior()
        return np.sqrt(rate / (shape * weight)), weight

    def costs(self, draw: Draw) -> Floats:
        posterior = self._posterior(draw)
        costs: Floats = posterior[COST]
        if draw.kind == QUANTILE:
            centre, weight, shape, rate = posterior[:COST]
            scores = stdtrit(2 * shape, ndtr(draw.level))
            np.maximum(centre + np.sqrt(rate / (shape * weight)) * scores, self._tally[FLOOR], out=costs)
        return costs
