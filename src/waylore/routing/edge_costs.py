"""A costing as kernels see it: what an edge and a turn take at a moment, and whether they are open then."""

from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.draws import MEAN, Draw
from waylore.energy.turns import Turns, kind_between
from waylore.kernels.branchless import at_least, unsigned
from waylore.kernels.compiled import inlined, lean_kernel, threaded_kernel
from waylore.routing.edge_model import AT_DEPARTURE
from waylore.routing.timetable import (
    QUARTER_S,
    WHOLE_EDGE,
    Clock,
    Timetable,
    is_closed,
    is_forbidden,
    live_seconds,
)

LEAST_LOSS_SHARE = 0.3
"""Of the expected loss. Loss is heat, so no trip gets by with next to none."""


class Pace(NamedTuple):
    """How a vehicle answers to a live speed."""

    top_speed_kph: float
    drag_wh: float
    """Per metre and squared metre per second."""
    standing_wh_per_s: float


class EdgeCosts(NamedTuple):
    """The *amount* is what a search saves beside time: the loss in Wh, or a fixed cost such as the length."""

    amounts: Any
    times: Any
    turn_amount: Floats
    turn_s: Floats
    least_s: Array
    length_m: Floats
    timetable: Timetable
    clock: Clock
    pace: Pace

    @property
    def kind(self) -> tuple[type, type]:
        return type(self.amounts), type(self.times)


class Draws(NamedTuple):
    amount: Draw
    time: Draw


@inlined
def prepare(costs: EdgeCosts, draws: Draws) -> None:
    costs.amounts.prepare(draws.amount)
    costs.times.prepare(draws.time)


@inlined
def _quarter_at(clock: Clock, at_s: float) -> tuple[int, float]:
    """The quarter of an hour, and how much of it has passed."""
    if not (clock.is_set and at_s):
        return AT_DEPARTURE, 0.0
    quarters = (clock.week_s + at_s) * (1 / QUARTER_S)
    return int(quarters), quarters - int(quarters)


@inlined
def _across(
    costs: EdgeCosts, draws: Draws, edge: int, quarter: int, wants_amount: bool
) -> tuple[float, float, float, float]:
    """The amount and the seconds as the quarter begins, and then how much each rises until it ends."""
    item, amounts = unsigned(edge), (0.0, 0.0)
    if wants_amount:
        amounts = costs.amounts.across(draws.amount, item, quarter)
    times, least_s = costs.times.across(draws.time, item, quarter), np.float64(costs.least_s[item])
    amount, seconds = at_least(amounts[0], 0.0), at_least(times[0], least_s)
    return amount, seconds, at_least(amounts[1], 0.0) - amount, at_least(times[1], least_s) - seconds


@inlined
def usual(costs: EdgeCosts, draws: Draws, edge: int, at_s: float, wants_amount: bool) -> tuple[float, float]:
    """The amount and the seconds of a whole edge, entered this long after the departure, but for traffic."""
    quarter, passed = _quarter_at(costs.clock, at_s)
    amount, seconds, more_amount, more_s = _across(costs, draws, edge, quarter, wants_amount)
    return amount + passed * more_amount, seconds + passed * more_s


MEMO_COLUMNS = 6


@inlined
def remembered(
    memo: Floats, stamp: int, costs: EdgeCosts, draws: Draws, edge: int, at_s: float, wants_amount: bool
) -> tuple[float, float]:
    """As `usual`. Searches with one `stamp` have the same costs, and so work each edge out only once."""
    (quarter, passed), row = _quarter_at(costs.clock, at_s), memo[unsigned(edge)]
    if row[4] != stamp or row[5] != quarter:
        row[0], row[1], row[2], row[3] = _across(costs, draws, edge, quarter, wants_amount)
        row[4], row[5] = stamp, quarter
    return row[0] + passed * row[2], row[1] + passed * row[3]


@inlined
def has_events(costs: EdgeCosts, edge: int) -> bool:
    return bool(costs.clock.is_set and costs.timetable.is_listed[unsigned(edge)])


@inlined
def at_pace(pace: Pace, length_m: float, amount: float, usual_s: float, seconds: float) -> float:
    """The amount on a stretch that takes `seconds` in place of `usual_s`."""
    if seconds == usual_s:
        return amount
    drag_wh = pace.drag_wh * length_m * ((length_m / seconds) ** 2 - (length_m / usual_s) ** 2)
    return max(amount + drag_wh + pace.standing_wh_per_s * (seconds - usual_s), LEAST_LOSS_SHARE * amount)


