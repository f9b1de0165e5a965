"""A* over labels: the trip of least cost that keeps its margin above the reserve, with stops if needed."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.cancellation import cancel_flag, check_cancelled
from waylore.charging.bounds import Bounds
from waylore.charging.curve import CELLS
from waylore.charging.labels import (
    COST,
    ENERGY,
    LEAST,
    LOSS,
    ORIGIN,
    ROOM,
    ROOM_MARGIN,
    SOURCE,
    VARIANCE,
    Battery,
    Sources,
    begin,
    bend,
    clock,
    dominates,
    drive,
    least_total,
    sd_wh,
    top_wh,
)
from waylore.charging.risk import LEAST_TOP_UP
from waylore.charging.trip_graph import TripGraph
from waylore.kernels.compiled import lean_kernel, threaded_kernel
from waylore.search.heap import pop, push

EXACT_LABELS = 10_000
"""The search is exact until it has settled this many labels. Each time that it settles as many again, a
label may be beaten by one that is worse by a further share of its loss, and labels far along the way are
preferred by a further share of the cost behind them."""
_ROUGH_LOSS, _ROUGH_COST = 0.002, 0.01
_MAX_LABELS = 4_000_000
_PARENT, _ARC, _LEG, _NEXT = range(4)


class _Store(NamedTuple):
    labels: Floats
    links: Array
    settled: Array
    """Per leg and vertex, the newest settled label. `_NEXT` leads to the older ones, and 0 ends the list."""
    keys: Floats
    queue: Array
    levels_wh: Floats
    is_cancelled: Bools


@lean_kernel
def _departures(store: _Store, label: int, station: int, sources: Sources, battery: Battery) -> int:
    """List the charges worth leaving the last source with, if `station` is next. Return their number."""
    source, least_wh = int(store.labels[label, SOURCE]), store.labels[label, LEAST]
    most_wh = min(top_wh(battery, source), store.labels[label, ROOM])
    store.levels_wh[0], store.levels_wh[1] = least_wh, most_wh
    if most_wh <= least_wh:
        return 1
    count = 2
    for border in range(1, CELLS):
        level_wh = border * battery.full_wh / CELLS
        if least_wh < level_wh < most_wh and bend(sources, source, border) > 1e-6:
            store.levels_wh[count], count = level_wh, count + 1
        level_wh += store.labels[label, ENERGY]
        if least_wh < level_wh < most_wh and bend(sources, station, border) < -1e-6:
            store.levels_wh[count], count = level_wh, count + 1
    return count


@lean_kernel
def _is_beaten(
    store: _Store, label: int, leg: int, vertex: int, sources: Sources, battery: Battery, rough: float
) -> bool:
    """`rough` is the share of the label's own sums that an older label may be worse by."""
    older = store.settled[leg, vertex]
    slack_wh = 1e-6 + rough * store.labels[label, LOSS]
    slack = 1e-7 + slack_wh * min(sources.pace[int(store.labels[label, SOURCE])], 1.0)
    while older:
        if dominates(store.labels, older, label, sources, battery, slack, slack_wh):
            return True
        older = store.links[older, _NEXT]
    return False


@threaded_kernel
def _last_label(
    graph: TripGraph, arc_cost: Floats, bounds: Bounds, sources: Sources, battery: Battery, store: _Store
) -> int:
    """The label that ends the trip, or 0."""
    return _search(graph, arc_cost, bounds, sources, battery, store)


