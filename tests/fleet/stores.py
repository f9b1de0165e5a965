"""Fresh databases for tests."""

import contextlib
import os
import uuid

import psycopg
import pytest
from sqlalchemy import make_url, text

from waylore.fleet.store.address import parse_address
from waylore.fleet.store.database import Database


@contextlib.contextmanager
def postgres_database():
    """The URL of a new, empty database, which is dropped afterwards."""
    server = os.environ.get("WAYLORE_TEST_POSTGRES")
    if not server:
        pytest.skip("set WAYLORE_TEST_POSTGRES to the URL of a server on which tests may create databases")
    name = f"waylore_test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def run_sql(db, *statements):
    """Change or inspect a store behind its back. Returns the rows of the last statement."""
    with contextlib.closing(Database(parse_address(db))) as database, database.statement() as connection:
        for statement in statements:
            result = connection.execute(text(statement))
        return result.all() if result.returns_rows else None
