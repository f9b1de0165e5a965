"""Sample means, with a known lower bound on each cost."""

from numpy.typing import ArrayLike

from waylore.beliefs.normal_gamma import NormalGamma


class Empirical(NormalGamma):
    """Each item's sample mean, and a bound that its costs never fall below (None if there is none).

    Policies that need a posterior get the Student t around that mean, cut off at the bound.
    """

    def __init__(self, n_items: int, lower: ArrayLike | None = 0.0) -> None:
        super().__init__(n_items, lower=lower)
