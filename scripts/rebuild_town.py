"""Rebuild the embedded town from the downtown Denver tables of RouteE Compass.

pip download --no-deps nrel.routee.compass==0.18.0
python scripts/rebuild_town.py nrel_routee_compass-0.18.0-*.whl
"""

import csv
import gzip
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import shapely

from waylore.roads.build import Shapes, build_network
from waylore.roads.packing import pack_network
from waylore.roads.ragged import starts
from waylore.roads.readers.osm_values import parse_lanes
from waylore.roads.town import ATTRIBUTION, TOWN_NAME

TABLES = "nrel/routee/compass/resources/downtown_denver_example"
TARGET = Path(__file__).parent.parent / "src/waylore/roads/town_data/denver.waylore"


def read_rows(wheel: zipfile.ZipFile, name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(gzip.decompress(wheel.read(f"{TABLES}/{name}.csv.gz")).decode().splitlines()))


def first_of(cell: str) -> str:
    """An edge that was merged from several ways lists all their values."""
    return re.split(r"['\"]?[,\]]", cell.lstrip("['\""))[0] if cell.startswith("[") else cell


def main(wheel_path: str) -> None:
    with zipfile.ZipFile(wheel_path) as wheel:
        nodes, edges = read_rows(wheel, "vertices-complete"), read_rows(wheel, "edges-complete")
    lines = shapely.from_wkt([edge["geometry"] for edge in edges])
    lon, lat = shapely.get_coordinates(lines).T
    network = build_network(
        lat=[float(node["y"]) for node in nodes],
        lon=[float(node["x"]) for node in nodes],
        elevation_m=np.round([float(node["elevation"]) for node in nodes], 2),
        traffic_signal=[node["highway"] == "traffic_signals" for node in nodes],
        node_id=[int(node["vertex_uuid"]) for node in nodes],
        tail=[int(edge["src_vertex_id"]) for edge in edges],
        head=[int(edge["dst_vertex_id"]) for edge in edges],
        speed_kph=[float(edge["speed_kph"]) for edge in edges],
        highway=[first_of(edge["highway"]) for edge in edges],
        lanes=[
            parse_lanes(first_of(edge["lanes"])) / (1 if edge["oneway"] == "True" else 2) for edge in edges
        ],
        off_ground=[bool(edge["bridge"] or edge["tunnel"]) for edge in edges],
        edge_id=[int(first_of(edge["edge_uuid"])) for edge in edges],
        name=[first_of(edge["name"]) for edge in edges],
        shapes=Shapes(starts(shapely.get_num_coordinates(lines)), lat, lon),
        account=[f"{TOWN_NAME}. {ATTRIBUTION}"],
    )
    TARGET.write_bytes(pack_network(network))
    print(f"Wrote {network} to {TARGET}")


if __name__ == "__main__":
    main(*sys.argv[1:])
