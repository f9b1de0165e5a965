"""Small maps and rasters, laid out in metres east and north of one corner."""

from itertools import pairwise
from xml.sax.saxutils import quoteattr

import numpy as np
import rasterio

from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.read import read_network

LAT, LON = 45.5, 9.5
METRES_PER_DEGREE_EAST = METRES_PER_DEGREE * np.cos(np.radians(LAT))


def degrees(east_m, north_m):
    return LAT + north_m / METRES_PER_DEGREE, LON + east_m / METRES_PER_DEGREE_EAST


def metres(lat, lon):
    return (lon - LON) * METRES_PER_DEGREE_EAST, (lat - LAT) * METRES_PER_DEGREE


def _tags(text):
    pairs = (tag.split("=", 1) for tag in text.split("|") if tag)
    return "".join(f"<tag k={quoteattr(key)} v={quoteattr(value)}/>" for key, value in dict(pairs).items())


def osm_text(nodes, ways, relations=()):
    """Nodes are id: (east, north[, tags]); ways are id: (nodes[, tags]); tags are "key=value|key=value"."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<osm version="0.6">']
    for number, (east_m, north_m, *tags) in nodes.items():
        lat, lon = degrees(east_m, north_m)
        lines.append(f'<node id="{number}" lat="{lat:.7f}" lon="{lon:.7f}">{_tags("".join(tags))}</node>')
    for number, (refs, *tags) in ways.items():
        members = "".join(f'<nd ref="{ref}"/>' for ref in refs)
        lines.append(f'<way id="{number}">{members}{_tags("|".join(["highway=residential", *tags]))}</way>')
    for number, (start, via, end, tags) in enumerate(relations, 1):
        middle = [("way", way, "via") for way in via] if isinstance(via, list) else [("node", via, "via")]
        parts = [("way", start, "from"), *middle, ("way", end, "to")]
        members = "".join(f'<member type="{kind}" ref="{ref}" role="{role}"/>' for kind, ref, role in parts)
        lines.append(f'<relation id="{number}">{members}{_tags("type=restriction|" + tags)}</relation>')
    return "\n".join([*lines, "</osm>"])


def read_text(folder, name, text, **options):
    (folder / name).write_text(text, encoding="utf-8")
    return read_network(folder / name, **options)


def read_osm(folder, nodes, ways, relations=(), **options):
    return read_text(folder, "map.osm", osm_text(nodes, ways, relations), **options)


def arcs(network):
    """Each edge as the ids of its two nodes."""
    return list(
        zip(network.node_id[network.tail].tolist(), network.node_id[network.head].tolist(), strict=True)
    )


def forbidden(network):
    """Each forbidden run as the ids of the nodes along it."""
    ends = arcs(network)
    runs = (network.forbidden_edges[a:b] for a, b in pairwise(network.forbidden_start))
    return {(ends[run[0]][0], *(ends[edge][1] for edge in run)) for run in runs}


def write_raster(path, height_at, *, west_m=-600, east_m=3000, pixel_m=30, **profile):
    """A grid in degrees, from 600 m south of the corner to 1,200 m north of it."""
    east, north = np.meshgrid(np.arange(west_m, east_m, pixel_m), np.arange(1200, -600, -pixel_m))
    heights = np.broadcast_to(height_at(east + pixel_m / 2, north - pixel_m / 2), east.shape)
    top, left = degrees(west_m, 1200)
    grid = rasterio.Affine(pixel_m / METRES_PER_DEGREE_EAST, 0, left, 0, -pixel_m / METRES_PER_DEGREE, top)
    return write_grid(path, heights, **{"crs": "EPSG:4326", "transform": grid} | profile)


def write_grid(path, heights, **profile):
    size = {"height": heights.shape[0], "width": heights.shape[1], "count": 1}
    with rasterio.open(path, "w", **{"driver": "GTiff", "dtype": "float32"} | size | profile) as raster:
        raster.write(heights.astype(raster.dtypes[0]), 1)
    return path


def assert_shapes_fit(network):
    first, last = network.shape_start[:-1], network.shape_start[1:] - 1
    for name in ("lat", "lon", "elevation_m"):
        along, at_nodes = getattr(network, f"shape_{name}"), getattr(network, name)
        np.testing.assert_array_equal(along[first], at_nodes[network.tail])
        np.testing.assert_array_equal(along[last], at_nodes[network.head])
    np.testing.assert_array_equal(network.shape_distance_m[first], 0)
    np.testing.assert_array_equal(network.shape_distance_m[last], network.length_m)
    assert (np.delete(np.diff(network.shape_distance_m), last[:-1]) >= 0).all()
