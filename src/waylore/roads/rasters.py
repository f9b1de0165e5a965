"""Heights at given places, from local rasters in any projection."""

import contextlib
import math
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetReader
from rasterio.windows import Window

from waylore.arrays import Bools, Floats
from waylore.errors import InputError
from waylore.roads.files import first_bytes
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.projection import GDAL_ERRORS, from_degrees
from waylore.roads.validation import MAX_ELEVATION_M, MIN_ELEVATION_M

MAX_VRT_DEPTH = 4

_BLOCK_PIXELS = 1024
_SUFFIXES = (
    ".tif",
    ".tiff",
    ".hgt",
    ".asc",
    ".img",
    ".bil",
    ".flt",
    ".dem",
    ".dt0",
    ".dt1",
    ".dt2",
    ".nc",
    ".jp2",
)
# Drivers that fetch from servers, or that open further datasets which a file names.
_INDIRECT_DRIVERS = frozenset(
    """DAAS DERIVED DIMAP EEDA EEDAI GDALG GTI HTTP KMLSUPEROVERLAY MAP MRF NGW OGCAPI PLMOSAIC PostGISRaster
    STACIT STACTA TIL VRT WCS WMS WMTS""".split()  # noqa: SIM905
)
# Side files can name addresses too, so GDAL also gets a proxy that cannot exist and no address to open.
_OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://",
    "GDAL_HTTPS_PROXY": "offline://",
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",
    "GDAL_CACHEMAX": 128 * 2**20,
}
_METRES_PER_UNIT = {"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 0.3048006, "cm": 0.01}


class Samples(NamedTuple):
    """What the rasters say at each place."""

    elevation_m: Floats
    """NaN in a void, and outside all rasters."""
    pixel_m: Floats
    is_covered: Bools


class _Source(NamedTuple):
    label: str
    address: str
    drivers: list[str]


def _unreadable(label: object, cause: object) -> InputError:
    hint = " An SRTM tile must keep its name, such as N43E007.hgt." if ".hgt" in str(label).lower() else ""
    return InputError(
        f"Cannot read {label} as an elevation raster: {str(cause).rstrip('.')}. "
        f"Give a whole GeoTIFF, SRTM tile or other local raster of heights.{hint}"
    )


@contextlib.contextmanager
def _opened(source: _Source) -> Iterator[Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            dataset = DatasetReader(source.address, driver=source.drivers)
    except GDAL_ERRORS:
        raise _unreadable(source.label, "it is empty, cut off or of another kind") from None
    with dataset:
        try:
            yield dataset
        except GDAL_ERRORS as error:
            raise _unreadable(
                source.label, f"it is cut off or damaged ({error.__cause__ or error})"
            ) from None


def _probe(path: Path, drivers: list[str]) -> None:
    with _opened(_Source(str(path), str(path.absolute()), drivers)):
        pass


def _check_side_files(path: Path) -> None:
    """GDAL opens masks and overviews with any driver at all, so they must be the GeoTIFFs that it writes."""
    for suffix in (".msk", ".MSK", ".ovr", ".OVR"):
        if (side_file := path.with_name(path.name + suffix)).exists():
            _probe(side_file, ["GTiff"])


def _check_mosaic(path: Path, drivers: list[str], checked: set[Path], depth: int = 1) -> None:
    """A VRT may name only local files, of the formats that would be opened directly."""
    if depth > MAX_VRT_DEPTH:
        raise _unreadable(path, f"virtual rasters are nested over {MAX_VRT_DEPTH} deep")
    for element in ElementTree.parse(path).iter():
        if element.tag.lower().rpartition("}")[2] in ("sourcefilename", "sourcedataset"):
            is_relative = any(
                key.lower() == "relativetovrt" and value != "0" for key, value in element.items()
            )
            part = (path.parent if is_relative else Path.cwd()) / (element.text or "").strip()
            if not part.is_file():
                raise _unreadable(path, f"it names {element.text!r}, which is not a local file")
            _check_side_files(part)
            if part not in checked and _is_mosaic(part):
                _check_mosaic(part, drivers, checked, depth + 1)
            elif part not in checked:
                _probe(part, drivers)
            checked.add(part)


def _is_mosaic(path: Path) -> bool:
    return b"<VRTDataset" in first_bytes(path, 1024)


def _is_raster_name(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(_SUFFIXES) and not Path(name).name.startswith(".")


def _sources(path: Path, drivers: list[str]) -> list[_Source]:
    """The rasters in a file, a zip archive or a folder."""
    address = str(path.absolute())
    if path.is_dir():
        files = [
            file for file in sorted(path.iterdir()) if _is_raster_name(file.name) or file.suffix == ".zip"
        ]
        return [source for file in files if file.is_file() for source in _sources(file, drivers)]
    magic = first_bytes(path, 4)
    _check_side_files(path)
    if magic == b"PK\x03\x04":
        with zipfile.ZipFile(path) as archive:
            names = filter(_is_raster_name, archive.namelist())
            if any(name.lower().endswith(".msk") for name in archive.namelist()):
                raise _unreadable(path, "it holds a mask file, so unpack it first")
        return [_Source(f"{name} in {path}", f"/vsizip/{{{address}}}/{name}", drivers) for name in names]
    if _is_mosaic(path):
        _check_mosaic(path.absolute(), drivers, set())
        return [_Source(str(path), address, ["VRT"])]
    return [
        _Source(str(path), f"/vsigzip/{address}" if magic.startswith(b"\x1f\x8b\x08") else address, drivers)
    ]


def _all_sources(paths: Iterable[Path], drivers: list[str]) -> Iterator[_Source]:
    for path in paths:
        try:
            sources = _sources(path, drivers)
        except (OSError, zipfile.BadZipFile, ElementTree.ParseError) as error:
            raise _unreadable(path, getattr(error, "strerror", None) or f"it is damaged ({error})") from None
        if not sources:
            raise _unreadable(path, "it holds no raster")
        yield from sources


def _pixel_m(source: _Source) -> float:
    with _opened(source) as raster:
        if not raster.crs or raster.transform.is_identity or raster.transform.is_degenerate:
            raise _unreadable(source.label, "it does not say where on the Earth it lies")
        if raster.count == 0 or (raster.count >= 3 and raster.dtypes[0] == "uint8"):
            raise _unreadable(source.label, "it is a picture or a collection, not one grid of heights")
        unit_m = METRES_PER_DEGREE if raster.crs.is_geographic else raster.crs.units_factor[1]
        return float(raster.res[1] * unit_m)


def _block_heights(raster: Any, top: int, left: int, bottom: int, right: int) -> Floats:
    """These rows and columns in metres, with NaN in voids and past the raster's border."""
    heights = np.full((bottom - top, right - left), np.nan)
    rows, columns = (max(top, 0), min(bottom, raster.height)), (max(left, 0), min(right, raster.width))
    stored = raster.read(1, window=Window.from_slices(rows, columns), masked=True, out_dtype="float64")
    unit_m = _METRES_PER_UNIT.get((raster.units[0] or "").lower(), 1.0)
    metres = (stored.filled(np.nan) * raster.scales[0] + raster.offsets[0]) * unit_m
    metres[(metres < MIN_ELEVATION_M) | (metres > MAX_ELEVATION_M)] = np.nan  # Voids that nobody declared.
    heights[rows[0] - top : rows[1] - top, columns[0] - left : columns[1] - left] = metres
    return heights


def _interpolate(raster: Any, lat: Floats, lon: Floats) -> tuple[Floats, Floats, Bools]:
    """Bilinear sums of height and of weight over the known pixels around each place, and who is inside."""
    x, y = from_degrees(raster.crs, lat, lon)
    if raster.crs.is_geographic:  # Some grids count longitudes from 0 to 360.
        x = np.where(x + 360 <= raster.bounds.right, x + 360, x)
    to_pixels = ~raster.transform
    column, row = (a * x + b * y + c - 0.5 for a, b, c in (to_pixels[0:3], to_pixels[3:6]))
    outside = np.maximum(
        np.maximum(-row, row - raster.height + 1), np.maximum(-column, column - raster.width + 1)
    )
    near = np.flatnonzero(outside < 1)
    top, left = np.floor(row[near]).astype(np.int64), np.floor(column[near]).astype(np.int64)
    block = top // _BLOCK_PIXELS * (math.ceil(raster.width / _BLOCK_PIXELS) + 1) + left // _BLOCK_PIXELS
    order = np.argsort(block)
    total, weight = np.zeros(len(lat)), np.zeros(len(lat))
    for part in np.split(order, np.flatnonzero(np.diff(block[order])) + 1) if len(near) else ():
        rows, columns, places = top[part], left[part], near[part]
        heights = _block_heights(raster, rows.min(), columns.min(), rows.max() + 2, columns.max() + 2)
        for down, across in np.ndindex(2, 2):
            corner = heights[rows - rows.min() + down, columns - columns.min() + across]
            share = (1 - np.abs(row[places] - rows - down)) * (1 - np.abs(column[places] - columns - across))
            total[places] += share * np.nan_to_num(corner)
            weight[places] += share * ~np.isnan(corner)
    return total, weight, outside <= 0.5


def sample_rasters(paths: Iterable[Path], lat: Floats, lon: Floats) -> Samples:
    """Interpolated heights. The finest raster goes first, and others make up what it lacks."""
    total, weight, pixel_m = np.zeros((3, len(lat)))
    is_covered = np.zeros(len(lat), dtype=np.bool_)
    with rasterio.Env(**_OFFLINE) as gdal:
        sources = _all_sources(
            paths, [driver for driver in gdal.drivers() if driver not in _INDIRECT_DRIVERS]
        )
        for size_m, source in sorted((_pixel_m(source), source) for source in sources):
            lacking = np.flatnonzero(weight < 0.999)
            with _opened(source) as raster:
                more_total, more_weight, is_inside = _interpolate(raster, lat[lacking], lon[lacking])
            share = np.minimum((1 - weight[lacking]) / np.maximum(more_weight, 1e-9), 1.0)
            total[lacking] += share * more_total
            weight[lacking] += share * more_weight
            pixel_m[lacking] += share * more_weight * size_m
            is_covered[lacking] |= is_inside
    weight[weight < 0.2] = np.nan
    return Samples(total / weight, pixel_m / weight, is_covered)