@inlined
def in_traffic(
    costs: EdgeCosts, edge: int, share: float, at_s: float, amount: float, usual_s: float
) -> tuple[float, float]:
    """What a share of an edge takes under live speeds, given what that share usually takes."""
    length_m, from_s = share * costs.length_m[edge], costs.clock.unix_s + at_s
    seconds = live_seconds(costs.timetable.traffic, edge, length_m, usual_s, costs.pace.top_speed_kph, from_s)
    return at_pace(costs.pace, length_m, amount, usual_s, seconds), seconds


@inlined
def is_shut(costs: EdgeCosts, mass_kg: float, edge: int, from_s: float, until_s: float) -> bool:
    """Whether a closure or a timed rule stops a vehicle that is on the edge between these moments."""
    timetable, clock = costs.timetable, costs.clock
    closed = is_closed(timetable.traffic, edge, clock.unix_s + from_s, clock.unix_s + until_s)
    return closed or is_forbidden(timetable, clock, mass_kg, edge, WHOLE_EDGE, from_s)


ENTRY_S, SECONDS, EXTRA_AMOUNT = range(3)


@lean_kernel
def follow(
    costs: EdgeCosts,
    turns: Turns,
    reverse: Ints,
    mass_kg: float,
    edges: Ints,
    shares: Floats,
    at_s: float,
    out: Floats,
) -> int:
    """Drive these parts from `at_s` on. Returns the first that is shut when it is reached, or -1.

    `out` gets each part's entry time, its seconds with the turn after it, and what live speeds add.
    """
    draws, shut = Draws(Draw(MEAN, 0, 0.0), Draw(MEAN, 0, 0.0)), -1
    prepare(costs, draws)
    for part in range(len(edges)):
        edge, share = edges[part], shares[part] if len(shares) else 1.0
        onto, is_timed = edges[part + 1] if part + 1 < len(edges) else -1, has_events(costs, edge)
        amount, seconds = usual(costs, draws, edge, at_s, is_timed)
        amount, seconds, extra = share * amount, share * seconds, 0.0
        if is_timed:
            live_amount, seconds = in_traffic(costs, edge, share, at_s, amount, seconds)
            extra, until_s = live_amount - amount, at_s + seconds
            bars_turn = onto >= 0 and is_forbidden(costs.timetable, costs.clock, mass_kg, edge, onto, until_s)
            if shut < 0 and (bars_turn or is_shut(costs, mass_kg, edge, at_s, until_s)):
                shut = part
        if onto >= 0 and onto != edge:
            seconds += costs.turn_s[kind_between(turns, reverse, edge, onto)]
        out[ENTRY_S, part], out[SECONDS, part], out[EXTRA_AMOUNT, part] = at_s, seconds, extra
        at_s += seconds
    return shut


@threaded_kernel
def at_departure(costs: EdgeCosts, is_least: bool) -> Floats:
    """Rows of each edge's amount and seconds. With `is_least`, the least that any live speed ever gives."""
    draws, traffic = Draws(Draw(MEAN, 0, 0.0), Draw(MEAN, 0, 0.0)), costs.timetable.traffic
    prepare(costs, draws)
    rows = np.empty((len(costs.length_m), 2))
    for edge in range(len(rows)):
        amount, seconds = usual(costs, draws, edge, 0.0, True)
        if has_events(costs, edge) and not is_least:
            amount, seconds = in_traffic(costs, edge, 1.0, 0.0, amount, seconds)
        rows[edge, 0], rows[edge, 1] = amount, seconds
    for row in range(len(traffic.edge) if is_least else 0):
        if traffic.speed_kph[row] > 0:
            edge, length_m = traffic.edge[row], costs.length_m[traffic.edge[row]]
            amount, usual_s = usual(costs, draws, edge, 0.0, True)
            seconds = 3.6 * length_m / min(traffic.speed_kph[row], costs.pace.top_speed_kph)
            rows[edge, 0] = min(rows[edge, 0], at_pace(costs.pace, length_m, amount, usual_s, seconds))
            rows[edge, 1] = min(rows[edge, 1], seconds)
    return rows


@lean_kernel
def mark_shut(
    costs: EdgeCosts, mass_kg: float, edges: Ints, onto: Ints, from_s: float, until_s: float, shut: Bools
) -> None:
    """Mark the edges, or the turns from them, that are shut at any time between these moments."""
    timetable, clock = costs.timetable, costs.clock
    for index in range(len(edges)):
        if has_events(costs, edges[index]):
            shut[index] |= is_shut(costs, mass_kg, edges[index], from_s, until_s)
            for step in range(int((until_s - from_s) // QUARTER_S) + 2):
                at_s = min(from_s + QUARTER_S * step, until_s)
                shut[index] |= is_forbidden(timetable, clock, mass_kg, edges[index], WHOLE_EDGE, at_s)
                shut[index] |= is_forbidden(timetable, clock, mass_kg, edges[index], onto[index], at_s)
