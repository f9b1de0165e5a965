"""Finding a safe plan when the plain route is not safe: another road, or stops, or else what is missing."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from waylore.arrays import Bools, Floats
from waylore.charging.constraints import NearestCharger, shortfall
from waylore.charging.curve import charge_clocks
from waylore.charging.itinerary import Itinerary
from waylore.charging.plan import Fastest, Plan, scheduled
from waylore.charging.risk import NORMAL
from waylore.charging.schedule import best_probability, least_start_wh
from waylore.charging.sites import Sites
from waylore.charging.stations import Station
from waylore.charging.trip_roads import widening
from waylore.charging.trip_search import Scores, TripSearch
from waylore.errors import NoRoute
from waylore.roads.geometry import line_string
from waylore.routing.journey import Journey, Legs, Stranded, cheapest_legs, routes_of
from waylore.routing.route_search import RouteSearch

_BISECTIONS, _NEAREST_TRIED = 8, 4
_MAX_ATTEMPTS = 8
_FIRST_WIDENING = 0.06
"""In deviations. It doubles each time."""
_BOLD = 0.7
"""The search's model may overstate the error, so it also tries this share of the margins."""


class ChargingSearch:
    """`expected` and `drawn` each hold the queues and the powers of `stations`, which are on the map."""

    def __init__(
        self,
        plain: Itinerary,
        sites: Sites,
        stations: Sequence[Station],
        expected: tuple[Floats, Floats],
        drawn: tuple[Floats, Floats],
    ) -> None:
        self._plain, self._constraints, self._stations = plain, plain.constraints, stations
        self._expected, self._drawn = expected, drawn
        self._sites, self._costing = sites, plain.task.costing

    def plan(self) -> Plan:
        for open_edges, open_turns in self._open_roads():
            plan = self._plan_within(open_edges, open_turns)
            if plan.itinerary.is_legal:
                is_balanced = self._costing.options.objective == "balanced"
                return self._thriftier(plan) if is_balanced else plan
        raise NoRoute(
            "The time that charging takes leads into a closure. Leave at another time, or with more charge."
        )

    def _plan_within(self, open_edges: Bools, open_turns: Bools) -> Plan:
        plain, constraints, (queue_s, power_kw) = self._plain, self._constraints, self._drawn
        missing_wh = constraints.arrival_wh + plain.profiles[0].energy_wh[-1] - constraints.start_wh
        share = np.clip(missing_wh / constraints.full_wh, 0.05, 1.0)
        stop_s = queue_s + share * charge_clocks(self._costing.conditions.vehicle, power_kw)[:, -1]
        places = self._sites.places_from(plain.journey.places[0])
        for roads in widening(plain, places, stop_s, open_edges, open_turns):
            self._search = TripSearch(plain, self._sites, self._expected[0], roads)
            if plan := self._plan(self._costing.options.objective):
                return plan
            if roads.is_widest:
                break
        return self._last_resort()

    def _open_roads(self) -> Iterator[tuple[Bools, Bools]]:
        """The search knows no clock and one load. So it first sees all roads that may do, and then fewer."""
        costing, journey, drive = self._costing, self._plain.journey, self._plain.drives[0]
        links, lightest, heaviest = costing.roads.turn_links, min(journey.payload_kg), max(journey.payload_kg)
        edges, turns = costing.open_roads(0.0, lightest)
        edges &= costing.clearance_with(lightest).between(
            *journey.places, *self._sites.places_from(journey.places[0])
        )
        opens_in_time = drive.edges[~edges[drive.edges]]
        if len(opens_in_time):
            edges[opens_in_time] = True
            turns |= np.isin(links.before, opens_in_time) | np.isin(links.after, opens_in_time)
        yield edges, turns
        for hours in (1, 12):
            until_s = 2 * drive.duration_s + sum(journey.stop_s) + 3600 * hours
            edges, turns = costing.open_roads(until_s, heaviest)
            yield edges & costing.clearance_with(heaviest).between(*journey.places), turns

    def _thriftier(self, quickest: Plan) -> Plan:
        """The same stops with balanced routes between them, if that saves energy within the cap."""
        found, fastest = quickest.itinerary, Fastest.of(quickest)
        plan = None
        if found.stops:
            with contextlib.suppress(NoRoute):
                search = RouteSearch(self._costing, found.journey)
                plan = self._scheduled(
                    Itinerary(found.task, found.journey, search.routes(search.best()), found.stops)
                )
        if plan is None or not plan.itinerary.is_legal:
            return replace(quickest, fastest=fastest)
        if plan.duration_s < quickest.duration_s:
            return replace(plan, fastest=Fastest.of(plan))
        is_better = plan.energy_wh < quickest.energy_wh and plan.duration_s <= self._costing.longest_s(
            quickest.duration_s
        )
        return replace(plan if is_better else quickest, fastest=fastest)

    def _plan(self, objective: str) -> Plan | None:
        direct = self._first_safe(partial(self._search.without_stops, objective))
        if direct is not None and (objective not in ("time", "balanced") or not self._stations):
            return direct
        charged = None
        if self._stations:
            self._search.aim_at(*self._drawn)
            charged = self._first_safe(partial(self._search.quickest, self._constraints.start_wh))
        plans = [plan for plan in (direct, charged) if plan is not None]
        return min(plans, key=lambda plan: plan.duration_s, default=None)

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
        # Each stretch may be safe enough alone, while together they are not.
        if self._stations and (plan := self._first_safe(self._search.safest)):
            return plan
        if least := min(filter(None, options), default=None):
            raise shortfall(constraints, least[0] - constraints.start_wh, least[1], self._nearest_charger())
        raise shortfall(constraints, self._missing_wh(), None, self._nearest_charger())

    def _missing_wh(self) -> float:
        """How much larger, and fuller by as much, the battery would have to be, with all stations to help."""
        constraints, stretch = self._constraints, self._plain.stretches[0]
        score = NORMAL.inv_cdf(constraints.confidence)
        gap_wh = stretch.floor_wh - stretch.charge_wh(constraints.start_wh, -score)
        low_wh, high_wh = 0.0, max(float(gap_wh.max()), 10.0)
        for _ in range(_BISECTIONS if self._stations else 0):
            middle_wh = (low_wh + high_wh) / 2
            if self._search.would_do(middle_wh, (score, score)):
                high_wh = middle_wh
            else:
                low_wh = middle_wh
        return high_wh

    def _nearest_charger(self) -> NearestCharger | None:
        plain, found = self._plain.journey, []
        task = self._plain.task._replace(
            constraints=replace(self._constraints, reserve_wh=0.0, arrival_wh=0.0)
        )
        for index in self._search.nearest_stations(_NEAREST_TRIED):
            places = plain.places[0], self._search.station_places[index]
            journey = Journey(places, places, (0.0,), plain.payload_kg[:1], plain.facing)
            with contextlib.suppress(Stranded):
                legs = cheapest_legs(self._costing, self._costing.by_price(0.0), journey)
                way, station = (
                    Itinerary(task, journey, routes_of(self._costing, journey, legs)),
                    self._stations[index],
                )
                where, route = (station.id, station.name, station.lat, station.lon), way.legs[0]
                figures = route.energy_wh, route.length_m, route.duration_s
                found.append(
                    NearestCharger(*where, way.first_probability, *figures, line_string(route.points))
                )
        return max(found, key=lambda each: (round(each.probability, 3), -each.energy_wh), default=None)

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
        """Charging moves the later legs to other hours, so they are timed again once its length is known."""
        plan = self._with_levels(itinerary)
        if plan is None or not plan.stops or self._costing.conditions.departure is None:
            return plan
        waits_s = {stop.after_leg + 1: stop.duration_s for stop in plan.stops}
        journey = itinerary.journey._replace(
            stop_s=[waits_s.get(leg, stop_s) for leg, stop_s in enumerate(itinerary.journey.stop_s)]
        )
        legs = routes_of(self._costing, journey, Legs([leg.parts for leg in itinerary.legs], 0.0, 0.0))
        return self._with_levels(Itinerary(itinerary.task, journey, legs, itinerary.stops))

    def _with_levels(self, itinerary: Itinerary) -> Plan | None:
        stops = np.array([visit.station for visit in itinerary.stops.values()], dtype=np.int64)
        queue_s, power_kw = (column[stops] for column in self._expected)
        stations = (self._stations[stop] for stop in stops)
        return scheduled(itinerary, list(zip(stations, queue_s.tolist(), power_kw.tolist(), strict=True)))
