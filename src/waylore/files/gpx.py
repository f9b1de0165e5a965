"""The track points of a GPX file as a table, read by GDAL."""

import warnings
from pathlib import Path

from waylore.errors import InputError

MAX_GPX_BYTES = 256 * 2**20

_FIELDS = {"time": "time", "ele": "altitude_m", "speed": "speed (m/s)"}
# Of GPX's own fields, these say nothing that a log needs. An extension's fields are kept.
_IGNORED = {"track_fid", "track_seg_id", "track_seg_point_id"}


def read_gpx(path: Path, label: str, max_bytes: int) -> tuple[list[str], list[list[object]]]:
    """The header and the columns."""
    import pyogrio.raw
    import shapely

    if path.stat().st_size > (most := min(max_bytes, MAX_GPX_BYTES)):
        raise InputError(f"{label} holds over {most / 2**20:,.0f} MiB of XML. Split it up.")
    try:
        with warnings.catch_warnings(action="ignore"):  # GDAL warns of each bad cell, which we count.
            # The prefix keeps GDAL's other drivers, some of which follow links, away from the file.
            meta, _, points, fields = pyogrio.raw.read(
                f"GPX:{path.absolute()}", layer="track_points", datetime_as_string=True
            )
    except (RuntimeError, ValueError) as error:
        reason = str(error).replace(f"GPX:{path.absolute()}", label)
        raise InputError(f"{label} is XML, but cannot be read as GPX: {reason}") from None
    if not len(points):
        raise InputError(f"{label} has no track points. A GPX route or waypoint is not a log.")
    shapes = shapely.from_wkb(points)
    columns = {"lat": shapely.get_y(shapes).tolist(), "lon": shapely.get_x(shapes).tolist()}
    for name, values in zip(meta["fields"], fields, strict=True):
        cells = [cell if cell == cell else None for cell in values.tolist()]
        if name not in _IGNORED and any(cell is not None for cell in cells):
            columns[_FIELDS.get(name, name)] = cells
    return list(columns), list(columns.values())
