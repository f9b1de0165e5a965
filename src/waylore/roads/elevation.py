"""Laying a network over elevation rasters."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from waylore.arrays import Bools, Floats, Ints
from waylore.errors import InputError
from waylore.roads.geometry import METRES_PER_DEGREE, road_edges
from waylore.roads.network import Network
from waylore.roads.ragged import owners, runs, starts
from waylore.roads.rasters import GroundHeights, sample_rasters
from waylore.roads.smoothing import Steps, limit_grades, open_portals, smooth, span_gaps
from waylore.roads.validation import MAX_ELEVATION_M, MIN_ELEVATION_M, validate

MAX_STEP_M = 30.0
MAX_ADDED_POINTS = 20_000_000
"""On a map that would need more, the steps grow instead."""
MAX_OUTSIDE_SHARE = 0.25
MAX_MISSING_SHARE = 0.6
"""With voids, which are bridged between known heights and so do less harm."""
_WORRYING_VOID_SHARE = 0.05
CLASS_MAX_GRADE = np.array([0.12, 0.15, 0.2, 0.2, 0.25, 0.25, 0.25, 0.25, 0.25])

_REACH_PIXELS = 1.0
_MIN_REACH_M, _MAX_REACH_M = 15.0, 150.0
_log = logging.getLogger(__name__)


class _Profile(NamedTuple):
    """The shapes of the roads, each in one direction, with points close enough together to carry heights."""

    edges: Ints
    start: Ints
    lat: Floats
    lon: Floats
    distance_m: Floats


def _densify(network: Network) -> _Profile:
    edges = road_edges(network)
    sizes = np.diff(network.shape_start)[edges]
    points, start = runs(network.shape_start[edges], sizes), starts(sizes)
    step_m = max(MAX_STEP_M, network.length_m[edges].sum() / MAX_ADDED_POINTS)
    # The last point of a shape is followed by a drop in distance, and so gets no points after it.
    parts = (
        np.ceil(np.diff(network.shape_distance_m[points], append=0.0) / step_m).clip(min=1).astype(np.int64)
    )
    dense_start = starts(parts)
    place = runs(np.zeros_like(parts), parts) / np.repeat(parts, parts)

    def spread(column: Floats) -> Floats:
        values = column[points]
        return np.repeat(values, parts) + place * np.repeat(np.diff(values, append=0.0), parts)

    columns = map(spread, (network.shape_lat, network.shape_lon, network.shape_distance_m))
    return _Profile(edges, dense_start[start], *columns)


def _check_coverage(network: Network, steps: Steps, samples: GroundHeights) -> list[str]:
    """Refuse rasters that miss much of the map, and say what smaller gaps there are."""
    road_m = steps.total(steps.length_m)
    is_missing = np.isnan(samples.elevation_m)
    outside = road_m[is_missing & ~samples.is_covered].sum() / road_m.sum()
    void = road_m[is_missing & samples.is_covered].sum() / road_m.sum()
    area = (
        f"latitudes {network.lat.min():.3f} to {network.lat.max():.3f} "
        f"and longitudes {network.lon.min():.3f} to {network.lon.max():.3f}"
    )
    if outside > MAX_OUTSIDE_SHARE or outside + void > MAX_MISSING_SHARE:
        raise InputError(
            f"The elevation rasters do not cover {outside + void:.0%} of the roads"
            f"{', or have voids there' if void else ''}. Give rasters for {area}."
        )
    account = []
    if outside:
        account.append(
            f"The elevation rasters do not cover {max(outside, 0.001):.1%} of the roads, which got "
            f"the heights of the nearest covered ones. The map spans {area}."
        )
        _log.warning(account[-1])
    if void:
        account.append(f"Bridged raster voids under {max(void, 0.001):.1%} of the roads.")
        _log.log(logging.WARNING if void > _WORRYING_VOID_SHARE else logging.INFO, account[-1])
    return account


def _road_heights(
    steps: Steps, xy_m: Floats, samples: GroundHeights, off_ground: Bools, max_grade: Floats
) -> Floats:
    ground_m, on_ground = samples.elevation_m, steps.only(~off_ground)
    is_hidden = (on_ground.total(on_ground.length_m) == 0) & (steps.total(steps.length_m) > 0)
    reach_m = np.clip(_REACH_PIXELS * samples.pixel_m, _MIN_REACH_M, _MAX_REACH_M)
    heights_m = np.where(is_hidden, np.nan, smooth(on_ground, xy_m[:, 0], xy_m[:, 1], ground_m, reach_m))
    portals = open_portals(steps, heights_m, ground_m)
    heights_m[portals], is_hidden[portals] = ground_m[portals], False
    heights_m = span_gaps(steps, heights_m)
    if (is_adrift := np.isnan(heights_m)).any():
        known = np.flatnonzero(~np.isnan(ground_m))
        heights_m[is_adrift] = ground_m[known[KDTree(xy_m[known]).query(xy_m[is_adrift])[1]]]
    heights_m = limit_grades(steps, heights_m, max_grade)
    straightened_m = span_gaps(steps, np.where(is_hidden, np.nan, heights_m))
    return np.where(np.isnan(straightened_m), heights_m, straightened_m).clip(
        MIN_ELEVATION_M, MAX_ELEVATION_M
    )


def _with_profile(network: Network, profile: _Profile, heights_m: Floats) -> Network:
    """Give each edge its road's points, backwards for the second direction."""
    road = np.full(network.n_edges, -1)
    road[profile.edges] = np.arange(len(profile.edges))
    is_back = road < 0
    road[is_back] = road[network.reverse[is_back]]
    sizes = np.diff(profile.start)[road]
    points = runs(np.where(is_back, profile.start[road + 1] - 1, profile.start[road]), sizes, 1 - 2 * is_back)
    share = profile.distance_m[points] / np.repeat(network.length_m[profile.edges[road]], sizes)
    return dataclasses.replace(
        network,
        shape_start=starts(sizes),
        shape_lat=profile.lat[points],
        shape_lon=profile.lon[points],
        shape_elevation_m=heights_m[points],
        shape_distance_m=np.abs(np.repeat(is_back, sizes) - share) * np.repeat(network.length_m, sizes),
    )


