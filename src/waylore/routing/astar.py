"""One leg of a trip: a forward A* over the turn graph, in which each label carries its own clock."""

from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.draws import MEAN
from waylore.energy.turns import U_TURN
from waylore.kernels.branchless import signed, unsigned
from waylore.kernels.compiled import inlined, lean_kernel, lean_threaded_kernel
from waylore.kernels.vectorised import raw
from waylore.routing.edge_costs import (
    MEMO_COLUMNS,
    Draws,
    EdgeCosts,
    has_events,
    in_traffic,
    is_shut,
    prepare,
    remembered,
    usual,
)
from waylore.routing.lower_bound import (
    CostBound,
    Witnesses,
    fit_bound,
    hear_witnesses,
    left_on_edge,
    make_witnesses,
)
from waylore.routing.timetable import is_forbidden
from waylore.routing.turn_graph import TurnGraph, fraction_along, list_ends, room_for_ends
from waylore.search.ends import BACKWARD, FORWARD, Spot
from waylore.search.heap import pop, push
from waylore.search.potentials import Potentials, aim, potential

WEIGHT, ELAPSED_S, AMOUNT, EDGE, CAME_FROM, ENTER, LEAVE, FIRST, STOP = range(9)
"""Columns of an arrival: its sums since the trip's start, the edge that it arrives on, the arrival of the leg
before that it set out from, how far along its first and last edge it enters and leaves, and its edges' span.
A label has the first three, as they are when its edge is entered."""
ANY_EDGE = -1
OUT_OF_ROOM = -1
SAME_FRACTION = 1e-9
REVERSING_M = 2000.0
"""A vehicle reverses in the street at a stop only if that saves driving this far."""
_HORIZON = 1.5
"""A leg is taken to last at most this many times the reference's quickest."""
_LONG_S = 3600.0
"""A draw for a longer leg is searched roughly: ten times as fast, for half a percent of its drawn cost."""


class LegQuery(NamedTuple):
    origin: Spot
    destination: Spot
    per_amount: float
    per_s: float
    is_rough: bool
    """Whether to overrate what is left. That takes far less work, and may just miss the best."""
    limit: float
    stamp: int
    mass_kg: float
    may_reverse: bool
    goes_on: bool
    """Whether another leg follows, for which it matters which way the vehicle faces."""


class LegSpace(NamedTuple):
    """One thread's room for a search."""

    best: Floats
    """Per vertex, the least weight so far. Infinite between searches."""
    is_end: Bools
    labels: Floats
    links: Array
    """Per label, its vertex and the label before. A start has `-1 - row` of the arrival that it follows."""
    keys: Floats
    queue: Array
    vertices: Ints
    fractions: Floats
    """Row 0 for the starts, and row 1 for the ends."""
    left: Floats
    memo: Floats
    witnesses: Witnesses
    arrivals: Floats
    edges: Ints


def make_space(graph: TurnGraph) -> LegSpace:
    n_ends = room_for_ends(graph)
    # Without potentials no vertex is settled twice. Pages that are never written cost no memory.
    room = 2 * len(graph.onto) + 2 * n_ends * (1 + int(np.diff(graph.first).max(initial=0))) + 1
    return LegSpace(
        best=np.full(len(graph.edge), np.inf),
        is_end=np.zeros(len(graph.edge), dtype=np.bool_),
        labels=np.empty((room, AMOUNT + 1)),
        links=np.empty((room, 2), dtype=np.int32),
        keys=np.empty(room + 1),
        queue=np.empty(room + 1, dtype=np.int32),
        vertices=np.empty((2, 2 * n_ends), dtype=np.int64),
        fractions=np.empty((2, 2 * n_ends)),
        left=np.empty((n_ends, 4)),
        memo=np.zeros((len(graph.reverse), MEMO_COLUMNS)),
        witnesses=make_witnesses(),
        arrivals=np.empty((n_ends, STOP + 1)),
        edges=np.empty(len(graph.edge) + n_ends * min(len(graph.edge) + 1, 20_000), dtype=np.int64),
    )


@inlined
def _write(space: LegSpace, label: int, vertex: int, previous: int, sums: tuple[float, float, float]) -> None:
    labels, links = raw(space.labels), raw(space.links)
    labels[3 * label + WEIGHT], labels[3 * label + ELAPSED_S], labels[3 * label + AMOUNT] = sums
    links[2 * label], links[2 * label + 1] = vertex, previous


