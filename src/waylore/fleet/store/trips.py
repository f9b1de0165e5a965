"""Trips, and what map matching made of them."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from waylore.fleet.store.header import next_revision
from waylore.fleet.store.schema import observations, trips
from waylore.telemetry.trip import Cause, Trip


class Matched(NamedTuple):
    """A row of `observations`. It has either `arrays` or a `fault`."""

    basis: str
    length_m: float = 0.0
    energy_wh: float | None = None
    gauge_percent: float = 0.0
    arrays: bytes | None = None
    fault: str | None = None
    cause: Cause | None = None
    """The kind of fault, which is not stored."""

    def row(self, trip_id: int) -> dict[str, Any]:
        return {"trip": trip_id} | {name: value for name, value in self._asdict().items() if name != "cause"}


_SAMPLES = sa.select(trips.c.vehicle, trips.c.label, trips.c.samples)
_OVERLAPPING = _SAMPLES.where(
    trips.c.vehicle == sa.bindparam("vehicle"),
    trips.c.end_s >= sa.bindparam("start_s"),
    trips.c.start_s <= sa.bindparam("end_s"),
).order_by(trips.c.start_s)


def overlapping_trips(connection: sa.Connection, trip: Trip) -> list[Trip]:
    """The stored trips of the same vehicle that share some of the trip's time."""
    span = {"vehicle": trip.vehicle, "start_s": trip.start_s, "end_s": trip.end_s}
    return [Trip.from_bytes(*row) for row in connection.execute(_OVERLAPPING, span)]


def add_trip(connection: sa.Connection, trip: Trip, matched: Matched) -> None:
    trip_id = next_revision(connection)
    row = {"id": trip_id, "vehicle": trip.vehicle, "label": trip.label, "samples": trip.to_bytes()}
    span = {"start_s": trip.start_s, "end_s": trip.end_s, "n_samples": len(trip)}
    connection.execute(trips.insert(), row | span)
    connection.execute(observations.insert(), matched.row(trip_id))


def replace_observation(connection: sa.Connection, trip_id: int, matched: Matched) -> None:
    connection.execute(observations.delete().where(observations.c.trip == trip_id))
    connection.execute(observations.insert(), matched.row(trip_id))
