"""Independent Gaussian beliefs with known noise: plain, rectified and on the logarithm."""

import math
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import CompiledBelief, PosteriorTable
from waylore.beliefs.joint import Coupled
from waylore.checks import finite_vector, indices, per_item, positive
from waylore.draws import MEAN, SAMPLE, CostTable, Draw, FixedCosts, all_costs, score
from waylore.kernels.branchless import at_least, exp, multiply_add, pick, polynomial
from waylore.kernels.compiled import compiled_methods, inlined, lean_kernel
from waylore.kernels.vectorised import prefetch, raw

# Columns of a table's rows. One array costs kernels less than several.
CENTRE, SD, NOISE_SD, FLOOR = range(4)

# A minimax fit of the eighth root of phi(t) - t Phi(-t), for t from 0 to 6.
_EXCESS_SERIES = (0.891484644, -0.139674947, -0.0207789746, 0.000894494647, 0.00118036283, -0.000128398022)


class GaussianRows(CostTable, PosteriorTable, Protocol):
    @property
    def rows(self) -> Floats: ...

    def learn(self, item: int, cost: float, weight: float) -> None:
        """Take in a cost that counts as `weight` samples."""

    def moments(self, item: int) -> tuple[float, float, float]:
        """The expected cost, the variance of that estimate, and the variance of one sample around it."""


@inlined
def _condition(rows: Floats, item: int, sample: float, weight: float) -> None:
    """Precisions add, and the new mean is the precision-weighted average."""
    prior, noise = rows[item, SD] ** 2 * weight, rows[item, NOISE_SD] ** 2
    gain = prior / (prior + noise)
    rows[item, CENTRE] += gain * (sample - rows[item, CENTRE])
    rows[item, SD] *= math.sqrt(noise / (prior + noise))


@inlined
def _plain_moments(rows: Floats, item: int) -> tuple[float, float, float]:
    return rows[item, CENTRE], rows[item, SD] ** 2, rows[item, NOISE_SD] ** 2


@inlined
def rectify(mean: float, sd: float) -> float:
    """E[max(0, N(mean, sd^2))] = mean Phi(mean/sd) + sd phi(mean/sd), in single precision, to 2e-6 sd."""
    centre, spread = np.float32(mean), np.float32(sd)
    reach = abs(centre) * (np.float32(1) / spread)
    excess = polynomial(pick(reach < np.float32(6), reach, np.float32(6)), _EXCESS_SERIES)
    excess *= excess
    excess *= excess
    return float(np.float64(multiply_add(spread * excess, excess, at_least(centre, np.float32(0)))))


@compiled_methods
class GaussianTable(NamedTuple):
    rows: Floats

    def size(self) -> int:
        return len(self.rows)

    def prepare(self, draw: Draw) -> None:
        pass

    def announce(self, item: int) -> None:
        prefetch(raw(self.rows[item]), 0)

    def cost(self, draw: Draw, item: int) -> float:
        return float(self.rows[item, CENTRE] + self.rows[item, SD] * score(draw, item))

    def learn(self, item: int, cost: float, weight: float) -> None:
        _condition(self.rows, item, cost, weight)

    def moments(self, item: int) -> tuple[float, float, float]:
        return _plain_moments(self.rows, item)


@compiled_methods
class RectifiedTable(NamedTuple):
    rows: Floats

    def size(self) -> int:
        return len(self.rows)

    def prepare(self, draw: Draw) -> None:
        pass

    def announce(self, item: int) -> None:
        prefetch(raw(self.rows[item]), 0)

    def cost(self, draw: Draw, item: int) -> float:
        mean = multiply_add(np.float32(self.rows[item, SD]), score(draw, item), self.rows[item, CENTRE])
        return rectify(mean, self.rows[item, NOISE_SD])

    def learn(self, item: int, cost: float, weight: float) -> None:
        _condition(self.rows, item, cost, weight)

    def moments(self, item: int) -> tuple[float, float, float]:
        return _plain_moments(self.rows, item)


@compiled_methods
class LogGaussianTable(NamedTuple):
    rows: Floats

    def size(self) -> int:
        return len(self.rows)

    def prepare(self, draw: Draw) -> None:
        pass

    def announce(self, item: int) -> None:
        prefetch(raw(self.rows[item]), 0)

    def cost(self, draw: Draw, item: int) -> float:
        sd = self.rows[item, SD]
        return exp(self.rows[item, CENTRE] + sd * (sd / 2 if draw.kind == MEAN else score(draw, item)))

    def learn(self, item: int, cost: float, weight: float) -> None:
        cost = max(cost, self.rows[item, FLOOR])
        logarithm = math.log(cost) if cost > 0 else self.rows[item, CENTRE] - math.log(10)
        _condition(self.rows, item, logarithm + self.rows[item, NOISE_SD] ** 2 / 2, weight)

    def moments(self, item: int) -> tuple[float, float, float]:
        centre, variance, noise = _plain_moments(self.rows, item)
        mean = math.exp(centre + variance / 2)
        return mean, mean**2 * math.expm1(variance), mean**2 * math.expm1(noise)


@lean_kernel
def _learn_each(table: GaussianRows, items: Ints, costs: Floats) -> None:
    table.add_samples(items, costs)


