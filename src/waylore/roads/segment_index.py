"""Which edges pass near a point: a binary tree of bounding boxes over short pieces of road."""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.roads.geometry import METRES_PER_DEGREE, road_edges
from waylore.roads.network import Network
from waylore.roads.ragged import runs

_PIECE_SEGMENTS = 6
_CURVE_BITS = 16


class SegmentIndex(NamedTuple):
    """Box 1 is the root, box i holds the boxes 2i and 2i + 1, and the second half are the leaves."""

    boxes: Floats
    """Rows of south, west, north, east. Unused leaves are inside out, and so infinitely far away."""
    pieces: Ints
    """For each leaf: its edge, the edge's reverse, its first and last shape point, and the edge's last."""
    lat: Floats
    lon: Floats
    along_m: Floats
    allowed: Bools
    """The edges that a search may return."""


def _hilbert_order(lat: Floats, lon: Floats) -> Ints:
    """The order along a Hilbert curve, in which every run of points is a compact cluster."""
    scale = (2**_CURVE_BITS - 1) / max(np.ptp(lat), np.ptp(lon), 1e-9)
    x, y = (((values - values.min()) * scale).astype(np.uint32) for values in (lon, lat))
    place = np.zeros_like(x)
    for bit in reversed(range(_CURVE_BITS)):
        right, up = (x >> bit) & 1, (y >> bit) & 1
        place = (place << 2) | ((3 * right) ^ up)
        mirror, swap = right * (1 - up) * (2**_CURVE_BITS - 1), (x ^ y) * (1 - up)
        x, y = x ^ swap ^ mirror, y ^ swap ^ mirror
    return np.argsort(place, kind="stable")


def index_segments(network: Network) -> SegmentIndex:
    """An index of all edges. Both directions of a road share the shape of the first."""
    roads = road_edges(network)
    begin, end = network.shape_start[roads], network.shape_start[roads + 1] - 1
    counts = -((begin - end) // _PIECE_SEGMENTS)
    edge, end, first = np.repeat(roads, counts), np.repeat(end, counts), runs(begin, counts, _PIECE_SEGMENTS)
    pieces = np.column_stack(
        [edge, network.reverse[edge], first, np.minimum(first + _PIECE_SEGMENTS, end), end]
    )
    points = np.minimum(first + np.arange(_PIECE_SEGMENTS + 1)[:, None], end)
    lat, lon = network.shape_lat[points], network.shape_lon[points]
    leaves = np.column_stack([lat.min(axis=0), lon.min(axis=0), lat.max(axis=0), lon.max(axis=0)])
    order = _hilbert_order(leaves[:, 0] + leaves[:, 2], leaves[:, 1] + leaves[:, 3])

    width = 1 << (len(leaves) - 1).bit_length()
    boxes = np.tile([np.inf, np.inf, -np.inf, -np.inf], (2 * width, 1))
    boxes[width : width + len(leaves)] = leaves[order]
    while width > 1:
        left, right = boxes[width : 2 * width : 2], boxes[width + 1 : 2 * width : 2]
        boxes[width // 2 : width, :2] = np.minimum(left[:, :2], right[:, :2])
        boxes[width // 2 : width, 2:] = np.maximum(left[:, 2:], right[:, 2:])
        width //= 2
    shapes = network.shape_lat, network.shape_lon, network.shape_distance_m
    return SegmentIndex(boxes, pieces[order], *shapes, np.ones(network.n_edges, dtype=np.bool_))


@inlined
def _box_gap(boxes: Floats, box: int, lat: float, lon: float, narrowing: float) -> float:
    """The squared distance to a box, in degrees of latitude."""
    north: float = max(boxes[box, 0] - lat, lat - boxes[box, 2], 0.0)
    east: float = max(boxes[box, 1] - lon, lon - boxes[box, 3], 0.0) * narrowing
    return north * north + east * east


@inlined
def _project(index: SegmentIndex, leaf: int, lat: float, lon: float, narrowing: float) -> tuple[float, float]:
    """The squared distance to a piece, and the share of its edge at which it is closest."""
    least, place_m = math.inf, 0.0
    for point in range(index.pieces[leaf, 2], index.pieces[leaf, 3]):
        x, y = (lon - index.lon[point]) * narrowing, lat - index.lat[point]
        dx, dy = (
            (index.lon[point + 1] - index.lon[point]) * narrowing,
            index.lat[point + 1] - index.lat[point],
        )
        share = min(max((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-30), 0.0), 1.0)
        gap = (x - share * dx) ** 2 + (y - share * dy) ** 2
        if gap < least:
            least, place_m = gap, (1 - share) * index.along_m[point] + share * index.along_m[point + 1]
    return least, min(place_m / index.along_m[index.pieces[leaf, 4]], 1.0)


@inlined
def _farthest(gaps: Floats) -> int:
    farthest = 0
    for slot in range(1, len(gaps)):
        if gaps[slot] > gaps[farthest]:
            farthest = slot
    return farthest


@lean_kernel
def edges_near(
    index: SegmentIndex,
    lat: float,
    lon: float,
    radius_m: float,
    edges: Ints,
    fractions: Floats,
    distances_m: Floats,
) -> int:
    """Write the edges within the radius into the three arrays, unsorted, and return how many there are.

    Each edge comes once, at its closest place. If they do not all fit, the nearest are kept.
    """
    narrowing = max(math.cos(math.radians(lat)), 1e-9)
    reach = (radius_m / METRES_PER_DEGREE) ** 2
    first_leaf, count, gaps = len(index.boxes) // 2, 0, distances_m
    # Bit k of `pending` says that the ancestor k levels up has a sibling to visit, so no stack is needed.
    box, pending = 1, 0
    while len(edges):
        if _box_gap(index.boxes, box, lat, lon, narrowing) < reach:
            if box < first_leaf:
                left = _box_gap(index.boxes, 2 * box, lat, lon, narrowing)
                right = _box_gap(index.boxes, 2 * box + 1, lat, lon, narrowing)
                box, pending = 2 * box + (right < left), 2 * pending + (max(left, right) < reach)
                continue
            gap, fraction = _project(index, box - first_leaf, lat, lon, narrowing)
            for direction in range(2):
                edge = index.pieces[box - first_leaf, direction]
                if edge < 0 or gap >= reach or not index.allowed[edge]:
                    continue
                slot = 0
                while slot < count and edges[slot] != edge:
                    slot += 1
                if slot == len(edges):
                    slot = _farthest(gaps)
                if slot == count or gap < gaps[slot]:
                    edges[slot], fractions[slot], gaps[slot] = edge, abs(direction - fraction), gap
                    count = max(count, slot + 1)
                    if count == len(edges):
                        reach = gaps[_farthest(gaps)]
        if pending == 0:
            break
        while pending & 1 == 0:
            box, pending = box >> 1, pending >> 1
        box, pending = box ^ 1, pending ^ 1
    for slot in range(count):
        distances_m[slot] = math.sqrt(gaps[slot]) * METRES_PER_DEGREE
    return count
