"""The deviation of a matrix's energies.

A route's variance is no sum over its edges, since they share most of their error. So the model is asked about
a sample of the matrix's routes, and a smooth function of the sums that the matrix has is fitted to that.
"""

from collections.abc import Sequence

import numpy as np

from waylore.arrays import Floats
from waylore.draws import AT_MEAN, FixedCosts
from waylore.routing.costing import Costing
from waylore.routing.journey import parts_of
from waylore.routing.matrix import RouteMatrix, height_wh
from waylore.routing.matrix_metric import WEIGHT, matrix_metric
from waylore.search.ends import Spot
from waylore.search.rows import columns

_SAMPLES = 24
_MOST_SORTED = 4096
_RIDGE = 1e-3


def deviations_wh(
    costing: Costing, starts: Sequence[Spot], ends: Sequence[Spot], matrix: RouteMatrix
) -> Floats:
    sd_wh = np.where(matrix.length_m < np.inf, 0.0, np.inf)
    cells = np.flatnonzero((matrix.length_m > 0) & (matrix.length_m < np.inf))
    if not len(cells):
        return sd_wh
    start_wh, end_wh = height_wh(costing, starts), height_wh(costing, ends)
    loss_wh = matrix.energy_wh - (end_wh - start_wh[:, None])
    some = cells[:: len(cells) // _MOST_SORTED + 1]
    by_length = some[np.argsort(matrix.length_m.ravel()[some])]
    chosen = by_length[np.unique(np.linspace(0, len(some) - 1, _SAMPLES).round().astype(np.int64))]

    weights, samples = FixedCosts(columns(matrix_metric(costing).edge_rows)[:, WEIGHT].astype(np.float64)), []
    for row, column in zip(*np.divmod(chosen, len(ends)), strict=True):
        edges, enter, leave, _ = costing.roads.finder.path(weights, AT_MEAN, starts[row], ends[column])
        route = costing.route(parts_of(edges, enter, leave))
        if route.length_m > 0 and route.sd_wh > 0:
            lost_wh = route.energy_wh - end_wh[column] + start_wh[row]
            samples.append((route.sd_wh, lost_wh, route.duration_s, route.length_m))
    if not samples:
        return sd_wh
    sample_sd, *sums = np.array(samples).T
    terms = _terms(*sums)
    centre = terms.mean(axis=0)
    spread, level = terms - centre, np.log(sample_sd / sums[2]).mean()
    gram = spread.T @ spread + _RIDGE * len(samples) * np.eye(len(centre))
    slopes = np.linalg.solve(gram, spread.T @ (np.log(sample_sd / sums[2]) - level))
    lengths_m = matrix.length_m.ravel()[cells]
    wanted = _terms(loss_wh.ravel()[cells], matrix.duration_s.ravel()[cells], lengths_m)
    sd_wh.ravel()[cells] = lengths_m * np.exp(level + (wanted - centre) @ slopes)
    return sd_wh


def _terms(loss_wh: Floats, duration_s: Floats, length_m: Floats) -> Floats:
    """The logarithm of the deviation per metre is taken to be linear in these."""
    size = np.log(length_m)
    per_m = (np.log(np.maximum(values, 1e-3 * length_m)) - size for values in (loss_wh, duration_s))
    return np.column_stack([size, np.log(length_m + 1000), *per_m])
