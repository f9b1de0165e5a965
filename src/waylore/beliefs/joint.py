"""The joint Gaussian posterior of items that were seen only as part of a total."""

import math

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.errors import InputError
from waylore.kernels.keyed_random import normals

MAX_COUPLED = 4_000


class Coupled:
    """The covariance of `items` is `factor @ factor.T`, which rounding cannot make indefinite."""

    def __init__(self, n_items: int) -> None:
        self.is_member = np.zeros(n_items, dtype=bool)
        self.items: Ints = np.empty(0, dtype=np.int64)
        self.factor: Floats = np.empty((0, 0))

    def include(self, items: Ints, sd: Floats) -> None:
        """Add those of `items` that are new, independent of the rest. `sd` has one value for every item."""
        if self.is_member[items].all():
            return
        new, known = np.setdiff1d(items, self.items), len(self.items)
        if known + len(new) > MAX_COUPLED:
            raise InputError(
                f"Totals would tie {known + len(new):,} items together, and the limit is {MAX_COUPLED:,}; "
                "use Pooled, which takes totals over any number."
            )
        self.items, self.is_member[new] = np.append(self.items, new), True
        self.factor = np.pad(self.factor, (0, len(new)))
        self.factor[known:, known:] = np.diag(sd[new])

    def condition(self, weights: Floats, noise_variance: float) -> Floats:
        """Potter's update for one sample of `weights @ means`. Returns the gain of each mean."""
        reach = weights @ self.factor
        variance = reach @ reach + noise_variance
        gain: Floats = self.factor @ reach / variance
        self.factor -= np.outer(gain / (1 + math.sqrt(noise_variance / variance)), reach)
        return gain

    def variance(self, weights: Floats) -> float:
        return float(((weights @ self.factor) ** 2).sum())

    @property
    def sd(self) -> Floats:
        deviations: Floats = np.sqrt(np.einsum("ij,ij->i", self.factor, self.factor))
        return deviations

    def sample(self, key: int) -> Floats:
        """One joint draw of the items' distances from their means."""
        return self.factor @ normals(key, self.items)
