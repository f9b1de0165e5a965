"""A round's samples as vectors x, in a row's columns, such that `x . weights` is prediction less sample."""

from typing import NamedTuple

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.linear import add_scaled, dot
from waylore.beliefs.pooled.predict import spell_out
from waylore.beliefs.pooled.table import (
    BASIS,
    FIRST_EFFECT,
    GROUP,
    KNOWN,
    OFFSET,
    ROUND_ERROR,
    SCALE,
    SETTINGS,
    PooledTable,
    offset_variance,
)
from waylore.beliefs.pooled.variances import DOUBT, Variances, noise_factor, usual_noise
from waylore.compiled import inlined, lean_kernel


class Samples(NamedTuple):
    """Empty `shares` are all 1; an empty `stretch` gives each item a value of its own."""

    items: Ints
    shares: Floats
    values: Floats
    stretch: Ints
    extra_sd: Floats


@inlined
def share_of(samples: Samples, part: int) -> float:
    return float(samples.shares[part]) if len(samples.shares) else 1.0


@inlined
def end_of(samples: Samples, total: int, begin: int) -> int:
    end = begin + 1
    while end < len(samples.stretch) and samples.stretch[end] == total:
        end += 1
    return end


@inlined
def resolvable_variance(table: PooledTable, variances: Variances, item: int, n_parts: int) -> float:
    doubt = variances.items[item, DOUBT] if n_parts > 1 else 0.0
    return float(max(offset_variance(table.rows, item, table.state) - doubt, 0.0))


@lean_kernel
def gather(
    table: PooledTable, variances: Variances, samples: Samples, total: int, begin: int, end: int, x: Floats
) -> tuple[float, float, float]:
    """Fill in the sample's vector. Returns its exposure, its offsets' variance and its noise variance."""
    context, scale = table.context, table.context[SETTINGS, SCALE]
    x[:] = 0.0
    offsets, noise = 0.0, (samples.extra_sd[total] / scale) ** 2 if len(samples.extra_sd) else 0.0
    for part in range(begin, end):
        item, share = samples.items[part], share_of(samples, part)
        add_scaled(x, share, table.rows[item])
        offsets += share**2 * resolvable_variance(table, variances, item, end - begin)
        noise += share * usual_noise(variances, item) * noise_factor(variances, item)
    exposure = spell_out(table, x)
    level = table.levels[0, 0] + table.levels[int(context[SETTINGS, GROUP]), 0]
    x[OFFSET] += dot(context[KNOWN], x) + level * exposure - samples.values[total] / scale
    x[ROUND_ERROR] += exposure
    x[:OFFSET] = 0.0
    x[BASIS : int(table.state[FIRST_EFFECT])] = 0.0
    return exposure, offsets, noise
