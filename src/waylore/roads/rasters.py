"""Heights at given places, from local rasters in any projection."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.windows import Window

from waylore.arrays import Bools, Floats
from waylore.errors import InputError
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.projection import from_degrees, height_unit_m, parse_crs
from waylore.roads.raster_files import OFFLINE, RasterSource, find_rasters, opened, unreadable
from waylore.roads.validation import MAX_ELEVATION_M, MIN_ELEVATION_M

_BLOCK_PIXELS = 1024
_METRES_PER_UNIT = {
    r"m|met(er|re)s?": 1.0,
    r"(int\w*)?(ft|foot|feet)(int\w*)?": 0.3048,
    r"(us|survey|ussurvey)(ft|foot|feet)|(ft|foot|feet)(us|survey|ussurvey)": 1200 / 3937,
    r"dm|decimet(er|re)s?": 0.1,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
}


class GroundHeights(NamedTuple):
    """What the rasters say at each place."""

    elevation_m: Floats
    """NaN in a void, and outside all rasters."""
    pixel_m: Floats
    is_covered: Bools


class _Grid(NamedTuple):
    source: RasterSource
    crs: CRS
    pixel_m: float
    unit_m: float
    """Of its heights."""


def _named_unit_m(name: str) -> float | None:
    letters = re.sub(r"[^a-z]", "", name.lower())
    return next((metres for names, metres in _METRES_PER_UNIT.items() if re.fullmatch(names, letters)), None)


def _grid(source: RasterSource, given_unit_m: float | None) -> _Grid:
    with opened(source) as raster:
        if not raster.crs or raster.transform.is_identity or raster.transform.is_degenerate:
            raise unreadable(source.label, "it does not say where on the Earth it lies")
        if raster.count == 0 or (raster.count >= 3 and raster.dtypes[0] == "uint8"):
            raise unreadable(source.label, "it is a picture or a collection, not one grid of heights")
        crs = parse_crs(raster.crs.to_wkt(version="WKT2_2019"))
        step_m = METRES_PER_DEGREE if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
        unit_m = _named_unit_m(raster.units[0] or "") or height_unit_m(crs) or given_unit_m
        if unit_m is None and not crs.is_geographic and step_m != 1:
            raise InputError(
                f"The grid of {source.label} is not in metres, and it names no unit for its heights. "
                "State it with --elevation-unit (elevation_unit in Python): m, ft or us-ft."
            )
        return _Grid(source, crs, float(raster.res[1] * step_m), unit_m or 1.0)


def _block_heights(raster: Any, unit_m: float, top: int, left: int, bottom: int, right: int) -> Floats:
    """These rows and columns in metres, with NaN in voids and past the raster's border."""
    heights = np.full((bottom - top, right - left), np.nan)
    rows, columns = (max(top, 0), min(bottom, raster.height)), (max(left, 0), min(right, raster.width))
    stored = raster.read(1, window=Window.from_slices(rows, columns), masked=True, out_dtype="float64")
    metres = (stored.filled(np.nan) * raster.scales[0] + raster.offsets[0]) * unit_m
    metres[(metres < MIN_ELEVATION_M) | (metres > MAX_ELEVATION_M)] = np.nan  # Voids that nobody declared.
    heights[rows[0] - top : rows[1] - top, columns[0] - left : columns[1] - left] = metres
    return heights


def _interpolate(raster: Any, grid: _Grid, lat: Floats, lon: Floats) -> tuple[Floats, Floats, Bools]:
    """Bilinear sums of height and of weight over the known pixels around each place, and who is inside."""
    x, y = from_degrees(grid.crs, lat, lon)
    if grid.crs.is_geographic:  # Some grids count longitudes from 0 to 360.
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
        heights = _block_heights(
            raster, grid.unit_m, rows.min(), columns.min(), rows.max() + 2, columns.max() + 2
        )
        for down, across in np.ndindex(2, 2):
            corner = heights[rows - rows.min() + down, columns - columns.min() + across]
            share = (1 - np.abs(row[places] - rows - down)) * (1 - np.abs(column[places] - columns - across))
            total[places] += share * np.nan_to_num(corner)
            weight[places] += share * ~np.isnan(corner)
    return total, weight, outside <= 0.5


def sample_rasters(paths: Iterable[Path], lat: Floats, lon: Floats, unit: str | None = None) -> GroundHeights:
    """Interpolated heights. The finest raster goes first, and others make up what it lacks.

    `unit` is that of the heights in rasters that name none.
    """
    unit_m = None if unit is None else _named_unit_m(unit)
    if unit is not None and unit_m is None:
        raise InputError(f"The unit of heights must be m, ft or us-ft, not {unit!r}.")
    total, weight, pixel_m = np.zeros((3, len(lat)))
    is_covered = np.zeros(len(lat), dtype=np.bool_)
    with rasterio.Env(**OFFLINE, GTIFF_REPORT_COMPD_CS="YES") as gdal:
        grids = [_grid(source, unit_m) for source in find_rasters(paths, gdal.drivers())]
        for grid in sorted(grids, key=lambda grid: (grid.pixel_m, grid.source)):
            lacking = np.flatnonzero(weight < 0.999)
            with opened(grid.source) as raster:
                more_total, more_weight, is_inside = _interpolate(raster, grid, lat[lacking], lon[lacking])
            share = np.minimum((1 - weight[lacking]) / np.maximum(more_weight, 1e-9), 1.0)
            total[lacking] += share * more_total
            weight[lacking] += share * more_weight
            pixel_m[lacking] += share * more_weight * grid.pixel_m
            is_covered[lacking] |= is_inside
    weight[weight < 0.2] = np.nan
    return GroundHeights(total / weight, pixel_m / weight, is_covered)
