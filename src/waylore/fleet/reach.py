"""Where a vehicle can get to on its charge, as an area in GeoJSON."""

import math
from typing import Any

import contourpy
import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.polygon import orient

from waylore.arrays import Bools, Floats
from waylore.charging.constraints import BatteryConstraints
from waylore.charging.reach import ReachSearch
from waylore.fleet.results import ReachResult
from waylore.fleet.state import State
from waylore.roads.geometry import METRES_PER_DEGREE, distance_m
from waylore.routing.request import CostOptions, ReachRequest

_CELLS = 256
_ROADSIDE_M = 200.0


def find_reach(state: State, request: ReachRequest) -> ReachResult:
    router, network = state.router, state.network
    situation = state.situation(request, for_any_vehicle=True)
    costing = router.costing(situation.conditions, CostOptions(objective="energy", avoid=request.avoid))
    place = router.locator.locate(request.origin, "origin", costing.clearance).place
    full_wh = 1000 * situation.conditions.vehicle.battery_kwh
    start_wh, reserve_wh = full_wh * request.soc_percent / 100, full_wh * request.reserve_percent / 100
    constraints = BatteryConstraints(full_wh, start_wh, reserve_wh, reserve_wh, request.confidence)
    search = ReachSearch(costing, place, constraints, situation.gauge)
    points, is_reached = search.points, search.reached(request.round_trip)
    # A road that no charge would open says nothing of how far the battery goes.
    is_road = (search.is_open & router.connected)[points.edge]
    is_road = (is_reached | is_road | is_road[points.twin]) & (points.twin >= np.arange(len(is_road)))
    lat, lon, edges, is_reached = (
        points.lat[is_road],
        points.lon[is_road],
        points.edge[is_road],
        is_reached[is_road],
    )
    point_m = network.length_m / np.diff(points.first)
    properties = {
        "soc_percent": request.soc_percent,
        "reserve_percent": request.reserve_percent,
        "confidence": request.confidence,
        "round_trip": request.round_trip,
        "road_length_m": float(point_m[edges[is_reached]].sum()),
        "farthest_m": float(distance_m(*request.origin, lat[is_reached], lon[is_reached]).max(initial=0.0)),
    }
    area = {
        "type": "MultiPolygon",
        "coordinates": _polygons(lat, lon, is_reached) if is_reached.any() else [],
    }
    feature = {"type": "Feature", "geometry": area, "properties": properties}
    return ReachResult("FeatureCollection", [feature], situation.assumed)


def _polygons(lat: Floats, lon: Floats, is_reached: Bools) -> list[Any]:
    """The ground that lies near a road which is reached, and nearer to it than to any that is not."""
    scale = METRES_PER_DEGREE * np.array([math.cos(math.radians(lat[is_reached].mean())), 1.0])
    points_m = np.column_stack([lon, lat]) * scale
    low_m, high_m = points_m[is_reached].min(axis=0), points_m[is_reached].max(axis=0)
    cell_m = (float((high_m - low_m).max()) + 2 * _ROADSIDE_M) / _CELLS
    roadside_m = max(_ROADSIDE_M, 2 * cell_m)
    low_m, high_m = low_m - roadside_m - cell_m, high_m + roadside_m + 2 * cell_m
    east_m, north_m = (np.arange(low, high, cell_m) for low, high in zip(low_m, high_m, strict=True))
    grid_m = np.stack(np.meshgrid(east_m, north_m), axis=-1)
    is_near = ((points_m > low_m - roadside_m) & (points_m < high_m + roadside_m)).all(axis=1)

    def to_nearest_m(chosen: Bools, most_m: float) -> Floats:
        tree = KDTree(points_m[chosen], balanced_tree=False)
        found_m: Floats = np.minimum(tree.query(grid_m, distance_upper_bound=most_m)[0], most_m)
        return found_m

    depth_m = to_nearest_m(is_near & ~is_reached, roadside_m) - to_nearest_m(is_reached, 2 * roadside_m)
    contours = contourpy.contour_generator(
        east_m / scale[0], north_m / scale[1], depth_m, fill_type="OuterOffset"
    )
    filled: Any = contours.filled(0.0, math.inf)
    rings = (np.split(points, offsets[1:-1]) for points, offsets in zip(*filled, strict=True))
    # Contours may touch themselves, which GeoJSON does not allow.
    area = shapely.union_all(
        [shapely.Polygon(outer, holes).buffer(0) for outer, *holes in rings], grid_size=1e-6
    )
    polygons = (orient(part) for part in shapely.get_parts(area) if part.area)
    return [[np.round(ring.coords, 6).tolist() for ring in shapely.get_rings(each)] for each in polygons]
