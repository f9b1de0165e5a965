"""The pooled belief as a search reads it: one inner product and one normal number per item."""

import math
from typing import NamedTuple

from waylore.arrays import Floats
from waylore.beliefs.pooled.linear import dot
from waylore.beliefs.pooled.posterior import Posterior
from waylore.beliefs.pooled.predict import (
    draw_weights,
    effects_variance,
    offset_variance,
    spell_out,
)
from waylore.draws import QUANTILE, SAMPLE, Draw, score
from waylore.kernels.compiled import compiled_methods, lean_kernel


@compiled_methods
class PooledTable(NamedTuple):
    posterior: Posterior
    context: Floats
    weights: Floats
    """Scratch: the draw's weights on a row, and room to work in."""
    spreads: Floats
    """Scratch: for a quantile, each item's whole posterior variance."""

    def size(self) -> int:
        return len(self.spreads)

    def prepare(self, draw: Draw) -> None:
        _prepare(self, draw)

    def cost(self, draw: Draw, item: int) -> float:
        row = self.posterior.rows[item]
        tail, state = row[self.posterior.effects.shape[1] :], self.posterior.state
        variance = self.spreads[item] if draw.kind == QUANTILE else offset_variance(tail, state)
        return float(dot(row, self.weights[0]) + math.sqrt(variance) * score(draw, item))


@lean_kernel
def _prepare(table: PooledTable, draw: Draw) -> None:
    effects, state, rows = table.posterior.effects, table.posterior.state, table.posterior.rows
    spread = draw.level if draw.kind == SAMPLE else 0.0
    draw_weights(effects, state, table.context, draw.key, spread, len(rows), table.weights)
    if draw.kind == QUANTILE:
        head = table.weights[1][: effects.shape[1]]
        for item in range(len(rows)):
            spell_out(table.context, rows[item], head)
            table.spreads[item] = effects_variance(effects, state, head) + offset_variance(
                rows[item][len(head) :], state
            )
