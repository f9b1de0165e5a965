"""Publishes one process's state, and keeps it equal to what the store's rows give."""

import contextlib
import logging
import threading
import time
from dataclasses import replace

from waylore.cancellation import Cancellation, Cancelled
from waylore.fleet.errors import StoreError
from waylore.fleet.match_pool import MatchPool
from waylore.fleet.opening import save_state
from waylore.fleet.replay import next_state
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.warmup import prepare_routes, rehearse_routes

POLL_S = 0.2
SNAPSHOT_EVERY_TRIPS = 10_000
SNAPSHOT_AT_CLOSE_TRIPS = 20
"""Fewer trips are quicker to replay than a snapshot is to write."""

_log = logging.getLogger(__name__)


class Replica:
    def __init__(self, database: Database, seed: int | None) -> None:
        self._database, self._seed = database, seed
        self._state: State | None = None
        self._syncing = threading.Lock()
        self._closing, self._cancellation = threading.Event(), Cancellation()
        self._follower: threading.Thread | None = None
        self.synced_s = time.monotonic()
        """When the state was last known to be the store's latest."""

    def current(self) -> State:
        """The state to answer from. With a follower, this never waits for the database."""
        return self._state if self._follower and self._state else self.sync()

    def sync(self, pool: MatchPool | None = None) -> State:
        """Apply all that the store holds by now. The old state answers until the new one is ready."""
        start_s, state, revision = time.monotonic(), self._state, self._database.revision()
        if state is None or state.revision != revision:
            with self._syncing, MatchPool(1 if self._follower else None) as own_pool:
                old = self._state
                # Another thread may have done the work meanwhile.
                state = old if old is not state and old and old.revision >= revision else None
                self._state = state = state or self._advanced(old, pool or own_pool)
            if state.unsaved_trips >= SNAPSHOT_EVERY_TRIPS:
                self._save(SNAPSHOT_EVERY_TRIPS)
        self.synced_s = start_s
        return state

    def refresh(self) -> None:
        """Let a server's routes see a long upload's progress. Elsewhere, reading syncs anyway."""
        if self._follower:
            self.sync()

    def follow(self) -> None:
        """Sync in the background from now on."""
        if self._follower is None:
            rehearse_routes(self.sync())
            self._follower = threading.Thread(target=self._keep_syncing, name="waylore-follower", daemon=True)
            self._follower.start()

    def close(self) -> None:
        self._closing.set()
        self._cancellation.cancel("The store is being closed.")
        if self._follower:
            self._follower.join()
        self._save(SNAPSHOT_AT_CLOSE_TRIPS)

    def _advanced(self, old: State | None, pool: MatchPool) -> State:
        state = next_state(self._database, old, self._seed, pool)
        if self._follower and old:
            before, after = old.header, state.header
            if (before.epoch, before.stations_revision) != (after.epoch, after.stations_revision):
                rehearse_routes(state)
            prepare_routes(state)
        return state

    def _save(self, least_trips: int) -> None:
        """Save the belief if it is that far ahead of the snapshot. Failing costs only a later replay."""
        with self._syncing, contextlib.suppress(StoreError):
            state = self._state
            if state and (not state.has_snapshot or state.unsaved_trips >= least_trips):
                self._state = replace(state, unsaved_trips=0, has_snapshot=True)
                save_state(self._database, state)

    def _keep_syncing(self) -> None:
        last_fault = None
        with self._cancellation.applied():
            while not self._closing.wait(POLL_S):
                try:
                    self.sync()
                    last_fault = None
                except Cancelled:
                    return
                except Exception as error:  # The thread must outlive any outage.
                    if str(error) != last_fault:
                        _log.warning("Answering from the last known state. %s", error)
                    last_fault = str(error)