@lean_kernel
def _set_out(
    graph: TurnGraph, space: LegSpace, costs: EdgeCosts, draws: Draws, query: LegQuery, before: Floats
) -> int:
    """Write a label for each way to start, and return how many there are."""
    vertices, fractions, count = space.vertices[0], space.fractions[0], 0
    for row in range(len(before)):
        edge, first = int(before[row, EDGE]), count
        weight, at_s, so_far = before[row, WEIGHT], before[row, ELAPSED_S], before[row, AMOUNT]
        if edge == ANY_EDGE:
            count = list_ends(graph, FORWARD, query.origin, vertices, fractions)
        else:
            vertices[count] = graph.start_vertex[edge]
            fractions[count] = fraction_along(graph, query.origin, edge, 1.0)
            count += 1
        for label in range(first, count):
            _write(space, label, vertices[label], -1 - row, (weight, at_s, so_far))
        if query.may_reverse and edge != ANY_EDGE and graph.reverse[edge] >= 0:
            amount, seconds = usual(costs, draws, edge, at_s, query.per_amount > 0)
            weight += (query.per_amount * amount + query.per_s * seconds) * REVERSING_M / costs.length_m[edge]
            vertices[count], fractions[count] = graph.start_vertex[graph.reverse[edge]], 1 - fractions[first]
            _write(space, count, vertices[count], -1 - row, (weight, at_s, so_far))
            count += 1
    return count


@inlined
def _left(bound: CostBound, potentials: Potentials, factors: tuple[float, ...], vertex: int) -> float:
    row = potential(bound.metric, potentials, vertex)
    if row[3] == np.inf:
        return np.inf
    return float(factors[0] * row[0] + factors[1] * row[1] + factors[2] * row[2] + factors[3] * row[3])


@inlined
def _drive(
    costs: EdgeCosts, mass_kg: float, edge: int, share: float, at_s: float, whole: tuple[float, float]
) -> tuple[float, float]:
    """The amount and seconds on a share of an edge. The seconds are infinite if it is shut."""
    amount, seconds = share * whole[0], share * whole[1]
    if has_events(costs, edge) and share > 0:
        amount, seconds = in_traffic(costs, edge, share, at_s, amount, seconds)
        if is_shut(costs, mass_kg, edge, at_s, at_s + seconds):
            return 0.0, np.inf
    return amount, seconds


@lean_kernel
def _collect(graph: TurnGraph, space: LegSpace, n_ends: int) -> int:
    """Move the ends that were reached to the front, each with its edges. `STOP` holds its last label."""
    arrivals, count, n_edges = space.arrivals, 0, 0
    for end in range(n_ends):
        if arrivals[end, WEIGHT] < np.inf:
            label = last = int(arrivals[end, STOP])
            length = 1
            while space.links[label, 1] >= 0:
                label, length = space.links[label, 1], length + 1
            if n_edges + length > len(space.edges):
                return OUT_OF_ROOM
            for column in range(AMOUNT + 1):
                arrivals[count, column] = arrivals[end, column]
            arrivals[count, EDGE], arrivals[count, CAME_FROM] = (
                graph.edge[space.links[last, 0]],
                -1 - space.links[label, 1],
            )
            arrivals[count, ENTER], arrivals[count, LEAVE] = (
                space.fractions[0, label],
                space.fractions[1, end],
            )
            arrivals[count, FIRST], arrivals[count, STOP] = n_edges, n_edges + length
            for index in range(n_edges + length - 1, n_edges - 1, -1):
                space.edges[index], last = graph.edge[space.links[last, 0]], space.links[last, 1]
            count, n_edges = count + 1, n_edges + length
    return count


