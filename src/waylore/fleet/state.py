"""What one process knows of a store: a router and a planner, and how far they have read."""

import contextlib
import threading
from datetime import datetime

from waylore.charging.planner import TripPlanner
from waylore.charging.reports import ChargeReport
from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.fleet.clock import local_time
from waylore.fleet.matching import MATCHING_VERSION, TripMatcher
from waylore.fleet.store.header import Header
from waylore.roads.network import Network
from waylore.routing.conditions import ConditionKeywords
from waylore.routing.router import Router


class State:
    """Lives for one epoch of the store. Hold `lock` to use the router or the planner."""

    def __init__(self, header: Header, network: Network, stations: list[Station], seed: int | None) -> None:
        self.header, self.network = header, network
        self.router = Router(network, Vehicle(**header.vehicle_parameters), seed=seed)
        self.planner = TripPlanner(self.router, stations, seed=seed)
        self.matcher = TripMatcher(network, header.map_revision, header.timezone)
        self.vehicles: dict[str, Vehicle] = {}
        self.lock = threading.Lock()
        self.revision = -1
        """Everything up to this revision of the store has been applied."""
        self.seen_revision = -1
        """Vehicles and reports have been applied up to here; trips may lag behind."""
        self.last_trip = -1
        self.unsaved_trips = 0
        self.has_snapshot = False
        """Even that of an empty store is worth having: it holds the model's features of each edge."""
        self.is_torn = False
        """True while a page is applied. If Ctrl-C leaves it so, the belief must be neither used nor saved."""

    @property
    def snapshot_basis(self) -> str:
        return f"{self.header.epoch} {MATCHING_VERSION} {self.router.model}"

    def vehicle(self, vehicle_id: str) -> Vehicle:
        """One that the store has not met yet is of the default type."""
        return self.vehicles.get(vehicle_id, self.router.vehicle)

    def conditions(
        self,
        vehicle: str | None,
        payload_kg: float | None,
        temperature_c: float | None,
        departure: datetime | None,
    ) -> ConditionKeywords:
        """The router's keywords for a request. Here an unknown vehicle is taken for a misspelt one."""
        if vehicle is not None and vehicle not in self.vehicles:
            raise InputError(
                f"The store has no vehicle {vehicle!r}. `waylore vehicles DB` lists them, and "
                "`waylore vehicles DB ID --type van` adds one."
            )
        return ConditionKeywords(
            vehicle=None if vehicle is None else self.vehicles[vehicle],
            vehicle_id=vehicle,
            departure=local_time(departure, self.header.timezone),
            payload_kg=payload_kg,
            temperature_c=temperature_c,
        )

    def apply_report(self, vehicle_id: str, report: ChargeReport) -> None:
        # Its station may have left the list since.
        with self.lock, contextlib.suppress(InputError):
            self.planner.report(report, vehicle=self.vehicle(vehicle_id))