class Gaussian(CompiledBelief):
    """Item i has a mean cost believed to be N(mean[i], sd[i]^2), and is seen with noise `noise_sd[i]`.

    A total ties its items together. From then on their joint posterior is kept, and sampled.
    """

    compiled: GaussianRows
    _coupled: Coupled | None = None

    def __init__(self, mean: ArrayLike, sd: ArrayLike, noise_sd: ArrayLike) -> None:
        means = finite_vector(mean, "mean")
        self.n_items = len(means)
        rows = np.zeros((self.n_items, 4))
        rows[:, CENTRE] = means
        rows[:, SD] = positive(per_item(sd, "sd", self.n_items), "sd", or_zero=True)
        rows[:, NOISE_SD] = positive(per_item(noise_sd, "noise_sd", self.n_items), "noise_sd")
        self.compiled = self._compile(rows)

    def _compile(self, rows: Floats) -> GaussianRows:
        return cast(GaussianRows, GaussianTable(rows))

    def update(self, items: Ints, costs: Floats) -> None:
        items = indices(items, "items", self.n_items)
        costs = finite_vector(costs, "costs", len(items))
        if self._coupled:
            is_coupled = self._coupled.is_member[items]
            for item, cost in zip(items[is_coupled], costs[is_coupled], strict=True):
                self.update_total([item], cost)
            items, costs = items[~is_coupled], costs[~is_coupled]
        _learn_each(self.compiled, items, costs)

    def update_total(self, items: ArrayLike, total: float) -> None:
        items, (total,) = indices(items, "items", self.n_items), finite_vector(total, "total", 1)
        if not len(items):
            return
        rows, coupled = self.compiled.rows, self._coupled or Coupled(self.n_items)
        coupled.include(items, rows[:, SD])
        counts = np.bincount(items, minlength=self.n_items)[coupled.items].astype(np.float64)
        weights, surprise, noise_variance = self._as_linear(coupled, counts, total)
        rows[coupled.items, CENTRE] += coupled.condition(weights, noise_variance) * surprise
        rows[coupled.items, SD], self._coupled = coupled.sd, coupled

    def _as_linear(self, coupled: Coupled, counts: Floats, total: float) -> tuple[Floats, float, float]:
        """The total as a weighted sum of the centres: the weights, its surprise and its noise variance."""
        rows = self.compiled.rows[coupled.items]
        return counts, total - float(counts @ rows[:, CENTRE]), float(counts @ rows[:, NOISE_SD] ** 2)

    def _table(self, draw: Draw) -> CostTable:
        if not self._coupled or draw.kind != SAMPLE:
            return self.compiled
        rows = self.compiled.rows.copy()
        rows[self._coupled.items, CENTRE] += draw.level * self._coupled.sample(draw.key)
        rows[self._coupled.items, SD] = 0.0
        return FixedCosts(all_costs(cast(Any, self.compiled)._replace(rows=rows), draw))

    def compiled_for(self, kind: int) -> PosteriorTable | None:
        return None if self._coupled else self.compiled

    @property
    def mean(self) -> Floats:
        return self.compiled.rows[:, CENTRE].copy()

    @property
    def sd(self) -> Floats:
        """The posterior deviation of each item's mean cost."""
        return self.compiled.rows[:, SD].copy()

    @property
    def noise_sd(self) -> Floats:
        """The deviation of one cost around its item's mean."""
        return self.compiled.rows[:, NOISE_SD].copy()


class Rectified(Gaussian):
    """The Gaussian posterior, searched on E[max(0, cost)], which is never negative."""

    def _compile(self, rows: Floats) -> GaussianRows:
        return cast(GaussianRows, RectifiedTable(rows))


class LogGaussian(Gaussian):
    """A Gaussian belief on the logarithm of positive costs, with the same moments as the arguments.

    A cost of zero or less has no logarithm, and counts as a tenth of the present estimate.
    """

    def _compile(self, rows: Floats) -> GaussianRows:
        mean = positive(rows[:, CENTRE], "mean").copy()
        rows[:, SD : NOISE_SD + 1] = np.sqrt(np.log1p((rows[:, SD : NOISE_SD + 1] / mean[:, None]) ** 2))
        rows[:, CENTRE] = np.log(mean) - rows[:, SD] ** 2 / 2
        return cast(GaussianRows, LogGaussianTable(rows))

    def _as_linear(self, coupled: Coupled, counts: Floats, total: float) -> tuple[Floats, float, float]:
        """The sum is taken as one log-normal cost, which is exact for a single item."""
        means = self.mean[coupled.items]
        expected = counts @ means
        weights, noise_sd = counts * means / expected, self.compiled.rows[coupled.items, NOISE_SD]
        noise_variance = math.log1p(counts @ (means**2 * np.expm1(noise_sd**2)) / expected**2)
        centre = math.log(expected) - coupled.variance(weights) / 2
        surprise = math.log(total) - centre if total > 0 else -math.log(10)
        return weights, surprise + noise_variance / 2, noise_variance

    @property
    def mean(self) -> Floats:
        return np.exp(super().mean + super().sd ** 2 / 2)

    @property
    def sd(self) -> Floats:
        spread: Floats = np.sqrt(np.expm1(super().sd ** 2))
        return self.mean * spread

    @property
    def noise_sd(self) -> Floats:
        spread: Floats = np.sqrt(np.expm1(super().noise_sd ** 2))
        return self.mean * spread


class FlooredLogGaussian(LogGaussian):
    """For energies, where one descent near zero would drag the logarithm down for dozens of trips.

    A cost under a tenth of the prior mean counts as that tenth.
    """

    def _compile(self, rows: Floats) -> GaussianRows:
        rows[:, FLOOR] = rows[:, CENTRE] / 10
        return super()._compile(rows)
