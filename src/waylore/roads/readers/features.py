"""Lines and points with properties, in GeoJSON's shape, from whichever format."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from waylore.arrays import Floats
from waylore.errors import InputError
from waylore.roads.account import counted
from waylore.roads.build import Charger
from waylore.roads.labels import compact_labels, text_labels
from waylore.roads.network import Network
from waylore.roads.readers.feature_tags import feature_id, feature_tags, is_road_feature
from waylore.roads.readers.lines import Points, TaggedLines, join_lines
from waylore.roads.readers.osm_access import Tags
from waylore.roads.readers.osm_chargers import map_charger
from waylore.roads.readers.osm_nodes import Marks
from waylore.roads.validation import check_positions

_JOIN_DECIMALS = 8
"""Coordinates that agree to about a millimetre are one place."""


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


def _points(shapes: list[Floats], n_lines: int, crs: str) -> Points:
    """Of the lines, and of the single points that follow them."""
    x, y = np.concatenate([shape[:, :2] for shape in shapes]).T
    lat, lon, unit_m = y, x, 1.0
    if crs and not crs.upper().endswith(("CRS84", ":4326")):
        from waylore.roads.projection import height_unit_m, parse_crs, to_degrees

        (lat, lon), unit_m = to_degrees(crs, x, y), height_unit_m(parse_crs(crs)) or 1.0
    check_positions(lat, lon)
    z = np.zeros(len(lat))
    if all(shape.shape[1] > 2 for shape in shapes[:n_lines]):
        z[: len(z) - len(shapes) + n_lines] = np.concatenate([shape[:, 2] for shape in shapes[:n_lines]])
    _, place = np.unique(np.round(lat + 1j * lon, _JOIN_DECIMALS), return_inverse=True)
    line = np.repeat(np.arange(len(shapes)), [len(shape) for shape in shapes])
    return Points(line, place, lat, lon, z * unit_m if z.any() else None)


def _drawn_once(points: Points, tagged: TaggedLines) -> tuple[Points, int]:
    """Put gaps where a line repeats a segment of a like line, as exports of both directions do."""
    sides = tagged.sides()
    kinds: dict[tuple[int, int, str], int] = {}
    keys = zip(sides[:, 0].tolist(), sides[:, 1].tolist(), tagged.names, strict=True)
    kind = np.array([kinds.setdefault(key, len(kinds)) for key in keys])
    first = np.flatnonzero(points.line[:-1] == points.line[1:])
    line, ends = points.line[first], np.column_stack([points.id[first], points.id[first + 1]])
    is_symmetric = (sides[:, 0] == sides[:, 1])[line]
    ends[is_symmetric] = np.sort(ends[is_symmetric], axis=1)
    gaps = np.delete(first, np.unique(np.column_stack([kind[line], ends]), axis=0, return_index=True)[1]) + 1
    lat, lon, *heights = (np.insert(column, gaps, np.nan) for column in points[2:] if column is not None)
    line = np.insert(points.line, gaps, points.line[gaps])
    return Points(line, np.insert(points.id, gaps, -1), lat, lon, *heights), len(gaps)


def _on_points(points: Points, labelled: list[tuple[str, Tags]]) -> tuple[Marks, list[Charger]]:
    """Barriers and signals count where a line has the same coordinates."""
    marks, chargers = Marks(), {}
    for place, lat, lon, (label, tags) in zip(
        *(c.tolist() for c in points[1:4] if c is not None), labelled, strict=True
    ):
        marks.add(place, tags)
        if charger := map_charger(f"node/{label.removeprefix('node/')}", tags, lat, lon):
            chargers[charger.id] = charger
    return marks, list(chargers.values())


def from_features(features: Iterable[Any], crs: str) -> Network:
    """Lines join wherever they share a coordinate."""
    tagged, n_dropped = TaggedLines(), 0
    lines: list[Floats] = []
    ids: list[str] = []
    spots: list[Floats] = []
    spot_tags: list[tuple[str, Tags]] = []
    for number, feature in enumerate(features):
        try:
            tags, geometry = feature_tags(feature.get("properties") or {}), feature.get("geometry") or {}
            label = feature_id(tags) or str(feature.get("id", number)).removeprefix("way/")
            n_before = len(lines)
            if geometry.get("type") == "Point" and len(geometry["coordinates"]):
                spots.append(_coordinates([geometry["coordinates"]]))
                spot_tags.append((label, tags))
                continue
            for coordinates in _lines(geometry):
                if len(coordinates) > 1 and is_road_feature(tags) and tagged.add(tags):
                    lines.append(_coordinates(coordinates))
                    ids.append(label)
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
            raise InputError(f"Its feature {number + 1} is not valid GeoJSON.") from None
        n_dropped += len(lines) == n_before
    if not lines:
        raise InputError("It holds no LineString or MultiLineString that a car may use.")
    points = _points(lines + spots, len(lines), crs)
    marks, chargers = _on_points(points.take(points.line >= len(lines)), spot_tags)
    points, n_repeats = _drawn_once(points.take(points.line < len(lines)), tagged)
    account = counted(
        ("Kept {}.", len(chargers), "charging station"),
        ("Dropped {} other than open roads.", n_dropped, "feature"),
        ("Dropped {} drawn a second time.", n_repeats, "segment"),
    )
    return join_lines(points, tagged, compact_labels(text_labels(ids)), marks, chargers, account)
