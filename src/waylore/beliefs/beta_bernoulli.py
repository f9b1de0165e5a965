"""Costs with two outcomes, and a Beta belief about the chance of each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr

from waylore.arrays import Floats, Ints
from waylore.beliefs.sampling import gamma
from waylore.beliefs.tallied import AVERAGE, CEILING, COUNT, TalliedBelief, add_to_tally
from waylore.checks import finite_vector, per_item, positive
from waylore.draws import AT_MEAN, QUANTILE, SAMPLE, Draw
from waylore.errors import InputError
from waylore.kernels.compiled import compiled_methods, lean_kernel


@compiled_methods
class BetaPosterior(NamedTuple):
    tally: Floats
    prior: Floats
    posterior: Floats
    """Like `prior`, a row of alphas and one of betas."""
    miss: float
    hit: float

    def read_costs(self, draw: Draw, costs: Floats) -> None:
        spread = draw.level if draw.kind == SAMPLE else 0.0
        _condition(self.tally, self.prior, self.miss, self.hit, draw.key, spread, self.posterior, costs)

    def add_samples(self, items: Ints, costs: Floats) -> bool:
        return add_to_tally(self.tally, items, costs, False) < 0


@lean_kernel
def _condition(
    tally: Floats,
    prior: Floats,
    miss: float,
    hit: float,
    key: int,
    spread: float,
    posterior: Floats,
    costs: Floats,
) -> None:
    for item in range(len(costs)):
        hit_share = min(max((tally[AVERAGE, item] - miss) / (hit - miss), 0.0), 1.0)
        alpha = posterior[0, item] = prior[0, item] + tally[COUNT, item] * hit_share
        beta = posterior[1, item] = prior[1, item] + tally[COUNT, item] * (1 - hit_share)
        chance = alpha / (alpha + beta)
        if spread:
            hits, misses = gamma(key, 2 * item, alpha), gamma(key, 2 * item + 1, beta)
            chance = min(max(chance + spread * (hits / (hits + misses) - chance), 0.0), 1.0)
        costs[item] = miss + (hit - miss) * chance


class BetaBernoulli(TalliedBelief):
    """Each item costs `costs[1]` with a chance that is believed to be Beta(alpha, beta), else `costs[0]`.

    For rewards of 0 or 1, give `costs=(0, -1)`. A cost between the two counts as a share of each.
    """

    def __init__(
        self, n_items: int, alpha: ArrayLike = 1.0, beta: ArrayLike = 1.0, costs: ArrayLike = (0.0, 1.0)
    ) -> None:
        super().__init__(n_items)
        self._prior = np.array(
            [
                positive(per_item(v, name, self.n_items), name)
                for name, v in (("alpha", alpha), ("beta", beta))
            ]
        )
        self._miss, self._hit = map(float, finite_vector(costs, "costs", 2))
        if self._miss == self._hit:
            raise InputError(f"Both costs are {self._hit:g}, which leaves nothing to learn; give two values.")
        self._set_lower(np.full(self.n_items, min(self._miss, self._hit)))
        self._tally[CEILING] = max(self._miss, self._hit)

    def _compiled(self) -> BetaPosterior:
        return BetaPosterior(self._tally, self._prior, np.empty((2, self.n_items)), self._miss, self._hit)

    def _read(self, draw: Draw = AT_MEAN) -> tuple[Floats, Floats, Floats]:
        """The posterior's alpha and beta, and the costs under a mean or a sample."""
        compiled, costs = self._compiled(), np.empty(self.n_items)
        compiled.read_costs(draw, costs)
        return compiled.posterior[0], compiled.posterior[1], costs

    @property
    def alpha(self) -> Floats:
        """The posterior's alpha."""
        return self._read()[0]

    @property
    def beta(self) -> Floats:
        """The posterior's beta."""
        return self._read()[1]

    def evidence(self) -> tuple[Floats, Floats]:
        alpha, beta, _ = self._read()
        weight = alpha + beta
        return np.sqrt(alpha * beta / (weight + 1)) / weight * abs(self._hit - self._miss), weight

    def costs(self, draw: Draw) -> Floats:
        (alpha, beta, costs), step = self._read(draw), self._hit - self._miss
        if draw.kind == QUANTILE:
            costs = self._miss + step * betaincinv(alpha, beta, ndtr(draw.level if step > 0 else -draw.level))
        return costs

    def _out_of_bounds(self, item: int, cost: float) -> str:
        return (
            f"Item {item} cost {cost:g}, but this belief takes costs from {self._miss:g} to {self._hit:g}. "
            "Give it the two outcomes as `costs`; rewards of 0 or 1 are costs=(0, -1)."
        )
