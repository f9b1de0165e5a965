"""What arriving trips add to those that a store has."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from waylore.arrays import Floats
from waylore.fleet.overlap import Clash, is_same_driving, new_parts
from waylore.fleet.store.trips import overlapping_trips, stored_spans
from waylore.telemetry.joining import joined
from waylore.telemetry.trip import DEFAULT_VEHICLE, Role, Trip


class Arrival(NamedTuple):
    file: str
    trip: Trip
    earlier_shifts_s: Sequence[float] = ()
    """By how much an earlier release would have misread its times."""

    def places(self) -> list[tuple[str, float]]:
        """Each vehicle and shift of time under which the same samples may be stored, its own first."""
        names = dict.fromkeys((self.trip.vehicle, DEFAULT_VEHICLE))
        return list(itertools.product(names, (0.0, *self.earlier_shifts_s)))


class Novelty(NamedTuple):
    parts: dict[tuple[float, float, Role], Trip]
    completed: dict[tuple[float, float, Role], int]
    """For each part that brings the energy of a stored trip, that trip's id."""
    clash: Clash | None = None
    is_under_default: bool = False
    """Whether the store has it, but without its vehicle's name."""


def key_of(trip: Trip) -> tuple[float, float, Role]:
    return trip.start_s, trip.end_s, trip.role


def touches(spans: Floats, start_s: float, end_s: float) -> bool:
    return len(spans) > 0 and bool(((spans[:, 0] <= end_s) & (spans[:, 1] >= start_s)).any())


class StoredTrips:
    """Judges a batch within one transaction. Most trips meet nothing, and cost no query of their own."""

    def __init__(self, connection: sa.Connection, batch: Sequence[Arrival]) -> None:
        self._connection = connection
        periods: dict[str, list[float]] = {}
        for arrival in batch:
            for name, shift_s in arrival.places():
                periods.setdefault(name, []).extend(
                    (arrival.trip.start_s + shift_s, arrival.trip.end_s + shift_s)
                )
        self._spans = {name: stored_spans(connection, name, min(t), max(t)) for name, t in periods.items()}
        self._added: dict[str, list[Trip]] = {}

    def add(self, trip: Trip) -> None:
        """It is about to be stored."""
        self._added.setdefault(trip.vehicle, []).append(trip)

    def _meanwhile(self, name: str, start_s: float, end_s: float) -> tuple[dict[int, Trip], list[Trip]]:
        is_met = touches(self._spans[name], start_s, end_s)
        stored = overlapping_trips(self._connection, name, start_s, end_s) if is_met else {}
        added = [
            each for each in self._added.get(name, ()) if each.start_s <= end_s and each.end_s >= start_s
        ]
        return stored, [*stored.values(), *added]

    def novelty(self, arrival: Arrival) -> Novelty:
        trip, (_, *elsewhere) = arrival.trip, arrival.places()
        stored, own = self._meanwhile(trip.vehicle, trip.start_s, trip.end_s)
        own = [each for each in own if (each.role == Role.MORE_ENERGY) == (trip.role == Role.MORE_ENERGY)]
        twins = [
            twin
            for name, shift_s in (() if trip.role == Role.MORE_ENERGY else elsewhere)
            for other in self._meanwhile(name, trip.start_s + shift_s, trip.end_s + shift_s)[1]
            if is_same_driving(trip, twin := replace(other, time_s=other.time_s - shift_s))
        ]
        try:
            parts = {key_of(part): part for part in new_parts(trip, own + twins)}
        except Clash as clash:
            return Novelty({}, {}, clash)
        completed = {}
        for trip_id, other in stored.items() if stored and trip.has_energy else ():
            if (
                other.role == Role.DRIVE
                and not other.has_energy
                and _has_readings(whole := joined(other, [trip]))
            ):
                whole = replace(whole, role=Role.ENERGY_ONLY)
                if not any(key_of(each) == key_of(whole) for each in own):
                    parts[key_of(whole)], completed[key_of(whole)] = whole, trip_id
        return Novelty(parts, completed, None, any(twin.vehicle != trip.vehicle for twin in twins))


def _has_readings(trip: Trip) -> bool:
    return any(np.isfinite(values).sum() > 1 for values in (trip.power_kw, trip.energy_kwh, trip.soc_percent))
