"""What one process knows of a store at one revision."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from waylore.charging.planner import TripPlanner
from waylore.energy.vehicle import Vehicle
from waylore.fleet.assumptions import Assumptions, Situation
from waylore.fleet.matching import TripMatcher
from waylore.fleet.store.header import Header
from waylore.fleet.usage.usage import Usage
from waylore.roads.network import Network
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
        return Assumptions(self.usage, self.vehicles, default, zone, self.router.vehicle_factor)

    @cached_property
    def edges_driven(self) -> int:
        return int(np.count_nonzero(self.router.edge_estimates().samples))

    def vehicle(self, vehicle_id: str) -> Vehicle:
        """One that the store has not met yet is of the default type."""
        return self.vehicles.get(vehicle_id, self.router.vehicle)

    def situation(self, request: TripOptions, *, for_any_vehicle: bool = False) -> Situation:
        """The request's conditions, with what it leaves out estimated."""
        given = request.vehicle, request.payload_kg, request.temperature_c, request.departure
        return self.assumptions.situation(*given, for_any_vehicle=for_any_vehicle)
