"""What one process knows of a store at one revision."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from waylore.charging.planner import TripPlanner
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.fleet.assumptions import Assumptions
from waylore.fleet.clock import local_time
from waylore.fleet.matching import TripMatcher
from waylore.fleet.store.header import Header
from waylore.fleet.usage.usage import Usage
from waylore.roads.network import Network
from waylore.routing.conditions import ConditionKeywords
from waylore.routing.request import TripOptions
from waylore.routing.router import Router


@dataclass(frozen=True, eq=False)
class State:
    """Once published, nothing in it changes, so any number of threads may read it. A new one replaces it."""

    header: Header
    planner: TripPlanner
    usage: Usage
    vehicles: Mapping[str, Vehicle]
    matcher: TripMatcher
    untaught: Router
    """Each replay starts from a copy of this, and so shares all that depends on the map alone."""
    last_trip: int = -1
    unsaved_trips: int = 0
    has_snapshot: bool = False
    """Even that of an empty store is worth having: it holds the model's features of each edge."""
    lock = threading.Lock()

    @property
    def router(self) -> Router:
        return self.planner.router

    @property
    def network(self) -> Network:
        return self.router.network

    @property
    def revision(self) -> int:
        return self.header.revision

    @cached_property
    def assumptions(self) -> Assumptions:
        default, zone = self.router.vehicle, self.header.timezone
        return Assumptions(self.usage, self.vehicles, default, zone, lambda _: (1.0, 0.1, False, False))

    @cached_property
    def edges_driven(self) -> int:
        with self.lock:
            return int(np.count_nonzero(self.router.edge_estimates().samples))

    def vehicle(self, vehicle_id: str) -> Vehicle:
        """One that the store has not met yet is of the default type."""
        return self.vehicles.get(vehicle_id, self.router.vehicle)

    def conditions(self, request: TripOptions) -> ConditionKeywords:
        """The router's keywords for a request. Here an unknown vehicle is taken for a misspelt one."""
        vehicle = request.vehicle
        if vehicle is not None and vehicle not in self.vehicles:
            raise InputError(
                f"The store has no vehicle {vehicle!r}. `waylore vehicles DB` lists them, and "
                "`waylore vehicles DB ID --type van` adds one."
            )
        return ConditionKeywords(
            vehicle=None if vehicle is None else self.vehicles[vehicle],
            vehicle_id=vehicle,
            departure=local_time(request.departure, self.header.timezone),
            payload_kg=request.payload_kg,
            temperature_c=request.temperature_c,
        )
