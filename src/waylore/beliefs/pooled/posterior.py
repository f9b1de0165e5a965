"""The arrays of a pooled belief, and unchecked steps on them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats
from waylore.beliefs.pooled.linear import BLOCK, factorise
from waylore.beliefs.pooled.samples import Samples
from waylore.beliefs.pooled.surprises import Habits
from waylore.beliefs.pooled.table import (
    BASIS,
    EFFECTS_STOP,
    EXPOSURE,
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
from waylore.beliefs.pooled.update import learn_round
from waylore.beliefs.pooled.variances import SAMPLES, SHIFT, Variances, starting_variances
from waylore.draws import LANES

NO_GROUP = 1
"""The group of rounds that belong to none. Its own error is known to be zero."""


class PooledPrior(NamedTuple):
    """cost / scale = basis . known + features . effects + (mixing @ basis) . context effects + offset.

    Each round brings its own `scale`, `known` and `mixing`. All effects have the prior mean zero.
    """

    basis: Floats
    features: Floats
    effects_covariance: Floats
    offset_shapes: Floats
    """Per item, two terms whose sum is its offset's variance. Each term's weight is learned."""
    noise_shapes: Floats
    """Likewise for its noise, with any number of terms."""
    round_sd: float
    """The relative error that all samples of one round share."""


def _padded(width: int) -> int:
    return -(-width // BLOCK) * BLOCK


def prior_arrays(prior: PooledPrior) -> dict[str, Array]:
    """The state of a belief that has seen nothing."""
    first = BASIS + prior.basis.shape[1]
    stop = first + prior.features.shape[1]
    width = _padded(stop)
    rows = np.zeros((len(prior.basis), width), dtype=np.float32)
    rows[:, :N_OFFSET_SHAPES], rows[:, UNSEEN_SHARE] = prior.offset_shapes, 1.0
    rows[:, BASIS:first], rows[:, first:stop] = prior.basis, prior.features
    precision, effects = np.zeros((width, width)), np.zeros((2 + width, width))
    precision[first:stop, first:stop] = np.linalg.inv(prior.effects_covariance)
    effects[0, OFFSET] = 1.0
    factorise(precision, effects[2:], first, stop)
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

    def __init__(self, arrays: Mapping[str, Array], habits: Habits) -> None:
        self._rows, self._precision, self._effects = arrays["rows"], arrays["precision"], arrays["effects"]
        self._state, self._levels, self._habits = arrays["state"], arrays["levels"], habits
        self.variances = Variances(*(arrays[name] for name in Variances._fields))
        self._weights = np.zeros((LANES, self._rows.shape[1]), dtype=np.float32)

    def arrays(self) -> dict[str, Array]:
        self._effects[1] = 0.0  # Scratch, which would make equal beliefs look different.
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
        more = _padded(stop) - self._rows.shape[1]
        self._rows, self._weights = (
            np.pad(array, ((0, 0), (0, more))) for array in (self._rows, self._weights)
        )
        self._precision, self._effects = (
            np.pad(array, (0, more)) for array in (self._precision, self._effects)
        )
        self._precision[start:stop, start:stop] = np.diag(1 / effects_sd**2)
        self._state[EFFECTS_STOP] = stop
        factorise(self._precision, self._effects[2:], first, stop)

    @property
    def n_rounds(self) -> int:
        return int(self._state[N_ROUNDS])

    def offset_evidence(self) -> tuple[Floats, Floats]:
        """How far each item's samples put its offset from the prior mean, and the variance of that."""
        learned = 1 - np.sqrt(self._rows[:, UNSEEN_SHARE], dtype=np.float64)
        seen, learned = learned > 0.02, np.maximum(learned, 0.02)
        variance = self._rows[:, :N_OFFSET_SHAPES] @ self._state[:N_OFFSET_SHAPES] / learned
        return self.variances.items[:, SHIFT] / learned, np.where(seen, variance, np.inf)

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
        return PooledTable(self._rows, self._weights, self._effects, self._levels, self._state, context)

    def learn(self, table: PooledTable, samples: Samples, age: float) -> None:
        learn_round(table, self.variances, self._precision, samples, self._habits, age)
