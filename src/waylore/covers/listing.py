"""The optimality cover as the slides state it, with a variable for each solution."""

import numpy as np
from scipy.sparse import hstack

from waylore.arrays import Floats, Ints
from waylore.covers.exact import CoverProgram, Scope
from waylore.highs import Formulation, sparse
from waylore.problems.base import incidence, row_items


class Listing:
    """Builds the model from a list of all solutions, which it keeps for the next means."""

    def __init__(self, solutions: list[Ints], n_items: int) -> None:
        self._solutions, self._holds = solutions, incidence(solutions, n_items)

    def __call__(self, scope: Scope) -> CoverProgram:
        question, candidates = scope.question, scope.candidates
        n_items = len(question.means)
        gaps = np.maximum(self._holds @ question.means - question.optimum, 0.0)
        affordable = np.flatnonzero(gaps <= scope.regret_limit)
        affordable = affordable[np.argsort(gaps[affordable], kind="stable")]
        holds = self._holds[affordable][:, candidates] > 0
        useful = _undominated(row_items(holds))
        chosen = affordable[useful]
        x_rows = sparse((len(candidates), n_items), (np.arange(len(candidates)), candidates, -1))
        least, most = scope.x_bounds()
        formulation = Formulation(
            hstack([x_rows, holds[useful].T]),
            lower=0,
            least=np.concatenate([least, np.zeros(len(chosen))]),
            most=np.concatenate([most, np.ones(len(chosen))]),
        )

        def trials(values: Floats) -> list[Ints]:
            return [self._solutions[index].copy() for index in chosen[values[n_items:] > 0.5]]

        return CoverProgram(formulation, np.concatenate([np.zeros(n_items), gaps[chosen]]), trials)


def _undominated(sets: list[Ints]) -> Ints:
    """Of sets that come cheapest first, those that no earlier one equals or exceeds by one item."""
    outdone, kept = {0}, []
    for index, items in enumerate(sets):
        bits = [1 << item for item in items.tolist()]
        mask = sum(bits)
        if mask not in outdone:
            kept.append(index)
        outdone.update([mask, *(mask - bit for bit in bits)])
    return np.array(kept, dtype=np.int64)
