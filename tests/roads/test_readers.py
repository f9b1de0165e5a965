import gzip
import json

import networkx as nx
import numpy as np
import pytest
import shapely
from rasterio import warp

from tests.roads.maps import arcs, assert_shapes_fit, degrees, forbidden, read_text
from waylore.errors import InputError
from waylore.roads.packing import pack_network
from waylore.roads.read import read_network

NODES = "id,lat,lon,elevation_m,traffic_signal\nb,45.5,9.5,10.5,0\na,45.501,9.5,12,1\n7,45.502,9.5,11,0\n"
EDGES = "id,source,target,length_m,speed_kph,highway,lanes\n5,a,7,120.5,50,primary,2\n3,b,a,,,,\n"

SUMO = """<net version="1.20">
<location netOffset="-539000,-5038000" projParameter="+proj=utm +zone=32 +datum=WGS84 +units=m"/>
<edge id=":B_0" function="internal"><lane id=":B_0_0" index="0" speed="5" length="9"/></edge>
<edge id="1" from="A" to="B" type="highway.primary_tunnel" shape="0,0,10 60,80,30 120,0,20">
  <lane index="0" allow="pedestrian" speed="2" length="190"/>
  <lane index="1" speed="10" length="190"/><lane index="2" disallow="tram" speed="20" length="190"/></edge>
<edge id="-1" from="B" to="A" shape="120,0 60,80 0,0"><lane index="0" speed="10" length="190"/></edge>
<edge id="2#0" from="B" to="C" length="55">
  <lane index="0" allow="passenger bus" speed="10" length="55"/></edge>
<edge id="bus" from="B" to="D"><lane index="0" disallow="passenger" speed="10" length="90"/></edge>
<junction id="A" type="dead_end" x="0" y="0" z="10"/>
<junction id="B" type="traffic_light" x="120" y="0" z="20"/>
<junction id="C" type="dead_end" x="220" y="0" z="20"/><junction id="D" type="dead_end" x="120" y="-90"/>
<connection from="1" to="2#0" fromLane="1" toLane="0"/><connection from="1" to="-1" fromLane="0" toLane="0"/>
<connection from="-1" to="1" fromLane="0" toLane="1"/>
</net>"""

TNTP = """<NUMBER OF ZONES> 1
<NUMBER OF NODES> 3
<FIRST THRU NODE> 2
<NUMBER OF LINKS> 3
<END OF METADATA>

~\tinit\tterm\tcapacity\tlength (ft)\tfree flow time\tb\t;
\t2\t1\t900\t5280\t2\t0.15\t;
\t1\t3\t900\t2640\t0\t0.15\t;
\t2\t3\t900\t5280\t1.5\t0.15\t;
"""


def read_folder(folder, nodes=NODES, edges=EDGES):
    (folder / "nodes.csv").write_text(nodes)
    (folder / "edges.csv").write_text(edges)
    return read_network(folder)


def test_the_csv_form_keeps_the_order_of_rows(tmp_path):
    network = read_folder(tmp_path)
    assert arcs(network) == [("a", "7"), ("b", "a")]
    assert network.elevation_m.tolist() == [10.5, 12, 11]
    assert network.length_m == pytest.approx([120.5, 111.2], abs=0.01)
    assert (network.edge_id.tolist(), network.lanes.tolist()) == ([5, 3], [2, 1])
    assert network.signals.tolist() == [0, 1]
    assert pack_network(read_network(tmp_path / "edges.csv")) == pack_network(network)


def test_the_csv_form_from_a_spreadsheet(tmp_path):
    def saved(text):
        header, rows = text.translate(str.maketrans(",.", ";,")).split("\n", 1)
        return f"\ufeffMy town;;\n\n{header.upper()}\n{rows};;;\n".replace("\n", "\r\n")

    assert pack_network(read_folder(tmp_path, saved(NODES), saved(EDGES))) == pack_network(
        read_folder(tmp_path)
    )


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NODES + "a,45,9,1,0\n", EDGES, "nodes.csv, data row 4: id is 'a'. An earlier node"),
        (NODES + "c,45,9,,0\n", EDGES, "data row 4: elevation_m is empty"),
        (NODES + "c,145,9,1,0\n", EDGES, "data row 4: lat is '145'"),
        (NODES + "c,45,9,1,maybe\n", EDGES, "traffic_signal is 'maybe'"),
        (NODES, EDGES + "9,a,z\n", "edges.csv, data row 3: target is 'z'. No node has that id"),
        (NODES, EDGES + "9,a,b,-5\n", "length_m is '-5'"),
        (NODES, "from,to\na,b\n", "has no column 'source', 'target'"),
        (NODES, "source,target\n", "no edges"),
        ("id,lat,lon\n", EDGES, "no rows"),
    ],
)
def test_faults_in_the_csv_form_are_located(tmp_path, nodes, edges, message):
    with pytest.raises(InputError, match=message):
        read_folder(tmp_path, nodes, edges)


