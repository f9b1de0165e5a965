"""Listing the store's vehicles, and changing them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sa

from waylore.checks import number_between, whole_number
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.fleet.results import VehicleInfo
from waylore.fleet.state import State
from waylore.fleet.store.address import PathLike
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import next_epoch, next_revision, read_header
from waylore.fleet.store.journal import note_vehicle_change
from waylore.fleet.store.schema import trips, vehicles
from waylore.fleet.store.vehicles import enrol_vehicle
from waylore.options import checked_name

NamedType: TypeAlias = tuple[str, Vehicle]
VehicleSource: TypeAlias = PathLike | Vehicle | NamedType

MAX_VEHICLES_SET = 20_000
_NAMES_PER_QUERY = 1000
_NOTHING_TO_SET = "There is nothing to set. Give a type, a battery size, or both."


def load_type(source: VehicleSource) -> NamedType:
    """A preset, a TOML file or a `Vehicle`, with a name to list it by."""
    if isinstance(source, tuple):
        return source
    return ("custom", source) if isinstance(source, Vehicle) else (Path(source).stem, Vehicle.load(source))


@dataclass(frozen=True)
class VehicleChange:
    """What is None stays as it is. A vehicle that the store lacks is added."""

    id: str
    type: NamedType | None = None
    battery_kwh: float | None = None

    def __post_init__(self) -> None:
        checked_name(self.id, "A vehicle's name")
        if self.battery_kwh is not None:
            object.__setattr__(
                self, "battery_kwh", number_between(self.battery_kwh, "battery_kwh", 0.01, 5000)
            )


def page_of(state: State, after: str | None, limit: int | None) -> list[str]:
    names = sorted(name for name in state.vehicles if after is None or name > after)
    return names if limit is None else names[: whole_number(limit, "limit", 1, 2**31 - 1)]


def list_vehicles(database: Database, state: State, names: Sequence[str]) -> list[VehicleInfo]:
    is_own = (trips.c.vehicle == vehicles.c.id) & (trips.c.kind == "trip")
    query = sa.select(vehicles, sa.select(sa.func.count()).where(is_own).scalar_subquery().label("trips"))
    with database.reading() as connection:
        rows = {
            row.id: row
            for first in range(0, len(names), _NAMES_PER_QUERY)
            for row in connection.execute(
                query.where(vehicles.c.id.in_(names[first : first + _NAMES_PER_QUERY]))
            )
        }
    return [_info(state, rows[name]) for name in names if name in rows]


def _info(state: State, row: sa.Row[Any]) -> VehicleInfo:
    assumptions = state.assumptions
    known = assumptions.vehicle(row.id)
    return VehicleInfo(
        id=row.id,
        type=row.type,
        trips=row.trips,
        battery_kwh=row.parameters["battery_kwh"],
        usable_kwh=known.usable_kwh,
        payload_kg=known.payload_kg.mean,
        energy_factor=assumptions.energy_factor(row.id).mean,
        warning=assumptions.warning(row.id),
        parameters=row.parameters,
    )


def set_vehicle(
    database: Database, vehicle_id: str, source: VehicleSource | None, battery_kwh: float | None
) -> None:
    change = VehicleChange(vehicle_id, None if source is None else load_type(source), battery_kwh)
    if source is None and battery_kwh is None:
        raise InputError(_NOTHING_TO_SET)
    set_vehicles(database, [change])


def set_vehicles(database: Database, changes: Sequence[VehicleChange]) -> None:
    """All of them or none, and one relearning for all."""
    with database.writing() as connection:
        for change in changes:
            enrol_vehicle(connection, change.id)
            row = connection.execute(sa.select(vehicles).where(vehicles.c.id == change.id)).one()
            _change(connection, row, change, row.follows_default and change.type is None)


def set_default_vehicle(database: Database, source: VehicleSource | None, battery_kwh: float | None) -> None:
    if source is None and battery_kwh is None:
        raise InputError(_NOTHING_TO_SET)
    given = None if source is None else load_type(source)
    with database.writing() as connection:
        header = read_header(connection)
        before = header.vehicle_type, Vehicle(**header.vehicle_parameters)
        name, vehicle = given or before
        vehicle = vehicle if battery_kwh is None else replace(vehicle, battery_kwh=battery_kwh)
        if (name, vehicle) != before:
            for row in connection.execute(sa.select(vehicles).where(vehicles.c.follows_default)).all():
                _change(connection, row, VehicleChange(row.id, (name, vehicle)), follows_default=True)
            next_epoch(connection, vehicle_type=name, vehicle_parameters=asdict(vehicle))


def _change(
    connection: sa.Connection, row: sa.Row[Any], change: VehicleChange, follows_default: bool
) -> None:
    before = Vehicle(**row.parameters)
    name, vehicle = change.type or (row.type, before)
    set_kwh = change.battery_kwh or row.set_battery_kwh
    vehicle = vehicle if set_kwh is None else replace(vehicle, battery_kwh=set_kwh)
    values = {"type": name, "parameters": asdict(vehicle), "revision": next_revision(connection)}
    values |= {"set_battery_kwh": set_kwh, "follows_default": follows_default}
    connection.execute(vehicles.update().where(vehicles.c.id == row.id).values(values))
    note_vehicle_change(connection, row.id, before, vehicle)
