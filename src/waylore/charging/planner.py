"""Trips that the battery can make: ordered stops, the charge along the way, and charging where needed."""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from waylore.charging.constraints import BatteryConstraints
from waylore.charging.gauge import EXACT_GAUGE, GaugeError
from waylore.charging.itinerary import Itinerary, StandingPower, TripTask
from waylore.charging.plan import Fastest, Plan, assemble, without_battery
from waylore.charging.reports import ChargeReport, ReportColumns
from waylore.charging.sites import Sites
from waylore.charging.station_beliefs import StationBeliefs, StationEstimate
from waylore.charging.stations import Station, map_stations
from waylore.checks import number_between, unknown_name
from waylore.draws import AT_MEAN, SAMPLE, Draw
from waylore.energy.vehicle import Vehicle
from waylore.kernels.keyed_random import key_source
from waylore.options import options_of
from waylore.routing.astar import ANY_EDGE
from waylore.routing.conditions import Conditions
from waylore.routing.costing import Costing
from waylore.routing.journey import Journey
from waylore.routing.places import End, Waypoint
from waylore.routing.request import RouteRequest, Visit
from waylore.routing.route_search import RouteSearch
from waylore.routing.router import Router

STANDING_SD_SHARE = 0.3
"""How unsure a standing power is that was not learned."""
NO_RISK = 0.9999
"""An exploring route must keep the reserve with this probability, or be as safe as the best known one."""


class TripPlanner:
    """Plans on a router's current knowledge, and learns each station's queue and power from reports.

    Without `stations` it uses those of the map. Threads may share it while none of them reports.
    """

    def __init__(
        self,
        router: Router,
        stations: Iterable[Station] | None = None,
        *,
        reports: Iterable[ChargeReport] = (),
        seed: int | None = None,
    ) -> None:
        self.router = router
        self._given = tuple(map_stations(router.network) if stations is None else stations)
        self._beliefs = StationBeliefs(self._given)
        self._keys = key_source(seed)
        self._found_sites: list[Sites] = []
        for report in reports:
            self.report(report)

    def copy(self) -> "TripPlanner":
        """A planner that learns apart from this one, on a copy of its router."""
        twin = copy.copy(self)
        twin.router, twin._beliefs = self.router.copy(), self._beliefs.copy()
        return twin

    @property
    def _sites(self) -> Sites:
        """Found on first use, and shared by all copies."""
        if not self._found_sites:
            self._found_sites.append(Sites(self.router, self._given))
        return self._found_sites[0]

    @cached_property
    def stations(self) -> tuple[Station, ...]:
        """The stations that plans may use."""
        return tuple(self._given[index] for index in self._sites.indices)

    @property
    def skipped(self) -> tuple[Station, ...]:
        """The stations that are too far from every road."""
        used = set(self.stations)
        return tuple(station for station in self._given if station not in used)

    def report(self, report: ChargeReport, *, vehicle: Vehicle | None = None) -> None:
        """Learn from a stop, made by the router's vehicle unless another is given."""
        self._beliefs.learn(report, vehicle or self.router.vehicle)

    def report_all(self, reports: ReportColumns, vehicles: Sequence[Vehicle]) -> None:
        """For stored reports. One that no longer fits its station or its vehicle is passed over."""
        self._beliefs.learn_all(reports, vehicles)

    def station_estimates(self) -> list[StationEstimate]:
        estimates = self._beliefs.estimates()
        return [estimates[index] for index in self._sites.indices]

    def plan(self, origin: End, destination: End | None = None, **options: Any) -> Plan:
        """A trip from the origin through `via` to the destination, and back if `round_trip`.

        With `soc_percent`, the whole trip keeps the reserve, and ends with `arrival_soc_percent`, with
        probability `confidence`. It is the cheapest such trip without a stop if there is one, and else the
        quickest with stops. Raises `NotEnoughCharge` if there is none at all.

        The options are those of `RouteRequest` and `Router.route`, and `standing_w`.
        """
        for name in options.keys() - {*options_of(RouteRequest), *Conditions._fields, "standing_w"}:
            raise unknown_name("option", name, (*options_of(RouteRequest), *Conditions._fields, "standing_w"))
        given: Any = {name: options.pop(name) for name in options.keys() & Conditions._fields}
        standing_w = options.pop("standing_w", None)
        standing = (
            None
            if standing_w is None
            else StandingPower(number_between(standing_w, "standing_w", 0, 1e6), 0.0)
        )
        usual = {"objective": "energy", "max_extra_percent": self.router.max_extra_percent}
        request = RouteRequest.of(origin, destination, payload_kg=given.get("payload_kg"), **usual | options)
        return self.answer(request, self.router.conditions(given), standing)

    def answer(
        self,
        request: RouteRequest,
        conditions: Conditions,
        standing: StandingPower | None = None,
        gauge: GaugeError = EXACT_GAUGE,
    ) -> Plan:
        """`conditions` take the place of the request's own vehicle, payload, temperature and departure."""
        router = self.router
        if request.via and conditions.payload_kg < request.least_payload_kg:
            conditions = conditions._replace(payload_kg=request.least_payload_kg)
        costing = router.costing(conditions, request)
        journey, waypoints = _journey(router, costing, request)
        constraints = BatteryConstraints.of(request, conditions.vehicle.battery_kwh)
        task = TripTask(router, costing, standing or _usual_standing(conditions), constraints, gauge)
        search = RouteSearch(costing, journey)
        draw, pick = (
            router.explorer.next_draw(costing, *journey.places[:2]) if request.explore else (AT_MEAN, None)
        )
        chosen = Itinerary(
            task, journey, router.explorer.routes(search, draw, pick, request.max_extra_percent)
        )
        plan = self._safe_plan(chosen, search, request.explore) if constraints else without_battery(chosen)
        plan.fastest, plan.waypoints = plan.fastest or _fastest(plan, search), waypoints
        return plan

    def _safe_plan(self, chosen: Itinerary, search: RouteSearch, explore: bool) -> Plan:
        plain, constraints = chosen, chosen.constraints
        if explore and chosen.first_probability < NO_RISK:
            plain = Itinerary(chosen.task, chosen.journey, search.routes(search.best()))
            if plain.first_probability >= chosen.first_probability:
                chosen = plain
        if chosen.first_probability >= constraints.confidence:
            return assemble(chosen, [constraints.start_wh])
        from waylore.charging.charging_search import ChargingSearch  # Most trips need none.

        draw = Draw(SAMPLE, self._keys.getrandbits(63), 1.0) if explore else AT_MEAN
        on_map = self._sites.indices
        expected, drawn = (
            (queue_s[on_map], power_kw[on_map])
            for queue_s, power_kw in map(self._beliefs.read, (AT_MEAN, draw))
        )
        return ChargingSearch(plain, self._sites, self.stations, expected, drawn).plan()


