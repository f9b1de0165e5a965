"""Making the tables, and bringing an older store up to date."""

from pathlib import Path

import sqlalchemy as sa

from waylore.errors import InputError
from waylore.fleet.errors import StoreError
from waylore.fleet.store import schema
from waylore.fleet.store.database import Database

_MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(connection: sa.Connection) -> None:
    """Run the migrations that the database has not had, inside the caller's transaction."""
    # Alembic takes longer to import than a route takes to answer.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, schema.VERSION)


def require_vacant(database: Database, connection: sa.Connection) -> None:
    """Refuse a place that holds a store, or anything that a store would disturb."""
    present = set(sa.inspect(connection).get_table_names())
    taken = present if database.address.path else present & {*schema.metadata.tables, schema.VERSION_TABLE}
    if taken:
        content = "a store" if schema.snapshots.name in taken else "other tables"
        raise InputError(
            f"{database.address.label} already holds {content}, and init never overwrites. "
            "Choose another name, or use update-map to change a store's map."
        )


def require_current(database: Database) -> None:
    """Upgrade an older store. Refuse, without writing, a newer one or something that is no store."""
    address = database.address
    missing = InputError(f"There is no store at {address.label}. Make one with: waylore init DB MAP")
    if address.path and not address.path.is_file():
        raise missing
    with database.reading() as connection:
        if not {schema.VERSION_TABLE, schema.store.name} <= set(sa.inspect(connection).get_table_names()):
            raise missing
        version = str(connection.scalar(schema.READ_VERSION))
    if version == schema.VERSION:
        return
    if version not in {path.name[1:5] for path in (_MIGRATIONS / "versions").glob("v*.py")}:
        raise InputError(
            f"{address.label} was written by a newer waylore (schema {version}; this one knows up to "
            f"{schema.VERSION}), and was left untouched. Upgrade waylore to open it."
        )
    try:
        with database.changing_schema() as connection:
            migrate(connection)
    except StoreError as error:
        raise StoreError(f"The store is of an older release, and must be upgraded once. {error}") from None
