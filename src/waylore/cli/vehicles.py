"""`waylore vehicles`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from waylore.cli.options import AsJson, Db, open_fleet
from waylore.cli.output import counted, print_json, print_table, warn
from waylore.errors import InputError


def command(
    db: Db,
    vehicle: Annotated[
        str | None, Argument(metavar="[ID]", help="The vehicle to show, add or change.")
    ] = None,
    type: Annotated[
        str | None, Option(metavar="PRESET_OR_TOML", help="car, van, truck, bus or a file.")
    ] = None,
    battery_kwh: Annotated[float | None, Option(metavar="KWH", help="The usable capacity.")] = None,
    default: Annotated[bool, Option("--default", help="Change the default type, not one vehicle.")] = False,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="Set many: rows of vehicle, type and battery_kwh.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the vehicles, or set their types and battery sizes."""
    is_change = type is not None or battery_kwh is not None
    if table is not None and (is_change or default or vehicle is not None):
        raise InputError("--table sets all that its rows say. Give it without an ID or other changes.")
    if default and vehicle is not None:
        raise InputError("--default changes the store's default type. Give it without an ID.")
    if vehicle is None and is_change and not default:
        raise InputError("Name the vehicle to change, or give --default: waylore vehicles DB ID --type van")
    with open_fleet(db) as fleet:
        if table is not None:
            if unused := fleet.set_vehicles(table).unused_columns:
                warn(f"Columns that were not used: {', '.join(map(repr, unused))}.")
        elif default:
            fleet.set_default_vehicle(type=type, battery_kwh=battery_kwh)
        elif vehicle is not None and is_change:
            fleet.set_vehicle(vehicle, type=type, battery_kwh=battery_kwh)
        if (is_change or table) and (n_unusable := fleet.status().trips_unmatched):
            warn(f"This leaves {counted(n_unusable, 'trip')} of no use; `waylore trips` says why.")
        listed = [each for each in fleet.vehicles() if vehicle in (None, each.id)]
    if vehicle is not None and not listed:
        raise InputError(f"The store has no vehicle {vehicle!r}. Add it with --type or --battery-kwh.")
    if as_json:
        print_json({"vehicles": listed})
        return
    rows = (
        (
            *(v.id, v.type, f"{v.parameters['mass_kg']:g}", f"{v.battery_kwh:g}", f"{v.usable_kwh:.1f}"),
            *(f"{v.payload_kg:.0f}", f"{v.energy_factor:.2f}", f"{v.trips:,}"),
        )
        for v in listed
    )
    print_table(
        ("vehicle", "type", "kg", "kWh", "usable", "load kg", "factor", "trips"), rows, text_columns=2
    )
    for each in listed:
        if each.warning:
            warn(f"Vehicle {each.id!r}: {each.warning}")
