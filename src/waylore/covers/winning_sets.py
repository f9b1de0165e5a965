"""The minimal sets of items that, at their lower bounds, would make another solution the best."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from waylore.arrays import Bools, Floats
from waylore.problems.base import TooLarge, incidence, row_items

MAX_STEPS = 3_000_000
MAX_COMPARISONS = 500_000_000


class Rivals(NamedTuple):
    """Solutions, cheapest first, cut down to the items that no optimal solution holds."""

    holds: csr_array
    gaps: Floats
    needs: Floats
    """How far a solution's cost must drop for it to win: its gap, and a margin for rounding."""
    doubt: Floats
    """Per item, its mean less its lower bound."""

    def drops(self, sets: csr_array) -> Iterator[tuple[slice, Floats, Bools]]:
        """A few sets at a time: how far each lowers each solution, and whether the solution holds it."""
        weighted, step = (self.holds * self.doubt).T.toarray(), 1 + 200_000 // max(len(self.gaps), 1)
        nearly_all = sets @ self.doubt - _least(sets, self.doubt) / 2
        for first in range(0, sets.shape[0], step):
            part = slice(first, first + step)
            drop = sets[part] @ weighted
            yield part, drop, drop > nearly_all[part, None]


def _least(sets: csr_array, doubt: Floats) -> Floats:
    return np.minimum.reduceat(doubt[sets.indices], sets.indptr[:-1])


def winning_sets(rivals: Rivals) -> tuple[csr_array, Floats]:
    """The sets as rows, and for each the least gap among the solutions that it makes win."""
    doubt = rivals.doubt
    least_gap: dict[tuple[int, ...], float] = {}
    steps, rank = 0, np.argsort(np.argsort(-doubt, kind="stable"))
    for row, gap, need in zip(row_items(rivals.holds), rivals.gaps, rivals.needs.tolist(), strict=True):
        row = row[np.argsort(rank[row])]
        for found in _sufficient_subsets(row.tolist(), doubt[row].tolist(), need):
            least_gap.setdefault(found, gap)
            steps += 1
            if steps > MAX_STEPS or len(least_gap) * len(rivals.gaps) > MAX_COMPARISONS:
                raise TooLarge(
                    f"The regret lower bound would have to compare over {len(least_gap):,} sets with "
                    f"{len(rivals.gaps):,} solutions. Use a smaller instance, or tighter lower bounds."
                )
    sets = incidence([np.array(found) for found in least_gap], len(doubt))
    without_least, minimal = sets @ doubt - _least(sets, doubt), np.empty(len(least_gap), dtype=bool)
    for part, drop, holds_all in rivals.drops(sets):
        minimal[part] = (np.where(holds_all, without_least[part, None], drop) <= rivals.needs).all(axis=1)
    return sets[minimal], np.array(list(least_gap.values()))[minimal]


def _sufficient_subsets(items: list[int], doubts: list[float], need: float) -> Iterator[tuple[int, ...]]:
    """The minimal subsets whose doubts, which come largest first, add up to more than `need`."""
    rest = [*accumulate(reversed(doubts))][::-1]
    stack: list[tuple[tuple[int, ...], int, float]] = [((), 0, need)]
    while stack:
        chosen, start, missing = stack.pop()
        for index in range(start, len(items)):
            if rest[index] <= missing:
                break
            if doubts[index] > missing:
                yield (*chosen, items[index])
            else:
                stack.append(((*chosen, items[index]), index + 1, missing - doubts[index]))
