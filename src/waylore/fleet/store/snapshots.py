"""The one saved belief, which spares a new process the replay of all trips."""

import sqlalchemy as sa

from waylore.fleet.store.schema import snapshots


def read_snapshot(connection: sa.Connection, basis: str) -> tuple[int, bytes] | None:
    """The id of the last trip that it knows, and its packed arrays."""
    query = sa.select(snapshots.c.last_trip, snapshots.c.arrays).where(snapshots.c.basis == basis)
    row = connection.execute(query).first()
    return None if row is None else (row.last_trip, row.arrays)


def write_snapshot(connection: sa.Connection, basis: str, last_trip: int, arrays: bytes) -> None:
    """Replace the saved belief, unless another process has saved a later one."""
    later = sa.select(snapshots.c.last_trip).where(
        snapshots.c.basis == basis, snapshots.c.last_trip > last_trip
    )
    if connection.scalar(later) is None:
        connection.execute(snapshots.delete())
        connection.execute(snapshots.insert(), {"basis": basis, "last_trip": last_trip, "arrays": arrays})
