"""The greedy optimality cover, which needs only `solve`."""

from collections.abc import Sequence

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.covers.cover import Cover, Question
from waylore.covers.solution import drop_needless

# Taking the rivals that are cheap to try first often makes the dear ones needless.
THRIFTY = (0.6, 0.3, 0.01, 0.0)


def greedy_cover(question: Question) -> Cover:
    """Start from the best solution, add rivals until none is left, then drop what is needless."""
    return minimal_cover(question, rivals(question, question.items_of([question.best]), THRIFTY), "greedy")


def rivals(question: Question, known: Bools, thrifts: Sequence[float] = (0.0,)) -> list[Ints]:
    """Solutions, each a rival in its turn, after whose trial nothing can beat the best one."""
    known, found = known.copy(), []
    for thrift in thrifts:
        while (rival := question.rival(known, thrift)) is not None:
            found.append(rival)
            known[rival] = True
    return found


def minimal_cover(question: Question, trials: Sequence[Ints], method: str) -> Cover:
    """From trials that with the best solution make a cover, one that can spare no item and no solution."""
    trials = sorted(trials, key=question.gap)
    certain = question.items_of([question.best])
    known = question.items_of([question.best, *trials]) & (question.doubt > 0)
    holders = np.zeros(len(known), dtype=np.int64)
    first_holder = np.zeros(len(known), dtype=np.int64)
    for index, trial in reversed(list(enumerate(trials))):
        holders[trial] += 1
        first_holder[trial] = index
    # Whole trials go first, the dearest first, since only their leaving lowers the regret.
    kept = []
    for trial in reversed(trials):
        if _forget(question, known, trial[(holders[trial] == 1) & known[trial] & ~certain[trial]]):
            holders[trial] -= 1
        else:
            kept.append(trial)
    optional = np.flatnonzero(known & ~certain)
    for item in optional[np.lexsort((question.doubt[optional], -first_holder[optional]))]:
        _forget(question, known, np.array([item]))
    return question.cover(drop_needless([question.best, *kept[::-1]], known), known, method)


def _forget(question: Question, known: Bools, items: Ints) -> bool:
    """Take the items out of `known` if the proof holds without them."""
    known[items] = False
    if len(items) and question.rival(known) is not None:
        known[items] = True
        return False
    return True
