"""Making a store, and giving it another map or other stations."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import sqlalchemy as sa

from waylore.charging.planner import TripPlanner
from waylore.charging.stations import Station, map_stations, read_stations
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.fleet.errors import StoreError
from waylore.fleet.store import schema
from waylore.fleet.store.address import PathLike
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import Header, next_epoch, next_stations_revision, read_header
from waylore.fleet.store.stations import has_own_stations, read_station_rows, replace_stations
from waylore.fleet.store.versions import migrate, require_vacant
from waylore.fleet.traffic.changes import move_traffic
from waylore.fleet.vehicles import VehicleSource, load_type
from waylore.options import checked_name
from waylore.roads.network import Network
from waylore.roads.packing import pack_network
from waylore.roads.place import with_driving_side, zone_of
from waylore.roads.read import read_network
from waylore.routing.router import Router
from waylore.telemetry.mapping import zone_named

MAX_MAP_BYTES = 900_000_000  # SQLite and PostgreSQL both stop at about 1 GB for one value.


def create_store(
    database: Database,
    source: PathLike | Network,
    *,
    elevation: PathLike | Iterable[PathLike],
    elevation_unit: str | None,
    flat: bool,
    vehicle: VehicleSource,
    chargers: PathLike | Sequence[Station] | None,
    timezone: str | None,
    driving_side: str | None,
) -> None:
    """All is checked before anything is written, and the quick checks come before the map is read."""
    path = database.address.path
    if path is None or path.exists():
        with database.reading() as connection:
            require_vacant(database, connection)
    timezone = None if timezone is None else zone_named(timezone).key
    if driving_side not in (None, "left", "right"):
        raise InputError(f"The driving side must be left or right, not {driving_side!r}.")
    type_name, default = load_type(vehicle)
    own_stations = None if chargers is None else load_stations(chargers)
    network = load_map(source, elevation, elevation_unit, flat)
    header = Header(
        revision=0,
        epoch=0,
        map_revision=0,
        map_name=_map_name(source),
        timezone=timezone or zone_of(network),
        vehicle_type=type_name,
        vehicle_parameters=asdict(default),
        needs_scrub=False,
        driving_side=driving_side,
    )
    packed, stations = _packed(network), map_stations(network) if own_stations is None else own_stations
    _check_stations(Router(network, default), stations)
    if path:
        _make_file(database, path)
    with database.changing_schema() as connection:
        require_vacant(database, connection)
        migrate(connection)
        connection.execute(schema.store.insert(), {"id": 1, **header._asdict()})
        connection.execute(schema.maps.insert(), {"revision": 0, "network": packed})
        replace_stations(connection, stations, from_map=own_stations is None)


def replace_map(
    database: Database,
    source: PathLike | Network,
    elevation: PathLike | Iterable[PathLike],
    elevation_unit: str | None,
    flat: bool,
) -> None:
    """The trips stay as they are, so a wrong map is undone by giving the right one."""
    network = load_map(source, elevation, elevation_unit, flat)
    packed = _packed(network)
    with database.reading() as connection:
        default = Vehicle(**read_header(connection).vehicle_parameters)
        stations = read_station_rows(connection) if has_own_stations(connection) else map_stations(network)
    _check_stations(Router(network, default), stations)
    with database.writing() as connection:
        move_traffic(connection, network)
        revision = next_epoch(connection, map_name=_map_name(source))
        connection.execute(sa.update(schema.store).values(map_revision=revision))
        connection.execute(sa.update(schema.maps).values(revision=revision, network=packed))
        if not has_own_stations(connection):
            replace_stations(connection, map_stations(network), from_map=True)


def set_stations(database: Database, router: Router, source: PathLike | Sequence[Station] | None) -> None:
    stations = map_stations(router.network) if source is None else load_stations(source)
    _check_stations(router, stations)
    with database.writing() as connection:
        next_stations_revision(connection)
        replace_stations(connection, stations, from_map=source is None)


def _check_stations(router: Router, stations: Sequence[Station]) -> None:
    """What a planner would refuse must not get into the store, where it would fail every later command."""
    TripPlanner(router, stations).station_estimates()


def load_stations(source: PathLike | Sequence[Station]) -> list[Station]:
    stations = read_stations(source) if isinstance(source, str | os.PathLike) else list(source)
    if not all(isinstance(station, Station) for station in stations):
        raise InputError("The stations must be a file, or Station objects.")
    if len({checked_name(station.id, "A station's id") for station in stations}) < len(stations):
        raise InputError("Two stations share an id. Give each its own.")
    return stations


def load_map(
    source: PathLike | Network,
    elevation: PathLike | Iterable[PathLike],
    elevation_unit: str | None,
    flat: bool,
) -> Network:
    if not isinstance(source, Network) and "://" in os.fspath(source):
        raise InputError("The map must be a file or a folder, not a URL. The store comes before the map.")
    if flat and elevation:
        raise InputError("Give either heights with --elevation, or --flat, but not both.")
    if isinstance(source, Network) and elevation:
        raise InputError("A Network brings its own heights. Pass elevation to read_network instead.")
    if isinstance(source, Network):
        network = with_driving_side(source)
    else:
        network = read_network(source, elevation=elevation, elevation_unit=elevation_unit)
    if not network.has_positions:
        raise InputError("This map has no coordinates on Earth, so no log can be matched to it.")
    if not network.has_heights and not flat:
        raise InputError(
            "This map has no heights, and slopes decide much of a route's energy. Add a raster with "
            "--elevation FILE, or pass --flat to treat the land as level."
        )
    return network


def _map_name(source: PathLike | Network) -> str:
    name = "network" if isinstance(source, Network) else Path(source).absolute().name
    return name.encode(errors="replace").decode()


def _packed(network: Network) -> bytes:
    packed = pack_network(network)
    if len(packed) > MAX_MAP_BYTES:
        raise InputError(
            f"This map takes {len(packed) / 1e6:,.0f} MB, but a store holds up to {MAX_MAP_BYTES / 1e6:.0f}. "
            "Cut the extract down to where the fleet drives."
        )
    return packed


def _make_file(database: Database, path: Path) -> None:
    """If init stops after this, the file has no tables, and the next init takes it over."""
    try:
        path.touch()
    except OSError as error:
        raise StoreError(f"Cannot create {database.address.label}: {error.strerror}.") from None
    with database.statement() as connection:
        # With the usual 4 KiB, the rewrite after a `forget` takes twice as long.
        connection.exec_driver_sql("PRAGMA page_size = 16384")
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
