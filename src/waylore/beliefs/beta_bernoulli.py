"""Costs with two outcomes, and a Beta belief about the chance of each."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr

from waylore.arrays import Floats
from waylore.beliefs.sampling import gamma
from waylore.beliefs.tallied import AVERAGE, CEILING, TalliedBelief
from waylore.checks import finite_vector, per_item, positive
from waylore.draws import QUANTILE, SAMPLE, Draw
from waylore.errors import InputError
from waylore.kernels.compiled import lean_kernel


@lean_kernel
def _sample(alpha: Floats, beta: Floats, key: int, spread: float, chances: Floats) -> None:
    for item in range(len(chances)):
        hits, misses = gamma(key, 2 * item, alpha[item]), gamma(key, 2 * item + 1, beta[item])
        chances[item] = min(max(chances[item] + spread * (hits / (hits + misses) - chances[item]), 0.0), 1.0)


class BetaBernoulli(TalliedBelief):
    """Each item costs `costs[1]` with a chance that is believed to be Beta(alpha, beta), else `costs[0]`.

    For rewards of 0 or 1, give `costs=(0, -1)`. A cost between the two counts as a share of each.
    """

    def __init__(
        self, n_items: int, alpha: ArrayLike = 1.0, beta: ArrayLike = 1.0, costs: ArrayLike = (0.0, 1.0)
    ) -> None:
        super().__init__(n_items)
        self._alpha = positive(per_item(alpha, "alpha", self.n_items), "alpha")
        self._beta = positive(per_item(beta, "beta", self.n_items), "beta")
        self._miss, self._hit = map(float, finite_vector(costs, "costs", 2))
        if self._miss == self._hit:
            raise InputError(f"Both costs are {self._hit:g}, which leaves nothing to learn; give two values.")
        self._set_lower(np.full(self.n_items, min(self._miss, self._hit)))
        self._tally[CEILING] = max(self._miss, self._hit)

    @property
    def _hit_share(self) -> Floats:
        share: Floats = (self._tally[AVERAGE] - self._miss) / (self._hit - self._miss)
        return share.clip(0.0, 1.0)

    @property
    def alpha(self) -> Floats:
        """The posterior's alpha."""
        return self._alpha + self.samples * self._hit_share

    @property
    def beta(self) -> Floats:
        """The posterior's beta."""
        return self._beta + self.samples * (1 - self._hit_share)

    def evidence(self) -> tuple[Floats, Floats]:
        alpha, beta = self.alpha, self.beta
        weight = alpha + beta
        return np.sqrt(alpha * beta / (weight + 1)) / weight * abs(self._hit - self._miss), weight

    def costs(self, draw: Draw) -> Floats:
        alpha, beta, step = self.alpha, self.beta, self._hit - self._miss
        chances = alpha / (alpha + beta)
        if draw.kind == SAMPLE:
            _sample(alpha, beta, draw.key, draw.level, chances)
        elif draw.kind == QUANTILE:
            chances = betaincinv(alpha, beta, ndtr(draw.level if step > 0 else -draw.level))
        return self._miss + step * chances

    def _out_of_bounds(self, item: int, cost: float) -> str:
        return (
            f"Item {item} cost {cost:g}, but this belief takes costs from {self._miss:g} to {self._hit:g}. "
            "Give it the two outcomes as `costs`; rewards of 0 or 1 are costs=(0, -1)."
        )
