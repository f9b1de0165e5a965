"""Arguments and options that several commands share."""

import gc
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from waylore.errors import InputError

if TYPE_CHECKING:
    from waylore.fleet.fleet import Fleet

Db = Annotated[str, Argument(metavar="DB", help="The store: an SQLite file or a PostgreSQL URL.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]

Map = Annotated[str, Argument(metavar="MAP", help="A road map in any supported format, or 'demo'.")]
Elevation = Annotated[list[Path] | None, Option(metavar="FILE", help="A raster of heights. Repeat for more.")]
ElevationUnit = Annotated[
    str | None, Option(metavar="UNIT", help="m, ft or us-ft: the unit of heights in rasters that name none.")
]
Flat = Annotated[bool, Option("--flat", help="Accept a map without heights.")]
Chargers = Annotated[
    Path | None,
    Option(metavar="FILE", help="Stations (id, lat, lon, power_kw) to use in place of the map's."),
]

Logs = Annotated[
    list[str],
    Argument(metavar="LOG...", help="CSV, Parquet, JSON Lines, GPX or workbook files, or folders of them."),
]
LogVehicle = Annotated[
    str | None, Option(metavar="ID", help="The vehicle of all rows, for logs that name none.")
]
Mapping = Annotated[Path | None, Option(metavar="TOML", help="The logs' own column names, units and signs.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Processes that match trips. Default: all cores, for large logs.")
]

VehicleId = Annotated[str | None, Option(metavar="ID", help="One of the store's vehicles.")]
TrackFile = Annotated[Path | None, Option(metavar="FILE", help="Also write a .geojson or .gpx file.")]
Seed = Annotated[int | None, Option(metavar="N", help="Makes exploring repeatable.")]


def open_fleet(db: str, seed: int | None = None) -> "Fleet":
    # Modules live as long as the process. Searching them for garbage would take a fifth of a route's time.
    gc.disable()
    try:
        from waylore.fleet.fleet import Fleet
    finally:
        gc.freeze()
        gc.enable()
    return Fleet(db, seed=seed)


def parse_point(text: str, option: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, text.strip("()[] ").split(","))
    except ValueError:
        raise InputError(f"{option} is {text!r}. Write LAT,LON in degrees, such as 43.731,7.419.") from None
    return lat, lon


def parse_time(text: str | None, option: str) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{option} is {text!r}. Write ISO 8601, such as 2025-01-31T07:30.") from None
