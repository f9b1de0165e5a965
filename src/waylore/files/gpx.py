"""The track points of a GPX file as rows.

GDAL could read them, but it picks its driver by the content, and some of its XML drivers follow links.
"""

from pathlib import Path
from xml.etree import ElementTree

from waylore.errors import InputError

MAX_GPX_BYTES = 256 * 2**20

_NAMES = {"ele": "altitude_m", "atemp": "temperature_c"}


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def read_gpx(path: Path, label: str, max_bytes: int) -> list[dict[str, str]]:
    """Each element inside a point, those of extensions too, is a column."""
    if path.stat().st_size > (most := min(max_bytes, MAX_GPX_BYTES)):
        raise InputError(f"{label} holds over {most / 2**20:,.0f} MiB of XML. Split it up.")
    rows: list[dict[str, str]] = []
    try:
        with path.open("rb") as file:
            for _, element in ElementTree.iterparse(file):
                if _local(element.tag) == "trkpt":
                    cells = ((_local(each.tag), each.text) for each in element.iter() if not len(each))
                    rows.append(
                        {_NAMES.get(name, name): text for name, text in cells if text} | element.attrib
                    )
                    element.clear()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"Cannot read {label} as GPX: {error}.") from None
    if not rows:
        raise InputError(f"{label} is XML, but has no GPX track points. A route or a waypoint is not a log.")
    return rows
