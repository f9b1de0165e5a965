"""Battery samples that come without positions. They wait in the store, and join the drives of their time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.fleet.novelty import touches
from waylore.fleet.overlap import Clash, new_parts
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.store.trips import (
    add_trips,
    battery_samples,
    battery_spans,
    drive_spans,
    overlapping_trips,
)
from waylore.telemetry.joining import joined
from waylore.telemetry.motion import BREAK_S
from waylore.telemetry.trip import CHANNELS, Role, Trip

_SHORTEST_GAIN_S = 20.0


def _signals(trip: Trip) -> bytes:
    return np.isfinite(trip.samples).any(axis=1).tobytes()


def _read_rows(trip: Trip) -> Ints:
    return np.flatnonzero(np.isfinite([trip.power_kw, trip.energy_kwh, trip.soc_percent]).any(axis=0))


class BatteryLogs:
    """For one run of `learn`."""

    def __init__(self, database: Database, state: State) -> None:
        self._database, self._state = database, state
        self._spans: dict[str, Floats] = {}
        self._arrived: dict[str, list[tuple[float, float, int]]] = {}
        self._joined: set[tuple[str, float]] = set()
        self.known_samples = 0
        """How many of those that arrived were in the store already."""

    def store(self, pieces: Sequence[Trip]) -> list[tuple[Trip, Clash]]:
        """Returns those that contradict a learned trip. Samples that no trip has used yet give way."""
        clashes = []
        with self._database.writing() as connection:
            for piece in pieces:
                period = piece.vehicle, piece.start_s, piece.end_s
                earlier = [
                    each for each in battery_samples(connection, *period) if _signals(each) == _signals(piece)
                ]
                try:
                    is_new = bool(new_parts(piece, earlier[:1]) and new_parts(piece, earlier))
                except Clash:
                    used = (
                        each for each in overlapping_trips(connection, *period).values() if each.has_energy
                    )
                    if trip := next(used, None):
                        clashes.append((piece, Clash(trip, trip.start_s)))
                        continue
                    is_new = True
                add_trips(
                    connection,
                    [(piece, self._state.matcher.observe(piece, self._state.vehicle(piece.vehicle)))]
                    * is_new,
                )
                self.known_samples += len(piece) * (not is_new)
                self._arrived.setdefault(piece.vehicle, []).append((piece.start_s, piece.end_s, len(piece)))
                self._spans.pop(piece.vehicle, None)
        return clashes

    def complete(self, trip: Trip) -> Trip:
        """The trip with the battery samples of its time."""
        if trip.vehicle not in self._spans:
            with self._database.reading() as connection:
                self._spans[trip.vehicle] = battery_spans(connection, trip.vehicle)
        if not touches(self._spans[trip.vehicle], trip.start_s, trip.end_s):
            return trip
        with self._database.reading() as connection:
            pieces = battery_samples(connection, trip.vehicle, trip.start_s - BREAK_S, trip.end_s + BREAK_S)
        self._joined.add((trip.vehicle, trip.start_s))
        return joined(trip, pieces)

    def vehicles(self) -> list[str]:
        """Those that this run has seen."""
        return sorted({*self._spans, *self._arrived})

    def completed_drives(self, vehicle: str) -> Iterator[Trip]:
        """What stored drives gain from the samples that this run, or another meanwhile, has brought."""
        with self._database.reading() as connection:
            spans = battery_spans(connection, vehicle, self._state.revision)
            spans = np.vstack([spans, *(span[:2] for span in self._arrived.get(vehicle, ()))])
            drives = drive_spans(connection, vehicle, spans.min(), spans.max()).tolist() if len(spans) else []
        self._spans.pop(vehicle, None)
        for start_s, end_s in drives:
            if touches(spans, start_s, end_s) and (vehicle, start_s) not in self._joined:
                with self._database.reading() as connection:
                    found = overlapping_trips(connection, vehicle, start_s, end_s).values()
                for trip in found:
                    if trip.role in (Role.DRIVE, Role.ENERGY_ONLY) and trip.start_s == start_s:
                        yield from self._gains(trip)

    def _gains(self, trip: Trip) -> Iterator[Trip]:
        if not len(read := _read_rows(trip)):
            if (whole := self.complete(trip)).has_energy:
                yield whole
            return
        for end in (trip[: read[0] + 1], trip[read[-1] :]):
            if end.end_s - end.start_s > _SHORTEST_GAIN_S:
                end = self.complete(end.without(*CHANNELS[3:]))
                if len(read := _read_rows(end)) > 1:
                    yield replace(end[read[0] : read[-1] + 1], role=Role.MORE_ENERGY)

    def count_waiting(self) -> int:
        """How many of the samples that arrived have met no drive."""
        count = 0
        for vehicle, pieces in self._arrived.items():
            with self._database.reading() as connection:
                drives = drive_spans(connection, vehicle, min(pieces)[0], max(piece[1] for piece in pieces))
            count += sum(n_samples for *span, n_samples in pieces if not touches(drives, *span))
        return count
