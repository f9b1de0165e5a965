"""The trips in the order in which every process applies them."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from waylore.energy.vehicle import Vehicle
from waylore.fleet.store.header import next_epoch, next_stations_revision
from waylore.fleet.store.schema import charging_reports, observations, store, trips

DATED_TRIPS = 2048
"""A young model depends on the order of its trips, so a store's first ones are learned by date. Learning that
many again takes a fraction of a second. Later ones are learned as they arrive, and weighed by their age."""


class JournalEntry(NamedTuple):
    trip_id: int
    vehicle: str
    basis: str | None
    has_fault: bool
    arrays: bytes | None


def read_journal(connection: sa.Connection, after_id: int, limit: int) -> list[JournalEntry]:
    """The next trips to learn. Of the first `DATED_TRIPS` it gives all that are left, and no others."""
    seen, last_dated = observations.c, _last_dated(connection)
    query = (
        sa.select(trips.c.id, trips.c.vehicle, seen.basis, seen.fault.is_not(None), seen.arrays)
        .select_from(trips.outerjoin(observations))
        .where(trips.c.id > after_id)
    )
    if after_id < last_dated:
        query = query.where(trips.c.id <= last_dated).order_by(*trips.c["start_s", "end_s", "vehicle", "id"])
    else:
        query = query.order_by(trips.c.id).limit(limit)
    return list(map(JournalEntry._make, connection.execute(query).all()))


def has_late_trip(connection: sa.Connection, after_id: int) -> bool:
    """Whether a trip that is still to be learned belongs before one that has been."""
    if not 0 <= after_id < (last_dated := _last_dated(connection)):
        return False
    latest = sa.select(sa.func.max(trips.c.start_s)).where(trips.c.id <= after_id).scalar_subquery()
    new = trips.alias()
    late = sa.select(new.c.id).where(new.c.id > after_id, new.c.id <= last_dated, new.c.start_s <= latest)
    return bool(connection.scalar(sa.select(late.exists())))


def has_trips_after(connection: sa.Connection, trip_id: int) -> bool:
    return bool(connection.scalar(sa.select(sa.select(trips.c.id).where(trips.c.id > trip_id).exists())))


def _last_dated(connection: sa.Connection) -> int:
    first = sa.select(trips.c.id).order_by(trips.c.id).limit(DATED_TRIPS).subquery()
    return int(connection.execute(sa.select(sa.func.coalesce(sa.func.max(first.c.id), -1))).scalar_one())


def read_samples(connection: sa.Connection, trip_ids: Sequence[int]) -> list[tuple[int, str, str, bytes]]:
    """Each trip's id, vehicle, label and packed samples."""
    query = sa.select(*trips.c["id", "vehicle", "label", "samples"]).where(trips.c.id.in_(trip_ids))
    return [(row.id, row.vehicle, row.label, row.samples) for row in connection.execute(query)]


def note_vehicle_change(connection: sa.Connection, vehicle_id: str, before: Vehicle, after: Vehicle) -> None:
    """Have every process work out again what depends on the change, and nothing else."""
    driven = sa.select(trips.c.id).where(trips.c.vehicle == vehicle_id)
    by_gauge = driven.join(observations).where(observations.c.gauge_percent != 0)
    reported = sa.select(charging_reports.c.id).where(charging_reports.c.vehicle == vehicle_id)

    def any_in(query: sa.Select[int]) -> bool:
        return bool(connection.scalar(sa.select(query.exists())))

    connection.execute(sa.update(store).values(settings_revision=store.c.revision))
    if (before.physics != after.physics and any_in(driven)) or (
        before.battery_kwh != after.battery_kwh and any_in(by_gauge)
    ):
        next_epoch(connection)
    elif before != after and any_in(reported):
        next_stations_revision(connection)
