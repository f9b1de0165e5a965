"""The cheapest family of sets that holds every element."""

from collections.abc import Iterable

import numpy as np

from waylore.arrays import Ints
from waylore.checks import indices, whole_number
from waylore.errors import InputError, NoSolution
from waylore.problems.base import incidence
from waylore.problems.binary_program import BinaryProgram


class SetCover(BinaryProgram):
    """Item i covers the elements `sets[i]`. A solution is any family that covers them all, minimal or not.

    The elements are 0 to `n_elements - 1`, or by default those that appear in a set.
    """

    def __init__(self, sets: Iterable[Iterable[int]], n_elements: int | None = None) -> None:
        count = None if n_elements is None else whole_number(n_elements, "n_elements")
        try:
            members = [indices(list(set_), f"sets[{item}]", count) for item, set_ in enumerate(sets)]
        except TypeError:
            raise InputError(
                "sets must hold a list of elements for each item, such as [[0, 1], [2]]."
            ) from None
        elements = np.unique(np.concatenate([np.empty(0, dtype=np.int64), *members]))
        if count is not None and len(elements) < count:
            missing = np.setdiff1d(np.arange(len(elements) + 1), elements)[0]
            raise NoSolution(f"No set holds element {missing}, so there is no cover; add a set that does.")
        holds = incidence([np.searchsorted(elements, set_) for set_ in members], len(elements))
        super().__init__(holds.T > 0, lower=1)

    def usable_items(self) -> Ints:
        return np.arange(self.n_items)
