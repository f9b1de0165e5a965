"""The vehicles of a store."""

import sqlalchemy as sa

from waylore.energy.vehicle import Vehicle
from waylore.fleet.store.header import next_revision, read_header
from waylore.fleet.store.schema import vehicles

_KNOWN = sa.select(vehicles.c.id).where(vehicles.c.id == sa.bindparam("id"))


def read_vehicles(connection: sa.Connection, after_revision: int) -> dict[str, Vehicle]:
    """Those that were added or changed since."""
    query = sa.select(vehicles.c.id, vehicles.c.parameters).where(vehicles.c.revision > after_revision)
    return {name: Vehicle(**parameters) for name, parameters in connection.execute(query)}


def enrol_vehicle(connection: sa.Connection, vehicle_id: str) -> None:
    """Give a vehicle that is seen for the first time the store's default type."""
    if connection.scalar(_KNOWN, {"id": vehicle_id}) is None:
        header = read_header(connection)
        row = {"id": vehicle_id, "type": header.vehicle_type, "parameters": header.vehicle_parameters}
        connection.execute(
            vehicles.insert(), row | {"follows_default": True, "revision": next_revision(connection)}
        )
