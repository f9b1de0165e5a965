"""Trips, and what map matching made of them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from waylore.arrays import Floats
from waylore.fleet.store.header import next_revision
from waylore.fleet.store.schema import IS_DRIVE, observations, trips
from waylore.fleet.store.vehicles import enrol_vehicle
from waylore.telemetry.trip import Cause, Role, Trip

BATTERY_KIND = "battery"
TIMES_KIND = "times"
"""A drive whose battery samples came later. It still teaches its times, and the joined trip is listed."""
_KINDS = {
    Role.DRIVE: "trip",
    Role.ENERGY_ONLY: "trip",
    Role.MORE_ENERGY: "energy",
    Role.STOP: "stop",
    Role.WAITING: BATTERY_KIND,
}


class Distances(NamedTuple):
    """What became of a trip's metres."""

    energy_m: float = 0.0
    time_only_m: float = 0.0
    off_road_m: float = 0.0
    gap_m: float = 0.0


class Matched(NamedTuple):
    """A row of `observations`. It has either `arrays` or a `fault`."""

    basis: str
    length_m: float = 0.0
    energy_wh: float | None = None
    gauge_percent: float = 0.0
    arrays: bytes | None = None
    fault: str | None = None
    cause: Cause = Cause.BAD_VALUES
    """The kind of fault. This and `distances` are not stored."""
    distances: Distances = Distances()

    def row(self, trip_id: int) -> dict[str, Any]:
        return dict(zip(self._fields[:-2], self, strict=False), trip=trip_id)


_MEANWHILE = (
    trips.c.vehicle == sa.bindparam("vehicle"),
    trips.c.end_s >= sa.bindparam("start_s"),
    trips.c.start_s <= sa.bindparam("end_s"),
)
_SPANS = sa.select(trips.c.start_s, trips.c.end_s).where(*_MEANWHILE)
_SAMPLES = sa.select(trips.c.id, trips.c.vehicle, trips.c.label, trips.c.samples).where(*_MEANWHILE)
_DRIVEN = _SAMPLES.where(trips.c.kind + "" != BATTERY_KIND, trips.c.kind + "" != TIMES_KIND)
_IS_BATTERY = trips.c.kind == BATTERY_KIND


def _period(vehicle: str, start_s: float, end_s: float) -> dict[str, Any]:
    return {"vehicle": vehicle, "start_s": start_s, "end_s": end_s}


def _spans(rows: Iterable[Any]) -> Floats:
    return np.array([tuple(row) for row in rows], dtype=np.float64).reshape(-1, 2)


def stored_spans(connection: sa.Connection, vehicle: str, start_s: float, end_s: float) -> Floats:
    """Rows of the start and the end of all that is stored of the vehicle within this time."""
    return _spans(connection.execute(_SPANS, _period(vehicle, start_s, end_s)))


def battery_spans(connection: sa.Connection, vehicle: str, after_id: int = -1) -> Floats:
    query = sa.select(trips.c.start_s, trips.c.end_s).where(_IS_BATTERY, trips.c.vehicle == vehicle)
    return _spans(connection.execute(query.where(trips.c.id > after_id) if after_id >= 0 else query))


def drive_spans(connection: sa.Connection, vehicle: str, start_s: float, end_s: float) -> Floats:
    """Those of the listed trips."""
    query = _SPANS.where(IS_DRIVE).order_by(trips.c.start_s)
    return _spans(connection.execute(query, _period(vehicle, start_s, end_s)))


def overlapping_trips(
    connection: sa.Connection, vehicle: str, start_s: float, end_s: float
) -> dict[int, Trip]:
    """By id, the vehicle's drives and stops that share some of this time."""
    rows = connection.execute(_DRIVEN, _period(vehicle, start_s, end_s))
    return {trip_id: Trip.from_bytes(*row) for trip_id, *row in rows}


def battery_samples(connection: sa.Connection, vehicle: str, start_s: float, end_s: float) -> list[Trip]:
    """Those that came without positions, the latest upload first."""
    rows = connection.execute(_SAMPLES.where(_IS_BATTERY), _period(vehicle, start_s, end_s)).all()
    return [Trip.from_bytes(*row[1:]) for row in sorted(rows, key=lambda row: -row.id)]


def add_trips(connection: sa.Connection, added: Sequence[tuple[Trip, Matched]]) -> None:
    if not added:
        return
    for name in dict.fromkeys(trip.vehicle for trip, _ in added):
        enrol_vehicle(connection, name)
    first_id = next_revision(connection, len(added)) - len(added) + 1
    rows = [
        _period(trip.vehicle, trip.start_s, trip.end_s)
        | {
            "id": trip_id,
            "label": trip.label,
            "kind": _KINDS[trip.role],
            "n_samples": len(trip),
            "samples": trip.to_bytes(),
        }
        for trip_id, (trip, _) in enumerate(added, first_id)
    ]
    connection.execute(trips.insert(), rows)
    connection.execute(observations.insert(), [each.row(i) for i, (_, each) in enumerate(added, first_id)])


def unlist_trip(connection: sa.Connection, trip_id: int) -> None:
    connection.execute(trips.update().where(trips.c.id == trip_id).values(kind=TIMES_KIND))


def replace_observation(connection: sa.Connection, trip_id: int, matched: Matched) -> None:
    connection.execute(observations.delete().where(observations.c.trip == trip_id))
    connection.execute(observations.insert(), matched.row(trip_id))
