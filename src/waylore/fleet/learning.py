"""Storing the trips of logs: each whole or not at all, and each stretch of driving once."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from waylore.cancellation import check_cancelled
from waylore.errors import InputError
from waylore.fleet.account import Account
from waylore.fleet.battery_logs import BatteryLogs
from waylore.fleet.clock import time_text
from waylore.fleet.errors import StoreError
from waylore.fleet.match_pool import MatchPool
from waylore.fleet.novelty import Arrival, Novelty, StoredTrips, key_of
from waylore.fleet.overlap import Clash
from waylore.fleet.replica import Replica
from waylore.fleet.results import LearnProgress, LearnResult
from waylore.fleet.store.database import Database
from waylore.fleet.store.trips import Distances, Matched, add_trips, unlist_trip
from waylore.telemetry.motion import BREAK_S
from waylore.telemetry.reading import FUTURE_S, Log, LogOptions, Source, open_log
from waylore.telemetry.trip import Cause, RejectedTrip, Role, Trip
from waylore.telemetry.verdicts import judge_trips

# One transaction and one wait for the disk serve a batch. These are per worker.
BATCH_TRIPS = 128
BATCH_SAMPLES = 100_000
_FAULTS_SHOWN = 10


class _Pending(NamedTuple):
    """A batch's trips with their new parts, and the matches of those parts, which may not be ready yet."""

    fresh: list[tuple[Arrival, Novelty]]
    results: Iterator[Matched]


