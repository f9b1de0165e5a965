"""A costing at the moment of its departure, as a metric of the hierarchy that carries a matrix's sums."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Bools, Floats
from waylore.draws import AT_MEAN, all_costs
from waylore.kernels.compiled import threaded_kernel
from waylore.routing.costing import Costing
from waylore.routing.observations import NO_FLOATS
from waylore.routing.per_edge import PerEdgeModel
from waylore.routing.turn_graph import TurnGraph
from waylore.search.metric import Metric, customise_totals
from waylore.search.rows import TOTALS, as_rows, columns, load, make_rows, plus, store

WEIGHT, ENERGY, SECONDS, LENGTH = range(4)
_ENTRY_IN_EDGES = 2**13
_KEPT_BYTES = 2**27


class MatrixMetric(NamedTuple):
    metric: Metric
    edge_rows: Array
    turn_rows: Array
    """By kind, and then again for turns into an area that is closed to heavy through traffic."""
    is_open: Bools
    """Per turn of the turn graph."""
    is_enclosed: Bools
    """Per edge, whether it lies in such an area."""
    entry_counter: Floats
    """Its inner product with a total, the weight beyond the sums, is how often the route enters one."""


def matrix_metric(costing: Costing) -> MatrixMetric:
    """That of an earlier request, if nothing has changed."""
    options, conditions, recent = costing.options, costing.conditions, costing.bounds.matrix_metrics
    key = costing.models.version, conditions, str(conditions.departure), options.objective, costing.clearance
    if (found := recent.get(key)) is None:
        found = _customise(costing)
        n_kept = max(_KEPT_BYTES // (1 + 2 * found.metric.up_rows.nbytes), 1)
        costing.bounds.matrix_metrics = dict([*recent.items(), (key, found)][-min(n_kept, 4) :])
    return found


def _customise(costing: Costing) -> MatrixMetric:
    roads, costs, clearance = costing.roads, costing.costs, costing.clearance
    weighting, (edge_wh, edge_s), length_m = costing.weighting(), costing.per_edge(), roads.network.length_m
    per_m = weighting.per_amount * (costing.options.objective == "distance")
    per_wh, per_s = weighting.per_amount - per_m, weighting.per_s
    edge_weight = per_wh * edge_wh + per_s * edge_s + per_m * length_m
    turn_weight = per_wh * costs.turn_amount + per_s * costs.turn_s
    if isinstance(energy := costing.models.energy, PerEdgeModel):
        edge_wh += _below_searched_wh(energy, costing)
    open_edges, open_turns = costing.open_roads()
    edge_rows = as_rows(np.column_stack([edge_weight, edge_wh, edge_s, length_m]), TOTALS)
    columns(edge_rows)[~open_edges] = np.inf
    turn_rows = as_rows(
        np.tile(np.column_stack([turn_weight, costs.turn_amount, costs.turn_s]), (2, 1)), TOTALS
    )
    # One metric serves all places, so such an area is dear to enter rather than barred.
    entry_weight = _ENTRY_IN_EDGES * edge_weight.mean()
    columns(turn_rows)[len(turn_weight) :, WEIGHT] += entry_weight
    is_enclosed = clearance.usable & ~clearance.between()
    rows = make_rows(len(open_turns), TOTALS, np.inf)
    _price_turns(roads.turn_graph, edge_rows, turn_rows, open_turns, is_enclosed, rows)
    metric, entry_counter = customise_totals(roads.hierarchy, rows), np.array([1, -per_wh, -per_s, -per_m])
    return MatrixMetric(metric, edge_rows, turn_rows, open_turns, is_enclosed, entry_counter / entry_weight)


def _below_searched_wh(energy: PerEdgeModel, costing: Costing) -> Floats:
    """The thesis's models search on costs that are never negative, but predict the energy itself."""
    expected_wh = energy.expect(np.arange(costing.roads.network.n_edges), NO_FLOATS, costing.conditions)[0]
    return expected_wh - np.maximum(all_costs(costing.costs.amounts, AT_MEAN), 0)


@threaded_kernel
def _price_turns(
    graph: TurnGraph, edge_rows: Array, turn_rows: Array, is_open: Bools, is_enclosed: Bools, rows: Array
) -> None:
    """A turn takes in the edge before it, as in the A* search."""
    for vertex in range(len(graph.edge)):
        edge = graph.edge[vertex]
        for turn in range(graph.first[vertex], graph.first[vertex + 1]):
            if is_open[turn]:
                enters = is_enclosed[graph.edge[graph.onto[turn]]] and not is_enclosed[edge]
                turning = load(turn_rows, graph.kind[turn] + enters * (len(turn_rows) // 2))
                store(rows, turn, plus(load(edge_rows, edge), turning))
