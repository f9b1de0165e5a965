"""Lower bounds on what is left of a trip, which steer the A* search (Strasser and Zeitz, 2021).

The hierarchy gives exact distances under the costs of some earlier request, the *reference*. A search's own
weights differ by its vehicle, weather, hour and draw. So it compares the two on a sample of turns, the
*witnesses*, and scales the reference until it lies under all of them.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.draws import MEAN
from waylore.energy.turns import N_MANOEUVRES, U_TURN
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.routing.edge_costs import Draws, EdgeCosts, at_departure, has_events, in_traffic, usual
from waylore.routing.turn_graph import TurnGraph, turn_origins
from waylore.search.hierarchy import Hierarchy
from waylore.search.metric import Metric, customise_bounds

N_WITNESSES = 64
_PRICES = (0.3, 0.9)
"""Prices of time with metrics of their own, in units of the mean amount per second."""
_ROUGH = 1.03
"""How much a rough search overrates what is left."""
_KNOT_S = 1800.0
_DRAW_RANK = 20
"""A draw is scaled to its twentieth lowest witness: over a route, the luck of single edges evens out."""


class CostBound(NamedTuple):
    """The metric's columns are the amount, the amount plus time at two `prices`, and the time."""

    metric: Metric
    prices: Floats
    reference: Floats
    """Rows of each edge's amount and seconds."""
    witness_edge: Ints
    witness_kind: Ints
    witness_reference: Floats


class Witnesses(NamedTuple):
    """What the witnesses cost in the search at hand. `question` says for which search, and for when."""

    question: Floats
    amount: Floats
    seconds: Floats
    ratios: Floats


def make_witnesses() -> Witnesses:
    return Witnesses(*np.zeros((4, 2 * N_WITNESSES)))


def make_bound(hierarchy: Hierarchy, graph: TurnGraph, costs: EdgeCosts, usable: Bools) -> CostBound:
    reference, edge = at_departure(costs, True), graph.edge[turn_origins(graph)]
    turns = reference[edge] + np.column_stack([costs.turn_amount, costs.turn_s])[graph.kind]
    is_plain = usable[edge] & (graph.kind % N_MANOEUVRES != U_TURN)
    # Routes spend most of their length on the few fast roads, so those get more witnesses.
    length_m = costs.length_m[edge]
    importance = np.cumsum(is_plain * length_m * (length_m / turns[:, 1]) ** 2)
    witnesses = np.searchsorted(importance, (np.arange(N_WITNESSES) + 0.5) / N_WITNESSES * importance[-1])
    live = np.flatnonzero(np.isin(edge, costs.timetable.traffic.edge[costs.timetable.traffic.speed_kph > 0]))
    witnesses = np.append(witnesses, live[:: len(live) // (N_WITNESSES // 4) + 1])
    amount, seconds = turns[witnesses].sum(axis=0)
    prices = np.array(_PRICES) * max(amount / seconds, 1e-9)
    # No matrix product: after one, BLAS keeps its other threads spinning for longer than all of this takes.
    amounts, times = turns.T
    columns = amounts, *(amounts + price * times for price in prices), times
    weights = np.stack(columns, axis=1, dtype=np.float32)
    weights[~usable[edge]] = np.inf
    return CostBound(
        metric=customise_bounds(hierarchy, weights),
        prices=prices,
        reference=reference,
        witness_edge=edge[witnesses].astype(np.int64),
        witness_kind=graph.kind[witnesses].astype(np.int64),
        witness_reference=turns[witnesses],
    )


@inlined
def left_on_edge(bound: CostBound, edge: int, share: float, row: Floats) -> None:
    """What a share of an edge costs in each column."""
    amount, seconds = share * bound.reference[edge, 0], share * bound.reference[edge, 1]
    row[0], row[3] = amount, seconds
    row[1], row[2] = amount + bound.prices[0] * seconds, amount + bound.prices[1] * seconds


@lean_kernel
def hear_witnesses(
    bound: CostBound,
    costs: EdgeCosts,
    draws: Draws,
    wants_amount: bool,
    from_s: float,
    span_s: float,
    witnesses: Witnesses,
) -> None:
    """Note the least that each witness takes, with its turn, while the leg is driven."""
    n_knots = 2 + int(span_s / _KNOT_S) if costs.clock.is_set else 1
    for witness in range(len(bound.witness_edge)):
        edge, kind = bound.witness_edge[witness], bound.witness_kind[witness]
        least_amount = least_s = np.inf
        for knot in range(n_knots):
            at_s = from_s + span_s * knot / max(n_knots - 1, 1)
            amount, seconds = usual(costs, draws, edge, at_s, wants_amount)
            if has_events(costs, edge):
                amount, seconds = in_traffic(costs, edge, 1.0, at_s, amount, seconds)
            least_amount, least_s = min(least_amount, amount), min(least_s, seconds)
        witnesses.amount[witness] = least_amount + costs.turn_amount[kind]
        witnesses.seconds[witness] = least_s + costs.turn_s[kind]


@lean_kernel
def fit_bound(
    bound: CostBound, witnesses: Witnesses, per_amount: float, per_s: float, draws: Draws, is_rough: bool
) -> tuple[float, float, float, float, float]:
    """The factor for each column, and then how near the bound comes to the true weights, up to 1."""
    count, reference, ratios = len(bound.witness_edge), bound.witness_reference, witnesses.ratios
    aa = at = tt = a1 = t1 = 0.0
    for witness in range(count):
        ratios[witness] = weight = per_amount * witnesses.amount[witness] + per_s * witnesses.seconds[witness]
        if weight > 0:
            a, t = reference[witness, 0] / weight, reference[witness, 1] / weight
            aa, at, tt, a1, t1 = aa + a * a, at + a * t, tt + t * t, a1 + a, t1 + t

    # Least squares finds the mix: a heater, for one, adds to the loss in proportion to the time.
    alpha, beta, determinant = per_amount, per_s, aa * tt - at * at
    if determinant > 1e-6 * aa * tt:
        fitted = (a1 * tt - t1 * at) / determinant, (t1 * aa - a1 * at) / determinant
        alpha, beta = fitted if min(fitted) >= 0 else (1.0, 0.0) if fitted[0] > 0 else (0.0, 1.0)
    total = fitted_total = 0.0
    for witness in range(count):
        mix = alpha * reference[witness, 0] + beta * reference[witness, 1]
        total, fitted_total = total + ratios[witness], fitted_total + mix
        ratios[witness] = ratios[witness] / mix if mix > 0 else np.inf
    scale = np.inf
    for _ in range(1 if draws.amount.kind == draws.time.kind == MEAN else _DRAW_RANK):
        lowest = 0
        for witness in range(count):
            lowest = witness if ratios[witness] < ratios[lowest] else lowest
        scale, ratios[lowest] = ratios[lowest], np.inf
    if not scale < np.inf:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    tightness = scale * fitted_total / total
    scale = _ROUGH * total / fitted_total if is_rough else scale
    alpha, beta = scale * alpha, scale * beta

    # Distance is concave in the price, so the chord between two columns lies under it.
    low, high = bound.prices[0], bound.prices[1]
    if beta >= high * alpha:
        return 0.0, 0.0, alpha, beta - high * alpha, tightness
    if beta >= low * alpha:
        upper = (beta - low * alpha) / (high - low)
        return 0.0, alpha - upper, upper, 0.0, tightness
    return alpha - beta / low, beta / low, 0.0, 0.0, tightness
