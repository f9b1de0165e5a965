"""What one process knows of a store: a router and a planner, and how far they have read."""

import contextlib
import logging
import threading
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sqlalchemy as sa

from waylore.charging.planner import TripPlanner
from waylore.charging.reports import ChargeReport
from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.fleet.clock import local_time
from waylore.fleet.matching import MATCHING_VERSION, TripMatcher
from waylore.fleet.store.arrays import unpack_arrays
from waylore.fleet.store.header import Header
from waylore.fleet.store.schema import maps
from waylore.fleet.store.snapshots import read_snapshot
from waylore.fleet.store.stations import read_station_rows
from waylore.roads.network import Network
from waylore.roads.packing import unpack_network
from waylore.routing.conditions import ConditionKeywords
from waylore.routing.request import TripOptions
from waylore.routing.router import Router

_log = logging.getLogger(__name__)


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
        self._driven: tuple[int, int] | None = None
        self.has_snapshot = False
        """Even that of an empty store is worth having: it holds the model's features of each edge."""
        self.is_torn = False
        """True while a page is applied. If Ctrl-C leaves it so, the belief must be neither used nor saved."""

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

    def edges_driven(self) -> int:
        """Counted once per change, since counting holds up routes."""
        with self.lock:
            if self._driven is None or self._driven[0] != self.last_trip:
                self._driven = self.last_trip, int(np.count_nonzero(self.router.edge_estimates().samples))
            return self._driven[1]

    def apply_report(self, vehicle_id: str, report: ChargeReport) -> None:
        # Its station may have left the list since.
        with self.lock, contextlib.suppress(InputError):
            self.planner.report(report, vehicle=self.vehicle(vehicle_id))


def snapshot_basis(header: Header) -> str:
    """The router itself checks that a snapshot is of its model."""
    return f"{header.epoch} {MATCHING_VERSION}"


def open_state(connection: sa.Connection, header: Header, old: State | None, seed: int | None) -> State:
    """A state at the store's snapshot, or before the first trip if there is no usable one."""
    same_map = old if old and old.header.map_revision == header.map_revision else None
    last_trip, packed = read_snapshot(connection, snapshot_basis(header)) or (-1, None)
    with ThreadPoolExecutor(1) as aside:
        # Inflating the snapshot takes as long as all the rest, and can use another core.
        unpacking = None if packed is None else aside.submit(unpack_arrays, packed)
        if same_map:
            network = same_map.network
        else:
            network = unpack_network(connection.execute(sa.select(maps.c.network)).scalar_one())
        state = State(header, network, read_station_rows(connection), seed)
    if same_map:
        state.matcher = same_map.matcher
    if unpacking:
        try:
            state.router.restore(unpacking.result(), take_over=True)
            state.last_trip, state.has_snapshot = last_trip, True
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            _log.info("The saved belief is damaged or of another release; replaying the trips.")
    return state
