"""Between degrees of WGS 84 and the coordinates of other reference systems."""

from typing import Any

import numpy as np
import rasterio
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import CRSError, RasterioError

from waylore.arrays import Floats
from waylore.errors import InputError

GDAL_ERRORS = (RasterioError, CPLE_BaseError, CRSError)

_DEGREES = "EPSG:4326"


def from_degrees(crs: Any, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """x and y in that system; NaN if it cannot express these places, as on another continent."""
    if crs == _DEGREES or len(lat) == 0:
        return lon, lat
    try:
        x, y = np.array(warp.transform(_DEGREES, crs, lon, lat))
    except CPLE_BaseError:
        return np.full_like(lon, np.nan), np.full_like(lat, np.nan)
    return np.where(np.isfinite(x), x, np.nan), np.where(np.isfinite(y), y, np.nan)


def _parse_crs(name: str) -> Any:
    """Only codes and inline definitions: GDAL's general parser would also open files and addresses."""
    text = name.strip()
    if text.startswith("+") and "+init=" not in text.lower():
        return CRS.from_proj4(text)
    if "[" in text:
        return CRS.from_wkt(text)
    code = text.replace("/", ":").split()[0].rpartition(":")[2] if text else ""
    return CRS.from_epsg(4326 if code.upper() == "CRS84" else int(code))


def to_degrees(crs: str, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Latitudes and longitudes. `crs` is an EPSG code in any common spelling, a PROJ string or WKT."""
    try:
        with rasterio.Env():
            lon, lat = np.array(warp.transform(_parse_crs(crs), _DEGREES, x, y))
    except (*GDAL_ERRORS, ValueError) as error:
        raise InputError(f"Its projection {crs[:80]!r} is unusable ({error}). Export it in WGS 84.") from None
    return lat, lon
