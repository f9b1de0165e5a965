"""Finding a safe plan when the plain route is not safe: another road, or stops, or else what is missing."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from waylore.arrays import Floats
from waylore.charging.curve import charge_clocks
from waylore.charging.itinerary import Itinerary
from waylore.charging.needs import NotEnoughCharge, shortfall
from waylore.charging.plan import Plan, assemble
from waylore.charging.risk import NORMAL
from waylore.charging.schedule import least_start_wh, schedule
from waylore.charging.sites import Sites
from waylore.charging.stations import Station
from waylore.charging.trip_search import TripSearch
from waylore.routing.router import Router

# Where the full model of the error rejects what a search found, it runs again with margins this much wider.
_WIDENINGS = (0.0, 0.03, 0.1, 0.25, 0.6, 1.5)
# The way to the first stop may take nearly all of the risk, because no charging can make it safer.
_FIRST_RISK_SHARE = 0.98


class Rescue:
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
        self._plain, self._needs, self._stations = plain, plain.needs, stations
        self._expected, self._drawn = expected, drawn
        self._search = TripSearch(router, plain, sites)

    def plan(self, objective: str) -> Plan:
        direct = self._without_stops(objective)
        if direct is not None and (objective != "time" or not self._stations):
            return direct
        charged = None
        if self._stations:
            self._search.aim_at(*self._drawn)
            charged = self._quickest(self._needs.start_wh)
        plans = [plan for plan in (direct, charged) if plan is not None]
        return min(plans, key=lambda plan: plan.duration_s) if plans else self._last_resort()

    def _scores(self, risk_share: float) -> Iterator[tuple[float, float]]:
        """Margins for the first stretch and for the others, each pair wider than the one before."""
        needs = self._needs
        risk = 1 - needs.confidence
        usual_stops = self._plain.profiles[0].energy_wh[-1] / (needs.full_wh - needs.reserve_wh)
        first, later = (
            -NORMAL.inv_cdf(risk * risk_share),
            -NORMAL.inv_cdf(risk / max(math.ceil(usual_stops), 1)),
        )
        for widening in _WIDENINGS:
            yield first + widening * (1 + first), later + widening * (1 + later)

    def _without_stops(self, objective: str) -> Plan | None:
        for score, _ in self._scores(1.0):
            found = self._search.without_stops(objective, score)
            if found is None or (plan := self._scheduled(found)):
                return found and plan
        return None

    def _quickest(self, start_wh: float) -> Plan | None:
        for scores in self._scores(_FIRST_RISK_SHARE):
            found = self._search.quickest(start_wh, scores)
            if found is None or (plan := self._scheduled(found)):
                return found and plan
        return None

    def _last_resort(self) -> Plan:
        """Plan on the way that needs the least starting charge, or raise the error that names that charge.

        That way does not depend on the starting charge or on any draw, so the charge named really does.
        """
        needs = self._needs
        needed_wh = least_start_wh(self._plain.stretches, needs.confidence)
        for scores in self._scores(_FIRST_RISK_SHARE):
            found, modelled_wh = self._search.least_start(scores)
            if found is None:
                break
            if plan := self._scheduled(found):
                # That way ignores time. Within its reach, some other stations may be much quicker.
                quicker = self._quickest(min(modelled_wh, needs.full_wh)) if found.stops else None
                return quicker if quicker and quicker.duration_s < plan.duration_s else plan
            if (found_wh := least_start_wh(found.stretches, needs.confidence)) < math.inf:
                needed_wh = min(needed_wh, found_wh)
                break
        raise self._refusal(needed_wh)

    def _refusal(self, needed_wh: float) -> NotEnoughCharge:
        needs, stretch = self._needs, self._plain.stretches[0]
        if needed_wh == math.inf:
            gap_wh = stretch.floor_wh - stretch.charge_wh(needs.full_wh, -NORMAL.inv_cdf(needs.confidence))
            needed_wh = needs.full_wh + max(float(gap_wh.max()), 10.0)
        return shortfall(needs, needed_wh, bool(self._stations))

    def _scheduled(self, itinerary: Itinerary) -> Plan | None:
        stops = np.array(list(itinerary.stops.values()), dtype=np.int64)
        queue_s, power_kw = (column[stops] for column in self._expected)
        clocks = charge_clocks(itinerary.legs[0].conditions.vehicle, power_kw)
        departures_wh = schedule(itinerary.stretches, clocks, self._needs.start_wh, self._needs.confidence)
        if departures_wh is None:
            return None
        stations = zip(
            (self._stations[stop] for stop in stops), queue_s.tolist(), power_kw.tolist(), strict=True
        )
        return assemble(itinerary, departures_wh, list(stations))