def test_sumo(tmp_path):
    network = read_text(tmp_path, "a.net.xml", SUMO)
    assert network.edge_id.tolist() == ["1", "-1", "2#0"]
    assert network.length_m == pytest.approx([200, 200, 55])
    assert (network.speed_kph.tolist(), network.lanes.tolist()) == ([72, 36, 36], [2, 1, 1])
    assert network.shape_elevation_m[:6] == pytest.approx([10, 30, 20, 20, 15, 10])
    assert (network.signals.tolist(), network.reverse.tolist()) == ([1, 0, 0], [1, 0, -1])
    assert network.off_ground.tolist() == [True, False, False]
    assert forbidden(network) == {("A", "B", "A")}
    (lon,), (lat,) = warp.transform("EPSG:32632", "EPSG:4326", [539_000], [5_038_000])
    assert (network.lat[0], network.lon[0]) == pytest.approx((lat, lon), abs=1e-8)
    assert_shapes_fit(network)


def test_sumo_without_a_projection(tmp_path):
    network = read_text(tmp_path, "a.net.xml", SUMO.replace("+proj=utm +zone=32 +datum=WGS84 +units=m", "!"))
    assert not network.has_positions
    assert network.length_m == pytest.approx([200, 200, 55])


def osmnx_graph(crs):
    places = np.array([degrees(0, 0), degrees(60, 80), degrees(120, 0)])
    xy = np.transpose(warp.transform("EPSG:4326", crs, places[:, 1], places[:, 0])).tolist()
    graph = nx.MultiDiGraph(crs=crs)
    graph.add_node(11, x=xy[0][0], y=xy[0][1], elevation=5)
    graph.add_node(7, x=xy[2][0], y=xy[2][1], elevation=9, highway="traffic_signals")
    merged = {
        "highway": ["primary", "trunk"],
        "maxspeed": ["30 mph", "20 mph"],
        "name": ["King's Road", "A1"],
    }
    graph.add_edge(
        11, 7, osmid=[4, 5], lanes="4", oneway=False, geometry=shapely.LineString(xy[::-1]), **merged
    )
    graph.add_edge(11, 7, osmid=6, highway="footway")
    graph.add_edge(7, 11, osmid=8, highway="busway", length=125.0, oneway=True, lanes="2")
    return graph


@pytest.mark.parametrize("crs", ["epsg:4326", "EPSG:32632"])
@pytest.mark.parametrize("is_saved", [False, True])
def test_osmnx_graphs(tmp_path, crs, is_saved):
    source = graph = osmnx_graph(crs)
    if is_saved:
        for *_, attributes in [*graph.nodes(data=True), *graph.edges(data=True)]:
            attributes.update({key: str(value) for key, value in attributes.items()})
        nx.write_graphml(graph, source := tmp_path / "a.graphml")
    network = read_network(source)
    assert arcs(network) == [(11, 7), (7, 11)]
    assert network.length_m == pytest.approx([200, 125], abs=0.01)
    assert network.speed_kph[0] == pytest.approx(32.19, abs=0.01)
    assert (network.name[0], network.edge_id.tolist()) == ("King's Road", [4, 8])
    assert (network.lanes.tolist(), network.signals.tolist()) == ([2, 2], [1, 0])
    assert (network.access_only.tolist(), network.elevation_m.tolist()) == ([False, True], [5, 9])
    assert (network.lat[0], network.lon[0]) == pytest.approx(degrees(0, 0))


@pytest.mark.parametrize("is_saved", [False, True])
def test_an_undirected_weighted_graph(tmp_path, is_saved):
    source = nx.Graph([("a", "b", {"weight": 2.5}), ("b", "c", {"weight": 4.0})])
    if is_saved:
        nx.write_graphml(source, source := tmp_path / "a.graphml")
    network = read_network(source)
    assert arcs(network) == [("a", "b"), ("b", "c"), ("b", "a"), ("c", "b")]
    assert network.weight.tolist() == network.length_m.tolist() == [2.5, 4, 2.5, 4]
    assert not network.has_positions


