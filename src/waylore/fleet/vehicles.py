"""Listing the store's vehicles, and changing one."""

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import sqlalchemy as sa

from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.fleet.results import VehicleInfo
from waylore.fleet.store.address import PathLike
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import next_epoch
from waylore.fleet.store.schema import charging_reports, trips, vehicles
from waylore.fleet.store.vehicles import change_vehicle, enrol_vehicle
from waylore.options import checked_name

VehicleSource: TypeAlias = PathLike | Vehicle


def load_type(source: VehicleSource) -> tuple[str, Vehicle]:
    """A preset, a TOML file or a `Vehicle`, with a name to list it by."""
    return ("custom", source) if isinstance(source, Vehicle) else (Path(source).stem, Vehicle.load(source))


def list_vehicles(database: Database) -> list[VehicleInfo]:
    n_trips = sa.select(sa.func.count()).where(trips.c.vehicle == vehicles.c.id).scalar_subquery()
    with database.reading() as connection:
        rows = connection.execute(sa.select(vehicles, n_trips.label("trips"))).all()
    return [
        VehicleInfo(row.id, row.type, row.trips, row.parameters["battery_kwh"], row.parameters)
        for row in sorted(rows, key=lambda row: row.id)
    ]


def set_vehicle(
    database: Database, vehicle_id: str, source: VehicleSource | None, battery_kwh: float | None
) -> None:
    checked_name(vehicle_id, "A vehicle's name")
    if source is None and battery_kwh is None:
        raise InputError("There is nothing to set. Give a type, a battery size, or both.")
    given = None if source is None else load_type(source)
    with database.writing() as connection:
        enrol_vehicle(connection, vehicle_id)
        row = connection.execute(sa.select(vehicles).where(vehicles.c.id == vehicle_id)).one()
        before = Vehicle(**row.parameters)
        type_name, vehicle = given or (row.type, before)
        vehicle = vehicle if battery_kwh is None else replace(vehicle, battery_kwh=battery_kwh)
        change_vehicle(connection, vehicle_id, type_name, vehicle)
        # Mass and battery size enter what its trips and reports have taught.
        has_taught = sa.or_(
            *(sa.exists().where(t.c.vehicle == vehicle_id) for t in (trips, charging_reports))
        )
        if vehicle != before and connection.scalar(sa.select(has_taught)):
            next_epoch(connection)
