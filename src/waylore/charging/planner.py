"""Trips that the battery can make: ordered stops, the charge along the way, and charging where needed."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from waylore.arrays import Array
from waylore.charging.charging_search import ChargingSearch
from waylore.charging.constraints import BatteryConstraints
from waylore.charging.itinerary import Itinerary, join
from waylore.charging.plan import Plan, assemble
from waylore.charging.reports import ChargeReport
from waylore.charging.sites import Sites
from waylore.charging.station_beliefs import StationBeliefs, StationEstimate
from waylore.charging.stations import Station, map_stations
from waylore.draws import AT_MEAN, SAMPLE, Draw
from waylore.energy.vehicle import Vehicle
from waylore.kernels.keyed_random import key_source
from waylore.routing.conditions import ConditionKeywords, Conditions
from waylore.routing.places import End
from waylore.routing.request import RouteRequest
from waylore.routing.route import Route
from waylore.routing.router import Router

NO_RISK = 0.9999
"""An exploring route must keep the reserve with this probability, or be as safe as the best known one."""


class TripPlanner:
    """Plans on a router's current knowledge, and learns each station's queue and power from reports.

    Without `stations` it uses those of the map. It is not safe to share between threads without a lock.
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
        for report in reports:
            self.report(report)

    @cached_property
    def _sites(self) -> Sites:
        return Sites(self.router, self._given)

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

    def station_estimates(self) -> list[StationEstimate]:
        estimates = self._beliefs.estimates()
        return [estimates[index] for index in self._sites.indices]

    def plan(self, origin: End, destination: End | None = None, **options: Any) -> Plan:
        """A trip from the origin through `via` to the destination, and back if `round_trip`.

        With `soc_percent`, the whole trip keeps the reserve, and ends with `arrival_soc_percent`, with
        probability `confidence`. It is the cheapest such trip without a stop if there is one, and else the
        quickest with stops. Raises `NotEnoughCharge` if there is none at all.
        """
        conditions: Any = {name: options.pop(name) for name in options.keys() & Conditions._fields}
        return self.answer(
            RouteRequest.of(origin, destination, **{"objective": "energy"} | options), conditions
        )

    def answer(self, request: RouteRequest, conditions: ConditionKeywords) -> Plan:
        router, objective, explore = self.router, request.objective, request.explore
        ends = self._ends(request.origin, request.via, request.destination, request.round_trip)

        def legs(explore: bool) -> list[Route]:
            return [router.route(*pair, objective=objective, explore=explore, **conditions) for pair in ends]

        first_choice = legs(explore)
        constraints = BatteryConstraints.of(request, first_choice[0].conditions.vehicle.battery_kwh)
        if constraints is None:
            whole = join(router, first_choice)
            return Plan(tuple(first_choice), (whole,), whole.energy_wh, whole.low_wh, whole.high_wh)
        chosen = plain = Itinerary(router, constraints, first_choice)
        if explore and chosen.first_probability < NO_RISK:
            plain = Itinerary(router, constraints, legs(False))
            if plain.first_probability >= chosen.first_probability:
                chosen = plain
        if chosen.first_probability >= constraints.confidence:
            return assemble(chosen, [constraints.start_wh])
        draw = Draw(SAMPLE, self._keys.getrandbits(63), 1.0) if explore else AT_MEAN
        on_map = self._sites.indices
        expected, drawn = (
            (queue_s[on_map], power_kw[on_map])
            for queue_s, power_kw in map(self._beliefs.read, (AT_MEAN, draw))
        )
        return ChargingSearch(router, plain, self._sites, self.stations, expected, drawn).plan(objective)

    def _ends(
        self, origin: End, via: Sequence[End] | Array, destination: End | None, round_trip: bool
    ) -> list[tuple[End, End]]:
        """The two ends of each leg."""
        if destination is not None and not round_trip and not len(via):
            return [(origin, destination)]
        places = [self.router.locate(origin, "origin")]
        places += [self.router.locate(end, f"via[{index}]") for index, end in enumerate(via)]
        if destination is not None:
            places.append(self.router.locate(destination, "destination"))
        return list(pairwise(places + places[:1] if round_trip else places))
