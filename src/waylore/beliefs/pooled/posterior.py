"""The arrays of a pooled belief, and unchecked steps on them."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.beliefs.pooled.cholesky import factorise
from waylore.beliefs.pooled.linear import padded
from waylore.beliefs.pooled.predict import item_moments, predict_total
from waylore.beliefs.pooled.residuals import UpdateOptions
from waylore.beliefs.pooled.samples import Samples
from waylore.beliefs.pooled.table import (
    BASIS,
    EFFECTS_STOP,
    EXPOSURE,
    FACTOR,
    FIRST_CONTEXT,
    FIRST_EFFECT,
    KNOWN,
    MIXING,
    N_MIXED,
    N_OFFSET_SHAPES,
    N_ROUNDS,
    OFFSET,
    OWN_WIDENING,
    ROUND_VARIANCE,
    ROUND_WIDENING,
    SETTINGS,
    UNSEEN_SHARE,
    PooledTable,
)
from waylore.beliefs.pooled.update import learn_round, make_room
from waylore.beliefs.pooled.variances import SAMPLES, SHIFT, Variances, starting_variances
from waylore.draws import LANES
from waylore.kernels.compiled import Direct
from waylore.kernels.vectorised import aligned_zeros

NO_GROUP = 1
"""The group of rounds that belong to none. Its own error is known to be zero."""
_USUAL_TOTALS = 1024
_NO_INTS, _NO_FLOATS = np.empty(0, dtype=np.int64), np.empty(0)


class PooledPrior(NamedTuple):
    """cost / scale = basis . known + features . effects + (mixing @ basis) . context effects + offset.

    Each round brings its own `scale`, `known` and `mixing`. All effects have the prior mean zero.
    """

    basis: Floats
    features: Array
    effects_covariance: Floats
    offset_shapes: Floats
    """Per item, two terms whose sum is its offset's variance. Each term's weight is learned."""
    noise_shapes: Floats
    """Likewise for its noise, with any number of terms."""
    round_sd: float
    """The relative error that all samples of one round share."""


def prior_arrays(prior: PooledPrior) -> dict[str, Array]:
    """The state of a belief that has seen nothing."""
    first = BASIS + prior.basis.shape[1]
    stop = first + prior.features.shape[1]
    width = padded(stop)
    rows = aligned_zeros((len(prior.basis), width), np.float32)
    rows[:, :N_OFFSET_SHAPES], rows[:, UNSEEN_SHARE] = prior.offset_shapes, 1.0
    rows[:, BASIS:first], rows[:, first:stop] = prior.basis, prior.features
    precision, effects = np.zeros((width, width)), np.zeros((FACTOR + width, width))
    precision[first:stop, first:stop] = np.linalg.inv(prior.effects_covariance)
    effects[0, OFFSET] = 1.0
    factorise(precision, effects[FACTOR:], first, stop)
    state = np.zeros(EFFECTS_STOP + 1)
    state[:N_OFFSET_SHAPES] = state[[OWN_WIDENING, ROUND_WIDENING]] = 1.0
    state[ROUND_VARIANCE] = prior.round_sd**2
    state[[FIRST_EFFECT, FIRST_CONTEXT, EFFECTS_STOP]] = first, stop, stop
    variances = starting_variances(prior.noise_shapes, prior.round_sd)._asdict()
    levels = np.zeros((NO_GROUP + 1, 2))
    return dict(rows=rows, precision=precision, effects=effects, state=state, levels=levels, **variances)


class PooledPosterior:
    """Takes over `arrays`, which come from `prior_arrays` or from `arrays()`.

    Adding context effects or a group replaces some arrays, so tables made before must be made again.
    """

    def __init__(self, arrays: Mapping[str, Array], options: UpdateOptions) -> None:
        self._rows, self._precision, self._effects = arrays["rows"], arrays["precision"], arrays["effects"]
        self._state, self._levels, self._options = arrays["state"], arrays["levels"], options
        self.variances = Variances(*(arrays[name] for name in Variances._fields))
        self._fit_scratch()

    def _fit_scratch(self) -> None:
        width = self._rows.shape[1]
        self._weights = aligned_zeros((LANES, width), np.float32), aligned_zeros((width, LANES), np.float32)
        self._scratch = aligned_zeros((3, width), np.float64)
        for name in ("_predict", "_learn_usual"):
            vars(self).pop(name, None)

    def arrays(self) -> dict[str, Array]:
        self._effects[1:FACTOR] = 0.0  # Scratch, which would make equal beliefs look different.
        shared = {"precision": self._precision, "effects": self._effects, "levels": self._levels}
        return {"rows": self._rows, "state": self._state, **shared, **self.variances._asdict()}

    @property
    def samples(self) -> Floats:
        return self.variances.items[:, SAMPLES]

    @property
    def effects(self) -> Floats:
        """The posterior mean of the features' effects, then of the context's."""
        return self._effects[0, int(self._state[FIRST_EFFECT]) : int(self._state[EFFECTS_STOP])].copy()

    @property
    def has_context(self) -> bool:
        return bool(self._state[EFFECTS_STOP] > self._state[FIRST_CONTEXT])

    def add_context(self, effects_sd: Floats) -> None:
        """Make room for context effects. Until a round needs them, narrow rows keep searches fast."""
        first, start = int(self._state[FIRST_EFFECT]), int(self._state[FIRST_CONTEXT])
        stop = start + len(effects_sd)
        more = padded(stop) - self._rows.shape[1]
        self._rows = np.pad(self._rows, ((0, 0), (0, more)))
        self._fit_scratch()
        self._precision, self._effects = (
            np.pad(array, (0, more)) for array in (self._precision, self._effects)
        )
        self._precision[start:stop, start:stop] = np.diag(1 / effects_sd**2)
        self._state[EFFECTS_STOP] = stop
        factorise(self._precision, self._effects[FACTOR:], first, stop)

    @property
    def n_rounds(self) -> int:
        return int(self._state[N_ROUNDS])

    def offset_evidence(self) -> tuple[Floats, Floats]:
        """How far each item's samples put its offset from the prior mean, and the variance of that."""
        learned = 1 - np.sqrt(self._rows[:, UNSEEN_SHARE], dtype=np.float64)
        seen = np.flatnonzero(learned > 0.02)
        evidence, variance = np.zeros(len(learned)), np.full(len(learned), np.inf)
        evidence[seen] = self.variances.items[seen, SHIFT] / learned[seen]
        variance[seen] = self._rows[seen, :N_OFFSET_SHAPES] @ self._state[:N_OFFSET_SHAPES] / learned[seen]
        return evidence, variance

    def move_offset_priors(self, change: Floats) -> None:
        """Move the offsets' prior means. An item follows as far as its samples have not overruled them."""
        follows = np.sqrt(self._rows[:, UNSEEN_SHARE])
        self._rows[:, OFFSET] += follows * change
        self.variances.items[:, SHIFT] -= (1 - follows) * change

    def add_group(self, sd: float) -> int:
        """A new group of rounds, with a relative error of its own."""
        self._levels = np.vstack([self._levels, [0.0, sd**2]])
        return len(self._levels) - 1

    def table(
        self, known: Floats, exposure: Floats, mixing: Floats, scale: float = 1.0, group: int = NO_GROUP
    ) -> PooledTable:
        """The belief in one round's context. `basis . exposure` is what a relative error of 1 would add."""
        context = np.zeros((MIXING + len(mixing), self._rows.shape[1]))
        basis = slice(BASIS, BASIS + len(known))
        context[SETTINGS, : N_MIXED + 1] = scale, group, len(mixing)
        context[KNOWN, basis], context[EXPOSURE, basis], context[MIXING:, basis] = known, exposure, mixing
        return PooledTable(self._rows, *self._weights, self._effects, self._levels, self._state, context)

    def predict(
        self, table: PooledTable, items: Ints, shares: Floats, running: bool = False
    ) -> tuple[Floats, float]:
        """The variance of one round's total, after each part's mean or, if `running`, the variance so far."""
        values = np.empty(len(items))
        return values, self._predict(table, items, shares, running, values)

    def moments(self, table: PooledTable, items: Ints) -> Floats:
        """Rows of: each item's mean cost, the variance of that, and the variance of a sample around it."""
        moments = np.empty((3, len(items)))
        item_moments(self.variances, self._scratch, table, items, moments)
        return moments

    def learn(
        self, table: PooledTable, samples: tuple[Ints, Floats, Floats, Ints, Floats], age: float
    ) -> None:
        """`samples` are the fields of `Samples`, as contiguous arrays."""
        n_totals = len(samples[2])
        (self._learn_usual if n_totals <= _USUAL_TOTALS else self._learner(n_totals))(table, samples, age)

    @cached_property
    def _predict(self) -> Direct:
        examples = self._example_table(), _NO_INTS, _NO_FLOATS, False, _NO_FLOATS
        return Direct(predict_total, (self.variances, self._scratch), examples)

    @cached_property
    def _learn_usual(self) -> Direct:
        return self._learner(_USUAL_TOTALS)

    def _learner(self, n_totals: int) -> Direct:
        room = make_room(n_totals, self._rows.shape[1], self.variances)
        samples = Samples(_NO_INTS, _NO_FLOATS, _NO_FLOATS, _NO_INTS, _NO_FLOATS)
        fixed = self.variances, self._precision, self._options, room
        return Direct(learn_round, fixed, (self._example_table(), samples, 0.0))

    def _example_table(self) -> PooledTable:
        return self.table(_NO_FLOATS, _NO_FLOATS, np.empty((0, 0)))
