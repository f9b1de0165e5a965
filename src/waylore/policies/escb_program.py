"""ESCB's choice as an integer program, for problems with too many solutions to list."""

import math

import numpy as np
from scipy.sparse import block_diag, csr_array, vstack

from waylore.arrays import Bools, Floats, Ints
from waylore.highs import Formulation, Solver
from waylore.policies.base import none_available

_STEP = 1.15
"""Tangents this far apart overstate a root by at most 0.25%, which keeps the bound optimistic."""


def least_bound(
    form: Formulation, means: Floats, doubts: Floats, width: float, unavailable: Bools | None
) -> Ints:
    """The items that minimise their means less `width` times the root of their `doubts`.

    Two columns are added: the sum of doubts, and its root, which a ladder of tangents holds down.
    """
    n_items, n_columns, unit = len(means), form.n_columns, doubts.min()
    highest = math.sqrt(doubts.sum() / unit)
    roots = _STEP ** np.arange(math.log(highest, _STEP) + 1)
    ladder = np.column_stack([-0.5 / roots, np.ones(len(roots))])
    total = np.zeros(n_columns + 2)
    total[:n_items], total[-2] = doubts / unit, -1
    most = np.append(form.most, [highest**2, highest])
    if unavailable is not None:
        most[:n_items][unavailable] = 0
    separate = form.separate
    program = Formulation(
        vstack([block_diag([form.matrix, ladder]), csr_array(total[None, :])]),
        lower=np.concatenate([form.lower, np.full(len(roots), -np.inf), [0]]),
        upper=np.concatenate([form.upper, roots / 2, [0]]),
        least=np.append(form.least, [0, 0]),
        most=most,
        integer=np.append(form.integer, [False, False]),
        separate=separate and (lambda values: separate(values[:n_columns])),
    )
    costs = np.zeros(n_columns + 2)
    costs[:n_items], costs[-1] = means, -width * math.sqrt(unit)
    values = Solver(program).minimise(costs / (np.abs(costs).max() or 1.0)).values
    if values is None:
        raise none_available()
    return np.flatnonzero(values[:n_items] > 0.5)
