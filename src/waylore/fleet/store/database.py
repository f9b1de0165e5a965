"""Transactions that behave alike on SQLite and PostgreSQL, and failures in plain words."""

import contextlib
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from waylore.errors import InputError, WayloreError
from waylore.fleet.errors import StoreError
from waylore.fleet.store import schema
from waylore.fleet.store.address import Address

LOCK_WAIT_S = 120
CONNECT_WAIT_S = 10
# A server that has vanished is given up after half a minute, where the system would wait for hours.
_PATIENCE = {
    "connect_timeout": CONNECT_WAIT_S,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_REVISIONS = "SELECT revision, settings_revision FROM store"
_CANNOT_WRITE = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_FULL")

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
        self._idle_probes: list[sa.PoolProxiedConnection] = []

    def revisions(self) -> tuple[int, int]:
        """The latest change of any kind, and the latest to the settings.

        Asked before every route, and so straight from the driver, which is twenty times as fast.
        """
        try:
            probe = self._probe()
            try:
                ((revision, settings_revision),) = probe.driver_connection.execute(_REVISIONS)  # type: ignore[union-attr]
            except BaseException:
                probe.invalidate()
                raise
            self._idle_probes.append(probe)
        except Exception:  # The usual way tries anew, and explains a failure.
            with self.reading() as connection:
                revision, settings_revision = connection.exec_driver_sql(_REVISIONS).one()
        return revision, settings_revision

    def _probe(self) -> sa.PoolProxiedConnection:
        try:
            return self._idle_probes.pop()
        except IndexError:
            return self._engine.raw_connection()

    def close(self) -> None:
        while self._idle_probes:
            self._idle_probes.pop().close()
        self._engine.dispose()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A view of the store at one moment, which writers do not disturb."""
        begin = "BEGIN" if self.address.path else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._transaction(begin, only_reads=True) as connection:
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
        begin = "BEGIN IMMEDIATE" if self.address.path else "BEGIN ISOLATION LEVEL READ COMMITTED"
        with self._transaction(begin, only_reads=False) as connection:
            if not self.address.path:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_S}s'")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(b"waylore"))))
            yield connection

    @contextlib.contextmanager
    def statement(self, *, only_reads: bool = False) -> Iterator[sa.Connection]:
        """A connection outside any transaction."""
        try:
            with self._connect(only_reads) as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig) from None

    @contextlib.contextmanager
    def _transaction(self, begin: str, *, only_reads: bool) -> Iterator[sa.Connection]:
        with self.statement(only_reads=only_reads) as connection:
            connection.exec_driver_sql(begin)
            yield connection
            connection.exec_driver_sql("COMMIT")

    def _connect(self, only_reads: bool) -> sa.Connection:
        try:
            return self._engine.connect()
        except sa.exc.DBAPIError as error:
            if not only_reads or _code(error.orig) not in _CANNOT_WRITE:
                raise
        return _unshared_engine(self.address).connect()

    def _explain(self, cause: BaseException | None) -> WayloreError:
        label, code = self.address.label, _code(cause)
        if code == "SQLITE_NOTADB":
            return InputError(f"{label} is not a waylore store. The store comes first on the command line.")
        # Later lines can quote a row.
        reason = self.address.without_password(str(cause)).partition("\n")[0].rstrip(".")
        remedy = _REMEDIES.get(code, "" if self.address.path else "Check the server and the URL")
        return StoreError(f"Cannot use the store {label}: {reason}. {remedy}".rstrip(". ") + ".")


def _code(cause: BaseException | None) -> str:
    name = getattr(cause, "sqlite_errorname", "")
    return "_".join(name.split("_")[:2]) or getattr(cause, "sqlstate", None) or ""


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


def _unshared_engine(address: Address) -> sa.Engine:
    """For one read where SQLite cannot make the files through which processes share a store.

    While another process has the store open those files exist, and this is not needed.
    """
    log = Path(f"{address.path}-wal")
    no_locks = {"vfs": "win32-none" if sys.platform == "win32" else "unix-none"}
    options = no_locks if log.exists() and log.stat().st_size else {"immutable": "1"}
    url = address.url.update_query_dict({"mode": "ro", **options})
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", hide_parameters=True, poolclass=sa.NullPool)

    @sa.event.listens_for(engine, "connect", insert=True)
    def index_log_in_memory(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")

    return engine


def _postgres_engine(address: Address) -> sa.Engine:
    patience = {name: value for name, value in _PATIENCE.items() if name not in address.url.query}
    try:
        # A pooler such as PgBouncer gives each transaction any session, which lacks what another prepared.
        return _engine(address, pool_pre_ping=True, connect_args=patience | {"prepare_threshold": None})
    except ImportError:
        raise InputError(
            "PostgreSQL needs a driver. In waylore's folder, run: pip install '.[postgres]'"
        ) from None
