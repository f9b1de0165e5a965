"""Finding and opening local rasters: in files, folders, archives and mosaics, and never on a server."""

import contextlib
import re
import tarfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from waylore.errors import InputError
from waylore.roads.files import first_bytes

MAX_VRT_DEPTH = 4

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
OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://",
    "GDAL_HTTPS_PROXY": "offline://",
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",
    "GDAL_CACHEMAX": 128 * 2**20,
}
_NOT_HEIGHTS = re.compile(
    r"[_.-](acm|edm|flm|hem|wbm|ql|num|msk|stk|mask|hillshade)\.\w+(\.gz)?$", re.IGNORECASE
)
"""The masks and previews that come with Copernicus, ASTER and ALOS heights."""


class RasterSource(NamedTuple):
    label: str
    address: str
    drivers: list[str]


def unreadable(label: object, cause: object) -> InputError:
    hint = " An SRTM tile must keep its name, such as N43E007.hgt." if ".hgt" in str(label).lower() else ""
    return InputError(
        f"Cannot read {label} as an elevation raster: {str(cause).rstrip('.')}. "
        f"Give a whole GeoTIFF, SRTM tile or other local raster of heights.{hint}"
    )


@contextlib.contextmanager
def opened(source: RasterSource) -> Iterator[Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            dataset = DatasetReader(source.address, driver=source.drivers)
    except (RasterioError, CRSError):
        raise unreadable(source.label, "it is empty, cut off or of another kind") from None
    with dataset:
        try:
            yield dataset
        except (RasterioError, CRSError) as error:
            raise unreadable(source.label, f"it is cut off or damaged ({error.__cause__ or error})") from None


def _probe(path: Path, drivers: list[str]) -> None:
    with opened(RasterSource(str(path), str(path.absolute()), drivers)):
        pass


def _check_side_files(path: Path) -> None:
    """GDAL opens masks and overviews with any driver at all, so they must be the GeoTIFFs that it writes."""
    for suffix in (".msk", ".MSK", ".ovr", ".OVR"):
        if (side_file := path.with_name(path.name + suffix)).exists():
            _probe(side_file, ["GTiff"])


def _check_mosaic(path: Path, drivers: list[str], checked: set[Path], depth: int = 1) -> None:
    """A VRT may name only local files, of the formats that would be opened directly."""
    if depth > MAX_VRT_DEPTH:
        raise unreadable(path, f"virtual rasters are nested over {MAX_VRT_DEPTH} deep")
    for element in ElementTree.parse(path).iter():
        if element.tag.lower().rpartition("}")[2] in ("sourcefilename", "sourcedataset"):
            is_relative = any(
                key.lower() == "relativetovrt" and value != "0" for key, value in element.items()
            )
            part = (path.parent if is_relative else Path.cwd()) / (element.text or "").strip()
            if not part.is_file():
                raise unreadable(path, f"it names {element.text!r}, which is not a local file")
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


def _archive(path: Path) -> tuple[str, list[str]] | None:
    """The kind of archive and the names in it, if it is one."""
    start = first_bytes(path, 262)
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as packed:
            return "zip", packed.namelist()
    if start[257:] == b"ustar":
        with tarfile.open(path, "r:") as bundle:
            return "tar", bundle.getnames()
    return None


def _sources(path: Path, drivers: list[str]) -> list[RasterSource]:
    """The rasters in a file, an archive or a folder."""
    address = str(path.absolute())
    if path.is_dir():
        files = [
            f for f in sorted(path.rglob("*")) if _is_raster_name(f.name) or f.suffix in (".zip", ".tar")
        ]
        return [source for file in files if file.is_file() for source in _sources(file, drivers)]
    magic = first_bytes(path, 4)
    _check_side_files(path)
    if archive := _archive(path):
        kind, names = archive
        if any(name.lower().endswith(".msk") for name in names):
            raise unreadable(path, "it holds a mask file, so unpack it first")
        return [
            RasterSource(f"{name} in {path}", f"/vsi{kind}/{{{address}}}/{name.removeprefix('./')}", drivers)
            for name in filter(_is_raster_name, names)
        ]
    if _is_mosaic(path):
        _check_mosaic(path.absolute(), drivers, set())
        return [RasterSource(str(path), address, ["VRT"])]
    return [
        RasterSource(
            str(path), f"/vsigzip/{address}" if magic.startswith(b"\x1f\x8b\x08") else address, drivers
        )
    ]


def _all_sources(paths: Iterable[Path], drivers: list[str]) -> Iterator[RasterSource]:
    for path in paths:
        try:
            sources = _sources(path, drivers)
        except (OSError, zipfile.BadZipFile, tarfile.TarError, ElementTree.ParseError) as error:
            raise unreadable(path, getattr(error, "strerror", None) or f"it is damaged ({error})") from None
        if not sources:
            raise unreadable(path, "it holds no raster")
        yield from sources


def find_rasters(paths: Iterable[Path], drivers: Iterable[str]) -> list[RasterSource]:
    """The rasters of heights at these paths. `drivers` are those that GDAL has."""
    sources = list(_all_sources(paths, [driver for driver in drivers if driver not in _INDIRECT_DRIVERS]))
    if heights := [source for source in sources if not _NOT_HEIGHTS.search(source.address)]:
        return heights
    raise unreadable(sources[0].label, "by its name it is a mask or a preview that comes with the heights")
