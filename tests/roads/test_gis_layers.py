"""Exports of OpenStreetMap give the network of the tags that they came from."""

import json
import zipfile

import networkx as nx
import numpy as np
import pyogrio
import pyproj
import pytest
import shapely

from tests.roads.maps import degrees, read_osm
from waylore.errors import InputError
from waylore.roads.read import read_network

NODES = {1: (0, 0), 2: (100, 0), 3: (200, 0), 4: (200, 90), 5: (0, 90), 6: (300, 0)}
WAYS = {
    10: ([1, 2, 3], "highway=primary|oneway=yes|maxspeed=100|name=Ödön út|ref=B 3"),
    20: ([3, 4], "highway=secondary|oneway=-1|bridge=yes"),
    30: ([4, 5, 1], "highway=residential"),
    40: ([3, 6], "highway=steps"),
    50: ([2, 5], "highway=track"),
}
GEOFABRIK = {
    "osm_id": ["10", "20", "30", "40", "50"],
    "fclass": ["primary", "secondary", "residential", "steps", "track_grade2"],
    "name": ["Ödön út", None, None, None, None],
    "ref": ["B 3", None, None, None, None],
    "oneway": list("FTBBB"),
    "maxspeed": [100, 0, 0, 0, 0],
    "bridge": list("FTFFF"),
    "tunnel": list("FFFFF"),
}


def described(network):
    ends = (
        c[node].round(6).tolist() for node in (network.tail, network.head) for c in (network.lat, network.lon)
    )
    names = "edge_id speed_kph road_class off_ground name ref max_height_m signals access_only"
    return sorted(zip(*ends, *(getattr(network, name).tolist() for name in names.split()), strict=True))


def write_layer(path, columns=GEOFABRIK, crs="EPSG:4326", **options):
    project = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform
    points = ([np.round(degrees(*NODES[node]), 7)[::-1] for node in nodes] for nodes, _ in WAYS.values())
    shapes = shapely.to_wkb([shapely.LineString([project(*point) for point in line]) for line in points])
    values = [np.array(c, dtype=None if isinstance(c[0], int) else object) for c in columns.values()]
    pyogrio.raw.write(
        path, shapes, values, list(columns), geometry_type="LineString", crs=crs, encoding="UTF-8", **options
    )
    return path


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32632"])
@pytest.mark.parametrize("suffix", ["geojson", "shp", "gpkg"])
def test_geofabrik_columns(tmp_path, suffix, crs):
    layer = write_layer(tmp_path / f"export.{suffix}", crs=crs)
    assert described(read_network(layer)) == described(read_osm(tmp_path, NODES, WAYS))


def test_the_roads_are_found_among_the_layers_of_a_download(tmp_path):
    (folder := tmp_path / "free").mkdir()
    write_layer(folder / "gis_osm_roads_free_1.shp")
    write_layer(folder / "gis_osm_railways_free_1.shp", {"fclass": ["rail"] * 5})
    with zipfile.ZipFile(tmp_path / "free.shp.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, file.name)
    expected = described(read_osm(tmp_path, NODES, WAYS))
    assert described(read_network(folder)) == described(read_network(tmp_path / "free.shp.zip")) == expected


def test_what_gdal_makes_of_an_extract(tmp_path):
    nodes = NODES | {2: (100, 0, "highway=traffic_signals"), 5: (0, 90, "barrier=gate|maxheight=2.1")}
    ways = WAYS | {60: ([2, 4], "highway=service|service=driveway"), 70: ([4, 6], "highway=|leisure=track")}
    expected = described(read_osm(tmp_path, nodes, ways))
    for layer in ("points", "lines"):
        meta, _, shapes, columns = pyogrio.raw.read(tmp_path / "map.osm", layer=layer)
        kind = {"geometry_type": meta["geometry_type"], "crs": meta["crs"], "layer": layer}
        pyogrio.raw.write(tmp_path / "map.gpkg", shapes, columns, meta["fields"], **kind)
    assert described(read_network(tmp_path / "map.gpkg")) == expected


def test_doubtful_and_broken_layers_get_one_message(tmp_path, capfd):
    for layer in ("north", "south"):
        write_layer(tmp_path / "two.gpkg", layer=layer)
    with pytest.raises(InputError, match="layers 'north', 'south'"):
        read_network(tmp_path / "two.gpkg")
    for whole in (write_layer(tmp_path / "a.gpkg"), write_layer(tmp_path / "a.shp")):
        whole.write_bytes(whole.read_bytes()[: whole.stat().st_size * 2 // 3])
        with pytest.raises(InputError, match="cut off"):
            read_network(whole)
    write_layer(tmp_path / "b.shp").with_suffix(".dbf").unlink()
    with pytest.raises(InputError, match=r"needs its \.shp, \.shx and \.dbf"):
        read_network(tmp_path / "b.shp")
    assert capfd.readouterr().err == ""


def test_points_in_geojson_are_chargers(tmp_path):
    line = {"geometry": {"type": "LineString", "coordinates": [[9, 45], [9.01, 45]]}}
    station = {"id": "node/7", "geometry": {"type": "Point", "coordinates": [9, 45.001]}}
    station["properties"] = {"tags": {"amenity": "charging_station", "socket:type2:output": "22 kW"}}
    (tmp_path / "a.json").write_text(json.dumps({"features": [line, station]}))
    network = read_network(tmp_path / "a.json")
    assert (network.charger_id.tolist(), network.charger_power_kw.tolist()) == (["node/7"], [22])


def test_a_merged_osmnx_edge_follows_the_ground_and_keeps_the_lowest_limit():
    graph = nx.MultiDiGraph([(1, 2, {"osmid": [11, 12], "maxheight": ["4", "3.2"]}), (2, 1, {"osmid": 13})])
    nx.set_edge_attributes(graph, "yes", "bridge")
    network = read_network(graph)
    assert (network.off_ground.tolist(), network.max_height_m.tolist()) == ([False, True], [3.2, np.inf])
