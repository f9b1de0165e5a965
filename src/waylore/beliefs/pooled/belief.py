"""The pooled belief for any problem whose items have features."""

import math

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import CompiledBelief
from waylore.beliefs.pooled.posterior import PooledPosterior, PooledPrior, prior_arrays
from waylore.beliefs.pooled.residuals import UpdateOptions
from waylore.beliefs.pooled.samples import Samples
from waylore.beliefs.pooled.table import PooledTable
from waylore.checks import finite_vector, indices, number_between, numbers, per_item, positive
from waylore.errors import InputError

MAX_FEATURES = 500
MAX_SIZE = 1e15
"""Rows are kept in single precision, where the squares of larger numbers would overflow."""


def _matrix(values: ArrayLike, name: str, n_rows: int | None = None) -> Floats:
    matrix = numbers(values, name)
    if matrix.ndim != 2 or not (np.abs(matrix) < MAX_SIZE).all() or n_rows not in (None, len(matrix)):
        raise InputError(f"{name} must be a table of finite numbers under {MAX_SIZE:g}, with a row per item.")
    if matrix.shape[1] > MAX_FEATURES:
        raise InputError(f"{name} has {matrix.shape[1]} columns; reduce them to {MAX_FEATURES} or fewer.")
    return matrix


class Pooled(CompiledBelief):
    """Item i costs `mean[i] + features[i] . effects + offset[i] + noise`, so a sample teaches every item.

    `effect_sd`, `offset_sd` and `noise_sd` are prior deviations; the last two are then learned. Costs may
    also depend on each round's `context`: its value j multiplies `context_features[:, j]`, which has an
    effect of its own. `round_sd` is an error, relative to `mean`, that a round's samples share. Evidence
    fades over `memory_rounds`, and at once where a cost is seen to change; None keeps it for ever.
    """

    compiled: PooledTable

    def __init__(
        self,
        features: ArrayLike,
        mean: ArrayLike = 0.0,
        effect_sd: ArrayLike = 1.0,
        offset_sd: ArrayLike = 1.0,
        noise_sd: ArrayLike = 1.0,
        *,
        context_features: ArrayLike | None = None,
        context_sd: ArrayLike = 1.0,
        round_sd: float = 0.0,
        learn_variances: bool = True,
        resist_outliers: bool = True,
        memory_rounds: float | None = 50_000,
    ) -> None:
        shared = _matrix(features, "features")
        self.n_items = count = len(shared)
        varying = np.empty((count, 0)) if context_features is None else context_features
        varying = _matrix(varying, "context_features", count)

        def deviations(values: ArrayLike, name: str, length: int) -> Floats:
            return positive(per_item(values, name, length), name)

        prior = PooledPrior(
            basis=np.column_stack([per_item(mean, "mean", count), varying]),
            features=shared,
            effects_covariance=np.diag(deviations(effect_sd, "effect_sd", shared.shape[1]) ** 2),
            offset_shapes=np.outer(deviations(offset_sd, "offset_sd", count) ** 2, [1, 0]),
            noise_shapes=deviations(noise_sd, "noise_sd", count)[:, None] ** 2,
            round_sd=number_between(round_sd, "round_sd", 0, 10),
        )
        memory = (
            math.inf if memory_rounds is None else number_between(memory_rounds, "memory_rounds", 1, math.inf)
        )
        self._age_per_round = 1 / memory
        options = UpdateOptions(bool(learn_variances), bool(resist_outliers), memory < math.inf)
        self._posterior = PooledPosterior(prior_arrays(prior), options)
        self._posterior.add_context(deviations(context_sd, "context_sd", varying.shape[1]))
        self._context = np.zeros(varying.shape[1])
        self.context = self._context

    @property
    def context(self) -> Floats:
        """The values under which costs are drawn and samples are learned. Set it before each round."""
        return self._context.copy()

    @context.setter
    def context(self, values: ArrayLike) -> None:
        self._context = finite_vector(values, "context", len(self._context)).copy()
        columns = np.eye(1 + len(self._context))
        self.compiled = self._posterior.table(columns[0], columns[0], self._context[:, None] * columns[1:])

    def check(self, items: Ints, costs: Floats) -> None:
        if not (np.abs(costs) < MAX_SIZE).all():
            raise InputError(f"Costs must be under {MAX_SIZE:g}; use a larger unit.")

    def update(self, items: Ints, costs: Floats) -> None:
        items = indices(items, "items", self.n_items)
        self._learn(items, finite_vector(costs, "costs", len(items)), np.empty(0, dtype=np.int64))

    def update_total(self, items: ArrayLike, total: float) -> None:
        """Take in one round in which only the sum of these items' costs was seen."""
        checked = indices(items, "items", self.n_items)
        if len(checked):
            self._learn(checked, finite_vector([total], "total"), np.zeros(len(checked), dtype=np.int64))

    def _learn(self, items: Ints, values: Floats, stretch: Ints) -> None:
        self.check(items, values)
        samples = Samples(items, np.empty(0), values, stretch, np.empty(0))
        self._posterior.learn(self.compiled, samples, self._age_per_round)

    def predict_total(self, items: ArrayLike) -> tuple[float, float]:
        """The mean and deviation of the sum of these items' costs in one more round."""
        checked = indices(items, "items", self.n_items)
        means, variance = self._posterior.predict(self.compiled, checked, np.empty(0))
        return float(means.sum()), math.sqrt(variance)

    @property
    def sd(self) -> Floats:
        """The posterior deviation of each item's mean cost."""
        moments = self._posterior.moments(self.compiled, np.arange(self.n_items))
        deviations: Floats = np.sqrt(moments[1])
        return deviations

    @property
    def effects(self) -> Floats:
        """The posterior mean of each feature's effect, then of each context feature's."""
        return self._posterior.effects