def feature(*points, kind="LineString", **properties):
    line = [[*degrees(east, north)[::-1], *z] for east, north, *z in points]
    geometry = {"type": kind, "coordinates": line if kind == "LineString" else [line]}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


@pytest.mark.parametrize("is_sequence", [False, True])
def test_geojson_lines_join_at_any_shared_coordinate(tmp_path, is_sequence):
    features = [
        feature((0, 0, 5), (100, 0, 6), (300, 0, 7), id="main", MAXSPEED=70.0),
        feature((100, 50, 9), (100, 0, 6), kind="MultiLineString", id="side", oneway=True, name=None),
        feature((300, 0, 7), (100, 0, 6), id="again", maxspeed="70"),
        feature((0, 0), (0, 500), waterway="river"),
        {"type": "Feature", "properties": None, "geometry": None},
    ]
    collection = json.dumps({"type": "FeatureCollection", "features": features})
    network = read_text(
        tmp_path, "a.json", "\n".join(map(json.dumps, features)) if is_sequence else collection
    )
    assert network.edge_id.tolist() == ["main"] * 4 + ["side"]
    assert network.length_m == pytest.approx([100, 100, 200, 200, 50], abs=0.01)
    assert network.speed_kph.tolist() == [70] * 4 + [40]
    assert network.elevation_m[network.head].tolist() == [6, 5, 7, 6, 6]


def test_geojson_in_a_named_projection(tmp_path):
    line = {"type": "LineString", "coordinates": [[500_000, 5_000_000], [500_000, 5_001_000]]}
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
    network = read_text(tmp_path, "a.geojson", json.dumps({"crs": crs, "features": [{"geometry": line}]}))
    assert network.lon == pytest.approx(9)
    with pytest.raises(InputError, match="WGS 84"):
        read_text(tmp_path, "a.geojson", json.dumps(line))


def test_tntp(tmp_path):
    network = read_text(tmp_path, "Town_net.tntp", TNTP)
    assert arcs(network) == [(2, 1), (1, 3), (2, 3)]
    assert network.length_m == pytest.approx([1609.344, 804.672, 1609.344])
    assert (0.06 * network.length_m / network.speed_kph)[[0, 2]] == pytest.approx([2, 1.5])
    assert network.weight.tolist() == [2, 0, 1.5]
    assert forbidden(network) == {(2, 1, 3)}
    assert not network.has_positions

    (tmp_path / "town_node.tntp").write_text("Node X Y ;\n3 9.51 45.5 ;\n1 9.5 45.5 ;\n2 9.5 45.51 ;\n")
    assert read_network(tmp_path).lon.tolist() == [9.5, 9.5, 9.51]


def links(header, *rows):
    size = f"<NUMBER OF NODES> 2\n<NUMBER OF LINKS> {len(rows)}\n<END OF METADATA>\n"
    return size + f"~ {header}\n" + "".join(f"1 2 4000 {row} ;\n" for row in rows)


@pytest.mark.parametrize(
    ("header", "row", "expected_m", "expected_kph"),
    [
        ("length (miles), time (hours)", "10 0.2", 16093.44, 80.47),
        ("length (miles)", "10 0.2", 16093.44, 80.47),
        ("length (km)", "10 12", 10000, 50),
        ("time (s)", "5000 360", 5000, 50),
        ("", "800 1", 800, 48),
    ],
)
def test_tntp_units(tmp_path, header, row, expected_m, expected_kph):
    network = read_text(tmp_path, "a_net.tntp", links(header, "1 inf", row))
    assert (network.length_m[0], network.speed_kph[0]) == pytest.approx((expected_m, expected_kph), abs=0.01)
    assert network.edge_id.tolist() == [1]


def test_tntp_in_doubtful_units_asks_for_them(tmp_path):
    with pytest.raises(InputError, match=r"units are unclear.*time \(hours\)"):
        read_text(tmp_path, "a_net.tntp", links("", "10 0.2"))


def test_dimacs(tmp_path):
    text = "c roads\np sp 3 2\nc arcs\na 3 1 110\nc more\na 1 2 90\n"
    network = read_text(tmp_path, "a.gr", text)
    assert (arcs(network), network.length_m.tolist()) == ([(3, 1), (1, 2)], [110, 90])
    (tmp_path / "a.co").write_text(
        "p aux sp co 3\nv 1 9500000 45500000\nv 2 9501000 45500000\nv 3 9500000 45501000\n"
    )
    assert read_network(tmp_path / "a.gr").lat.tolist() == [45.5, 45.5, 45.501]


