"""Answers of the Overpass API that Osmium cannot read: JSON, and XML whose ways carry their own positions."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import osmium
from osmium.osm.mutable import Node, Relation, Way

from waylore.errors import InputError
from waylore.roads.files import check_size, damaged
from waylore.roads.network import Network
from waylore.roads.readers.osm import read_osm
from waylore.roads.xml_files import xml_elements

MAX_BYTES = 2**29


def _check_remark(remark: str) -> None:
    """The server ends an answer that it could not finish as if it were whole, but for this."""
    if "error" in remark:
        raise InputError(
            f"Overpass did not finish this answer ({remark.strip()[:200]}). Ask for a smaller area."
        )


def _json_elements(path: Path) -> Iterator[Any]:
    document = json.loads(path.read_bytes())
    _check_remark(document.get("remark", ""))
    yield from document["elements"]


def _xml_elements(path: Path) -> Iterator[Any]:
    """In the shape that they have in JSON."""
    for element in xml_elements(path, ("node", "way", "relation", "remark")):
        if element.tag == "remark":
            _check_remark(element.text or "")
            continue
        points = [point.attrib for point in element.iterfind("nd")]
        yield element.attrib | {
            "type": element.tag,
            "tags": {tag.attrib["k"]: tag.attrib["v"] for tag in element.iterfind("tag")},
            "nodes": [point.get("ref") for point in points],
            "geometry": points,
            "members": [member.attrib for member in element.iterfind("member")],
        }


def _text(value: str) -> str:
    """Osmium ends its strings with NUL, and one inside a string crashes the process."""
    return value.replace("\0", "")


def _write(elements: Iterable[Any], writer: Any) -> None:
    nodes: dict[int, Node] = {}
    nameless: dict[tuple[float, float], int] = {}

    def node_id(given: Any, point: Any, tags: Any = None) -> int:
        if not point or "lat" not in point:
            return int(given or 0)
        place = float(point["lon"]), float(point["lat"])
        number = int(given or nameless.setdefault(place, -1 - len(nameless)))  # `out tags geom` has no ids.
        if tags or number not in nodes:
            nodes[number] = Node(id=number, location=place, tags=tags or {})
        return number

    for element in elements:
        number, tags = int(element["id"]), {_text(k): _text(v) for k, v in element.get("tags", {}).items()}
        if element["type"] == "node":
            node_id(number, element, tags)
        elif element["type"] == "way":
            points = element.get("geometry") or [None] * len(element.get("nodes", ()))
            refs = list(map(node_id, element.get("nodes") or [None] * len(points), points))
            writer.add_way(Way(id=number, nodes=refs, tags=tags))
        elif element["type"] == "relation":
            members = [
                (part["type"][0], int(part["ref"]), _text(part["role"]))
                for part in element.get("members", ())
            ]
            writer.add_relation(Relation(id=number, members=members, tags=tags))
    for number in sorted(nodes):
        writer.add_node(nodes[number])


def read_overpass(path: Path, is_json: bool) -> Network:
    """The same network as from an extract with these elements."""
    check_size(path, MAX_BYTES)
    with tempfile.TemporaryDirectory(prefix="waylore-") as folder:
        extract = Path(folder) / "answer.osm.pbf"
        try:
            with osmium.SimpleWriter(extract) as writer:
                _write(_json_elements(path) if is_json else _xml_elements(path), writer)
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise damaged(repr(error)[:200]) from None
        return read_osm(extract, "pbf")
