"""Means and variances of costs and of their totals under the pooled belief."""

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.linear import add_scaled, dot, solve_lower
from waylore.beliefs.pooled.table import (
    EFFECTS_STOP,
    EXPOSURE,
    FIRST_CONTEXT,
    FIRST_EFFECT,
    GROUP,
    MIXING,
    N_MIXED,
    OWN_WIDENING,
    ROUND_VARIANCE,
    ROUND_WIDENING,
    SCALE,
    SETTINGS,
    PooledTable,
    draw_weights,
    offset_variance,
)
from waylore.beliefs.pooled.variances import Variances, noise_factor, usual_noise
from waylore.compiled import inlined, kernel
from waylore.draws import MEAN, Draw


@inlined
def spell_out(table: PooledTable, features: Floats) -> float:
    """Add the context features to a sum of rows. Returns the sum's exposure to the round's error."""
    context, first_context = table.context, int(table.state[FIRST_CONTEXT])
    for mixed in range(int(context[SETTINGS, N_MIXED])):
        features[first_context + mixed] += dot(context[MIXING + mixed], features)
    return float(dot(context[EXPOSURE], features))


@inlined
def effects_variance(table: PooledTable, features: Floats) -> float:
    """The variance of `features . effects`. Overwrites the features."""
    first, stop = int(table.state[FIRST_EFFECT]), int(table.state[EFFECTS_STOP])
    features[:first] = 0.0
    solve_lower(table.effects[2:], features, first, stop)
    return float(dot(features, features))


@inlined
def level_variance(table: PooledTable) -> float:
    return float(table.levels[0, 1] + table.levels[int(table.context[SETTINGS, GROUP]), 1])


@inlined
def total_variance(table: PooledTable, features: Floats, own: float, exposure: float) -> tuple[float, float]:
    """A total's variance without, and then from, the round's shared error. Overwrites the features."""
    state, shared = table.state, effects_variance(table, features) + exposure**2 * level_variance(table)
    return state[OWN_WIDENING] * (own + shared), state[ROUND_WIDENING] * state[ROUND_VARIANCE] * exposure**2


@kernel
def predict_total(
    table: PooledTable, variances: Variances, items: Ints, shares: Floats, running: bool
) -> tuple[Floats, float]:
    """The variance of one round's total, after each part's mean or, if `running`, the variance up to it."""
    width, scale = table.rows.shape[1], table.context[SETTINGS, SCALE]
    weights, summed, scratch = np.zeros(width), np.zeros(width), np.zeros(width)
    draw_weights(table, Draw(MEAN, 0, 0.0, 0), weights)
    values, own, total = np.empty(len(items)), 0.0, 0.0
    for part in range(len(items)):
        item, share = items[part], shares[part] if len(shares) else 1.0
        add_scaled(summed, share, table.rows[item])
        own += share**2 * offset_variance(table.rows, item, table.state)
        own += share * usual_noise(variances, item) * noise_factor(variances, item)
        if running or part == len(items) - 1:
            scratch[:] = 0.0
            add_scaled(scratch, 1.0, summed)
            rest, shared = total_variance(table, scratch, own, spell_out(table, scratch))
            total = scale**2 * (rest + shared)
        values[part] = total if running else scale * share * dot(table.rows[item], weights)
    return values, total


@kernel
def item_moments(table: PooledTable, variances: Variances, items: Ints) -> Floats:
    """Rows of: each item's mean cost, the variance of that, and the variance of a sample around it."""
    width, scale = table.rows.shape[1], table.context[SETTINGS, SCALE]
    weights, features = np.zeros(width), np.zeros(width)
    draw_weights(table, Draw(MEAN, 0, 0.0, 0), weights)
    moments = np.empty((3, len(items)))
    for part, item in enumerate(items):
        features[:] = 0.0
        add_scaled(features, 1.0, table.rows[item])
        noise = usual_noise(variances, item) * noise_factor(variances, item)
        exposure = spell_out(table, features)
        noise += exposure**2 * table.state[ROUND_VARIANCE]
        variance = offset_variance(table.rows, item, table.state) + effects_variance(table, features)
        variance += exposure**2 * level_variance(table)
        moments[0, part] = scale * dot(table.rows[item], weights)
        moments[1, part], moments[2, part] = scale**2 * variance, scale**2 * noise
    return moments
