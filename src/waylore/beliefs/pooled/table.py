"""The pooled belief as a search reads it: one inner product and one normal number per item.

Given the shared effects, item i costs `rows[i] . weights` plus an independent Gaussian offset. A row holds,
in order: the offset's variance (five columns), its mean, a slot for the error of the round in progress, the
item's basis, and how its cost still depends on each shared effect. Samples wear that dependence away.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats
from waylore.beliefs.pooled.cholesky import solve
from waylore.beliefs.pooled.linear import add_scaled, dot, dot_in_lanes
from waylore.draws import SAMPLE, Draw, score
from waylore.kernels.branchless import at_least, multiply_add
from waylore.kernels.compiled import compiled_methods, inlined, lean_kernel
from waylore.kernels.keyed_random import normal
from waylore.kernels.vectorised import prefetch, raw

# Columns of a row. The variances are kept apart so that a newly learned scale reaches every item at once.
OFFSET_SHAPES, N_OFFSET_SHAPES = 0, 2
UNSEEN_SHARE, SETTLED, SEEN_AT, OFFSET, ROUND_ERROR, BASIS = range(2, 8)

# Entries of `PooledTable.state`.
OFFSET_SCALES = 0
CLOCK, ROUND_VARIANCE, LEVEL_DRIFT, N_SEEN, N_ROUNDS = range(2, 7)
OWN_WIDENING, ROUND_WIDENING, FIRST_EFFECT, FIRST_CONTEXT, EFFECTS_STOP = range(7, 12)

FACTOR = 3
"""The row of `PooledTable.effects` at which the Cholesky factor of the effects' precision begins."""

# Rows of `PooledTable.context`. The rows after these give the context features.
SETTINGS, KNOWN, EXPOSURE, MIXING = range(4)
SCALE, GROUP, N_MIXED = range(3)


@inlined
def prior_variance(rows: Array, item: int, state: Floats) -> float:
    first = state[OFFSET_SCALES] * rows[item, OFFSET_SHAPES]
    return float(first + state[OFFSET_SCALES + 1] * rows[item, OFFSET_SHAPES + 1])


@inlined
def offset_variance(rows: Array, item: int, state: Floats) -> float:
    """Old evidence fades: with age, the variance returns towards the prior's."""
    unseen = min(rows[item, UNSEEN_SHARE] + at_least(state[CLOCK] - rows[item, SEEN_AT], 0.0), 1.0)
    return float(unseen * prior_variance(rows, item, state) + rows[item, SETTLED])


@compiled_methods
class PooledTable(NamedTuple):
    rows: Array
    weights: Array
    """Scratch: the weights of the draw in each lane."""
    lane_weights: Array
    """The same, transposed."""
    effects: Floats
    """Row 0: the mean of the effects, in a row's columns. Rows 1 and 2: scratch. Then their `FACTOR`."""
    levels: Floats
    """The mean and variance of a relative error: first of all rounds, then of each group."""
    state: Floats
    context: Floats

    def size(self) -> int:
        return len(self.rows)

    def prepare(self, draw: Draw) -> None:
        weights = self.effects[1]
        draw_weights(self, draw, weights)
        for column in range(len(weights)):
            weight = self.context[SETTINGS, SCALE] * weights[column]
            self.weights[draw.lane, column] = self.lane_weights[column, draw.lane] = weight

    def cost(self, draw: Draw, item: int) -> float:
        return self.finish_cost(draw, item, np.float64(dot(self.rows[item], self.weights[draw.lane])))

    def announce(self, item: int) -> None:
        row, width = raw(self.rows[item]), self.rows.shape[1]
        prefetch(row, 0)
        prefetch(row, width >> 1)
        prefetch(row, width - 1)

    def start_cost(self, draw: Draw, item: int, out: Array, index: int) -> None:
        out[index] = dot(self.rows[item], self.weights[draw.lane])

    def start_costs_in_lanes(self, item: int, out: Array, row: int) -> None:
        dot_in_lanes(out, row, self.rows[item], self.lane_weights)

    def finish_cost(self, draw: Draw, item: int, started: float) -> float:
        variance = np.float32(offset_variance(self.rows, item, self.state))
        sd = np.float32(self.context[SETTINGS, SCALE]) * np.sqrt(variance)
        return float(np.float64(multiply_add(sd, score(draw, item), started)))


@lean_kernel
def draw_weights(table: PooledTable, draw: Draw, weights: Floats) -> None:
    """The weights on a row's columns. A sample moves the shared effects; a quantile moves only offsets."""
    context, state = table.context, table.state
    first, first_context = int(state[FIRST_EFFECT]), int(state[FIRST_CONTEXT])
    weights[:] = table.effects[2, :] = 0.0
    if draw.kind == SAMPLE:
        stop, normals = int(state[EFFECTS_STOP]), table.effects[2]
        for column in range(first, stop):
            normals[column] = draw.level * normal(draw.key, len(table.rows) + column)
        solve(table.effects[FACTOR:], normals, weights, stop - 1, first - 1, -1)
    add_scaled(weights, 1.0, table.effects[0])
    level = table.levels[0, 0] + table.levels[int(context[SETTINGS, GROUP]), 0]
    for column in range(BASIS, first):
        weights[column] = context[KNOWN, column] + level * context[EXPOSURE, column]
        for mixed in range(int(context[SETTINGS, N_MIXED])):
            weights[column] += weights[first_context + mixed] * context[MIXING + mixed, column]
