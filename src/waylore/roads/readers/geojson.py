"""GeoJSON, as one document or as one feature after another."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from waylore.errors import InputError
from waylore.roads.files import check_size, damaged
from waylore.roads.network import Network
from waylore.roads.readers.features import from_features

MAX_BYTES = 2**29

_GAP = re.compile(r"[\s\x1e]*")


def _documents(text: str) -> Iterator[Any]:
    decoder, place = json.JSONDecoder(), 0
    while (gap := _GAP.match(text, place)) and gap.end() < len(text):
        document, place = decoder.raw_decode(text, gap.end())
        yield from document if isinstance(document, list) else [document]


def read_features(path: Path) -> tuple[list[Any], str]:
    """The features, and the name of the reference system if the file has one."""
    check_size(path, MAX_BYTES)
    features: list[Any] = []
    crs = ""
    try:
        for document in _documents(path.read_text(encoding="utf-8-sig")):
            crs = str(((document.get("crs") or {}).get("properties") or {}).get("name", crs))
            is_bare = "coordinates" in document or "geometries" in document
            features += [{"geometry": document}] if is_bare else document.get("features", [document])
    except UnicodeDecodeError:
        raise InputError("It is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise damaged(error) from None
    except (AttributeError, TypeError):
        raise InputError("It is JSON, but not GeoJSON.") from None
    return features, crs


def read_geojson(path: Path) -> Network:
    """Lines are two-way unless their properties, read as OpenStreetMap tags, say otherwise."""
    return from_features(*read_features(path))
