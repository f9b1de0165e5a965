"""Storing the trips of logs: each whole or not at all, and each stretch of driving once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from waylore.cancellation import check_cancelled
from waylore.errors import InputError
from waylore.fleet.clock import time_text
from waylore.fleet.errors import StoreError
from waylore.fleet.logs import LogOptions, read_trips
from waylore.fleet.match_pool import MatchPool
from waylore.fleet.overlap import Clash, new_parts
from waylore.fleet.replica import Replica
from waylore.fleet.results import LearnProgress, LearnResult, Rejection
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.store.trips import Matched, add_trip, overlapping_trips
from waylore.fleet.store.vehicles import enrol_vehicle
from waylore.telemetry.motion import BREAK_S
from waylore.telemetry.trip import Trip

# One transaction and one wait for the disk serve a batch. These are per worker.
BATCH_TRIPS = 64
BATCH_SAMPLES = 100_000
_FAULTS_SHOWN = 10


class _Arrival(NamedTuple):
    file: str
    trip: Trip


class _Pending(NamedTuple):
    """A batch's trips with their new parts, and the matches of those parts, which may not be ready yet."""

    state: State
    fresh: list[tuple[_Arrival, list[Trip]]]
    results: Iterator[Matched]


@dataclass
class Intake:
    """One run of `learn`."""

    database: Database
    replica: Replica
    pool: MatchPool
    progress: Callable[[LearnProgress], None] | None
    learned: int = 0
    duplicates: int = 0
    rejections: list[Rejection] = field(default_factory=list)
    _vehicles: set[str] = field(default_factory=set)
    _files_read: int = 0
    _file_faults: list[str] = field(default_factory=list)

    def run(self, files: Sequence[Path], options: LogOptions) -> LearnResult:
        try:
            for pending in self._pending(_batches(self._arrivals(files, options), self.pool)):
                self._take(pending)
                if self.progress:
                    counts = self.learned, self.duplicates, len(self.rejections)
                    self.progress(LearnProgress(self._files_read, len(files), *counts))
            state = self.replica.sync(self.pool)
        except StoreError as error:
            raise StoreError(f"{error}{self._kept()}") from None
        if self._file_faults:
            more = len(self._file_faults) - _FAULTS_SHOWN
            lines = self._file_faults[:_FAULTS_SHOWN] + [f"And {more} more files."] * (more > 0)
            raise InputError("\n".join(lines) + self._kept())
        verdicts = ((name, state.assumptions.warning(name)) for name in sorted(self._vehicles))
        warnings = [f"Vehicle {name!r}: {warning}" for name, warning in verdicts if warning]
        return LearnResult(self.learned, self.duplicates, len(self.rejections), self.rejections, warnings)

    def _kept(self) -> str:
        stored = f" {self.learned:,} trips were stored, and a second run skips them." * (self.learned > 0)
        return stored + f" {len(self.rejections):,} trips were rejected." * bool(self.rejections)

    def _arrivals(self, files: Sequence[Path], options: LogOptions) -> Iterator[_Arrival]:
        for path in files:
            try:
                for item in read_trips(path, options):
                    if isinstance(item, Rejection):
                        self.rejections.append(item)
                    else:
                        self._vehicles.add(item.vehicle)
                        yield _Arrival(options.label or str(path), item)
            except InputError as error:  # One bad file must not hold up an archive.
                self._file_faults.append(str(error))
            self._files_read += 1

    def _pending(self, batches: Iterable[Sequence[_Arrival]]) -> Iterator[_Pending]:
        """With workers, one batch behind: they match the next while this one is stored and learned."""
        waiting: deque[_Pending] = deque()
        state = self.replica.sync(self.pool)
        for batch in batches:
            check_cancelled()
            with self.database.reading() as connection:
                judged = [(arrival, self._new_parts(connection, state, arrival)) for arrival in batch]
            fresh = [(arrival, parts) for arrival, parts in judged if parts]
            jobs = [(part, state.vehicle(part.vehicle)) for _, parts in fresh for part in parts]
            waiting.append(_Pending(state, fresh, self.pool.observe(state.matcher, jobs)))
            if len(waiting) > self.pool.is_started:
                yield waiting.popleft()
        yield from waiting

    def _take(self, pending: _Pending) -> None:
        """Match outside the write lock, then judge again inside it: others may have written meanwhile."""
        state, fresh, results = pending.state, pending.fresh, iter(list(pending.results))
        if not fresh:
            return
        with self.database.writing() as connection:
            stored = sum(
                self._store(connection, state, arrival, {_span(part): next(results) for part in parts})
                for arrival, parts in fresh
            )
        self.learned += stored
        self.replica.refresh()

    def _new_parts(self, connection: sa.Connection, state: State, arrival: _Arrival) -> list[Trip]:
        """Counts the trip as a duplicate or a clash if it has none."""
        try:
            parts = new_parts(arrival.trip, overlapping_trips(connection, arrival.trip))
        except Clash as clash:
            zone, other = state.header.timezone, clash.stored
            self._reject(
                arrival,
                f"It clashes with the stored trip {other.label!r} of this vehicle, from "
                f"{time_text(other.start_s, zone)} to {time_text(other.end_s, zone)}, which has other "
                "samples for the same time. Check the vehicle's name, or forget that trip first.",
            )
            return []
        self.duplicates += not parts
        return parts

    def _store(
        self,
        connection: sa.Connection,
        state: State,
        arrival: _Arrival,
        ready: dict[tuple[float, float], Matched],
    ) -> bool:
        parts = self._new_parts(connection, state, arrival)
        usable = []
        for part in parts:
            matched = ready.get(_span(part)) or state.matcher.observe(part, state.vehicle(part.vehicle))
            is_whole = len(part) == len(arrival.trip)
            if matched.fault is None:
                usable.append((part, matched))
            # A few stray seconds beside a stored trip are no reason to complain.
            elif is_whole or part.end_s - part.start_s > BREAK_S:
                self._reject(arrival, matched.fault if is_whole else f"In its new part: {matched.fault}")
                return False
        self.duplicates += bool(parts) and not usable
        for part, matched in usable:
            enrol_vehicle(connection, part.vehicle)
            add_trip(connection, part, matched)
        return bool(usable)

    def _reject(self, arrival: _Arrival, reason: str) -> None:
        self.rejections.append(Rejection(arrival.file, arrival.trip.vehicle, arrival.trip.label, reason))


def _span(trip: Trip) -> tuple[float, float]:
    return trip.start_s, trip.end_s


def _batches(arrivals: Iterable[_Arrival], pool: MatchPool) -> Iterator[list[_Arrival]]:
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
