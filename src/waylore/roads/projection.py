"""Between degrees of WGS 84 and the coordinates of other reference systems."""

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from waylore.arrays import Floats
from waylore.errors import InputError

_DEGREES = "EPSG:4326"


def parse_crs(name: str) -> CRS:
    """An EPSG code in any common spelling, a PROJ string or WKT. PROJ itself would guess at names."""
    text = name.strip()
    try:
        if text.startswith("+") and "+init=" not in text.lower():
            return CRS.from_proj4(text)
        if "[" in text:
            return CRS.from_wkt(text)
        code = text.replace("/", ":").split()[0].rpartition(":")[2] if text else ""
        return CRS.from_epsg(4326 if code.upper() == "CRS84" else code)
    except (ProjError, ValueError) as error:
        raise _unusable(name, error) from None


def _unusable(name: str, cause: object) -> InputError:
    return InputError(f"Its projection {name[:80]!r} is unusable ({str(cause)[-200:]}). Export it in WGS 84.")


def height_unit_m(crs: CRS) -> float | None:
    """The unit of heights, if the system has an axis for them."""
    return next((axis.unit_conversion_factor for axis in crs.axis_info if axis.direction == "up"), None)


def from_degrees(crs: CRS, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """x and y in that system; NaN where it cannot express a place, as on another continent."""
    try:
        x, y = Transformer.from_crs(_DEGREES, crs.to_2d(), always_xy=True).transform(lon, lat)
    except ProjError:
        return np.full_like(lon, np.nan), np.full_like(lat, np.nan)
    return np.where(np.isfinite(x), x, np.nan), np.where(np.isfinite(y), y, np.nan)


def to_degrees(crs: str, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Latitudes and longitudes. `crs` is as for `parse_crs`."""
    try:
        transformer = Transformer.from_crs(parse_crs(crs).to_2d(), _DEGREES, always_xy=True)
        lon, lat = transformer.transform(x, y, errcheck=True)
    except ProjError as error:
        raise _unusable(crs, error) from None
    return lat, lon
