"""What has been learned about each edge, as arrays and as files."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.fleet.files import write_rows
from waylore.fleet.state import State
from waylore.roads.geometry import line_string
from waylore.roads.network import ROAD_CLASSES, Network
from waylore.routing.conditions import ConditionKeywords

_FIGURES = (
    "energy_wh", "sd_wh", "wh_per_km", "sd_wh_per_km", "physics_wh", "surprise_wh_per_km",
    "duration_s", "samples",
)  # fmt: skip
_COLUMNS = ("edge", "edge_id", "source", "target", "name", "highway", "length_m", *_FIGURES)
_CHUNK_EDGES = 10_000


@dataclass(frozen=True, eq=False)
class LearnedEdges:
    """One value for each directed edge of `network`."""

    network: Network
    revision: int
    energy_wh: Floats
    sd_wh: Floats
    """The uncertainty of `energy_wh`."""
    wh_per_km: Floats
    sd_wh_per_km: Floats
    physics_wh: Floats
    surprise_wh_per_km: Floats
    """How much more the edge costs than the physics says."""
    duration_s: Floats
    samples: Floats


def learned_edges(state: State, conditions: ConditionKeywords) -> LearnedEdges:
    revision, known = state.revision, state.router.edge_estimates(**conditions)
    length_km = state.network.length_m / 1000
    return LearnedEdges(
        network=state.network,
        revision=revision,
        energy_wh=known.energy_wh,
        sd_wh=known.sd_wh,
        wh_per_km=known.energy_wh / length_km,
        sd_wh_per_km=known.sd_wh / length_km,
        physics_wh=known.physics_wh,
        surprise_wh_per_km=(known.energy_wh - known.physics_wh) / length_km,
        duration_s=known.duration_s,
        samples=known.samples,
    )


def write_csv(edges: LearnedEdges, chosen: Ints, file: TextIO) -> None:
    write_rows(_COLUMNS, _rows(edges, chosen), file)


def write_geojson(edges: LearnedEdges, chosen: Ints, file: TextIO) -> None:
    network = edges.network
    points = np.column_stack([network.shape_lat, network.shape_lon])
    file.write('{"type": "FeatureCollection", "features": [')
    for count, row in enumerate(_rows(edges, chosen)):
        geometry = line_string(points[network.shape_start[row[0]] : network.shape_start[row[0] + 1]])
        feature = {
            "type": "Feature",
            "geometry": geometry,
            "properties": dict(zip(_COLUMNS, row, strict=True)),
        }
        file.write((",\n" if count else "\n") + json.dumps(feature))
    file.write("\n]}\n")


def _rows(edges: LearnedEdges, chosen: Ints) -> Iterator[tuple[Any, ...]]:
    network = edges.network
    for first in range(0, len(chosen), _CHUNK_EDGES):
        some = chosen[first : first + _CHUNK_EDGES]
        columns = (
            some,
            network.edge_id[some],
            network.node_id[network.tail[some]],
            network.node_id[network.head[some]],
            network.name[some],
            np.array(ROAD_CLASSES)[network.road_class[some]],
            network.length_m[some].round(2),
            *(getattr(edges, name)[some].round(3) for name in _FIGURES),
        )
        yield from zip(*(column.tolist() for column in columns), strict=True)
