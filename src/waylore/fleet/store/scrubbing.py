"""Rewriting a database's files, so that deleted rows are gone from them."""

import functools
import tempfile
import time
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from waylore.fleet.errors import StoreError
from waylore.fleet.store.database import LOCK_WAIT_S, Database
from waylore.fleet.store.schema import PERSONAL_TABLES

_STILL_READ = "Another process keeps a transaction open. Run the same command again when it has finished."
_TABLES = [table.name for table in PERSONAL_TABLES]
_OPEN_TRANSACTIONS = """SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'virtualxid' AND datname = current_database() AND pid <> pg_backend_pid()
        AND usesysid IS NOT NULL AND coalesce(backend_xmin, backend_xid) IS NOT NULL"""
_IS_HELD_BACK = sa.text(
    """SELECT pg_snapshot_xmin(pg_current_snapshot()) < CAST(:now AS xid8) OR EXISTS (
        SELECT FROM (SELECT xmin AS oldest FROM pg_replication_slots
            UNION ALL SELECT backend_xmin FROM pg_stat_activity
                WHERE datname IS NULL OR datname = current_database()) AS holders
        WHERE age(oldest) > age(xid(CAST(:now AS xid8))))"""
)
_IS_OWNER = """SELECT pg_has_role(relowner, 'USAGE') OR pg_has_role(datdba, 'USAGE')
    FROM pg_class, pg_database WHERE pg_class.oid = 'trips'::regclass AND datname = current_database()"""


def scrub(database: Database) -> None:
    if database.address.path:
        _scrub_sqlite(database)
    else:
        _scrub_postgres(database)


def _scrub_sqlite(database: Database) -> None:
    # Secure deletion zeroes freed pages, but not the copies that rebalancing leaves in pages still in use.
    with database.statement() as connection:
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise StoreError(_STILL_READ)


def _scrub_postgres(database: Database) -> None:
    with database.statement() as connection:
        if not connection.exec_driver_sql(_IS_OWNER).scalar():
            raise StoreError("Only the tables' owner may rewrite them. Run the same command as that role.")
        now = connection.exec_driver_sql("SELECT pg_current_xact_id()::text").scalar()
        older = set(connection.exec_driver_sql(_OPEN_TRANSACTIONS).scalars())
        _wait_until(lambda: older.isdisjoint(connection.exec_driver_sql(_OPEN_TRANSACTIONS).scalars()))
        # VACUUM keeps, without a word, rows that a write in any database, or a standby, is older than.
        if not connection.scalar(_IS_HELD_BACK, {"now": now}):
            for table in _TABLES:
                _wait_until(functools.partial(_vacuumed, connection, table))
            return
    with database.writing() as connection:
        _reload(connection)


def _vacuumed(connection: sa.Connection, table: str) -> bool:
    """It does not wait for a lock, since behind a pooler no time limit could be set on that."""
    file_of_table = sa.text(f"SELECT pg_relation_filenode('{table}')")
    before = connection.scalar(file_of_table)
    connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE, SKIP_LOCKED) {table}")
    return bool(connection.scalar(file_of_table) != before)


def _reload(connection: sa.Connection) -> None:
    """Give the tables new files that hold just the live rows. These pass through this machine."""
    import psycopg

    driver: Any = connection.connection.driver_connection

    def locked() -> bool:  # Waiting for one table while holding another could deadlock with a reader.
        try:
            with driver.transaction():
                driver.execute(f"LOCK TABLE {', '.join(_TABLES)} NOWAIT")
        except psycopg.errors.LockNotAvailable:
            return False
        return True

    try:
        with tempfile.TemporaryFile() as spool, driver.cursor() as cursor:
            ends = {}
            for table in reversed(_TABLES):
                with cursor.copy(f"COPY {table} TO STDOUT (FORMAT binary)") as rows:
                    spool.writelines(rows)
                ends[table] = spool.tell()
            _wait_until(locked)
            cursor.execute(f"TRUNCATE {', '.join(_TABLES)}")
            spool.seek(0)
            for table, end in ends.items():
                # Unless they are frozen, a backup that began a moment ago would find the tables empty.
                with cursor.copy(f"COPY {table} FROM STDIN (FORMAT binary, FREEZE)") as rows:
                    while piece := spool.read(min(end - spool.tell(), 2**20)):
                        rows.write(piece)
            cursor.execute(f"ANALYZE {', '.join(_TABLES)}")
    except (OSError, psycopg.Error) as error:
        raise StoreError(f"Cannot rewrite the tables: {str(error).partition(chr(10))[0]}.") from None


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + LOCK_WAIT_S
    while not condition():
        if time.monotonic() > deadline:
            raise StoreError(_STILL_READ)
        time.sleep(0.02)
