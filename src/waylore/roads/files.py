"""Map files on disk: unpacking them within limits, and telling their format from their first bytes."""

import bz2
import contextlib
import gzip
import lzma
import mmap
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from waylore.errors import InputError

MAX_UNPACKED_BYTES = 16 * 2**30
MAX_PACKING_RATIO = 200
"""Maps shrink to a twentieth at best. The ratio counts only beyond the first 64 MiB."""

_ALWAYS_ALLOWED_BYTES = 64 * 2**20
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_XML_FORMATS = {"osm": "osm", "net": "sumo", "graphml": "graphml"}
_XML_ROOT = re.compile(r"<!--.*?(?:-->|\Z)|<(?:\w+:)?([A-Za-z][\w.-]*)", re.DOTALL)
KNOWN_FORMATS = (
    "Give OpenStreetMap (.osm.pbf, .osm), SUMO (.net.xml), GraphML, GeoJSON, a Shapefile, a GeoPackage, "
    "TNTP, DIMACS, an edge list, or a folder with nodes.csv and edges.csv."
)


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as stream:
        return stream.read(count)


def check_size(path: Path, max_bytes: int, remedy: str = "Cut out a smaller area.") -> None:
    """Refuse a file that is too large to be held in memory."""
    if path.stat().st_size > max_bytes:
        raise InputError(f"It holds over {max_bytes / 2**20:,.0f} MiB, the limit for its format. {remedy}")


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of its content if it is packed with gzip, bzip2 or xz."""
    start = first_bytes(path, 8)
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)
    if opener is None:
        yield path
        return
    limit = min(max(path.stat().st_size * MAX_PACKING_RATIO, _ALWAYS_ALLOWED_BYTES), MAX_UNPACKED_BYTES)
    with tempfile.TemporaryDirectory(prefix="waylore-") as folder:
        plain = Path(folder) / path.stem
        with opener(path) as source, plain.open("wb") as target:
            while chunk := _next_chunk(source):
                if target.tell() + len(chunk) > limit:
                    raise InputError(
                        f"It unpacks to over {limit / 2**20:,.0f} MiB. If that is right, unpack it first."
                    )
                target.write(chunk)
        yield plain


def _next_chunk(source: Any) -> bytes:
    try:
        chunk: bytes = source.read(2**20)
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise damaged(error) from None
    return chunk


def sibling(path: Path, *names: str) -> Path | None:
    """A file beside `path` with one of these names, in any letter case and perhaps compressed."""
    wanted = {name.lower() + suffix for name in names for suffix in ("", ".gz", ".bz2", ".xz")}
    return min((file for file in path.parent.iterdir() if file.name.lower() in wanted), default=None)


def damaged(cause: object) -> InputError:
    return InputError(f"It is cut off or damaged ({cause}). Download or export it again.")


def _has_way_geometry(path: Path) -> bool:
    """Whether the first ways list the positions of their nodes, as Overpass does for `out geom`."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        first = content.find(b"<nd ")
        return first >= 0 and re.search(rb"<nd [^<>]{0,80}lat=", content[first : first + 2**16]) is not None


def gis_format(start: bytes) -> str | None:
    """The kind of GIS file that starts so, if any."""
    if start.startswith(b"\0\0\x27\x0a"):
        return "shapefile"
    return "geopackage" if start.startswith(b"SQLite format 3") and start[68:70] == b"GP" else None


def map_format(path: Path) -> str:
    """The format of an unpacked file, whatever its name."""
    start = first_bytes(path, 2**18)
    if b"OSMHeader" in start[:20]:
        return "pbf"
    if start.startswith(b"PK") and b"waylore-network" in start[:60]:
        return "packed"
    if start.startswith(b"PK\x03\x04"):
        return "zip"
    if layers := gis_format(start):
        return layers
    if start.startswith(b"PAR1"):
        return "edge list"
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError("It is UTF-16 text. Save it as UTF-8.")
    if b"\0" in start:
        hint = "If it holds heights, give it as the elevation; if it is an archive, unpack it."
        raise InputError(f"It is not a map. {hint} {KNOWN_FORMATS}")
    text = start.decode("utf-8-sig", errors="replace").replace("\r", "\n").strip()
    if not text:
        raise InputError("It is empty.")
    if text.startswith(("{", "[")):
        return "overpass json" if re.search(r'"elements"\s*:\s*\[', text[:4096]) else "geojson"
    if re.search(
        r"^\s*<(NUMBER OF (ZONES|NODES|LINKS)|END OF METADATA)>", text[:4096], re.MULTILINE | re.IGNORECASE
    ):
        return "tntp"
    if text.startswith("<"):
        root = next((found[1] for found in _XML_ROOT.finditer(text) if found[1]), "")
        if root not in _XML_FORMATS:
            raise InputError(f"It is XML, but <{root[:40]}> is not the start of a map. {KNOWN_FORMATS}")
        return "overpass xml" if root == "osm" and _has_way_geometry(path) else _XML_FORMATS[root]
    if path.suffix == ".tntp":
        raise InputError("It is not a TNTP network. Give the file whose name ends in _net.tntp.")
    return "dimacs" if re.search(r"^[ \t]*p[ \t]+\w+[ \t]+\d+[ \t]+\d+", text, re.MULTILINE) else "edge list"
