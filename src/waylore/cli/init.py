"""`waylore init`."""

import logging
from typing import TYPE_CHECKING, Annotated

from typer import Option

from waylore.cli.options import AsJson, Chargers, Db, Elevation, ElevationUnit, Flat, Map
from waylore.cli.output import counted, print_json, say, warn
from waylore.cli.stations import warn_of_skipped

if TYPE_CHECKING:
    from waylore.fleet.fleet import Fleet


def command(
    db: Db,
    map: Map,
    elevation: Elevation = None,
    elevation_unit: ElevationUnit = None,
    flat: Flat = False,
    vehicle: Annotated[
        str, Option(metavar="PRESET_OR_TOML", help="The default vehicle: car, van, truck, bus or a file.")
    ] = "van",
    chargers: Chargers = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Such as Europe/Berlin. Default: that of the map's place.")
    ] = None,
    driving_side: Annotated[
        str | None, Option(metavar="SIDE", help="left or right. Default: that of the map's place.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a new store from a road map."""
    from waylore.fleet.fleet import Fleet

    silence_import()
    with Fleet.create(
        db,
        map,
        elevation=elevation or (),
        elevation_unit=elevation_unit,
        flat=flat,
        vehicle=vehicle,
        chargers=chargers,
        timezone=timezone,
        driving_side=driving_side,
    ) as fleet:
        status, side = fleet.status(), "left" if fleet.network.drives_left else "right"
        describe_import(fleet)
    if timezone is None:
        warn(f"Time zone: {status.timezone}, judged from the map. If wrong, start anew with --timezone.")
    if driving_side is None:
        warn(f"Traffic keeps {side}, judged from the map. If wrong, start anew with --driving-side.")
    if as_json:
        print_json(status)
    else:
        say(f"Created {fleet.label}: {counted(status.edges, 'edge')}, {counted(status.stations, 'station')}.")


def silence_import() -> None:
    """What the readers would log is in the network's account too."""
    logging.getLogger("waylore.roads").addHandler(logging.NullHandler())


def describe_import(fleet: "Fleet") -> None:
    for line in fleet.network.account:
        warn(line)
    warn_of_skipped(fleet)
