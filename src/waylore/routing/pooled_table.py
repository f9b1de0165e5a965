"""Reading a pooled model on roads: each edge's cost for a search, and a trip's mean and variance."""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.beliefs.pooled.linear import add_scaled, dot, set_scaled
from waylore.beliefs.pooled.posterior import BASIS, SETTINGS, WIDENING
from waylore.beliefs.pooled.predict import (
    add_part,
    draw_weights,
    noise_variance,
    offset_variance,
    scale_of,
    total_variances,
)
from waylore.draws import SAMPLE, Draw, score
from waylore.energy.basis import CRUISING_DRAG_SHARE, SPEED, TIME
from waylore.energy.context import N_HOUR_TERMS, hour_term, quarter_term
from waylore.kernels.branchless import at_least, unsigned
from waylore.kernels.compiled import compiled_methods, inlined, lean_kernel
from waylore.kernels.vectorised import prefetch, raw
from waylore.routing.edge_model import AT_DEPARTURE
from waylore.routing.pooled_context import (
    HOUR_TERMS,
    LEAST_PER_M,
    LEAST_PER_SECOND,
    PER_DRAG,
    PER_FERRY_SECOND,
    PER_SECOND,
    START_DAY,
    TOP_MPS,
)
from waylore.routing.pooled_state import RoadState, turn_after

_PARTS_AHEAD = 4


@inlined
def _fetch(row: Array) -> None:
    for column in range(0, len(row), 16):
        prefetch(raw(row), column)


@inlined
def off_limit_cost(tail: Array, settings: Floats) -> float:
    """What is known outside the linear model: a top speed under the limit, and a ferry's time."""
    limit_s, speed, top = tail[BASIS + TIME], np.float64(tail[BASIS + SPEED]), settings[TOP_MPS]
    if speed > top:
        slower = settings[PER_SECOND] * (speed / top - 1)
        less_drag = min(top**2 - CRUISING_DRAG_SHARE * speed**2, 0.0)
        return float(limit_s * (slower + settings[PER_DRAG] * speed * less_drag))
    return float(at_least(-speed, 0.0) * settings[PER_FERRY_SECOND])


@inlined
def _finished(tail: Array, settings: Floats, linear: float) -> float:
    least_per_s = at_least(settings[LEAST_PER_M] * tail[BASIS + SPEED], settings[LEAST_PER_SECOND])
    return at_least(linear + off_limit_cost(tail, settings), least_per_s * tail[BASIS + TIME])


@inlined
def _change_after(tail: Array, settings: Floats, weights: Array, elapsed_s: float) -> float:
    change, day = 0.0, settings[START_DAY] + elapsed_s / 86_400
    if elapsed_s and math.isfinite(day):
        for term in range(N_HOUR_TERMS):
            hourly = weights[1 + term][weights.shape[1] - len(tail) :]
            change += (hour_term(day, term) - settings[HOUR_TERMS + term]) * dot(tail, hourly)
    return change


@compiled_methods
class RoadTable(NamedTuple):
    """A sample moves the shared effects and the offsets. A quantile moves only the offsets."""

    rows: Array
    effects: Floats
    state: Floats
    context: Floats
    weights: Array
    drawn: Array
    """Scratch: the weights of the prepared draw, and room to work in."""

    def size(self) -> int:
        return len(self.rows)

    def prepare(self, draw: Draw) -> None:
        if draw.kind == SAMPLE:
            draw_weights(
                self.effects, self.state, self.context, draw.key, draw.level, len(self.rows), self.drawn
            )
        else:
            set_scaled(self.drawn[0], 1.0, self.weights[0])

    def announce(self, item: int) -> None:
        _fetch(self.rows[item])

    def cost(self, draw: Draw, item: int) -> float:
        return self.across(draw, item, AT_DEPARTURE)[0]

    def across(self, draw: Draw, item: int, quarter: int) -> tuple[float, float]:
        row, settings = self.rows[item], self.context[SETTINGS]
        tail, offset = row[self.effects.shape[1] :], 0.0
        if draw.level:
            offset = scale_of(self.context) * math.sqrt(offset_variance(tail, self.state)) * score(draw, item)
        start = end = np.float64(dot(row, self.drawn[0]))
        for term in range(0 if quarter == AT_DEPARTURE else N_HOUR_TERMS):
            hourly = dot(tail, self.weights[1 + term][self.effects.shape[1] :])
            start += (quarter_term(quarter, term) - settings[HOUR_TERMS + term]) * hourly
            end += (quarter_term(quarter + 1, term) - settings[HOUR_TERMS + term]) * hourly
        return _finished(tail, settings, start) + offset, _finished(tail, settings, end) + offset


@lean_kernel
def fill_turn_costs(turn_rows: Array, weights: Array, costs: Floats) -> None:
    for kind in range(len(costs)):
        costs[kind] = max(dot(turn_rows[kind], weights[0]), 0.0)


@lean_kernel
def expect_parts(
    road: RoadState,
    context: Floats,
    weights: Array,
    edges: Ints,
    fractions: Floats,
    elapsed_s: Floats,
    running: bool,
    scratch: Floats,
    values: Floats,
) -> float:
    """A total's variance. `values` get each part's mean or, if `running`, the variance so far."""
    posterior, settings, width = road.posterior, context[SETTINGS], road.posterior.effects.shape[1]
    summed, head = scratch[0], scratch[1][:width]
    summed[:] = own = total = 0.0
    for part in range(len(edges)):
        edge, share = unsigned(edges[part]), fractions[part] if len(fractions) else 1.0
        ahead = unsigned(edges[min(part + _PARTS_AHEAD, len(edges) - 1)])
        _fetch(posterior.rows[ahead])
        prefetch(raw(posterior.items[ahead]), 0)
        prefetch(raw(road.turns.first), ahead)
        own += add_part(posterior, context, road.options.slope_share, summed, edge, share)
        tail, linear = posterior.rows[edge][width:], np.float64(dot(posterior.rows[edge], weights[0]))
        if len(elapsed_s):
            linear += _change_after(tail, settings, weights, elapsed_s[part])
        mean, kind = share * _finished(tail, settings, linear), turn_after(road, edges, part)
        if kind:
            mean += max(dot(road.turn_rows[kind], weights[0]), 0.0)
            add_scaled(summed, 1.0, road.turn_rows[kind])
        if running or part == len(edges) - 1:
            of_mean, of_round = total_variances(posterior, context, summed, head)
            total = scale_of(context) ** 2 * posterior.state[WIDENING] * (own + of_mean + of_round)
        values[part] = total if running else mean
    return total


@lean_kernel
def fill_moments(
    road: RoadState, context: Floats, weights: Array, edges: Ints, scratch: Floats, moments: Floats
) -> None:
    """Rows of: each edge's mean cost, the variance of that, and the variance of a sample around it."""
    posterior, width, squared = road.posterior, road.posterior.effects.shape[1], scale_of(context) ** 2
    for part, edge in enumerate(edges):
        row, noise = posterior.rows[edge], noise_variance(posterior, edge)
        scratch[0, :] = 0.0
        own = add_part(posterior, context, road.options.slope_share, scratch[0], edge, 1.0)
        of_mean, of_round = total_variances(posterior, context, scratch[0], scratch[1][:width])
        moments[0, part] = _finished(row[width:], context[SETTINGS], np.float64(dot(row, weights[0])))
        moments[1, part], moments[2, part] = squared * (own - noise + of_mean), squared * (noise + of_round)