@lean_threaded_kernel
def search_leg(
    graph: TurnGraph,
    space: LegSpace,
    bound: CostBound | None,
    potentials: Any,
    costs: EdgeCosts,
    draws: Draws,
    usable: Bools,
    query: LegQuery,
    before: Floats,
    is_aimed: bool,
) -> tuple[int, int, float]:
    """Fill `space.arrivals`, going on from the arrivals `before`. Without a bound, this is Dijkstra's search.

    `is_aimed` says that the potentials are still those of this bound and destination.
    Returns the number of arrivals, the number of labels, and how tight the bound was.
    """
    per_amount, per_s, mass_kg = query.per_amount, query.per_s, query.mass_kg
    ends, leaves, arrivals = space.vertices[1], space.fractions[1], space.arrivals
    labels, links, best = raw(space.labels), raw(space.links), raw(space.best)
    first, onto, kinds = raw(graph.first), raw(graph.onto), raw(graph.kind)
    prepare(costs, draws)
    n_ends = list_ends(graph, BACKWARD, query.destination, ends, leaves)
    for end in range(n_ends):
        space.is_end[ends[end]], arrivals[end, WEIGHT] = True, np.inf
    size, n_starts = 0, _set_out(graph, space, costs, draws, query, before)
    for label in range(n_starts):
        size = push(space.keys, space.queue, size, labels[3 * label + WEIGHT], label)

    factors = (0.0, 0.0, 0.0, 0.0, 0.0)
    if bound is not None:
        if not is_aimed:
            for end in range(n_ends):
                left_on_edge(bound, graph.edge[ends[end]], leaves[end], space.left[end])
            aim(bound.metric, potentials, ends[:n_ends], space.left)
        span_s = np.inf
        for label in range(n_starts):
            span_s = min(span_s, _left(bound, potentials, (0.0, 0.0, 0.0, _HORIZON, 0.0), links[2 * label]))
        from_s, span_s = before[0, ELAPSED_S], span_s if span_s < np.inf else 0.0
        heard, question = space.witnesses.question, (float(query.stamp), from_s, span_s)
        if not is_aimed or (heard[0], heard[1], heard[2]) != question:
            hear_witnesses(bound, costs, draws, per_amount > 0, from_s, span_s, space.witnesses)
            heard[0], heard[1], heard[2] = question
        is_long_draw = span_s > _HORIZON * _LONG_S and not draws.amount.kind == draws.time.kind == MEAN
        factors = fit_bound(bound, space.witnesses, per_amount, per_s, draws, query.is_rough or is_long_draw)

    n_labels, limit, is_full = n_starts, query.limit, False
    while size and space.keys[0] < limit and not is_full:
        label = signed(space.queue[0])
        size = pop(space.keys, space.queue, size)
        vertex, weight, at_s = (
            signed(links[2 * label]),
            labels[3 * label + WEIGHT],
            labels[3 * label + ELAPSED_S],
        )
        edge, enter = signed(raw(graph.edge)[vertex]), space.fractions[0, label] if label < n_starts else 0.0
        if (label >= n_starts and weight > best[vertex]) or not (usable[unsigned(edge)] or enter == 1):
            continue
        whole = remembered(space.memo, query.stamp, costs, draws, edge, at_s, per_amount > 0)
        so_far = labels[3 * label + AMOUNT]

        for end in range(n_ends if space.is_end[unsigned(vertex)] else 0):
            if ends[end] == vertex and leaves[end] >= enter - SAME_FRACTION:
                amount, seconds = _drive(costs, mass_kg, edge, max(leaves[end] - enter, 0.0), at_s, whole)
                total = weight + per_amount * amount + per_s * seconds
                if seconds < np.inf and total < min(arrivals[end, WEIGHT], query.limit):
                    arrivals[end, WEIGHT], arrivals[end, ELAPSED_S] = total, at_s + seconds
                    arrivals[end, AMOUNT], arrivals[end, STOP] = so_far + amount, label
                    # Facing the other way saves at most this edge there and back, and turning round.
                    turning = per_amount * (2 * whole[0] + costs.turn_amount[U_TURN])
                    turning += per_s * (2 * whole[1] + costs.turn_s[U_TURN])
                    limit = min(limit, total + turning * query.goes_on)

        amount, seconds = _drive(costs, mass_kg, edge, 1 - enter, at_s, whole)
        if seconds == np.inf:
            continue
        weight, at_s, so_far = weight + per_amount * amount + per_s * seconds, at_s + seconds, so_far + amount
        # A vehicle that stands at a junction prefers the easy turn, but has no speed to lose in it.
        is_moving, is_timed = enter < 1, has_events(costs, edge)
        for turn in range(signed(first[vertex]), signed(first[vertex + 1])):
            there, amount, seconds = (
                signed(onto[turn]),
                costs.turn_amount[kinds[turn]],
                costs.turn_s[kinds[turn]],
            )
            total = weight + per_amount * amount + per_s * seconds
            if not total < best[there]:
                continue
            if is_timed and is_forbidden(
                costs.timetable, costs.clock, mass_kg, edge, signed(graph.edge[there]), at_s
            ):
                continue
            key = total
            if bound is not None:
                key += _left(bound, potentials, factors, there)
            is_full |= n_labels == len(space.labels)
            if key < limit and not is_full:
                best[there] = total
                _write(
                    space,
                    n_labels,
                    there,
                    label,
                    (total, at_s + is_moving * seconds, so_far + is_moving * amount),
                )
                size, n_labels = push(space.keys, space.queue, size, key, n_labels), n_labels + 1

    for label in range(n_labels):
        best[links[2 * label]] = np.inf
    for end in range(n_ends):
        space.is_end[ends[end]] = False
    return OUT_OF_ROOM if is_full else _collect(graph, space, n_ends), n_labels, factors[4]
