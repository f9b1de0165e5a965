"""The optimality cover of a matroid, in polynomial time."""

from dataclasses import replace
from typing import cast

import numpy as np

from waylore.covers.cover import Cover, Question
from waylore.covers.solution import drop_needless
from waylore.problems.matroids import MatroidProblem


def matroid_cover(question: Question) -> Cover:
    """An outside item is critical if at its lower bound it undercuts the dearest item that it could replace.

    That one swap covers it, and a basis with several outside items costs at least as much as their swaps.
    """
    problem, best = cast(MatroidProblem, question.problem), question.best
    critical = question.items_of([best])
    costs = question.costs(critical)
    could_undercut = ~critical & (question.lower < question.means[best].max(initial=-np.inf))
    solutions, ranked = [best], best[np.argsort(question.means[best], kind="stable")]
    for item in np.flatnonzero(could_undercut).tolist():
        swap = problem.swap_in(item, ranked)  # An item in no basis leaves `best`, which has no lead.
        if question.lead(swap, costs) > 0:
            critical[item] = True
            solutions.append(swap)
    critical &= question.doubt > 0
    return replace(question.cover(drop_needless(solutions, critical), critical, "matroid"), remaining_gap=0.0)
