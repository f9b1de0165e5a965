"""Customisation: the costs of a hierarchy's arcs, from those of the graph's own."""

from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Array
from waylore.kernels.compiled import inlined, threaded_kernel
from waylore.search.hierarchy import Hierarchy, Upward
from waylore.search.rows import (
    BOUNDS,
    as_rows,
    better,
    columns,
    load,
    make_rows,
    plus,
    store,
    unreachable,
)

# One addition in single precision errs by at most 2**-24, and a distance is a tree of far fewer than 512.
BELOW_ROUNDING = np.float32(1 - 2**-15)


class Metric(NamedTuple):
    """Arcs as in `Hierarchy`, each with a row of costs. Nothing changes it, so threads can share it."""

    rank: Array
    up: Upward
    up_rows: Array
    down: Upward
    down_rows: Array


def customise_bounds(hierarchy: Hierarchy, weights: Array) -> Metric:
    """For potentials. `weights` has a row per turn, and a column for each of up to four metrics.

    Weights are not negative, and may be infinite. Rounding never lifts a distance above its true value.
    """
    rows = as_rows(weights, BOUNDS)
    columns(rows)[:] *= BELOW_ROUNDING
    return _customise(hierarchy, rows)


def customise_totals(hierarchy: Hierarchy, rows: Array) -> Metric:
    """For tables. Each turn has a row of `TOTALS`: its cost, then up to three quantities of any sign."""
    return _customise(hierarchy, rows)


def _customise(hierarchy: Hierarchy, turn_rows: Array) -> Metric:
    up, down = hierarchy.up, hierarchy.down
    up_rows, down_rows = (make_rows(len(arcs.higher), turn_rows.dtype) for arcs in (up, down))
    reached = make_rows(len(hierarchy.rank), turn_rows.dtype, np.inf)
    _eliminate(hierarchy, turn_rows, up_rows, down_rows, reached)
    return Metric(hierarchy.rank, up, up_rows, down, down_rows)


@inlined
def spread(arcs: Upward, rows: Array, rank: int, row: Any, reached: Array) -> None:
    """Offer `row` plus each of the rank's arcs to its higher end."""
    for arc in range(arcs.first[rank], arcs.first[rank + 1]):
        higher = arcs.higher[arc]
        store(reached, higher, better(load(reached, higher), plus(row, load(rows, arc))))


@threaded_kernel
def _eliminate(
    hierarchy: Hierarchy, turn_rows: Array, up_rows: Array, down_rows: Array, reached: Array
) -> None:
    """Gaussian elimination in min-plus arithmetic, one tail at a time. It needs no list of triangles."""
    up, turns, descents, nothing = hierarchy.up, hierarchy.turns, hierarchy.descents, unreachable(reached)
    for rank in range(len(hierarchy.rank)):
        for turn in range(hierarchy.first_turn[rank], hierarchy.first_turn[rank + 1]):
            head = turns[turn, 0]
            store(reached, head, better(load(reached, head), load(turn_rows, turns[turn, 1])))
        for descent in range(hierarchy.first_descent[rank], hierarchy.first_descent[rank + 1]):
            lower = descents[descent, 0]
            row = load(reached, lower)
            store(down_rows, descents[descent, 1], row)
            store(reached, lower, nothing)
            spread(up, up_rows, lower, row, reached)
        for arc in range(up.first[rank], up.first[rank + 1]):
            store(up_rows, arc, load(reached, up.higher[arc]))
            store(reached, up.higher[arc], nothing)
        store(reached, rank, nothing)
