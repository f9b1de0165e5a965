"""Keeps one process's belief equal to what the store's trips, in the store's order, give."""

import contextlib
import logging
import threading
from itertools import starmap
from typing import TYPE_CHECKING

from waylore.energy.observation import Observation
from waylore.errors import InputError
from waylore.fleet.errors import StoreError
from waylore.fleet.state import State, open_state, snapshot_basis
from waylore.fleet.store.arrays import pack_arrays
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import read_header, read_revision
from waylore.fleet.store.snapshots import write_snapshot
from waylore.fleet.store.stations import read_reports
from waylore.fleet.store.trips import JournalEntry, read_journal, read_trip, replace_observation
from waylore.fleet.store.vehicles import read_vehicles
from waylore.fleet.warmup import rehearse_learning, rehearse_routes
from waylore.telemetry.trip import Trip

if TYPE_CHECKING:
    from waylore.fleet.match_pool import MatchPool

PAGE_TRIPS = 128
POLL_S = 0.2
SNAPSHOT_EVERY_TRIPS = 2000
SNAPSHOT_AT_CLOSE_TRIPS = 20
"""Fewer trips are quicker to replay than a snapshot is to write."""

_log = logging.getLogger(__name__)


class Replica:
    def __init__(self, database: Database, seed: int | None) -> None:
        self._database, self._seed = database, seed
        self._state: State | None = None
        self._syncing = threading.Lock()
        self._closing = threading.Event()
        self._follower: threading.Thread | None = None

    def current(self) -> State:
        """The state to answer from. With a follower, this never waits for the database."""
        return self._state if self._follower and self._state else self.sync()

    def sync(self, pool: "MatchPool | None" = None) -> State:
        """Apply all that the store holds by now.

        After a change of epoch the new state is built aside, and the old one answers until it is ready.
        """
        if (state := self._state) is not None:
            with self._database.statement() as connection:
                if read_revision(connection) == state.revision:
                    return state
        with self._syncing:
            state, is_done = self._state, False
            while not is_done or state is None:
                state, is_done = self._advance(state, pool)
            if state is not self._state and self._follower:
                rehearse_routes(state)
            self._state = state
        if state.unsaved_trips >= SNAPSHOT_EVERY_TRIPS:
            self.save(SNAPSHOT_EVERY_TRIPS)
        return state

    def follow(self) -> None:
        """Sync in the background from now on."""
        if self._follower is None:
            rehearse_routes(self.sync())
            self._follower = threading.Thread(target=self._keep_syncing, name="waylore-follower", daemon=True)
            self._follower.start()

    def save(self, least_trips: int) -> None:
        """Save the belief if it is that far ahead of the snapshot. Failing costs only a later replay."""
        with self._syncing, contextlib.suppress(StoreError):
            state = self._state
            if state is None or state.is_torn or (state.has_snapshot and state.unsaved_trips < least_trips):
                return
            with state.lock:
                arrays = state.router.snapshot()
            packed, state.unsaved_trips, state.has_snapshot = pack_arrays(arrays), 0, True
            with self._database.writing() as connection:
                # Otherwise it could bring back what has just been forgotten.
                if read_header(connection).epoch == state.header.epoch:
                    write_snapshot(connection, snapshot_basis(state.header), state.last_trip, packed)

    def close(self) -> None:
        self._closing.set()
        if self._follower:
            self._follower.join()
        self.save(SNAPSHOT_AT_CLOSE_TRIPS)

    def _keep_syncing(self) -> None:
        last_fault = None
        while not self._closing.wait(POLL_S):
            try:
                self.sync()
                last_fault = None
            except Exception as error:  # The thread must outlive any outage.
                if str(error) != last_fault:
                    _log.warning("Answering from the last known state. %s", error)
                last_fault = str(error)

    def _advance(self, state: State | None, pool: "MatchPool | None") -> tuple[State, bool]:
        """Apply one page of trips; true if it was the last. Short transactions keep nobody waiting."""
        with self._database.reading() as connection:
            header = read_header(connection)
            # The revision goes back when a backup is restored.
            if state and (state.is_torn or header.revision < state.seen_revision):
                state = None
            if state is None or state.header.epoch != header.epoch:
                state = open_state(connection, header, state, self._seed)
            state.vehicles.update(read_vehicles(connection, state.seen_revision))
            reports = read_reports(connection, state.seen_revision)
            page = read_journal(connection, state.last_trip, PAGE_TRIPS)
            stale = {
                entry.trip_id: read_trip(connection, entry.trip_id)
                for entry in page
                if entry.basis != state.matcher.basis(state.vehicle(entry.vehicle))
            }
        renewed = self._match_again(state, stale, pool) if stale else {}
        if page and self._follower:
            rehearse_learning()
        state.is_torn = True
        for vehicle_id, report in reports:
            state.apply_report(vehicle_id, report)
        for entry in page:
            _apply(state, entry, renewed.get(entry.trip_id, entry.arrays))
        state.seen_revision, state.is_torn = header.revision, False
        if len(page) < PAGE_TRIPS:
            state.revision = header.revision
        return state, len(page) < PAGE_TRIPS

    def _match_again(
        self, state: State, trips: dict[int, Trip], pool: "MatchPool | None"
    ) -> dict[int, bytes | None]:
        jobs = [(trip, state.vehicle(trip.vehicle)) for trip in trips.values()]
        results = list(pool.observe(state.matcher, jobs) if pool else starmap(state.matcher.observe, jobs))
        with contextlib.suppress(StoreError), self._database.writing() as connection:
            if read_header(connection).epoch == state.header.epoch:
                for trip_id, matched in zip(trips, results, strict=True):
                    replace_observation(connection, trip_id, matched)
        return {trip_id: matched.arrays for trip_id, matched in zip(trips, results, strict=True)}


def _apply(state: State, entry: JournalEntry, arrays: bytes | None) -> None:
    if arrays is not None:
        try:
            seen = Observation.from_bytes(arrays, state.vehicle(entry.vehicle), entry.vehicle)
            with state.lock:
                state.router.observe(seen.edges, **seen.keywords)
        except InputError as error:  # One trip must not keep the whole store from opening.
            _log.warning("Stored trip %d teaches nothing: %s", entry.trip_id, error)
    state.last_trip = entry.trip_id
    state.unsaved_trips += 1
