"""Publishes one process's state, and keeps it equal to what the store's rows give."""

import contextlib
import logging
import threading
import time
from dataclasses import replace

from waylore.cancellation import Cancellation, Cancelled
from waylore.fleet.errors import StoreError
from waylore.fleet.match_pool import MatchPool
from waylore.fleet.opening import save_order, save_state, use_saved_order
from waylore.fleet.replay import next_state, with_latest_settings
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.warmup import prepare_routes, rehearse_routes

POLL_S = 0.2
SETTINGS_POLL_S = 0.02
SNAPSHOT_EVERY_TRIPS = 10_000
SNAPSHOT_AT_CLOSE_TRIPS = 20
"""Fewer trips are quicker to replay than a snapshot is to write."""

_log = logging.getLogger(__name__)


class Replica:
    def __init__(self, database: Database, seed: int | None) -> None:
        self._database, self._seed = database, seed
        self._state: State | None = None
        self._syncing, self._publishing = threading.Lock(), threading.Lock()
        self._closing, self._cancellation = threading.Event(), Cancellation()
        self._followers: list[threading.Thread] = []
        self.synced_s = time.monotonic()
        """When the state was last known to be the store's latest."""

    def current(self) -> State:
        """The state to answer from. After `follow`, this waits for neither a replay nor the network."""
        if not self._followers:
            return self.sync()
        if self._database.address.path:
            self._heed_settings()
        assert self._state
        return self._state

    def sync(self, pool: MatchPool | None = None) -> State:
        """Apply all that the store holds by now. The old state answers until the new one is ready."""
        start_s, state, (revision, _) = time.monotonic(), self._state, self._database.revisions()
        if state is None or state.revision != revision:
            with self._syncing, MatchPool(1 if self._followers else None) as own_pool:
                old = self._state
                if old and old.revision >= revision and (state is None or old.revision != state.revision):
                    state = old  # Another thread has done the work meanwhile.
                else:
                    state = self._published(self._advanced(old, pool or own_pool))
            if state.unsaved_trips >= SNAPSHOT_EVERY_TRIPS:
                self._save(SNAPSHOT_EVERY_TRIPS)
        self.synced_s = start_s
        return state

    def refresh(self) -> None:
        """Let a server's routes see a long upload's progress. Elsewhere, reading syncs anyway."""
        if self._followers:
            self.sync()

    def refresh_settings(self) -> None:
        """Let a server's routes see new traffic, also in the middle of a replay."""
        if self._followers:
            self._heed_settings()

    def follow(self) -> None:
        """Sync in the background from now on."""
        if self._followers:
            return
        rehearse_routes(self.sync())
        jobs = [self._keep_syncing] if self._database.address.path else [self._keep_syncing, self._watch]
        self._followers = [threading.Thread(target=job, name="waylore-follower", daemon=True) for job in jobs]
        for follower in self._followers:
            follower.start()

    def close(self) -> None:
        self._closing.set()
        self._cancellation.cancel("The store is being closed.")
        for follower in self._followers:
            follower.join()
        self._save(SNAPSHOT_AT_CLOSE_TRIPS)
        self._save_order()

    def _advanced(self, old: State | None, pool: MatchPool) -> State:
        state = next_state(self._database, old, self._seed, pool)
        use_saved_order(self._database, state)
        if self._followers and old:
            before, after = old.header, state.header
            if before.epoch != after.epoch or after.stations_revision > before.revision:
                rehearse_routes(state)
            prepare_routes(state)
        return state

    def _published(self, state: State) -> State:
        with self._publishing:
            if self._state and self._state.header.settings_revision > state.header.settings_revision:
                state = with_latest_settings(self._database, state, self._seed)
            self._state = state
        return state

    def _heed_settings(self) -> None:
        """A closure or a smaller battery must count at once. `_keep_syncing` reports an outage."""
        assert self._state
        try:
            if (revision := self._database.revisions()[1]) > self._state.header.settings_revision:
                with self._publishing:
                    if revision > self._state.header.settings_revision:
                        self._state = with_latest_settings(self._database, self._state, self._seed)
        except StoreError:
            pass

    def _save(self, least_trips: int) -> None:
        """Save the belief if it is that far ahead of the snapshot. Failing costs only a later replay."""
        with self._syncing, contextlib.suppress(StoreError):
            state = self._state
            if state and (not state.has_snapshot or state.unsaved_trips >= least_trips):
                self._published(replace(state, unsaved_trips=0, has_snapshot=True))
                save_state(self._database, state)

    def _save_order(self) -> None:
        if self._state:
            with contextlib.suppress(StoreError):
                save_order(self._database, self._state)

    def _watch(self) -> None:
        """For a database across the network, which a route must not wait for."""
        while not self._closing.wait(SETTINGS_POLL_S):
            self._heed_settings()

    def _keep_syncing(self) -> None:
        last_fault = None
        with self._cancellation.applied():
            while not self._closing.wait(POLL_S):
                try:
                    self.sync()
                    self._save_order()
                    last_fault = None
                except Cancelled:
                    return
                except Exception as error:  # The thread must outlive any outage.
                    if str(error) != last_fault:
                        _log.warning("Answering from the last known state. %s", error)
                    last_fault = str(error)