@pytest.mark.parametrize("text", ["p tw 3 2\n1 2\n2 3\n", "c old\rp edge 3 2\re 1 2\re 2 3\r"])
def test_undirected_dimacs(tmp_path, text):
    assert arcs(read_text(tmp_path, "a.gr", text)) == [(1, 2), (2, 3), (2, 1), (3, 2)]


@pytest.mark.parametrize(
    "text",
    [
        "10,2,-1.5,1407470400\n2,7,3,1376539200\n",
        "# From To Weight\n10  2 -1.5\n\n 2\t7 3\n",
        "Trust\n10;2;-1,5\n2;7;3\n",
        "Weight,Target,Source\n-1.5,2,10\n3,7,2\n",
        "from to cost\n10 2 -1.5\n2 7 3\n",
    ],
)
def test_edge_lists(tmp_path, text):
    network = read_text(tmp_path, "trust.txt", text)
    assert (arcs(network), network.node_id.tolist()) == ([(10, 2), (2, 7)], [2, 7, 10])
    assert network.weight.tolist() == [-1.5, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"II*\0\x08\0\0\0", "give it as the elevation"),
        (b"Dear reader,\nthis is a letter.\n", "not a map"),
        (b"time,lat,lon\n1700000000,45.5,9.5\n", "not a map"),
        (b"trip,vehicle,speed\n1,2,30\n", "not a map"),
        (b"<!DOCTYPE html><html></html>", "<html> is not the start of a map"),
        (SUMO[:600].encode(), "cut off"),
        (SUMO.replace('speed="20"', 'speed="fast"').encode(), "<edge> '1' has a bad number"),
        (SUMO.replace('junction id="C"', 'junction id="E"').encode(), "junction 'C'"),
        (SUMO.replace("+proj=utm", "+proj=unheard").encode(), "projection"),
        (TNTP[:-25].encode(), "cut off"),
        (b"p sp 3 2\na 1 2 5\n", "announces 2 edges and holds 1"),
        (b"p sp 3 1\na 1 4 5\n", "names the node 4"),
        (b"p sp 99999999999 1\na 1 2 5\n", "99,999,999,999 nodes"),
        (b'{"type": "FeatureCollection", "features": [', "cut off"),
        (b'{"features": [{"geometry": {"type": "LineString", "coordinates": [[1], [2]]}}]}', "feature 1"),
        (b"[1, 2]", "not GeoJSON"),
        (b"[" * 100_000, "damaged"),
        (b'<graphml><graph><edge source="a" target="b"/></graph></graphml>', "node 'a'"),
        (b"<graphml>" + b"<a>" * 100, "nested over 64"),
        (b'<!DOCTYPE net [<!ENTITY a "b">]><net>&a;</net>', "entities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_maps_get_one_message(tmp_path, content, message, capfd):
    (tmp_path / "map").write_bytes(content)
    with pytest.raises(InputError, match=f"Cannot read the map .*{message}"):
        read_network(tmp_path / "map")
    assert capfd.readouterr().err == ""


def test_a_file_that_unpacks_without_end_is_refused(tmp_path):
    (tmp_path / "map.gz").write_bytes(gzip.compress(b" " * 2**20) * 100)
    with pytest.raises(InputError, match="unpacks to over 64 MiB"):
        read_network(tmp_path / "map.gz")


def test_other_sources_are_refused(tmp_path):
    for source, message in [
        (tmp_path / "absent", "No such file"),
        (tmp_path, "no nodes.csv"),
        (5, "not a int"),
    ]:
        with pytest.raises(InputError, match=message):
            read_network(source)


def test_every_public_map_opens(public_data):
    patterns = [
        "osm/*",
        "worlds/*",
        "sumo/*.net.*",
        "graphml/*",
        "tntp/*",
        "dimacs/*",
        "social/*",
        "*/*roads.geo*",
    ]
    for pattern in patterns:
        paths = list(public_data.glob(pattern))
        assert paths
        for path in paths:
            assert_shapes_fit(read_network(path))


@pytest.mark.parametrize("town", ["denver", "piedmont"])
def test_graphml_agrees_with_networkx(public_data, town):
    path = public_data / f"graphml/{town}.graphml.gz"
    expected = [
        (int(a), int(b), float(length)) for a, b, length in nx.read_graphml(path).edges(data="length")
    ]
    network = read_network(path)
    assert sorted((*arc, m) for arc, m in zip(arcs(network), network.length_m, strict=True)) == sorted(
        expected
    )
