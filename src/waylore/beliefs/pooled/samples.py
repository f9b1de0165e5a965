"""A round's samples as heads x, such that `x . weights` is the prediction."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.beliefs.pooled.linear import BLOCK, add_scaled, set_scaled
from waylore.beliefs.pooled.posterior import EVIDENCE, SEEN_AT, Posterior
from waylore.beliefs.pooled.predict import noise_variance, prior_variance, slopes_variance, spell_out
from waylore.kernels.branchless import exp, unsigned
from waylore.kernels.compiled import inlined, kernel, lean_kernel


class RoundSamples(NamedTuple):
    """Totals over runs of parts. A total that is NaN was not measured."""

    items: Ints
    shares: Floats
    """How much of its item each part is. Empty: all of it."""
    stretch: Ints
    """The total that each part belongs to: 0, 0, 1, ... Empty: each has its own."""
    values: Floats
    extra_sd: Floats
    """The noise of each measurement. May be empty."""
    links: Ints
    """Per part, a row of `link_rows` that is added to it, such as a turn; 0 for none. May be empty."""
    link_rows: Array
    date: float
    group: int
    teaches_items: bool
    is_typical: bool
    """If not, its errors say nothing about those of other groups' rounds."""


class Workspace(NamedTuple):
    heads: Floats
    """One for each measured total, and one more."""
    facts: Floats
    sums: Floats
    directions: Floats


# Columns of `Workspace.facts`.
BEGIN, END, VALUE, EXTRA, EXPOSED, UNSURE, NOISE, INFLATION = range(8)
# Rows of `Workspace.sums`: of all rows, of one total's rows, and three heads.
ROUND_ROW, TOTAL_ROW, ERROR, LEVEL, SCRATCH = range(5)


@kernel
def make_workspace(posterior: Posterior, n_totals: int) -> Workspace:
    width = posterior.effects.shape[1]
    return Workspace(
        np.empty((n_totals + 1, width)),
        np.empty((n_totals, BLOCK)),
        np.empty((SCRATCH + 1, posterior.rows.shape[1])),
        np.empty((len(posterior.constraints), width)),
    )


@inlined
def share_of(samples: RoundSamples, part: int) -> float:
    return float(samples.shares[part]) if len(samples.shares) else 1.0


@inlined
def fade(tail: Array, date: float) -> tuple[float, float]:
    """An item's evidence once it has faded up to the date, and the weight of a late sample beside it."""
    gap = date - tail[SEEN_AT] if tail[EVIDENCE] else 0.0
    share = exp(-abs(gap))
    return (tail[EVIDENCE] * share, 1.0) if gap > 0 else (float(tail[EVIDENCE]), share)


@inlined
def dated_variance(tail: Array, state: Floats, date: float) -> float:
    """An offset's variance as a sample of this date meets it."""
    evidence, weight = fade(tail, date)
    return weight * prior_variance(tail, state) / (1 + evidence)


@lean_kernel
def list_totals(samples: RoundSamples, unit: float, facts: Floats) -> int:
    """Note the parts, value and added variance of each measured total. Returns their number."""
    count = end = 0
    for total in range(len(samples.values)):
        begin, end, size = end, end + 1, share_of(samples, end)
        while end < len(samples.stretch) and samples.stretch[end] == total:
            end, size = end + 1, size + share_of(samples, end)
        if size > 0 and not np.isnan(samples.values[total]):
            facts[count, BEGIN], facts[count, END] = begin, end
            facts[count, VALUE] = samples.values[total] / unit
            facts[count, EXTRA] = (samples.extra_sd[total] / unit) ** 2 if len(samples.extra_sd) else 0.0
            count += 1
    return count


@lean_kernel
def gather(
    posterior: Posterior,
    context: Floats,
    slope_share: float,
    samples: RoundSamples,
    work: Workspace,
    first: int,
    stop: int,
) -> None:
    """Fill in these totals' heads, their exposure to a relative error, and their variances."""
    width, summed = work.heads.shape[1], work.sums[TOTAL_ROW]
    for total in range(first, stop):
        facts, unsure, noise = work.facts[total], 0.0, 0.0
        for part in range(int(facts[BEGIN]), int(facts[END])):
            item, share = unsigned(samples.items[part]), share_of(samples, part)
            if part == facts[BEGIN]:
                set_scaled(summed, share, posterior.rows[item])
            else:
                add_scaled(summed, share, posterior.rows[item])
            if len(samples.links) and samples.links[part]:
                add_scaled(summed, 1.0, samples.link_rows[samples.links[part]])
            variance = dated_variance(posterior.rows[item][width:], posterior.state, samples.date)
            unsure += share**2 * (variance + slopes_variance(posterior, context, slope_share, item))
            noise += share * noise_variance(posterior, item)
        add_scaled(work.sums[ROUND_ROW], 1.0, summed)
        facts[EXPOSED] = spell_out(context, summed, work.heads[total])
        facts[UNSURE], facts[NOISE] = unsure, noise