@lean_kernel
def _search(
    graph: TripGraph, arc_cost: Floats, bounds: Bounds, sources: Sources, battery: Battery, store: _Store
) -> int:
    labels, links = store.labels, store.links
    n_legs = len(store.settled) - 1
    end, whole_cost = graph.origin, bounds.onward[0, graph.origin]
    while graph.place[end] < n_legs:
        end += 1
    begin(labels, 1, ORIGIN, 0.0, battery.least_start_wh, battery.full_wh)
    links[1, _PARENT], links[1, _ARC], links[1, _LEG] = 0, -1, 0
    size, free, n_settled = push(store.keys, store.queue, 0, 0.0, 1), 2, 0
    # Row 0 is scratch space for the label at an arc's head.
    while size and not store.is_cancelled[0]:
        label = store.queue[0]
        size = pop(store.keys, store.queue, size)
        vertex = graph.head[links[label, _ARC]] if label > 1 else graph.origin
        if links[label, _LEG] == n_legs:
            return int(label)
        haste = max(n_settled / EXACT_LABELS - 1, 0.0)
        rough = _ROUGH_LOSS * haste
        if _is_beaten(store, label, links[label, _LEG], vertex, sources, battery, rough):
            continue
        links[label, _NEXT] = store.settled[links[label, _LEG], vertex]
        store.settled[links[label, _LEG], vertex] = label
        n_settled += 1
        source = int(labels[label, SOURCE])
        for arc in range(graph.first[vertex], graph.first[vertex + 1]):
            there, leg = graph.head[arc], links[label, _LEG]
            station = graph.place[there] - n_legs
            if graph.place[there] == leg + 1:
                leg += 1
            elif there >= graph.origin and not 0 < station < len(sources.wait):
                continue
            if not drive(labels, label, 0, graph, arc, battery):
                continue
            labels[0, COST] += arc_cost[arc]
            for choice in range(_departures(store, 0, station, sources, battery) if station > 0 else 1):
                if station > 0:
                    left_wh = store.levels_wh[choice]
                    charge_wh = min(left_wh, labels[0, ROOM]) - labels[0, ENERGY]
                    cost = labels[0, COST] + clock(sources, battery, source, left_wh) + sources.wait[station]
                    cost -= clock(sources, battery, station, charge_wh)
                    charge_wh += LEAST_TOP_UP * sd_wh(battery, labels[0, LOSS], labels[0, VARIANCE])
                    begin(labels, free, station, cost, min(charge_wh, battery.full_wh), battery.full_wh)
                else:
                    for column in range(labels.shape[1]):
                        labels[free, column] = labels[0, column]
                climb_wh = graph.lift_wh[end] - graph.lift_wh[there]
                total = least_total(labels, free, leg, there, climb_wh, bounds, sources, battery)
                if total < np.inf and not _is_beaten(store, free, leg, there, sources, battery, rough):
                    links[free, _PARENT], links[free, _ARC], links[free, _LEG] = label, arc, leg
                    total -= _ROUGH_COST * haste * (whole_cost - bounds.onward[leg, there])
                    size, free = push(store.keys, store.queue, size, total, free), free + 1
                    if free == len(labels):
                        return 0
    return 0


def cheapest_trip(
    graph: TripGraph, arc_cost: Floats, bounds: Bounds, sources: Sources, battery: Battery
) -> tuple[Ints, float] | None:
    """The arcs of the best trip and its cost, or None. Each station among the arcs' heads is a stop."""
    # Pages that are never written cost nothing, so a small search pays for few of these rows.
    store = _Store(
        labels=np.empty((_MAX_LABELS, ROOM_MARGIN + 1)),
        links=np.empty((_MAX_LABELS, 4), dtype=np.int32),
        settled=np.zeros(bounds.onward.shape, dtype=np.int32),
        keys=np.empty(_MAX_LABELS),
        queue=np.empty(_MAX_LABELS, dtype=np.int32),
        levels_wh=np.empty(2 * CELLS),
        is_cancelled=cancel_flag(),
    )
    last = label = _last_label(graph, arc_cost, bounds, sources, battery, store)
    check_cancelled()
    arcs = []
    while label > 1:
        arcs.append(store.links[label, _ARC])
        label = store.links[label, _PARENT]
    if not arcs:
        return None
    cost = least_total(
        store.labels, last, len(bounds.onward) - 1, graph.head[arcs[0]], 0.0, bounds, sources, battery
    )
    return np.array(arcs[::-1], dtype=np.int64), cost
