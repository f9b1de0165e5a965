"""GraphML, as OSMnx and NetworkX write it."""

import re
from collections.abc import Hashable
from pathlib import Path

from waylore.errors import InputError
from waylore.roads.files import check_size, first_bytes
from waylore.roads.network import Network
from waylore.roads.readers.attributed import Attributes, Link, from_attributes
from waylore.roads.xml_files import xml_elements

MAX_BYTES = 2**30


def read_graphml(path: Path) -> Network:
    """The nodes and edges of the file, with their attributes."""
    check_size(path, MAX_BYTES)
    is_directed = not re.search(rb"""edgedefault\s*=\s*["']undirected""", first_bytes(path, 2**20))
    names: dict[str | None, str] = {}
    defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    nodes: dict[Hashable, Attributes] = {}
    links: list[Link] = []
    crs = ""
    for element in xml_elements(path, ("key", "data", "node", "edge")):
        if element.tag == "key":
            name = names[element.get("id")] = element.get("attr.name", element.get("id", "")).lower()
            for kind in defaults.keys() if element.get("for", "all") == "all" else {element.attrib["for"]}:
                if kind in defaults and (default := element.findtext("default")):
                    defaults[kind][name] = default
        elif element.tag == "data":
            crs = (element.text or "") if names.get(element.get("key")) == "crs" else crs
        else:
            given = {names.get(data.get("key")): data.text or "" for data in element.iterfind("data")}
            attributes = defaults[element.tag] | given
            if element.tag == "edge":
                directed = element.get("directed", str(is_directed)).lower() in ("true", "1")
                links.append(Link(element.get("source"), element.get("target"), attributes, directed))
            elif nodes.setdefault(element.get("id"), attributes) != attributes:
                raise InputError(f"It has two different nodes with the id {element.get('id')!r}.")
    return from_attributes(nodes, links, crs.strip())