class Intake:
    """One run of `learn`."""

    def __init__(
        self,
        database: Database,
        replica: Replica,
        pool: MatchPool,
        progress: Callable[[LearnProgress], None] | None,
    ) -> None:
        self._database, self._replica, self._pool, self._progress = database, replica, pool, progress
        self._state = replica.sync(pool)
        self._account, self._batteries = Account(), BatteryLogs(database, self._state)
        self._files_read, self._battery_file = 0, ""
        self._file_faults: list[str] = []

    def run(self, sources: Sequence[Source], options: LogOptions) -> LearnResult:
        account, options = self._account, replace(options, time_zone=self._state.header.timezone)
        try:
            for arrivals in (self._arrivals(sources, options), self._completed_drives()):
                with closing(arrivals):  # After an error too, the open log's temporary files must go.
                    for pending in self._pending(_batches(arrivals, self._pool)):
                        self._take(pending)
                        if self._progress:
                            counts = account.learned, account.duplicates, len(account.rejections)
                            self._progress(LearnProgress(self._files_read, len(sources), *counts))
            state, n_waiting = self._replica.sync(self._pool), self._batteries.count_waiting()
        except StoreError as error:
            raise StoreError(f"{error}{self._kept()}") from None
        if self._file_faults:
            more = len(self._file_faults) - _FAULTS_SHOWN
            lines = self._file_faults[:_FAULTS_SHOWN] + [f"And {more} more files."] * (more > 0)
            raise InputError("\n".join(lines) + self._kept())
        doubts = ((name, state.assumptions.warning(name)) for name in sorted(account.vehicles))
        warnings = [f"Vehicle {name!r}: {warning}" for name, warning in doubts if warning]
        if n_known := self._batteries.known_samples:
            warnings.append(f"{n_known:,} battery samples were in the store already.")
        return account.result(n_waiting, warnings)

    def _kept(self) -> str:
        learned, rejected = self._account.learned, len(self._account.rejections)
        stored = f" {learned:,} trips were stored, and a second run skips them." * (learned > 0)
        return stored + f" {rejected:,} trips were rejected." * (rejected > 0)

    def _arrivals(self, sources: Sequence[Source], options: LogOptions) -> Generator[Arrival, None, None]:
        """Logs with only positions come last, so that they meet the battery samples of the others."""
        queue = deque((source, len(sources) == 1) for source in sources)
        while queue:
            source, is_due = queue.popleft()
            try:
                with open_log(source, options) as log:
                    if not is_due and not log.layout.has_battery:
                        queue.append((source, True))
                        continue
                    yield from self._read(log)
                    self._account.add_log(log)
            except InputError as error:  # One bad file must not hold up an archive.
                self._file_faults.append(str(error))
            self._files_read += 1

    def _read(self, log: Log) -> Iterator[Arrival]:
        file, latest_s, pieces = log.layout.table.label, time.time() + FUTURE_S, []
        for item in log.trips(self._state.vehicle, self._batteries.complete):
            if isinstance(item, RejectedTrip):
                self._account.reject(file, item)
            elif item.end_s > latest_s:
                when = time_text(item.end_s, self._state.header.timezone)
                self._reject(
                    file, item, f"It ends in the future, at {when}. Check the logger's clock.", Cause.FUTURE
                )
            elif item.role != Role.WAITING:
                yield Arrival(file, item, log.earlier_shifts_s)
            else:
                pieces.append(item)
                if len(pieces) >= BATCH_TRIPS:
                    self._store_battery(file, pieces)
        self._store_battery(file, pieces)

    def _store_battery(self, file: str, pieces: list[Trip]) -> None:
        if pieces:
            check_cancelled()
            self._battery_file = file
            for piece, clash in self._batteries.store(pieces):
                self._reject_clash(file, piece, clash)
            pieces.clear()

    def _completed_drives(self) -> Generator[Arrival, None, None]:
        for name in self._batteries.vehicles():
            for judged, verdicts in judge_trips(self._batteries.completed_drives(name), self._state.vehicle):
                self._account.add_verdicts(verdicts)
                for item in judged:
                    if isinstance(item, RejectedTrip):
                        self._account.reject(self._battery_file, item._replace(length_m=0.0))
                    elif item.has_energy:
                        yield Arrival(self._battery_file, item)

    def _pending(self, batches: Iterable[Sequence[Arrival]]) -> Iterator[_Pending]:
        """With workers, one batch behind: they match the next while this one is stored."""
        waiting: deque[_Pending] = deque()
        for batch in batches:
            check_cancelled()
            with self._database.reading() as connection:
                stored = StoredTrips(connection, batch)
                judged = [(arrival, self._novelty(stored, arrival)) for arrival in batch]
            fresh = [(arrival, novelty) for arrival, novelty in judged if novelty.parts]
            parts = (part for _, novelty in fresh for part in novelty.parts.values())
            jobs = [(part, self._state.vehicle(part.vehicle)) for part in parts]
            waiting.append(_Pending(fresh, self._pool.observe(self._state.matcher, jobs)))
            if len(waiting) > self._pool.is_started:
                yield waiting.popleft()
        yield from waiting

    def _take(self, pending: _Pending) -> None:
        """Match outside the write lock, then judge again inside it: others may have written meanwhile."""
        results, added, taught = iter(list(pending.results)), [], []
        if not pending.fresh:
            return
        with self._database.writing() as connection:
            stored = StoredTrips(connection, [arrival for arrival, _ in pending.fresh])
            for arrival, earlier in pending.fresh:
                ready, novelty = (
                    dict(zip(earlier.parts, results, strict=False)),
                    self._novelty(stored, arrival),
                )
                usable = self._usable(arrival, novelty, ready)
                for part, _ in usable:
                    stored.add(part)
                    if part.role == Role.ENERGY_ONLY:
                        unlist_trip(connection, novelty.completed[key_of(part)])
                added += usable
                taught += [arrival.trip.vehicle] * (bool(usable) and arrival.trip.role == Role.DRIVE)
            add_trips(connection, added)
        self._account.learned += len(taught)
        self._account.vehicles.update(taught)
        for part, matched in added:
            is_late = part.role in (Role.ENERGY_ONLY, Role.MORE_ENERGY)  # The rest was counted before.
            self._account.add_distances(
                Distances(matched.distances.energy_m) if is_late else matched.distances
            )
        self._replica.refresh()

    def _novelty(self, stored: StoredTrips, arrival: Arrival) -> Novelty:
        """Counts the trip as a duplicate or a clash if it has nothing new."""
        novelty = stored.novelty(arrival)
        if novelty.clash:
            self._reject_clash(arrival.file, arrival.trip, novelty.clash)
        elif not novelty.parts and arrival.trip.role == Role.DRIVE:
            self._account.duplicates += 1
            self._account.under_default += novelty.is_under_default
        return novelty

    def _usable(
        self, arrival: Arrival, novelty: Novelty, ready: dict[tuple[float, float, Role], Matched]
    ) -> list[tuple[Trip, Matched]]:
        trip, usable = arrival.trip, []
        for key, part in novelty.parts.items():
            matched = ready.get(key) or self._state.matcher.observe(part, self._state.vehicle(part.vehicle))
            is_whole = len(part) == len(trip)
            if matched.fault is None:
                usable.append((part, matched))
            # A few stray seconds, or a stop, beside a stored trip are no reason to complain.
            elif is_whole or (part.end_s - part.start_s > BREAK_S and matched.cause != Cause.NO_MOVEMENT):
                reason = matched.fault if is_whole else f"In its new part: {matched.fault}"
                self._reject(arrival.file, part, reason, matched.cause)
                return []
        self._account.duplicates += bool(novelty.parts) and not usable and trip.role == Role.DRIVE
        return usable

    def _reject_clash(self, file: str, trip: Trip, clash: Clash) -> None:
        zone, other = self._state.header.timezone, clash.stored
        reason = (
            f"It clashes with the stored trip {other.label!r} of this vehicle, from "
            f"{time_text(other.start_s, zone)} to {time_text(other.end_s, zone)}, which has other "
            "samples for the same time. Check the vehicle's name, or forget that trip first."
        )
        self._reject(file, trip, reason, Cause.CLASH)

    def _reject(self, file: str, trip: Trip, reason: str, cause: Cause) -> None:
        if trip.role not in (Role.STOP, Role.MORE_ENERGY):
            self._account.reject(file, RejectedTrip(trip.vehicle, trip.label, reason, cause, trip.length_m))


def _batches(arrivals: Iterable[Arrival], pool: MatchPool) -> Iterator[list[Arrival]]:
    batch, n_samples = [], 0
    for arrival in arrivals:
        batch.append(arrival)
        n_samples += len(arrival.trip)
        workers = pool.workers if pool.is_started else 1
        if len(batch) >= BATCH_TRIPS * workers or n_samples >= BATCH_SAMPLES * workers:
            yield batch
            batch, n_samples = [], 0
    if batch:
        yield batch
