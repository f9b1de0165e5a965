"""`read_network`: any map, with heights."""

import dataclasses
import importlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from waylore.errors import InputError
from waylore.roads.account import summary
from waylore.roads.files import map_format, sibling, unpacked
from waylore.roads.network import Network
from waylore.roads.packing import unpack_network
from waylore.roads.place import with_driving_side
from waylore.roads.town import demo_town

FilePath: TypeAlias = str | PathLike[str]


def _summarised(network: Network) -> Network:
    return dataclasses.replace(network, account=(summary(network), *network.account))


def _reader(module: str) -> Any:
    """Imported only when needed, since most readers bring a large library with them."""
    return importlib.import_module(f"waylore.roads.readers.{module}")


def _read_file(path: Path, plain: Path) -> Network:
    match kind := map_format(plain):
        case "packed":
            return unpack_network(plain.read_bytes())
        case "pbf" | "osm":
            network = _reader("osm").read_osm(plain, kind)
        case "overpass json" | "overpass xml":
            network = _reader("overpass").read_overpass(plain, kind == "overpass json")
        case "sumo":
            network = _reader("sumo").read_sumo(plain)
        case "graphml":
            network = _reader("graphml").read_graphml(plain)
        case "geojson":
            network = _reader("geojson").read_geojson(plain)
        case "shapefile" | "geopackage":
            network = _reader("gis_layers").read_layers(plain)
        case "zip":
            network = _reader("gis_layers").read_zipped_layers(plain)
        case "tntp":
            network = _reader("tntp").read_tntp(path, plain)
        case "dimacs":
            network = _reader("dimacs").read_dimacs(path, plain)
        case _:
            network = _reader("edge_list").read_edge_list(path, plain)
    return _summarised(network)


def _main_path(path: Path) -> Path:
    """People also name one file of a CSV pair, or the folder of a TNTP network."""
    if path.is_dir():
        networks = list(path.glob("*_net.tntp*"))
        return networks[0] if len(networks) == 1 and not sibling(networks[0], "nodes.csv") else path
    is_pair = path.name.lower().startswith(("nodes.csv", "edges.csv")) and path.is_file()
    return path.parent if is_pair and sibling(path, "nodes.csv") and sibling(path, "edges.csv") else path


def _read_path(path: Path) -> Network:
    try:
        if str(path) == "demo" and not path.is_file() and not any(path.glob("[Nn][Oo][Dd][Ee][Ss].*")):
            return demo_town()
        path = _main_path(path)
        if (shapefile := next(path.glob("*.[Ss][Hh][Pp]"), None)) and not sibling(shapefile, "nodes.csv"):
            return _summarised(_reader("gis_layers").read_layer_folder(path))
        if path.is_dir():
            return _summarised(_reader("csv_folder").read_csv_folder(path))
        # An absurd number becomes infinite, and is refused as that.
        with unpacked(path) as plain, np.errstate(over="ignore"):
            return _read_file(path, plain)
    except OSError as error:
        raise InputError(f"Cannot read the map {path}: {error.strerror or error}.") from None
    except InputError as error:
        names_file = str(error).removeprefix("Cannot read ").startswith(str(path))
        raise InputError(str(error) if names_file else f"Cannot read the map {path}. {error}") from None


def read_network(
    source: FilePath | Any,
    *,
    elevation: FilePath | Iterable[FilePath] = (),
    elevation_unit: str | None = None,
) -> Network:
    """The road network in a file, a folder or a NetworkX graph; "demo" is the embedded town.

    `elevation` names rasters, or folders of them, whose heights replace the map's own. `elevation_unit` ("m",
    "ft" or "us-ft") is the unit of heights in rasters that name none.
    """
    if isinstance(source, str | PathLike):
        network = _read_path(Path(source))
    elif hasattr(source, "is_directed") and hasattr(source, "nodes"):
        network = _summarised(_reader("attributed").from_networkx(source))
    else:
        raise InputError(f"A map is a path or a NetworkX graph, not a {type(source).__name__}.")
    network = with_driving_side(network)
    rasters = (
        [Path(elevation)] if isinstance(elevation, str | PathLike) else [Path(p) for p in elevation or ()]
    )
    if rasters:
        from waylore.roads.elevation import with_heights

        network = with_heights(network, rasters, elevation_unit)
    return network
