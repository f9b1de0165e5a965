"""The optimality cover from copies of a problem's formulation.

Interchangeable copies would let the solver meet each cover in every order. So copy i belongs to candidate
i, dearest first: it is active only to try that item, and also counts for the candidates after it.
"""

from typing import cast

import numpy as np
from scipy.sparse import block_array, csr_array, eye_array, hstack, kron, vstack

from waylore.arrays import Bools, Floats, Ints
from waylore.covers.exact import CoverProgram, Scope, check_size
from waylore.highs import SLACK, Cut, Formulation, sparse
from waylore.problems.base import Formulated


def copies_model(scope: Scope) -> CoverProgram:
    """Columns: x, then per copy the formulation's own and one that says whether the copy is active."""
    question = scope.question
    form = cast(Formulated, question.problem).formulation()
    order = np.argsort(-scope.least_gaps, kind="stable")
    owners, least_gaps = scope.candidates[order], scope.least_gaps[order]
    n_items, n_copies, width = len(question.means), len(owners), form.n_columns + 1
    block, is_equality = _switched(form)
    check_size(n_copies * (block.nnz + n_items + n_copies))
    copy, shape = np.arange(n_copies), (n_copies, n_items + n_copies * width)
    start = n_items + copy * width
    active = start + width - 1
    later, earlier = np.tril_indices(n_copies)
    gap_row = np.concatenate([question.means, np.zeros(form.n_columns - n_items), [-question.optimum]])
    tried = sparse(shape, (later, start[earlier] + owners[later], 1), (copy, owners, -1))
    holds_owner = sparse(shape, (copy, start + owners, 1), (copy, active, -1))
    owner_is_tried = sparse(shape, (copy, owners, 1), (copy, active, -1))
    pays_least_gap = sparse(
        shape,
        (copy[:, None], start[:, None] + np.arange(width), gap_row / scope.regret_limit),
        (copy, active, SLACK - least_gaps / scope.regret_limit),
    )
    copies = hstack([csr_array((n_copies * block.shape[0], n_items)), kron(eye_array(n_copies), block)])

    def separate(values: Floats) -> list[Cut]:
        points = values[n_items:].reshape(n_copies, width)
        found = [
            cut for y in points if y[-1] > 1e-3 and form.separate for cut in form.separate(y[:-1] / y[-1])
        ]
        cuts = [
            Cut(np.append(first + cut.columns, first + width - 1), np.append(cut.weights, -cut.least), 0.0)
            for cut in found
            for first in start
        ]
        violated = any(cut.weights @ values[cut.columns] < -SLACK for cut in cuts)
        return cuts if violated else []

    def trials(values: Floats) -> list[Ints]:
        points = values[n_items:].reshape(n_copies, width)
        return [question.problem.arrange(np.flatnonzero(y[:n_items] > 0.5)) for y in points if y[-1] > 0.5]

    least, most = scope.x_bounds()
    formulation = Formulation(
        vstack([copies, tried, holds_owner, owner_is_tried, pays_least_gap]),
        lower=0,
        upper=np.concatenate(
            [np.tile(np.where(is_equality, 0, np.inf), n_copies), np.full(4 * n_copies, np.inf)]
        ),
        least=np.concatenate([least, np.tile(np.append(np.minimum(form.least, 0), 0), n_copies)]),
        most=np.concatenate([most, np.tile(np.append(np.maximum(form.most, 0), 1), n_copies)]),
        integer=np.concatenate([np.ones(n_items), np.tile(np.append(form.integer, True), n_copies)]),
        separate=separate,
    )
    return CoverProgram(formulation, np.concatenate([np.zeros(n_items), np.tile(gap_row, n_copies)]), trials)


def _switched(form: Formulation) -> tuple[csr_array, Bools]:
    """Rows, each >= 0 or == 0, whose last column switches between the formulation and all zeros."""
    rows = vstack([form.matrix, eye_array(form.n_columns)]).tocsr()
    lower = np.concatenate([form.lower, np.where(form.least == 0, -np.inf, form.least)])
    upper = np.concatenate([form.upper, np.where(form.most == 0, np.inf, form.most)])
    above, below = np.isfinite(lower), np.isfinite(upper) & (lower != upper)
    block = block_array(
        [[rows[above], csr_array(-lower[above, None])], [-rows[below], csr_array(upper[below, None])]]
    )
    return block, np.concatenate([(lower == upper)[above], np.zeros(below.sum(), dtype=bool)])
