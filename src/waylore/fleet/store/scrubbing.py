"""Rewriting a database's files, so that deleted rows are gone from them."""

import time

import sqlalchemy as sa

from waylore.fleet.errors import StoreError
from waylore.fleet.store.database import LOCK_WAIT_S, Database
from waylore.fleet.store.schema import PERSONAL_TABLES

_STILL_READ = "Another process keeps a transaction open. Run the same command again when it has finished."
_OLDER_TRANSACTIONS = sa.text(
    """SELECT pg_snapshot_xmin(pg_current_snapshot()) < CAST(:now AS xid8) OR EXISTS (
        SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
            AND age(backend_xmin) > age(xid(CAST(:now AS xid8))))"""
)


def scrub(database: Database) -> None:
    with database.statement() as connection:
        if database.address.path:
            _scrub_sqlite(connection)
        else:
            _scrub_postgres(connection)


def _scrub_sqlite(connection: sa.Connection) -> None:
    # Secure deletion zeroes freed pages, but not the copies that rebalancing leaves in pages still in use.
    connection.exec_driver_sql("VACUUM")
    if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
        raise StoreError(_STILL_READ)


def _scrub_postgres(connection: sa.Connection) -> None:
    # VACUUM keeps, without a word, any row that an older transaction could still see.
    now = connection.exec_driver_sql("SELECT pg_current_xact_id()::text").scalar()
    deadline = time.monotonic() + LOCK_WAIT_S
    while connection.scalar(_OLDER_TRANSACTIONS, {"now": now}):
        if time.monotonic() > deadline:
            raise StoreError(_STILL_READ)
        time.sleep(0.05)
    connection.exec_driver_sql(f"SET lock_timeout = '{LOCK_WAIT_S}s'")
    for table in PERSONAL_TABLES:
        file_of_table = sa.text(f"SELECT pg_relation_filenode('{table.name}')")
        before = connection.scalar(file_of_table)
        connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {table.name}")
        if connection.scalar(file_of_table) == before:
            raise StoreError("Only the tables' owner may rewrite them. Run the same command as that role.")
