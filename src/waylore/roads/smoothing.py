"""Heights that a road can have, from the heights of the ground at points along it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from waylore.arrays import Bools, Floats, Ints

MAX_PORTAL_GRADE = 0.15
"""The open end of a tunnel or bridge is on the ground only if it takes no more than this to get there."""


class Steps(NamedTuple):
    """An undirected graph: step k joins the neighbouring points `a[k]` and `b[k]`."""

    n_points: int
    a: Ints
    b: Ints
    length_m: Floats

    def only(self, which: Bools) -> "Steps":
        return Steps(self.n_points, self.a[which], self.b[which], self.length_m[which])

    def total(self, values: Floats) -> Floats:
        """For each point, the sum over the steps that touch it."""
        return np.bincount(np.concatenate([self.a, self.b]), np.tile(values, 2), self.n_points).astype(
            np.float64
        )

    def laplacian(self, stiffness: Floats) -> Any:
        links = sparse.coo_array((stiffness, (self.a, self.b)), shape=(self.n_points,) * 2)
        return (sparse.diags_array(self.total(stiffness)) - links - links.T).tocsc()

    def least_sum(self, start: Floats, cost: Floats) -> Floats:
        """For each point v, the least of `start[u]` plus the cost of a path from u to v."""
        source, seeds = self.n_points, np.flatnonzero(np.isfinite(start))
        floor = start[seeds].min(initial=0.0) - 1
        tail = np.concatenate([self.a, self.b, np.full(len(seeds), source)])
        head, costs = (
            np.concatenate([self.b, self.a, seeds]),
            np.concatenate([cost, cost, start[seeds] - floor]),
        )
        # Built row by row, since the other constructors would add up parallel steps.
        order = np.argsort(tail, kind="stable")
        rows = np.searchsorted(tail[order], np.arange(source + 2)).astype(np.int32)
        graph = sparse.csr_array((costs[order], head[order].astype(np.int32), rows), shape=(source + 1,) * 2)
        sums: Floats = csgraph.dijkstra(graph, indices=source)[:-1] + floor
        return sums


def _solver(matrix: Any) -> Callable[[Floats], Floats]:
    """For a positive definite matrix that is nearly all chains, where wide panels only waste memory."""
    options = {"SymmetricMode": True}
    factors = linalg.splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, relax=1, panel_size=1, options=options)
    solve: Callable[[Floats], Floats] = factors.solve
    return solve


def smooth(steps: Steps, east_m: Floats, north_m: Floats, ground_m: Floats, reach_m: Floats) -> Floats:
    """At each point, the height of a plane fitted to those within about `reach_m` along the roads.

    The local mean of v minimises the integral of (mean - v)² + (reach * mean')². That alone would flatten
    every slope at dead ends and bends; the plane keeps an even slope as it is. NaN heights stay NaN.
    """
    steps = steps.only(~np.isnan(ground_m[steps.a] + ground_m[steps.b]))
    weight = steps.total(steps.length_m / 2) + 1e-3
    solve = _solver(sparse.diags_array(weight) + steps.laplacian(reach_m[steps.a] ** 2 / steps.length_m))

    def mean(values: Floats) -> Floats:
        return solve(weight * values)

    x, y, z = east_m, north_m, np.nan_to_num(ground_m)
    mean_x, mean_y, mean_z = mean(x), mean(y), mean(z)
    # The ridge settles the slope across a straight road, about which the road says nothing.
    ridge = (0.1 * np.nan_to_num(reach_m)) ** 2 + 1.0
    xx, yy, xy = (
        mean(x * x) - mean_x**2 + ridge,
        mean(y * y) - mean_y**2 + ridge,
        mean(x * y) - mean_x * mean_y,
    )
    xz, yz = mean(x * z) - mean_x * mean_z, mean(y * z) - mean_y * mean_z
    tilt = ((yy * xz - xy * yz) * (x - mean_x) + (xx * yz - xy * xz) * (y - mean_y)) / (xx * yy - xy**2)
    return np.where(np.isnan(ground_m), np.nan, mean_z + tilt)


def span_gaps(steps: Steps, heights_m: Floats) -> Floats:
    """Fill NaN heights with straight runs between the known ones. Parts that touch none stay NaN."""
    is_gap = np.isnan(heights_m)
    steps = steps.only(is_gap[steps.a] | is_gap[steps.b])
    laplacian = steps.laplacian(1 / steps.length_m)
    _, part = csgraph.connected_components(laplacian, directed=False)
    gaps = np.flatnonzero(is_gap & np.isin(part, part[~is_gap]))
    filled = heights_m.copy()
    if len(gaps):
        rows = laplacian.tocsr()[gaps]
        filled[gaps] = _solver(rows[:, gaps])(-(rows @ np.nan_to_num(heights_m)))
    return filled


def open_portals(steps: Steps, heights_m: Floats, ground_m: Floats) -> Bools:
    """The dead ends without a height that lie on the ground, not deep in a hill where the map stops."""
    is_gap = np.isnan(heights_m)
    is_end = is_gap & (steps.total(np.ones(len(steps.a))) == 1)
    steps = steps.only(is_gap[steps.a] | is_gap[steps.b])
    away_m = steps.least_sum(np.where(is_gap, np.inf, 0.0), steps.length_m)
    portals: Bools = is_end & ~(np.abs(ground_m - span_gaps(steps, heights_m)) > MAX_PORTAL_GRADE * away_m)
    return portals


def limit_grades(steps: Steps, heights_m: Floats, max_grade: Floats) -> Floats:
    """Halfway between cutting and filling until no step is too steep. Gentle parts stay as they are."""
    rise_m = max_grade * steps.length_m
    return (steps.least_sum(heights_m, rise_m) - steps.least_sum(-heights_m, rise_m)) / 2
