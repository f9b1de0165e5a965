"""Expected costs between many places, as a planner of tours needs them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.draws import AT_MEAN, CostTable, all_costs
from waylore.energy.physics import potential_wh
from waylore.errors import InputError
from waylore.routing.conditions import Conditions
from waylore.routing.cost_models import CostModels
from waylore.routing.observations import NO_FLOATS
from waylore.search.finder import PathFinder
from waylore.search.graph import Place

MAX_CELLS = 25_000_000


class RouteMatrix(NamedTuple):
    """A row for each origin and a column for each destination. Infinite where there is no legal route."""

    energy_wh: Floats
    duration_s: Floats
    length_m: Floats


def route_matrix(
    finder: PathFinder,
    models: CostModels,
    table: CostTable,
    conditions: Conditions,
    starts: Sequence[Place],
    ends: Sequence[Place],
) -> RouteMatrix:
    if len(starts) * len(ends) > MAX_CELLS:
        raise InputError(f"A matrix may have {MAX_CELLS:,} cells; ask for fewer origins at a time.")
    tracer, edges = models.tracer, np.arange(len(finder.graph.twin))
    fixed = finder.fixed(all_costs(table, AT_MEAN))
    learned_wh = models.energy.expect(edges, NO_FLOATS, conditions)[0]
    duration_s = models.route((edges, NO_FLOATS, NO_FLOATS), conditions).edge_duration_s
    totals = fixed.matrix(starts, ends, [learned_wh, duration_s, tracer.network.length_m])
    if models.learns_loss:
        start_m, end_m = (
            np.array([tracer.point(*place)[2] for place in places]) for places in (starts, ends)
        )
        totals[1] += potential_wh(conditions.mass_kg, end_m - start_m[:, None])
    totals[:, totals[0] == np.inf] = np.inf
    return RouteMatrix(*totals[1:])
