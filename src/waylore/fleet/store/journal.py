"""The trips in the order in which every process applies them."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from waylore.energy.vehicle import Vehicle
from waylore.fleet.store.header import next_epoch, next_stations_revision
from waylore.fleet.store.schema import charging_reports, observations, store, trips


class JournalEntry(NamedTuple):
    trip_id: int
    vehicle: str
    basis: str | None
    has_fault: bool
    arrays: bytes | None


def read_journal(connection: sa.Connection, after_id: int, limit: int) -> list[JournalEntry]:
    seen = observations.c
    query = (
        sa.select(trips.c.id, trips.c.vehicle, seen.basis, seen.fault.is_not(None), seen.arrays)
        .select_from(trips.outerjoin(observations))
        .where(trips.c.id > after_id)
        .order_by(trips.c.id)
        .limit(limit)
    )
    return list(map(JournalEntry._make, connection.execute(query).all()))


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
