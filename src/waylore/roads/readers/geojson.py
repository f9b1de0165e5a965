"""GeoJSON lines, as one document or as one feature after another."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from waylore.arrays import Floats
from waylore.errors import InputError
from waylore.roads.account import counted
from waylore.roads.classes import NOT_ROADS
from waylore.roads.files import check_size, damaged
from waylore.roads.labels import compact_labels, text_labels
from waylore.roads.network import Network
from waylore.roads.readers.lines import Points, TaggedLines, join_lines
from waylore.roads.readers.osm_tags import is_crossing
from waylore.roads.validation import check_positions

MAX_BYTES = 2**29

_GAP = re.compile(r"[\s\x1e]*")
_JOIN_DECIMALS = 8
"""Coordinates that agree to about a millimetre are one place."""
_OTHER_LINES = ("waterway", "railway", "boundary", "barrier", "power", "natural", "building", "aerialway")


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


def _lines(geometry: Any) -> list[Any]:
    match (geometry or {}).get("type"):
        case "LineString":
            return [geometry["coordinates"]]
        case "MultiLineString":
            return list(geometry["coordinates"])
        case "GeometryCollection":
            return [line for part in geometry["geometries"] for line in _lines(part)]
    return []


def _coordinates(line: Any) -> Floats:
    width = 3 if min(map(len, line)) > 2 else 2
    return np.array([point[:width] for point in line], dtype=np.float64).reshape(len(line), width)


def _tags(feature: Any) -> dict[str, str]:
    properties = feature.get("properties") or {}
    tags = {
        key.strip().lower(): str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
        for key, value in properties.items()
        if value is not None and value != ""
    }
    return tags | {"maxspeed": tags["speed_kph"]} if "speed_kph" in tags else tags


def _is_road(tags: dict[str, str]) -> bool:
    if is_crossing(tags):
        return True
    if "highway" not in tags:
        return not any(key in tags for key in _OTHER_LINES)
    return tags["highway"].lower() not in NOT_ROADS and tags.get("area") != "yes"


def _points(lines: list[Floats], crs: str) -> Points:
    x, y = np.concatenate([line[:, :2] for line in lines]).T
    lat, lon = y, x
    if crs and not crs.upper().endswith(("CRS84", ":4326")):
        from waylore.roads.projection import to_degrees

        lat, lon = to_degrees(crs, x, y)
    check_positions(lat, lon)
    z = np.concatenate([line[:, 2] for line in lines]) if all(line.shape[1] > 2 for line in lines) else None
    _, place = np.unique(np.round(lat + 1j * lon, _JOIN_DECIMALS), return_inverse=True)
    line = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    return Points(line, place, lat, lon, z if z is not None and z.any() else None)


def _drawn_once(points: Points, attributes: TaggedLines) -> tuple[Points, int]:
    """Put gaps where a line repeats a segment of a like line, as exports of both directions do."""
    sides = attributes.sides()
    kinds: dict[tuple[int, int, str], int] = {}
    keys = zip(sides[:, 0].tolist(), sides[:, 1].tolist(), attributes.names, strict=True)
    kind = np.array([kinds.setdefault(key, len(kinds)) for key in keys])
    first = np.flatnonzero(points.line[:-1] == points.line[1:])
    line, ends = points.line[first], np.column_stack([points.id[first], points.id[first + 1]])
    is_symmetric = (sides[:, 0] == sides[:, 1])[line]
    ends[is_symmetric] = np.sort(ends[is_symmetric], axis=1)
    gaps = np.delete(first, np.unique(np.column_stack([kind[line], ends]), axis=0, return_index=True)[1]) + 1
    lat, lon, *heights = (np.insert(column, gaps, np.nan) for column in points[2:] if column is not None)
    line = np.insert(points.line, gaps, points.line[gaps])
    return Points(line, np.insert(points.id, gaps, -1), lat, lon, *heights), len(gaps)


def read_geojson(path: Path) -> Network:
    """Lines are two-way unless their properties, read as OpenStreetMap tags, say otherwise."""
    features, crs = read_features(path)
    attributes, n_dropped = TaggedLines(), 0
    lines: list[Floats] = []
    ids: list[str] = []
    for number, feature in enumerate(features):
        try:
            tags, n_before = _tags(feature), len(lines)
            for coordinates in _lines(feature.get("geometry")):
                if len(coordinates) > 1 and _is_road(tags) and attributes.add(tags):
                    lines.append(_coordinates(coordinates))
                    ids.append(tags.get("id", str(feature.get("id", number))))
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
            raise InputError(f"Its feature {number + 1} is not valid GeoJSON.") from None
        n_dropped += len(lines) == n_before
    if not lines:
        raise InputError("It holds no LineString or MultiLineString that a car may use.")
    points, n_repeats = _drawn_once(_points(lines, crs), attributes)
    account = counted(
        ("Dropped {} other than open roads.", n_dropped, "feature"),
        ("Dropped {} drawn a second time.", n_repeats, "segment"),
    )
    return join_lines(points, attributes, compact_labels(text_labels(ids)), account=account)
