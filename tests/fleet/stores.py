"""Fresh databases for tests."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid

import psycopg
import pytest
from sqlalchemy import make_url, text

from waylore.fleet.store import schema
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


def contents(db):
    """Every row of every table but the caches."""
    names = schema.metadata.tables.keys() - {"snapshots", "map_caches"}
    return {name: run_sql(db, f"SELECT * FROM {name} ORDER BY 1") for name in names}


@contextlib.contextmanager
def pgbouncer(url):
    """The same database behind a PgBouncer in transaction mode, which hands out its sessions in turn."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    server = make_url(url)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    target = f"host={server.host} port={server.port or 5432} user={server.username}"
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as settings:
        settings.write(
            f"[databases]\n* = {target}{f' password={server.password}' if server.password else ''}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\ndefault_pool_size = 3\n"
        )
        settings.flush()
        as_user = ["--user", "nobody"] if os.geteuid() == 0 else []  # It refuses to run as root.
        with subprocess.Popen([program, *as_user, settings.name], stderr=subprocess.PIPE) as process:
            try:
                assert any(b"process up" in line for line in process.stderr)
                threading.Thread(target=process.stderr.read, daemon=True).start()
                yield server.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
            finally:
                process.terminate()
