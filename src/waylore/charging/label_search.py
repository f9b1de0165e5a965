"""A* over labels: the trip of least cost that keeps its margin above the reserve, with stops if needed."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.charging.bounds import Bounds
from waylore.charging.curve import CELLS
from waylore.charging.labels import (
    COST,
    ENERGY,
    LEAST,
    LOSS,
    MARGIN,
    ORIGIN,
    ROOM,
    SOURCE,
    VARIANCE,
    Battery,
    Sources,
    bend,
    clock,
    dominates,
    least_total,
    margin_wh,
    top_wh,
)
from waylore.charging.trip_graph import ARC_LOSS, ARC_VARIANCE, DIP, PEAK, PEAK_SHARE, SWING, TripGraph
from waylore.compiled import inlined, lean_kernel
from waylore.search.heap import pop, push

EXACT_LABELS = 10_000
"""Once this many labels are settled, labels that are nearly as good as another are dropped too."""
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


@inlined
def _begin(labels: Floats, label: int, source: int, cost: float, charge_wh: float, full_wh: float) -> None:
    labels[label, COST], labels[label, LEAST], labels[label, ROOM] = cost, charge_wh, full_wh
    labels[label, ENERGY] = labels[label, LOSS] = labels[label, VARIANCE] = labels[label, MARGIN] = 0.0
    labels[label, SOURCE] = source


@inlined
def _drive(labels: Floats, old: int, new: int, graph: TripGraph, arc: int, battery: Battery) -> bool:
    """Write the label at the arc's head, but for its cost. False if no charge would keep the reserve."""
    source, used_wh = int(labels[old, SOURCE]), labels[old, ENERGY]
    loss_wh, variance = graph.arc_wh[arc, ARC_LOSS], graph.arc_wh[arc, ARC_VARIANCE]
    labels[new, SOURCE] = source
    labels[new, LOSS], labels[new, VARIANCE] = labels[old, LOSS] + loss_wh, labels[old, VARIANCE] + variance
    labels[new, ENERGY] = used_wh + loss_wh + graph.lift_wh[graph.head[arc]] - graph.lift_wh[graph.tail[arc]]
    labels[new, MARGIN] = margin_wh(battery, source, labels[new, LOSS], labels[new, VARIANCE])
    labels[new, ROOM] = min(labels[old, ROOM], battery.full_wh + used_wh + graph.arc_wh[arc, DIP])
    labels[new, LEAST] = labels[old, LEAST]
    if graph.share[arc] == 0:  # So that a vehicle under its reserve can charge where it stands.
        return True
    share = graph.arc_wh[arc, PEAK_SHARE]
    at_peak = margin_wh(
        battery, source, labels[old, LOSS] + share * loss_wh, labels[old, VARIANCE] + share * variance
    )
    peak_wh = max(used_wh + graph.arc_wh[arc, PEAK] + at_peak, labels[new, ENERGY] + labels[new, MARGIN])
    labels[new, LEAST] = max(labels[old, LEAST], battery.reserve_wh + peak_wh)
    if battery.reserve_wh + graph.arc_wh[arc, SWING] + labels[new, MARGIN] > battery.full_wh:
        return False
    return bool(battery.reserve_wh + peak_wh <= min(top_wh(battery, source), labels[old, ROOM]))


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


@lean_kernel
def _search(
    graph: TripGraph, arc_cost: Floats, bounds: Bounds, sources: Sources, battery: Battery, store: _Store
) -> int:
    """The label that ends the trip, or 0."""
    labels, links = store.labels, store.links
    n_legs = len(store.settled) - 1
    end = graph.n_states + n_legs
    _begin(labels, 1, ORIGIN, 0.0, battery.least_start_wh, battery.full_wh)
    links[1, _PARENT], links[1, _ARC], links[1, _LEG] = 0, -1, 0
    size, free, n_settled = push(store.keys, store.queue, 0, 0.0, 1), 2, 0
    # Row 0 is scratch space for the label at an arc's head.
    while size:
        label = store.queue[0]
        size = pop(store.keys, store.queue, size)
        vertex = graph.head[links[label, _ARC]] if label > 1 else graph.n_states
        if links[label, _LEG] == n_legs:
            return int(label)
        rough = 0.0 if n_settled < EXACT_LABELS else 2e-4 * (n_settled / EXACT_LABELS) ** 2
        if _is_beaten(store, label, links[label, _LEG], vertex, sources, battery, rough):
            continue
        links[label, _NEXT] = store.settled[links[label, _LEG], vertex]
        store.settled[links[label, _LEG], vertex] = label
        n_settled += 1
        source = int(labels[label, SOURCE])
        for arc in range(graph.first[vertex], graph.first[vertex + 1]):
            there, leg = graph.head[arc], links[label, _LEG]
            station = there - end
            if there == graph.n_states + leg + 1:
                leg += 1
            elif there >= graph.n_states and not 0 < station < len(sources.wait):
                continue
            if not _drive(labels, label, 0, graph, arc, battery):
                continue
            labels[0, COST] = labels[label, COST] + arc_cost[arc]
            for choice in range(_departures(store, 0, station, sources, battery) if station > 0 else 1):
                if station > 0:
                    left_wh = store.levels_wh[choice]
                    charge_wh = min(left_wh, labels[0, ROOM]) - labels[0, ENERGY]
                    cost = labels[0, COST] + clock(sources, battery, source, left_wh) + sources.wait[station]
                    cost -= clock(sources, battery, station, charge_wh)
                    _begin(labels, free, station, cost, charge_wh, battery.full_wh)
                else:
                    for column in range(labels.shape[1]):
                        labels[free, column] = labels[0, column]
                climb_wh = graph.lift_wh[end] - graph.lift_wh[there]
                total = least_total(labels, free, leg, there, climb_wh, bounds, sources, battery)
                if total < np.inf and not _is_beaten(store, free, leg, there, sources, battery, rough):
                    links[free, _PARENT], links[free, _ARC], links[free, _LEG] = label, arc, leg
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
        labels=np.empty((_MAX_LABELS, 8)),
        links=np.empty((_MAX_LABELS, 4), dtype=np.int32),
        settled=np.zeros(bounds.onward.shape, dtype=np.int32),
        keys=np.empty(_MAX_LABELS),
        queue=np.empty(_MAX_LABELS, dtype=np.int32),
        levels_wh=np.empty(2 * CELLS),
    )
    last = label = _search(graph, arc_cost, bounds, sources, battery, store)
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
