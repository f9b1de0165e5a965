"""The columns of GIS layers, as the OpenStreetMap tags that they stand for."""

import math
import re
from collections.abc import Mapping
from typing import Any

from waylore.roads.classes import NOT_ROADS
from waylore.roads.readers.osm_access import Tags
from waylore.roads.readers.osm_tags import is_crossing, is_road

_HSTORE = re.compile(r'(?:^|,)\s*"((?:[^"\\]|\\.){1,255})"=>"((?:[^"\\]|\\.){0,510})"')
_KEYS = {"motor_vehi": "motor_vehicle", "maxweightr": "maxweightrating", "speed_kph": "maxspeed"}
"""A Shapefile cuts names at ten letters."""
_GEOFABRIK_ONEWAY = {"F": "yes", "T": "-1", "B": "no"}
_FLAGS = {"T": "yes", "F": "no"}
_OTHER_LINES = ("waterway", "railway", "boundary", "barrier", "power", "natural", "building", "aerialway")
_ID_KEYS = ("id", "osm_id", "osmid", "@id")


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def feature_tags(properties: Mapping[str, Any]) -> dict[str, str]:
    """Takes tags as columns, nested under `tags`, in ogr2ogr's `other_tags`, or as Geofabrik has them."""
    nested: Mapping[str, Any] = next(
        (properties[key] for key in ("tags", "other_tags") if isinstance(properties.get(key), dict)), {}
    )
    texts = ((key.strip().lower(), _text(value)) for key, value in {**nested, **properties}.items())
    tags = {key: text for key, text in texts if text}
    for key, value in _HSTORE.findall(tags.get("other_tags") or tags.get("all_tags", "")):
        tags.setdefault(key, re.sub(r"\\(.)", r"\1", value))
    tags |= {key: tags[column] for column, key in _KEYS.items() if column in tags}
    tags |= {key: _FLAGS[tags[key]] for key in ("bridge", "tunnel") if tags.get(key) in _FLAGS}
    if "fclass" in tags:
        tags.setdefault("highway", "road" if tags["fclass"] == "unknown" else tags["fclass"])
        if tags.get("oneway") in _GEOFABRIK_ONEWAY:
            tags["oneway"] = _GEOFABRIK_ONEWAY[tags["oneway"]]
    return tags


def feature_id(tags: Tags) -> str | None:
    return next((tags[key].removeprefix("way/") for key in _ID_KEYS if key in tags), None)


def is_road_feature(tags: Tags) -> bool:
    """An export of OpenStreetMap is judged as that is. Any other line is a road unless it says otherwise."""
    if (
        not tags.keys().isdisjoint(("other_tags", "all_tags", "z_order", "@id"))
        or {"fclass", "osm_id"} <= tags.keys()
    ):
        return is_road(tags)
    if "highway" not in tags:
        return is_crossing(tags) or not any(key in tags for key in _OTHER_LINES)
    highway = tags["highway"].lower()
    return not (highway in NOT_ROADS or highway.startswith("track_")) and tags.get("area") != "yes"
