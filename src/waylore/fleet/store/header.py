"""The store's one row of settings and counters."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from waylore.fleet.store.schema import store


class Header(NamedTuple):
    revision: int
    epoch: int
    map_revision: int
    map_name: str
    timezone: str
    vehicle_type: str
    vehicle_parameters: dict[str, Any]
    needs_scrub: bool
    driving_side: str | None = None
    stations_revision: int = 0
    traffic_revision: int = 0
    settings_revision: int = 0


_HEADER = sa.select(*(store.c[name] for name in Header._fields))
_REVISION = sa.select(store.c.revision)
_ADVANCE = sa.update(store).values(revision=store.c.revision + sa.bindparam("count"))


def read_header(connection: sa.Connection) -> Header:
    return Header(*connection.execute(_HEADER).one())


def next_revision(connection: sa.Connection, count: int = 1) -> int:
    """Tell other processes that something has changed. The last `count` numbers up to the result are new."""
    connection.execute(_ADVANCE, {"count": count})
    revision: int = connection.execute(_REVISION).scalar_one()
    return revision


def next_epoch(connection: sa.Connection, **settings: Any) -> int:
    """Tell every process that its belief no longer follows from the stored trips."""
    revision = next_revision(connection)
    connection.execute(sa.update(store).values(epoch=revision, **settings))
    return revision


def next_stations_revision(connection: sa.Connection) -> None:
    """Tell every process to learn the stations afresh from their reports."""
    revision = next_revision(connection)
    connection.execute(sa.update(store).values(stations_revision=revision, settings_revision=revision))
