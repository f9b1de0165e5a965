"""`read_network`: any map, with heights."""

import dataclasses
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from waylore.errors import InputError
from waylore.roads.account import summary
from waylore.roads.files import map_format, unpacked
from waylore.roads.network import Network
from waylore.roads.packing import unpack_network
from waylore.roads.town import demo_town

FilePath: TypeAlias = str | PathLike[str]


def _summarised(network: Network) -> Network:
    return dataclasses.replace(network, account=(summary(network), *network.account))


def _read_file(path: Path, plain: Path) -> Network:
    """Each reader is imported when it is needed, since most bring a large library with them."""
    match kind := map_format(plain):
        case "packed":
            return unpack_network(plain.read_bytes())
        case "pbf" | "osm":
            from waylore.roads.readers.osm import read_osm

            network = read_osm(plain, kind)
        case _:
            raise InputError(kind)
    return _summarised(network)


def _read_path(path: Path) -> Network:
    try:
        if str(path) == "demo" and not path.is_file() and not any(path.glob("[Nn]odes.*")):
            return demo_town()
        if path.is_dir():
            from waylore.roads.readers.csv_folder import read_csv_folder

            return _summarised(read_csv_folder(path))
        with unpacked(path) as plain:
            return _read_file(path, plain)
    except OSError as error:
        raise InputError(f"Cannot read the map {path}: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(
            str(error) if str(path) in str(error) else f"Cannot read the map {path}. {error}"
        ) from None


def read_network(source: FilePath | Any, *, elevation: FilePath | Iterable[FilePath] = ()) -> Network:
    """The road network in a file, a folder or a NetworkX graph; "demo" is the embedded town.

    `elevation` names rasters, or folders of them, whose heights replace the map's own.
    """
    network = _read_path(Path(source))
    rasters = (
        [Path(elevation)] if isinstance(elevation, str | PathLike) else [Path(p) for p in elevation or ()]
    )
    if rasters:
        from waylore.roads.elevation import with_heights

        network = with_heights(network, rasters)
    return network
