"""The optimality cover of shortest paths, with node potentials in place of the optimality constraints."""

from typing import cast

import numpy as np
from scipy.sparse import block_array, csr_array, hstack, vstack

from waylore.arrays import Floats, Ints
from waylore.covers.copies import copies_model
from waylore.covers.exact import CoverProgram, Scope
from waylore.highs import Formulation, sparse
from waylore.problems.shortest_path import NegativeCycle, ShortestPath
from waylore.problems.simple_paths import PathGraph, net_outflow, split_flow


def compact_model(scope: Scope) -> CoverProgram:
    question = scope.question
    problem = cast(ShortestPath, question.problem)
    # With cycles, one flow for all paths could try an edge by a loop that no path drives.
    model = _flow_model(scope, problem.graph) if problem.is_acyclic else copies_model(scope)
    try:
        problem.solve(question.costs(question.items_of([question.best])))
    except NegativeCycle:  # Potentials would forbid the cycle too, so the cuts must do the work alone.
        return model
    return _with_potentials(model, scope, problem.graph)


def _flow_model(scope: Scope, graph: PathGraph) -> CoverProgram:
    """Columns: x, the number of paths over each edge, and the number of paths."""
    question, candidates = scope.question, scope.candidates
    n_items, rows = len(question.means), np.arange(len(candidates))
    picks = sparse((len(rows), n_items), (rows, candidates, 1))
    supply = sparse((graph.n_nodes, 1), (graph.source, 0, -1), (graph.target, 0, 1))
    least, most = scope.x_bounds()
    formulation = Formulation(
        block_array([[-picks, picks, None], [None, net_outflow(graph), supply]]),
        lower=0,
        upper=np.repeat([np.inf, 0], [len(rows), graph.n_nodes]),
        least=np.concatenate([least, np.zeros(n_items + 1)]),
        most=np.concatenate([most, question.items_of([graph.arcs]) * len(rows), [len(rows)]]),
    )

    def trials(values: Floats) -> list[Ints]:
        return split_flow(graph, np.rint(values[n_items : 2 * n_items]).astype(np.int64))

    return CoverProgram(
        formulation, np.concatenate([np.zeros(n_items), question.means, [-question.optimum]]), trials
    )


def _with_potentials(model: CoverProgram, scope: Scope, graph: PathGraph) -> CoverProgram:
    """Add w with w_tail - w_head <= l + (b - l) x on each edge, and w_source - w_target >= z*."""
    question, form, arcs = scope.question, model.formulation, graph.arcs
    unit = np.abs(question.means[question.best]).sum() or scope.regret_limit
    rows, w = np.arange(len(arcs)), form.n_columns + np.arange(graph.n_nodes)
    potentials = sparse(
        (len(arcs), form.n_columns + graph.n_nodes),
        (rows, arcs, question.doubt[arcs] / unit),
        (rows, w[graph.tail[arcs]], -1),
        (rows, w[graph.head[arcs]], 1),
    )
    least_w, most_w = np.full(graph.n_nodes, -np.inf), np.full(graph.n_nodes, np.inf)
    least_w[graph.target] = most_w[graph.target] = 0.0
    # The margin keeps exact ties feasible. The cuts catch whatever else it lets through.
    least_w[graph.source] = question.optimum / unit - 1e-7
    formulation = Formulation(
        vstack([hstack([form.matrix, csr_array((form.n_rows, graph.n_nodes))]), potentials]),
        lower=np.concatenate([form.lower, -question.lower[arcs] / unit]),
        upper=np.concatenate([form.upper, np.full(len(arcs), np.inf)]),
        least=np.concatenate([form.least, least_w]),
        most=np.concatenate([form.most, most_w]),
        integer=np.concatenate([form.integer, np.zeros(graph.n_nodes)]),
        separate=lambda values: form.separate(values[: form.n_columns]) if form.separate else [],
    )
    gaps = np.concatenate([model.gaps, np.zeros(graph.n_nodes)])
    return CoverProgram(formulation, gaps, lambda values: model.trials(values[: form.n_columns]))