def with_heights(network: Network, rasters: Sequence[Path], unit: str | None = None) -> Network:
    """The network with smoothed heights from the rasters, and shapes dense enough to hold them."""
    if not network.has_positions:
        raise InputError("This network has no latitudes and longitudes, so a raster cannot give it heights.")
    profile = _densify(network)
    # The ends of all shapes at a node are one point of the graph, which keeps heights continuous there.
    point = np.full(len(profile.lat), -1)
    point[profile.start[:-1]], point[profile.start[1:] - 1] = (
        network.tail[profile.edges],
        network.head[profile.edges],
    )
    inner = np.flatnonzero(point < 0)
    point[inner] = network.n_nodes + np.arange(len(inner))
    lat, lon = (
        np.concatenate([network.lat, profile.lat[inner]]),
        np.concatenate([network.lon, profile.lon[inner]]),
    )
    first = np.delete(np.arange(len(point)), profile.start[1:] - 1)
    steps = Steps(len(lat), point[first], point[first + 1], np.diff(profile.distance_m)[first].clip(min=0.01))
    edge = profile.edges[owners(profile.start)[first]]

    samples = sample_rasters(rasters, lat, lon, unit)
    gaps = _check_coverage(network, steps.only(~network.ferry[edge] | network.ferry.all()), samples)
    narrowing = np.cos(np.radians(lat.mean()))
    xy_m = np.column_stack([(lon - lon.mean()) * narrowing, lat - lat.mean()]) * METRES_PER_DEGREE
    max_grade = CLASS_MAX_GRADE[network.road_class[edge]]
    heights_m = _road_heights(steps, xy_m, samples, network.off_ground[edge], max_grade)

    account = [f"Heights run from {round(heights_m.min()):,} to {round(heights_m.max()):,} m.", *gaps]
    return validate(
        dataclasses.replace(
            _with_profile(network, profile, heights_m[point]),
            elevation_m=heights_m[: network.n_nodes].copy(),
            has_heights=True,
            account=(*network.account, *account),
        )
    )
