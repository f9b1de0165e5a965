"""The pooled belief for any problem whose items have features."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import CompiledBelief
from waylore.beliefs.pooled.groups import ALL_GROUPS, make_groups, set_group
from waylore.beliefs.pooled.linear import dot
from waylore.beliefs.pooled.posterior import (
    BASIS,
    CHANGE_LIMIT,
    CLOCK,
    EFFECTS_STOP,
    EXPOSURE,
    FIRST_EFFECT,
    FIRST_MIXED,
    KNOWN,
    OUTLIER_SCORE,
    ROUND_OUTLIER_SCORE,
    WIDENING,
    LearningOptions,
    PooledPrior,
    Posterior,
    blank_context,
    starting_posterior,
)
from waylore.beliefs.pooled.predict import add_part, scale_of, spell_out, total_variances
from waylore.beliefs.pooled.samples import RoundSamples, make_workspace
from waylore.beliefs.pooled.table import PooledTable
from waylore.beliefs.pooled.update import learn_round
from waylore.checks import finite_vector, indices, number_between, numbers, per_item, positive
from waylore.draws import QUANTILE, Draw, all_costs, fill_costs
from waylore.errors import InputError
from waylore.kernels.compiled import compiled_methods, kernel

MAX_FEATURES = 500
MAX_SIZE = 1e15
"""Rows are kept in single precision, where the squares of larger numbers would overflow."""
# All rounds are of one group, whose passing error follows a change in the level of all costs.
_GROUP, _GROUP_SD = ALL_GROUPS + 1, 1e-4
_SLOW_ROUNDS, _FAST_ROUNDS, _SPAN_SHARES = 300, 10, (0.05, 0.3, 0.0)


def _matrix(values: ArrayLike, name: str, n_rows: int | None = None) -> Floats:
    matrix = numbers(values, name)
    if matrix.ndim != 2 or not (np.abs(matrix) < MAX_SIZE).all() or n_rows not in (None, len(matrix)):
        raise InputError(f"{name} must be a table of finite numbers under {MAX_SIZE:g}, with a row per item.")
    if matrix.shape[1] > MAX_FEATURES:
        raise InputError(f"{name} has {matrix.shape[1]} columns; reduce them to {MAX_FEATURES} or fewer.")
    return matrix


@kernel
def _learn(
    table: PooledTable, options: LearningOptions, items: Ints, stretch: Ints, values: Floats, date: float
) -> None:
    none, no_links = np.empty(0), np.empty(0, np.int64)
    rows = table.posterior.rows
    samples = RoundSamples(items, none, stretch, values, none, no_links, rows, date, _GROUP, True, True)
    posterior = table.posterior
    learn_round(posterior, options, table.context, samples, _GROUP_SD, make_workspace(posterior, len(values)))
    if len(posterior.groups):
        set_group(posterior, options, _GROUP, _GROUP_SD, date, table.context)


@kernel
def _predict_total(posterior: Posterior, context: Floats, items: Ints) -> tuple[float, float]:
    summed, head, own = np.zeros(context.shape[1]), np.empty(posterior.effects.shape[1]), 0.0
    for item in items:
        own += add_part(posterior, context, 0.0, summed, item, 1.0)
    spell_out(context, summed, head)
    mean = dot(head, posterior.effects[0])
    of_mean, of_round = total_variances(posterior, context, summed, head)
    sd = math.sqrt(posterior.state[WIDENING] * (own + of_mean + of_round))
    return scale_of(context) * mean, scale_of(context) * sd


@compiled_methods
class PooledInLoop(NamedTuple):
    """The belief as a compiled simulation reads and updates it."""

    pooled: PooledTable
    options: LearningOptions
    age_per_round: float

    def read_costs(self, draw: Draw, costs: Floats) -> None:
        fill_costs(self.pooled, draw, costs)

    def add_samples(self, items: Ints, costs: Floats) -> bool:
        return _add(self, items, costs)


@kernel
def _add(belief: PooledInLoop, items: Ints, costs: Floats) -> bool:
    for cost in costs:
        if not abs(cost) < MAX_SIZE:
            return False
    date = belief.pooled.posterior.state[CLOCK] + belief.age_per_round
    _learn(belief.pooled, belief.options, items, np.empty(0, np.int64), costs, date)
    return True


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

        effects_sd = deviations(effect_sd, "effect_sd", shared.shape[1])
        contexts_sd = deviations(context_sd, "context_sd", varying.shape[1])
        prior = PooledPrior(
            basis=np.column_stack([per_item(mean, "mean", count), varying]),
            features=shared,
            effects_covariance=np.diag(np.concatenate([contexts_sd, effects_sd]) ** 2),
            offset_shapes=np.outer(deviations(offset_sd, "offset_sd", count) ** 2, [1, 0]),
            noise_shapes=deviations(noise_sd, "noise_sd", count)[:, None] ** 2,
            round_sd=number_between(round_sd, "round_sd", 0, 10),
        )
        memory = (
            math.inf if memory_rounds is None else number_between(memory_rounds, "memory_rounds", 1, math.inf)
        )
        self._age_per_round = 1 / memory
        self._options = LearningOptions(
            bool(learn_variances),
            OUTLIER_SCORE if resist_outliers else math.inf,
            ROUND_OUTLIER_SCORE if resist_outliers else math.inf,
            CHANGE_LIMIT if memory < math.inf else math.inf,
            spans=(_SLOW_ROUNDS / memory, _FAST_ROUNDS / memory),
            span_shares=_SPAN_SHARES,
        )
        posterior = starting_posterior(prior)
        if prior.round_sd and learn_variances and memory < math.inf:
            posterior = posterior._replace(groups=make_groups(posterior, _GROUP + 1))
        self._posterior = posterior
        self._context = np.zeros(varying.shape[1])
        context, terms = blank_context(posterior, varying.shape[1]), np.arange(varying.shape[1])
        basis = posterior.effects.shape[1] + BASIS
        context[[KNOWN, EXPOSURE], basis] = context[FIRST_MIXED + terms, basis + 1 + terms] = 1.0
        self._loadings = FIRST_MIXED + terms, FIRST_EFFECT + terms
        self.compiled = PooledTable(posterior, context, np.zeros((2, context.shape[1])), np.zeros(count))

    @property
    def context(self) -> Floats:
        """The values under which costs are drawn and samples are learned. Set it before each round."""
        return self._context.copy()

    @context.setter
    def context(self, values: ArrayLike) -> None:
        self._context = finite_vector(values, "context", len(self._context)).copy()
        self.compiled.context[self._loadings] = self._context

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
        date = self._posterior.state[CLOCK] + self._age_per_round
        _learn(self.compiled, self._options, items, stretch, values, date)

    def compiled_for(self, kind: int) -> PooledInLoop:
        return PooledInLoop(self.compiled, self._options, self._age_per_round)

    def predict_total(self, items: ArrayLike) -> tuple[float, float]:
        """The mean and deviation of the sum of these items' costs in one more round."""
        checked = indices(items, "items", self.n_items)
        return _predict_total(self._posterior, self.compiled.context, checked)

    @property
    def sd(self) -> Floats:
        """The posterior deviation of each item's mean cost."""
        all_costs(self.compiled, Draw(QUANTILE))  # Fills in the spreads.
        deviations: Floats = np.sqrt(self.compiled.spreads)
        return deviations

    @property
    def effects(self) -> Floats:
        """The posterior mean of each feature's effect, then of each context feature's."""
        means = self._posterior.effects[0, FIRST_EFFECT : int(self._posterior.state[EFFECTS_STOP])]
        return np.roll(means, -len(self._context))
