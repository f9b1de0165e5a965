"""A round's samples as vectors x, in a row's columns, such that `x . weights` is prediction less sample."""

from typing import NamedTuple

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.linear import add_scaled, dot, set_scaled
from waylore.beliefs.pooled.predict import on_basis, spell_out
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
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.kernels.vectorised import raw


class Samples(NamedTuple):
    """Empty `shares` are all 1; an empty `stretch` gives each item a value of its own."""

    items: Ints
    shares: Floats
    values: Floats
    stretch: Ints
    extra_sd: Floats


class SampleVectors(NamedTuple):
    """One row for each of a round's totals."""

    x: Floats
    facts: Floats


# Columns of `SampleVectors.facts`. The last two are variances.
SURPRISE, EXPOSED, OFFSETS, NOISE = range(4)


@inlined
def facts_of(vectors: SampleVectors, total: int) -> tuple[float, float, float, float]:
    facts = vectors.facts[total]
    return facts[SURPRISE], facts[EXPOSED], facts[OFFSETS], facts[NOISE]


@inlined
def item_of(samples: Samples, part: int) -> int:
    return unsigned(raw(samples.items)[part])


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
    table: PooledTable,
    variances: Variances,
    samples: Samples,
    first: int,
    stop: int,
    end: int,
    out: SampleVectors,
) -> None:
    """Fill in the totals from `first` to `stop`. The total before them ends at the part `end`."""
    context, scale = table.context, table.context[SETTINGS, SCALE]
    level = table.levels[0, 0] + table.levels[int(context[SETTINGS, GROUP]), 0]
    for total in range(first, stop):
        begin, end, x, facts = end, end_of(samples, total, end), out.x[total], out.facts[total]
        offsets, noise = 0.0, (samples.extra_sd[total] / scale) ** 2 if len(samples.extra_sd) else 0.0
        set_scaled(x, share_of(samples, begin), table.rows[item_of(samples, begin)])
        for part in range(begin, end):
            item, share = item_of(samples, part), share_of(samples, part)
            if part > begin:
                add_scaled(x, share, table.rows[item])
            offsets += share**2 * resolvable_variance(table, variances, item, end - begin)
            noise += share * usual_noise(variances, item) * noise_factor(variances, item)
        exposure = spell_out(table, x)
        x[OFFSET] += on_basis(table, KNOWN, x) + level * exposure - samples.values[total] / scale
        x[ROUND_ERROR] += exposure
        x[:OFFSET] = 0.0
        x[BASIS : int(table.state[FIRST_EFFECT])] = 0.0
        facts[EXPOSED], facts[OFFSETS], facts[NOISE] = exposure, offsets, noise
    # In a loop of its own, since reading a vector just after writing one of its numbers stalls the processor.
    for total in range(first, stop):
        out.facts[total, SURPRISE] = -dot(out.x[total], table.effects[0])
