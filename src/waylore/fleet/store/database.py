"""Transactions that behave alike on SQLite and PostgreSQL, and failures in plain words."""

import contextlib
import sqlite3
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from waylore.errors import InputError, WayloreError
from waylore.fleet.errors import StoreError
from waylore.fleet.store import schema
from waylore.fleet.store.address import Address

LOCK_WAIT_S = 120
CONNECT_WAIT_S = 10

_FULL = "Free some space and try again; nothing that was stored is lost"
_BUSY = f"Another process has held it for over {LOCK_WAIT_S} s. Try again when that has finished"
_REMEDIES = {
    "SQLITE_FULL": f"The disk is full. {_FULL}",
    "SQLITE_IOERR": f"The disk may be full, or the file at a size limit. {_FULL}",
    "SQLITE_BUSY": _BUSY,
    "SQLITE_READONLY": "Allow writing to the file and to its folder",
    "SQLITE_CANTOPEN": "Allow reading and writing the file and its folder",
    "SQLITE_CORRUPT": "The file is damaged. Restore it from a backup",
    "53100": f"The server's disk is full. {_FULL}",
    "55P03": _BUSY,
}


class Database:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._engine = _sqlite_engine(address) if address.path else _postgres_engine(address)

    def close(self) -> None:
        self._engine.dispose()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A view of the store at one moment, which writers do not disturb."""
        with self._transaction("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as connection:
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """All or nothing. Writers take turns, so ids rise in commit order and no reader skips a row."""
        with self.changing_schema() as connection:
            if connection.scalar(schema.READ_VERSION) != schema.VERSION:
                raise StoreError(f"A newer waylore has upgraded {self.address.label}. Upgrade this one too.")
            yield connection

    @contextlib.contextmanager
    def changing_schema(self) -> Iterator[sa.Connection]:
        with self._transaction("BEGIN IMMEDIATE", "BEGIN ISOLATION LEVEL READ COMMITTED") as connection:
            if not self.address.path:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_S}s'")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(b"waylore"))))
            yield connection

    @contextlib.contextmanager
    def statement(self) -> Iterator[sa.Connection]:
        """A connection outside any transaction."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig) from None

    @contextlib.contextmanager
    def _transaction(self, sqlite_begin: str, postgres_begin: str) -> Iterator[sa.Connection]:
        with self.statement() as connection:
            connection.exec_driver_sql(sqlite_begin if self.address.path else postgres_begin)
            yield connection
            connection.exec_driver_sql("COMMIT")

    def _explain(self, cause: BaseException | None) -> WayloreError:
        label = self.address.label
        name = getattr(cause, "sqlite_errorname", "")
        code = "_".join(name.split("_")[:2]) or getattr(cause, "sqlstate", None) or ""
        if code == "SQLITE_NOTADB":
            return InputError(f"{label} is not a waylore store. The store comes first on the command line.")
        # Later lines can quote a row.
        reason = self.address.without_password(str(cause)).partition("\n")[0].rstrip(".")
        remedy = _REMEDIES.get(code, "" if self.address.path else "Check the server and the URL")
        return StoreError(f"Cannot use the store {label}: {reason}. {remedy}".rstrip(". ") + ".")


def _engine(address: Address, **options: Any) -> sa.Engine:
    # The drivers' own BEGIN is off, so that each transaction can choose its kind.
    return sa.create_engine(
        address.url, isolation_level="AUTOCOMMIT", hide_parameters=True, max_overflow=-1, **options
    )


def _sqlite_engine(address: Address) -> sa.Engine:
    engine = _engine(address, connect_args={"timeout": LOCK_WAIT_S})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for setting in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {setting}")

    return engine


def _postgres_engine(address: Address) -> sa.Engine:
    patience = {} if "connect_timeout" in address.url.query else {"connect_timeout": CONNECT_WAIT_S}
    try:
        return _engine(address, pool_pre_ping=True, connect_args=patience)
    except ImportError:
        raise InputError(
            "PostgreSQL needs a driver. In waylore's folder, run: pip install '.[postgres]'"
        ) from None
