"""A table of vehicles, one to a row."""

import functools
import math
from dataclasses import fields, replace
from pathlib import Path

from waylore.energy.vehicle import PRESETS, Vehicle
from waylore.errors import InputError
from waylore.files.tables import open_table
from waylore.fleet.store.address import PathLike
from waylore.fleet.vehicles import MAX_VEHICLES_SET, NamedType, VehicleChange, load_type

_FIGURES = [field.name for field in fields(Vehicle) if field.name not in ("battery_kwh", "charge_curve")]
_ID_COLUMNS = ("vehicle", "id")
_COLUMNS = (*_ID_COLUMNS, "type", "battery_kwh", *_FIGURES)


def read_vehicle_table(path: PathLike) -> tuple[list[VehicleChange], list[str]]:
    """The changes, and the columns that were not used. A type's file is looked for beside the table."""

    @functools.cache
    def type_named(name: str) -> NamedType:
        if name.lower() in PRESETS:
            return name.lower(), PRESETS[name.lower()]
        return load_type(Path(path).parent / name if Path(name).suffix else name)

    with open_table(path, _COLUMNS) as table:
        id_column = next((name for name in _ID_COLUMNS if name in table), _ID_COLUMNS[0])
        table.require(id_column)
        if not 0 < len(table) <= MAX_VEHICLES_SET:
            raise InputError(
                f"{table.label} has {len(table):,} vehicles; give from 1 to {MAX_VEHICLES_SET:,}."
            )
        ids, types = table.labels(id_column).tolist(), table.texts("type", required=False).tolist()
        columns = {
            name: table.numbers(name, required=False).tolist()
            for name in ("battery_kwh", *_FIGURES)
            if name in table
        }
        if not columns and "type" not in table:
            table.require("type", "battery_kwh")
        changes: dict[str, VehicleChange] = {}
        for row, (name, type_name) in enumerate(zip(ids, types, strict=True)):
            if row == len(ids) - 1 and changes and name.casefold() in ("total", "totals", "sum"):
                break
            if name in changes:
                raise table.bad_cell(id_column, row, "An earlier row has that vehicle; keep one of them")
            figures = {key: values[row] for key, values in columns.items() if not math.isnan(values[row])}
            try:
                changes[name] = _change(name, type_named(type_name) if type_name else None, figures)
            except InputError as error:
                raise InputError(f"{table.label}, data row {row + 1}: {error}") from None
        return list(changes.values()), table.unused(_COLUMNS)


def _change(name: str, named: NamedType | None, figures: dict[str, float]) -> VehicleChange:
    if figures.keys() - {"battery_kwh"}:
        if named is None and not {"mass_kg", "battery_kwh"} <= figures.keys():
            raise InputError("Figures need a type to apply to, or else both mass_kg and battery_kwh.")
        named = "custom", replace(named[1], **figures) if named else Vehicle(**figures)  # type: ignore[arg-type]
    return VehicleChange(name, named, figures.get("battery_kwh"))
