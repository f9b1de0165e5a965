"""Finding a safe plan when the plain route is not safe: another road, or stops, or else what is missing."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from waylore.arrays import Floats
from waylore.charging.constraints import shortfall
from waylore.charging.curve import charge_clocks
from waylore.charging.itinerary import Itinerary
from waylore.charging.plan import Plan, assemble
from waylore.charging.risk import NORMAL
from waylore.charging.schedule import best_probability, least_start_wh, schedule
from waylore.charging.sites import Sites
from waylore.charging.stations import Station
from waylore.charging.trip_search import Scores, TripSearch
from waylore.routing.router import Router

_MAX_ATTEMPTS = 8
_FIRST_WIDENING = 0.06
"""In deviations. It doubles each time."""
_BOLD = 0.7
"""The search's model may overstate the error, so it also tries this share of the margins."""


class ChargingSearch:
    """`expected` and `drawn` each hold the queues and the powers of `stations`, which are on the map."""

    def __init__(
        self,
        router: Router,
        plain: Itinerary,
        sites: Sites,
        stations: Sequence[Station],
        expected: tuple[Floats, Floats],
        drawn: tuple[Floats, Floats],
    ) -> None:
        self._plain, self._constraints, self._stations = plain, plain.constraints, stations
        self._expected, self._drawn = expected, drawn
        self._search = TripSearch(router, plain, sites)

    def plan(self, objective: str) -> Plan:
        direct = self._first_safe(partial(self._search.without_stops, objective))
        if direct is not None and (objective != "time" or not self._stations):
            return direct
        charged = None
        if self._stations:
            self._search.aim_at(*self._drawn)
            charged = self._first_safe(partial(self._search.quickest, self._constraints.start_wh))
        plans = [plan for plan in (direct, charged) if plan is not None]
        return min(plans, key=lambda plan: plan.duration_s) if plans else self._last_resort()

    def _attempts(
        self, search: Callable[[Scores], Itinerary | None], start_wh: float, caution: float = 1.0
    ) -> Iterator[Itinerary]:
        """What the search finds with ever wider margins, for as long as the caller rejects it.

        At first each stretch may take all of the risk. Then the part that took more of it gets less.
        """
        scores, steps = [caution * NORMAL.inv_cdf(self._constraints.confidence)] * 2, [_FIRST_WIDENING] * 2
        for _ in range(_MAX_ATTEMPTS):
            found = search((scores[0], scores[1]))
            if found is None:
                return
            yield found
            first, *later = found.stretches
            part = int(first.probability(start_wh) > best_probability(later))
            scores[part] += steps[part]
            steps[part] *= 2

    def _first_safe(self, search: Callable[[Scores], Itinerary | None]) -> Plan | None:
        """The first safe find, unless one search with smaller margins finds a safe plan that is quicker."""
        start_wh = self._constraints.start_wh
        usual = next(filter(None, map(self._scheduled, self._attempts(search, start_wh))), None)
        if usual is not None and not usual.stops:
            return usual
        bold = next(map(self._scheduled, self._attempts(search, start_wh, _BOLD)), None)
        return min(filter(None, (usual, bold)), key=lambda plan: plan.duration_s, default=None)

    def _last_resort(self) -> Plan:
        """Plan on the way that needs the least starting charge, or raise the error that names that charge.

        That way does not depend on the starting charge or on any draw, so the charge named really does.
        """
        constraints = self._constraints
        options = [self._needed(self._plain)]
        attempts = (
            self._attempts(self._search.least_start, constraints.full_wh, caution) for caution in (1.0, _BOLD)
        )
        for found in chain.from_iterable(attempts):
            if plan := self._scheduled(found):
                # That way ignores time. Within its reach, some other stations may be much quicker.
                reach_wh = self._search.least_start_wh
                quicker = self._first_safe(partial(self._search.quickest, reach_wh)) if found.stops else None
                return quicker if quicker and quicker.duration_s < plan.duration_s else plan
            options.append(self._needed(found))
            if options[-1] is not None:
                break
        if least := min(filter(None, options), default=None):
            raise shortfall(constraints, *least, bool(self._stations))
        stretch = self._plain.stretches[0]
        gap_wh = stretch.floor_wh - stretch.charge_wh(
            constraints.full_wh, -NORMAL.inv_cdf(constraints.confidence)
        )
        raise shortfall(
            constraints, constraints.full_wh + max(float(gap_wh.max()), 10.0), None, bool(self._stations)
        )

    def _needed(self, itinerary: Itinerary) -> tuple[float, float] | None:
        """The starting charge that the itinerary needs, in Wh and as the next tenth of a percent that does.

        That tenth is tried out, because the bound on the risk has small jumps where troughs come and go.
        """
        constraints, (first, *later) = self._constraints, itinerary.stretches
        needed_wh = max(
            least_start_wh(itinerary.stretches, constraints.confidence), constraints.start_wh + 1e-3
        )
        if needed_wh <= constraints.full_wh:
            later_probability = best_probability(later)
            for tenths in range(math.ceil(10 * constraints.percent(needed_wh)), 1001):
                start_wh = constraints.full_wh * (tenths / 10 / 100)
                if first.probability(start_wh) * later_probability >= constraints.confidence:
                    return needed_wh, tenths / 10
                needed_wh = start_wh + constraints.full_wh / 1000
        return None

    def _scheduled(self, itinerary: Itinerary) -> Plan | None:
        stops = np.array(list(itinerary.stops.values()), dtype=np.int64)
        queue_s, power_kw = (column[stops] for column in self._expected)
        clocks = charge_clocks(itinerary.legs[0].conditions.vehicle, power_kw)
        departures_wh = schedule(
            itinerary.stretches, clocks, self._constraints.start_wh, self._constraints.confidence
        )
        if departures_wh is None:
            return None
        stations = zip(
            (self._stations[stop] for stop in stops), queue_s.tolist(), power_kw.tolist(), strict=True
        )
        return assemble(itinerary, departures_wh, list(stations))
