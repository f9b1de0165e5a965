"""Expected costs between many places, as a planner of tours needs them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.energy.physics import potential_wh
from waylore.errors import InputError
from waylore.routing.costing import Costing
from waylore.search.graph import Place

MAX_CELLS = 25_000_000


class RouteMatrix(NamedTuple):
    """A row for each origin and a column for each destination. Infinite where there is no legal route."""

    energy_wh: Floats
    duration_s: Floats
    length_m: Floats


def route_matrix(costing: Costing, starts: Sequence[Place], ends: Sequence[Place]) -> RouteMatrix:
    finder, models, conditions = costing.roads.finder, costing.models, costing.conditions
    if len(starts) * len(ends) > MAX_CELLS:
        raise InputError(f"A matrix may have {MAX_CELLS:,} cells; ask for fewer origins at a time.")
    tracer, edges = models.tracer, np.arange(len(finder.graph.twin))
    fixed = finder.fixed(costing.weights(costing.weighting())[0])
    learned_wh, duration_s = models.energy.moments(conditions, edges).mean, costing.per_edge()[1]
    totals = fixed.matrix(starts, ends, [learned_wh, duration_s, tracer.network.length_m])
    if models.learns_loss:
        start_m, end_m = (
            np.array([tracer.point(*place)[2] for place in places]) for places in (starts, ends)
        )
        totals[1] += potential_wh(conditions.mass_kg, end_m - start_m[:, None])
    totals[:, totals[0] == np.inf] = np.inf
    return RouteMatrix(*totals[1:])
