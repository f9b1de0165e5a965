"""What holds on a road only at certain times: the map's timed rules, closures, and live speeds."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.roads.network import QUARTERS_PER_WEEK, Network
from waylore.routing.traffic import Traffic

WHOLE_EDGE = -1
QUARTER_S = 900


class Timetable(NamedTuple):
    """Both tables are sorted by edge."""

    is_listed: Bools
    """Per edge, whether either table has a row for it."""
    rule_edge: Ints
    rule_onto: Ints
    """The edge that may not be turned onto, or `WHOLE_EDGE`."""
    rule_over_kg: Floats
    rule_hours: Bools
    traffic: Traffic

    @property
    def has_rows(self) -> bool:
        return bool(len(self.rule_edge) or len(self.traffic.edge))


class Clock(NamedTuple):
    """A departure as Unix time, and as seconds into the local week. Without one, no timetable applies."""

    is_set: bool = False
    unix_s: float = 0.0
    week_s: float = 0.0


def clock_at(departure: datetime | None) -> Clock:
    if departure is None:
        return Clock()
    minutes = (departure.weekday() * 24 + departure.hour) * 60 + departure.minute
    return Clock(True, departure.timestamp(), 60.0 * minutes + departure.second + departure.microsecond / 1e6)


def make_timetable(network: Network, traffic: Traffic, lifted: Bools | bool = False) -> Timetable:
    """Without the timed rules that are `lifted`."""
    kept = np.flatnonzero(~(network.weight_zone_rules | lifted))
    first, is_turn = network.timed_start[kept], np.diff(network.timed_start)[kept] > 1
    edge = network.timed_edges[first]
    onto = np.where(is_turn, network.timed_edges[first + is_turn], WHOLE_EDGE)
    is_listed = np.zeros(network.n_edges, dtype=np.bool_)
    is_listed[edge] = is_listed[traffic.edge] = True
    rules, rows = np.argsort(edge), np.argsort(traffic.edge)
    by_edge = Traffic._make(column[rows] for column in traffic)
    over_kg, hours = network.timed_over_kg[kept[rules]], network.timed_hours[kept[rules]]
    return Timetable(is_listed, edge[rules], onto[rules], over_kg, hours, by_edge)


@inlined
def _rows_of(edges: Ints, edge: int) -> tuple[int, int]:
    # Not np.searchsorted: loading a kernel that uses it imports scipy.linalg, a sixth of a command's time.
    first, last = 0, len(edges)
    while first < last:
        middle = (first + last) // 2
        first, last = (middle + 1, last) if edges[middle] < edge else (first, middle)
    while last < len(edges) and edges[last] == edge:
        last += 1
    return first, last


@lean_kernel
def is_forbidden(
    timetable: Timetable, clock: Clock, mass_kg: float, edge: int, onto: int, at_s: float
) -> bool:
    """Whether a timed rule bars the edge, or the turn from it, this long after the departure."""
    first, last = _rows_of(timetable.rule_edge, edge)
    quarter = int((clock.week_s + at_s) // QUARTER_S) % QUARTERS_PER_WEEK
    for rule in range(first, last):
        binds = timetable.rule_onto[rule] == onto and mass_kg > timetable.rule_over_kg[rule]
        if binds and timetable.rule_hours[rule, quarter]:
            return True
    return False


@lean_kernel
def is_closed(traffic: Traffic, edge: int, from_s: float, until_s: float) -> bool:
    """Whether a closure touches this span of Unix time."""
    first, last = _rows_of(traffic.edge, edge)
    for row in range(first, last):
        if traffic.speed_kph[row] == 0 and traffic.start_s[row] <= until_s and from_s < traffic.end_s[row]:
            return True
    return False


@lean_kernel
def live_seconds(
    traffic: Traffic, edge: int, length_m: float, usual_s: float, top_speed_kph: float, from_s: float
) -> float:
    """The time to drive a length of the edge, at each moment at the speed that holds then.

    So a vehicle that enters as a jam clears never overtakes one that entered before.
    """
    first, last = _rows_of(traffic.edge, edge)
    taken_s, left, now_s = 0.0, 1.0, from_s
    while True:
        speed_kph = change_s = np.inf
        for row in range(first, last):
            if traffic.speed_kph[row] > 0 and now_s < traffic.end_s[row]:
                if traffic.start_s[row] <= now_s:
                    speed_kph, change_s = (
                        min(speed_kph, traffic.speed_kph[row]),
                        min(change_s, traffic.end_s[row]),
                    )
                else:
                    change_s = min(change_s, traffic.start_s[row])
        whole_s = usual_s if speed_kph == np.inf else 3.6 * length_m / min(speed_kph, top_speed_kph)
        if left * whole_s <= change_s - now_s:
            return float(taken_s + left * whole_s)
        taken_s, left, now_s = taken_s + change_s - now_s, left - (change_s - now_s) / whole_s, change_s
