"""The map as the page draws it, packed once for each map."""

import gzip
import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic_core import to_json

from waylore.roads.geometry import road_edges
from waylore.roads.network import ROAD_CLASSES, Network
from waylore.roads.ragged import runs, starts

_UNITS_PER_DEGREE = 1_000_000


@dataclass(frozen=True)
class Roads:
    """Each road once, column by column: its edge, and the edge that runs the other way or -1.

    Road r has the points `point_start[r]` up to `point_start[r + 1]`. Each step is the change from the
    point before, in millionths of a degree, starting from zero at the first road.
    """

    credit: str
    edge: list[int]
    reverse: list[int]
    name: list[str]
    road_class: list[int]
    road_classes: list[str]
    point_start: list[int]
    lat_steps: list[int]
    lon_steps: list[int]


class PackedRoads(NamedTuple):
    digest: str
    """Of the content. A revision would not do: every new store starts with the same one."""
    gzipped: bytes


def packed_roads(network: Network, map_name: str) -> PackedRoads:
    content = to_json(_roads(network, _credit(network, map_name)))
    return PackedRoads(hashlib.sha256(content).hexdigest()[:32], gzip.compress(content, compresslevel=4))


def _credit(network: Network, map_name: str) -> str:
    """OpenStreetMap's licence asks for this wherever its roads are shown."""
    is_osm = ".osm" in map_name or map_name.endswith(".pbf") or "OpenStreetMap" in "".join(network.account)
    return "© OpenStreetMap contributors" if is_osm else ""


def _roads(network: Network, credit: str) -> Roads:
    edges = road_edges(network)
    sizes = np.diff(network.shape_start)[edges]
    points = runs(network.shape_start[edges], sizes)
    lat_steps, lon_steps = (
        np.diff(np.rint(degrees[points] * _UNITS_PER_DEGREE).astype(np.int64), prepend=0).tolist()
        for degrees in (network.shape_lat, network.shape_lon)
    )
    return Roads(
        credit=credit,
        edge=edges.tolist(),
        reverse=network.reverse[edges].tolist(),
        name=network.name[edges].tolist(),
        road_class=network.road_class[edges].tolist(),
        road_classes=list(ROAD_CLASSES),
        point_start=starts(sizes).tolist(),
        lat_steps=lat_steps,
        lon_steps=lon_steps,
    )
