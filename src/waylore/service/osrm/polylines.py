"""Lines in the forms that OSRM's API has: Google's encoded polylines, and GeoJSON."""

import math
from typing import Any

import numpy as np
import shapely

from waylore.arrays import Array, Floats
from waylore.kernels.compiled import lean_kernel

SCALES = {"polyline": 1e5, "polyline6": 1e6}
_OFFSET, _MORE, _BITS = 63, 32, 5
_MOST_CHARACTERS = 6
"""Of one number: 360 degrees, in millionths and with a sign, take 30 bits."""
_OVERVIEW_PIXELS = 1000


def decode(text: str, scale: float) -> list[tuple[float, float]]:
    """Latitudes and longitudes. Raises `ValueError` if the text is no polyline."""
    steps, number, size = [], 0, 0
    for character in text:
        chunk = ord(character) - _OFFSET
        if not 0 <= chunk < 2 * _MORE or size == _MOST_CHARACTERS:
            raise ValueError
        number, size = number | (chunk % _MORE) << (_BITS * size), size + 1
        if chunk < _MORE:
            steps.append(~(number >> 1) if number & 1 else number >> 1)
            number = size = 0
    if size:
        raise ValueError
    return [(lat, lon) for lat, lon in (np.reshape(steps, (-1, 2)).cumsum(axis=0) / scale).tolist()]


@lean_kernel
def _encode(points: Floats, scale: float, out: Array) -> int:
    size = 0
    for row in range(len(points)):
        for axis in range(2):
            step = round(points[row, axis] * scale) - (round(points[row - 1, axis] * scale) if row else 0)
            number = ~(step << 1) if step < 0 else step << 1
            while number >= _MORE:
                out[size], size, number = _OFFSET + _MORE + number % _MORE, size + 1, number >> _BITS
            out[size], size = _OFFSET + number, size + 1
    return size


def geometry(points: Floats, form: str) -> Any:
    """`points` are rows that start with latitude and longitude."""
    if form == "geojson":
        return {"type": "LineString", "coordinates": points[:, 1::-1].round(6).tolist()}
    out = np.empty(2 * _MOST_CHARACTERS * len(points), dtype=np.uint8)
    return out[: _encode(points, SCALES[form], out)].tobytes().decode()


def simplified(points: Floats) -> Floats:
    """As much of the line as shows when all of it is on a screen."""
    scale = (1.0, math.cos(math.radians(points.item(0))))
    line = shapely.linestrings(points[:, :2] * scale)
    south, west, north, east = shapely.bounds(line).tolist()
    line = shapely.simplify(line, max(north - south, east - west) / _OVERVIEW_PIXELS, preserve_topology=False)
    kept: Floats = shapely.get_coordinates(line) / scale
    return kept
