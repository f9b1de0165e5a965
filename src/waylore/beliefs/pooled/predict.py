"""Means and variances of costs and of their totals under the pooled belief."""

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.cholesky import solve
from waylore.beliefs.pooled.linear import BLOCK, add_scaled, dot, set_scaled
from waylore.beliefs.pooled.table import (
    EFFECTS_STOP,
    EXPOSURE,
    FACTOR,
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
from waylore.draws import MEAN, Draw
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import inlined, lean_kernel


@inlined
def on_basis(table: PooledTable, context_row: int, features: Floats) -> float:
    """The inner product with a row of the context, which is zero past the basis."""
    stop = (int(table.state[FIRST_EFFECT]) + BLOCK - 1) & -BLOCK
    return float(dot(table.context[context_row][:stop], features))


@inlined
def spell_out(table: PooledTable, features: Floats) -> float:
    """Add the context features to a sum of rows. Returns the sum's exposure to the round's error."""
    context, first_context = table.context, int(table.state[FIRST_CONTEXT])
    for mixed in range(int(context[SETTINGS, N_MIXED])):
        features[first_context + mixed] += on_basis(table, MIXING + mixed, features)
    return on_basis(table, EXPOSURE, features)


@inlined
def effects_variance(table: PooledTable, features: Floats) -> float:
    """The variance of `features . effects`. Overwrites the features."""
    first, stop = int(table.state[FIRST_EFFECT]), int(table.state[EFFECTS_STOP])
    return solve(table.effects[FACTOR:], features, table.effects[2], first, stop, 1)


@inlined
def level_variance(table: PooledTable) -> float:
    return float(table.levels[0, 1] + table.levels[int(table.context[SETTINGS, GROUP]), 1])


@inlined
def total_variance(table: PooledTable, features: Floats, own: float, exposure: float) -> tuple[float, float]:
    """A total's variance without, and then from, the round's shared error. Overwrites the features."""
    state, shared = table.state, effects_variance(table, features) + exposure**2 * level_variance(table)
    return state[OWN_WIDENING] * (own + shared), state[ROUND_WIDENING] * state[ROUND_VARIANCE] * exposure**2


@lean_kernel
def predict_total(
    variances: Variances,
    scratch: Floats,
    table: PooledTable,
    items: Ints,
    shares: Floats,
    running: bool,
    values: Floats,
) -> float:
    """A total's variance. `values` get each part's mean or, if `running`, the variance so far."""
    scale, weights, summed, features = table.context[SETTINGS, SCALE], scratch[0], scratch[1], scratch[2]
    draw_weights(table, Draw(MEAN, 0, 0.0, 0), weights)
    summed[:] = own = total = 0.0
    for part in range(len(items)):
        item, share = unsigned(items[part]), shares[part] if len(shares) else 1.0
        add_scaled(summed, share, table.rows[item])
        own += share**2 * offset_variance(table.rows, item, table.state)
        own += share * usual_noise(variances, item) * noise_factor(variances, item)
        if running or part == len(items) - 1:
            set_scaled(features, 1.0, summed)
            rest, shared = total_variance(table, features, own, spell_out(table, features))
            total = scale**2 * (rest + shared)
        values[part] = total if running else scale * share * dot(table.rows[item], weights)
    return total


@lean_kernel
def item_moments(
    variances: Variances, scratch: Floats, table: PooledTable, items: Ints, moments: Floats
) -> None:
    """Fill rows of: each item's mean cost, the variance of that, and the variance of a sample around it."""
    scale, weights, features = table.context[SETTINGS, SCALE], scratch[0], scratch[1]
    draw_weights(table, Draw(MEAN, 0, 0.0, 0), weights)
    for part in range(len(items)):
        item = items[part]
        set_scaled(features, 1.0, table.rows[item])
        noise = usual_noise(variances, item) * noise_factor(variances, item)
        exposure = spell_out(table, features)
        noise += exposure**2 * table.state[ROUND_VARIANCE]
        variance = offset_variance(table.rows, item, table.state) + effects_variance(table, features)
        variance += exposure**2 * level_variance(table)
        moments[0, part] = scale * dot(table.rows[item], weights)
        moments[1, part], moments[2, part] = scale**2 * variance, scale**2 * noise
