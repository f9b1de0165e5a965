"""Arrays that follow from the map alone, saved so that only one process works them out."""

import contextlib

import sqlalchemy as sa

from waylore.arrays import Array
from waylore.fleet.store.arrays import pack_arrays, unpack_arrays
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import read_header
from waylore.fleet.store.schema import map_caches


def _basis(map_revision: int, version: int) -> str:
    return f"{map_revision} {version}"


def read_map_cache(database: Database, name: str, map_revision: int, version: int) -> Array | None:
    """None if it is absent, out of date or unreadable."""
    is_current = map_caches.c.name == name, map_caches.c.basis == _basis(map_revision, version)
    with contextlib.suppress(Exception):  # A damaged archive can fail in any way.
        with database.reading() as connection:
            packed = connection.scalar(sa.select(map_caches.c.arrays).where(*is_current))
        return None if packed is None else unpack_arrays(packed)[name]
    return None


def write_map_cache(database: Database, name: str, map_revision: int, version: int, array: Array) -> None:
    row = {"name": name, "basis": _basis(map_revision, version), "arrays": pack_arrays({name: array})}
    with database.writing() as connection:
        if read_header(connection).map_revision == map_revision:
            connection.execute(map_caches.delete().where(map_caches.c.name == name))
            connection.execute(map_caches.insert(), row)
