"""Labels of the charging search: a path so far, with the charge at its last station still open.

The idea is that of Baum, Dibbelt, Gemsa, Wagner and Zündorf (2015). How much to charge is settled only at
the next station or at the end, so a label is a function from the charge here to the cost of having it.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.charging.bounds import Bounds
from waylore.charging.curve import CELLS
from waylore.charging.trip_graph import (
    ARC_LOSS,
    ARC_VARIANCE,
    DIP,
    DIP_SHARE,
    PEAK,
    PEAK_SHARE,
    SWING,
    TripGraph,
)
from waylore.kernels.compiled import inlined, lean_kernel

SOURCE, COST, LEAST, ROOM, ENERGY, LOSS, VARIANCE, MARGIN, ROOM_MARGIN = range(9)
"""Columns of a label. Leaving the last source with charge d, the cost is COST plus its clock at d.
The path needs d of at least LEAST, and a descent wastes what lies above ROOM. ENERGY, LOSS and VARIANCE
are sums since the source. MARGIN is the energy held back for their error, and ROOM_MARGIN is what it was
at the foot of that descent, where a full battery wipes out the error so far."""
ORIGIN = 0
"""Source 0 is the origin, and source 1 + i is station i."""


class Sources(NamedTuple):
    """The places where charge comes from."""

    clocks: Floats
    """The cost from an empty battery to each border between cells."""
    pace: Floats
    """The least cost of a Wh."""
    wait: Floats


class Battery(NamedTuple):
    full_wh: float
    reserve_wh: float
    arrival_wh: float
    least_start_wh: float
    most_start_wh: float
    first_score: float
    later_score: float
    """The margins before and after the first stop, in deviations."""
    shared_error: float
    """The deviation that a whole stretch has in common, as a share of its loss."""


@inlined
def clock(sources: Sources, battery: Battery, source: int, charge_wh: float) -> float:
    place = charge_wh / battery.full_wh * CELLS
    cell = min(max(int(place), 0), CELLS - 1)
    below = sources.clocks[source, cell]
    return float(below + (place - cell) * (sources.clocks[source, cell + 1] - below))


@inlined
def bend(sources: Sources, source: int, border: int) -> float:
    """Above zero where charging gets slower, and below where it gets quicker."""
    clocks = sources.clocks
    return float(clocks[source, border + 1] - 2 * clocks[source, border] + clocks[source, border - 1])


@inlined
def top_wh(battery: Battery, source: int) -> float:
    return battery.most_start_wh if source == ORIGIN else battery.full_wh


@inlined
def sd_wh(battery: Battery, loss_wh: float, variance: float) -> float:
    return float(np.sqrt((battery.shared_error * loss_wh) ** 2 + variance))


@inlined
def _margin_wh(battery: Battery, source: int, loss_wh: float, variance: float) -> float:
    score = battery.first_score if source == ORIGIN else battery.later_score
    return score * sd_wh(battery, loss_wh, variance)


@inlined
def _most_left_wh(labels: Floats, label: int, climb_wh: float, margin_wh: float) -> float:
    """What a battery that was full on the way holds after `climb_wh` more, less the margin since."""
    since_wh = np.sqrt(max(margin_wh**2 - labels[label, ROOM_MARGIN] ** 2, 0.0))
    return float(labels[label, ROOM] - labels[label, ENERGY] - climb_wh - since_wh)


@inlined
def begin(labels: Floats, label: int, source: int, cost: float, charge_wh: float, full_wh: float) -> None:
    """Write the label of a vehicle that will leave a source with at least this charge."""
    labels[label, SOURCE], labels[label, COST] = source, cost
    labels[label, LEAST], labels[label, ROOM] = charge_wh, full_wh
    for column in range(ENERGY, ROOM_MARGIN + 1):
        labels[label, column] = 0.0


@inlined
def _margin_on_arc(
    labels: Floats, old: int, arc_wh: Floats, arc: int, share: float, battery: Battery
) -> float:
    loss_wh = labels[old, LOSS] + share * arc_wh[arc, ARC_LOSS]
    variance = labels[old, VARIANCE] + share * arc_wh[arc, ARC_VARIANCE]
    return _margin_wh(battery, int(labels[old, SOURCE]), loss_wh, variance)


@lean_kernel
def drive(labels: Floats, old: int, new: int, graph: TripGraph, arc: int, battery: Battery) -> bool:
    """Write the label at the arc's head, but for the arc's cost. False if no charge keeps the reserve."""
    for column in range(labels.shape[1]):
        labels[new, column] = labels[old, column]
    if (
        graph.share[arc] == graph.arc_wh[arc, ARC_LOSS] == 0
    ):  # So a vehicle under its reserve can charge here.
        return True
    arc_wh, used_wh, reserve_wh = graph.arc_wh, labels[old, ENERGY], battery.reserve_wh
    labels[new, LOSS] += arc_wh[arc, ARC_LOSS]
    labels[new, VARIANCE] += arc_wh[arc, ARC_VARIANCE]
    labels[new, ENERGY] += (
        arc_wh[arc, ARC_LOSS] + graph.lift_wh[graph.head[arc]] - graph.lift_wh[graph.tail[arc]]
    )
    labels[new, MARGIN] = _margin_on_arc(labels, old, arc_wh, arc, 1.0, battery)
    if battery.full_wh + used_wh + arc_wh[arc, DIP] < labels[old, ROOM]:
        labels[new, ROOM] = battery.full_wh + used_wh + arc_wh[arc, DIP]
        labels[new, ROOM_MARGIN] = _margin_on_arc(labels, old, arc_wh, arc, arc_wh[arc, DIP_SHARE], battery)
    at_peak_wh = _margin_on_arc(labels, old, arc_wh, arc, arc_wh[arc, PEAK_SHARE], battery)
    most_used_wh = max(used_wh + arc_wh[arc, PEAK] + at_peak_wh, labels[new, ENERGY] + labels[new, MARGIN])
    labels[new, LEAST] = max(labels[old, LEAST], reserve_wh + most_used_wh)
    return bool(
        labels[new, LEAST] <= top_wh(battery, int(labels[old, SOURCE]))
        and _most_left_wh(labels, old, arc_wh[arc, PEAK], at_peak_wh) >= reserve_wh
        and _most_left_wh(labels, new, 0.0, labels[new, MARGIN]) >= reserve_wh
        and battery.full_wh - arc_wh[arc, SWING] >= reserve_wh
    )


@lean_kernel
def dominates(
    labels: Floats, one: int, other: int, sources: Sources, battery: Battery, slack: float, slack_wh: float
) -> bool:
    """Whether `one` offers each charge of `other`, expected and at the margin, at no more cost."""
    mine, theirs = int(labels[one, SOURCE]), int(labels[other, SOURCE])
    extra_wh = labels[one, ENERGY] - labels[other, ENERGY] - slack_wh
    extra_wh += max(labels[one, MARGIN] - labels[other, MARGIN], 0.0)
    most_wh = min(top_wh(battery, theirs), labels[other, ROOM])
    if most_wh + extra_wh > min(top_wh(battery, mine), labels[one, ROOM]):
        return False
    level_wh, cell_wh = labels[other, LEAST], battery.full_wh / CELLS
    border = int(level_wh / cell_wh) + 1
    lead = labels[other, COST] - labels[one, COST] + slack
    while True:
        needed_wh = max(min(level_wh, most_wh) + extra_wh, labels[one, LEAST])
        if clock(sources, battery, mine, needed_wh) - clock(sources, battery, theirs, level_wh) > lead:
            return False
        if level_wh >= most_wh:
            return True
        while border < CELLS and bend(sources, theirs, border) < 1e-6:
            border += 1
        level_wh, border = min(border * cell_wh, most_wh), border + 1


@lean_kernel
def least_total(
    labels: Floats,
    label: int,
    leg: int,
    vertex: int,
    climb_wh: float,
    bounds: Bounds,
    sources: Sources,
    battery: Battery,
) -> float:
    """A lower bound on the cost of any whole trip that begins as the label does. At the end it is exact."""
    source, least_wh, room_wh = int(labels[label, SOURCE]), labels[label, LEAST], labels[label, ROOM]
    loss_wh = bounds.loss_wh[leg, vertex]
    needed_wh = battery.arrival_wh + labels[label, ENERGY] + loss_wh + climb_wh
    margin_wh = _margin_wh(battery, source, labels[label, LOSS] + loss_wh, labels[label, VARIANCE])
    safe_wh, best = needed_wh + margin_wh, np.inf
    most_left_wh = _most_left_wh(labels, label, loss_wh + climb_wh, margin_wh)
    if safe_wh <= top_wh(battery, source) and most_left_wh >= battery.arrival_wh:
        best = clock(sources, battery, source, max(least_wh, safe_wh)) + bounds.onward[leg, vertex]
    with_stop = bounds.with_stop[leg, vertex]
    if with_stop < np.inf:
        # The cost via the best station is concave in the charge taken, so a chord lies below it.
        missing_wh = max(needed_wh - min(least_wh, room_wh), 0.0)
        chord = (bounds.with_charge[leg, vertex] - with_stop) / bounds.charge_wh
        later = chord * min(missing_wh, bounds.charge_wh)
        later += bounds.least_pace * max(missing_wh - bounds.charge_wh, 0.0)
        charging = min(later, missing_wh * sources.pace[source])
        best = min(best, clock(sources, battery, source, least_wh) + with_stop + charging)
    return float(labels[label, COST] + best)