def _usual_standing(conditions: Conditions) -> StandingPower:
    return StandingPower(conditions.standing_w, STANDING_SD_SHARE * conditions.standing_w)


def _journey(router: Router, costing: Costing, request: RouteRequest) -> tuple[Journey, list[Waypoint]]:
    locator, origin, heading_deg = router.locator, request.origin, request.heading_deg
    start_kg, is_direct = costing.conditions.payload_kg, not (request.via or request.round_trip)
    if is_direct:
        first, last = locator.locate_pair(origin, request.destination, costing.clearance, heading_deg)
        facing, ends = ANY_EDGE if heading_deg is None else first.edge, (origin, request.destination)
        return Journey((first.place, last.place), ends, (0.0,), (start_kg,), facing), [first, last]
    given: list[Any] = [
        origin,
        *((each.lat, each.lon) if isinstance(each, Visit) else each for each in request.via),
    ]
    given += [] if request.destination is None else [request.destination]
    payload_kg = [start_kg, *(max(start_kg + change_kg, 0.0) for change_kg in request.load_changes_kg)]
    stop_s = [0.0, *(each.stop_s if isinstance(each, Visit) else 0.0 for each in request.via)]
    clearance = costing.clearance_with(max(payload_kg))
    names = [*(f"via[{index}]" for index in range(len(request.via))), "destination"]
    waypoints = [locator.locate(origin, "origin", clearance, heading_deg)]
    waypoints += [locator.locate(end, name, clearance) for end, name in zip(given[1:], names, strict=False)]
    if request.round_trip:
        given.append(origin)
        waypoints.append(waypoints[0])
        if request.destination is not None:
            payload_kg.append(payload_kg[-1])
            stop_s.append(0.0)
    facing = ANY_EDGE if heading_deg is None else waypoints[0].edge
    return Journey([each.place for each in waypoints], given, stop_s, payload_kg, facing), waypoints


def _fastest(plan: Plan, search: RouteSearch) -> Fastest:
    """A plan that stops to charge is the quickest already."""
    legs = None if plan.stops else tuple(search.routes(search.fastest()))
    if legs is None or legs == plan.legs:
        return Fastest.of(plan)
    itinerary = Itinerary(plan.itinerary.task, search.journey, legs)
    fills_up = plan.charge and plan.charge.refused_wh
    other = assemble(itinerary, [itinerary.constraints.start_wh]) if fills_up else without_battery(itinerary)
    return Fastest.of(min(other, plan, key=lambda each: each.duration_s))
