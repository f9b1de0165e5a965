"""Shapefiles and GeoPackages, also zipped, as GDAL reads them."""

import re
import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from waylore.errors import InputError
from waylore.roads.files import KNOWN_FORMATS, check_size, damaged, first_bytes, gis_format, sibling
from waylore.roads.network import Network
from waylore.roads.readers.features import from_features

MAX_BYTES = 2**31
"""For each file, and for all that is taken from an archive."""
MAX_FEATURES = 5_000_000

_ROAD_LAYER = re.compile(r"road|street|highway|^lines$|^edges$", re.IGNORECASE)
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


def _chosen(names: list[str]) -> str:
    """The only layer, or the only one that is named for roads."""
    likely = names if len(names) == 1 else [name for name in names if _ROAD_LAYER.search(Path(name).stem)]
    if len(likely) != 1:
        found = (
            f"the layers {', '.join(repr(name[:60]) for name in names[:20])}"
            if names
            else "no layer of lines"
        )
        raise InputError(f"It holds {found}. Export the roads alone, or as the one layer named 'roads'.")
    return likely[0]


def _features(path: Path, layer: str) -> Iterator[dict[str, Any]]:
    meta, ids, shapes, columns = pyogrio.raw.read(
        path, layer=layer, return_fids=True, max_features=MAX_FEATURES + 1
    )
    if len(ids) > MAX_FEATURES:
        raise InputError(f"Its layer {layer!r} has over {MAX_FEATURES:,} features. Cut out a smaller area.")
    for number, shape, *values in zip(ids.tolist(), shapes, *(c.tolist() for c in columns), strict=True):
        geometry = shapely.from_wkb(shape, on_invalid="ignore")
        properties = dict(zip(meta["fields"], values, strict=True))
        yield {"id": number, "properties": properties, "geometry": geometry and geometry.__geo_interface__}


def read_layers(path: Path) -> Network:
    """The layer of roads; and ogr2ogr's layer `points`, which holds barriers, signals and chargers."""
    check_size(path, MAX_BYTES)
    if (kind := gis_format(first_bytes(path, 100))) is None:  # GDAL would open whatever else it is.
        raise damaged("its layer is neither a Shapefile nor a GeoPackage")
    if kind == "shapefile":
        for suffix in (".shx", ".dbf"):
            if (part := sibling(path, path.stem + suffix)) is None or path.suffix.lower() != ".shp":
                raise InputError(
                    "A Shapefile needs its .shp, .shx and .dbf files side by side, or in one zip."
                )
            check_size(part, MAX_BYTES)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GDAL remarks on file names, and on measures that it drops.
            kinds = {name: kind or "" for name, kind in pyogrio.list_layers(path)}
            layer = _chosen(
                [name for name, kind in kinds.items() if "LineString" in kind or kind == "Unknown"]
            )
            crs = pyogrio.read_info(path, layer=layer)["crs"] or ""
            layers = [layer, "points"] if layer == "lines" and "points" in kinds else [layer]
            return from_features((row for name in layers for row in _features(path, name)), crs)
    except (DataSourceError, DataLayerError, UnicodeError, pyogrio.errors.CRSError) as error:
        raise damaged(str(error)[:300]) from None


def _unpack_layer(archive: zipfile.ZipFile, folder: Path) -> Path:
    members = {PurePosixPath(member.filename): member for member in archive.infolist()}
    layers = [str(n) for n in members if n.suffix.lower() in (".shp", ".gpkg") and not n.name.startswith(".")]
    if not layers:
        raise InputError(f"It is not a map. If it holds heights, give it as the elevation. {KNOWN_FORMATS}")
    main = PurePosixPath(_chosen(layers))
    parts = {
        name.suffix.lower(): member
        for name, member in members.items()
        if name == main
        or (name.with_suffix("") == main.with_suffix("") and name.suffix.lower() in _SHAPEFILE_PARTS)
    }
    if sum(member.file_size for member in parts.values()) > MAX_BYTES:
        raise InputError(f"It unpacks to over {MAX_BYTES // 2**20:,} MiB, the limit. Cut out a smaller area.")
    for suffix, member in parts.items():
        with archive.open(member) as source, (folder / f"roads{suffix}").open("wb") as target:
            shutil.copyfileobj(source, target)
    return folder / f"roads{main.suffix.lower()}"


def read_zipped_layers(path: Path) -> Network:
    """A Shapefile or GeoPackage in a zip archive, such as Geofabrik's with its many layers."""
    with tempfile.TemporaryDirectory(prefix="waylore-") as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                main = _unpack_layer(archive, Path(folder))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
            raise damaged(error) from None
        return read_layers(main)


def read_layer_folder(folder: Path) -> Network:
    """The Shapefile of roads among those in a folder."""
    return read_layers(folder / _chosen(sorted(file.name for file in folder.glob("*.[Ss][Hh][Pp]"))))
