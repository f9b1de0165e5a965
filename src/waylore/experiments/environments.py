"""The truth that a simulated learner is up against."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array, Floats, Ints
from waylore.checks import (
    finite_vector,
    indices,
    number_between,
    numbers,
    per_item,
    positive,
    unknown_name,
)
from waylore.errors import InputError
from waylore.experiments.noise import NOISES, NoiseLaw, sample_costs

ABOVE_LOWER = ("exponential", "uniform", "log-normal")


class Environment:
    """Each item's true mean cost, and the noise around it.

    - `gaussian`: with deviation `sd`.
    - `exponential`: `lower` plus an exponential.
    - `log-normal`: `lower` plus a log-normal, whose logarithm has deviation `sd`.
    - `uniform`: as wide as it can be without going below `lower` or, for a reward, above zero.
    - `bernoulli`: 1 (for a reward, -1) with the probability that the mean implies, and otherwise 0.

    `correlation` is that of the items' normal scores within a round: one number for all pairs, or a matrix.
    Subclass it and override `sample` for any other noise, or `advance` for rounds that differ.
    """

    context: Floats | None = None
    """What the learner is told about the present round."""
    unavailable: Array | None = None
    """The items that the present round lacks."""

    def __init__(
        self,
        means: ArrayLike,
        noise: str = "gaussian",
        *,
        sd: ArrayLike = 0.0,
        lower: ArrayLike = 0.0,
        correlation: ArrayLike = 0.0,
    ) -> None:
        if noise not in NOISES:
            raise unknown_name("noise", noise, NOISES)
        self.means, self.noise = finite_vector(means, "means").copy(), noise
        self.sd = positive(per_item(sd, "sd", len(self.means)), "sd", or_zero=True)
        self.lower = per_item(lower, "lower", len(self.means))
        self._loadings = _loadings(correlation, len(self.means))
        self._check(self.means)

    def _check(self, means: Floats) -> None:
        if self.noise in ABOVE_LOWER and (means < self.lower).any():
            item = int(np.argmin(means - self.lower))
            raise InputError(
                f"Item {item} has the mean {means[item]:g}, below its lower bound {self.lower[item]:g}; "
                "set `lower` to the least that a cost can be."
            )
        if self.noise == "bernoulli" and (np.abs(means) > 1).any():
            raise InputError("Bernoulli noise needs means from -1 to 1; scale them, or choose another noise.")

    def advance(self, number: int, key: int) -> None:
        """Comes before round `number`, from 1. It may set `means`, `context` and `unavailable`.

        All randomness must come from `key`, so that every policy meets the same rounds.
        """

    def law(self) -> NoiseLaw:
        means, sd, lower = (numbers(values, "means") for values in (self.means, self.sd, self.lower))
        return NoiseLaw(NOISES.index(self.noise), means, sd, lower, self._loadings)

    def sample(self, items: Ints, key: int) -> Floats:
        """One cost for each of `items`, around the present `means`. The item and the key fix it."""
        items, costs = np.asarray(items, dtype=np.int64), np.empty(len(items))
        if not sample_costs(self.law(), items, key, costs):
            indices(items, "items", len(self._loadings))
            raise InputError("The environment's means, sd and lower must keep one value for each item.")
        return costs


def checked_table(values: ArrayLike, name: str, shape: str, axis: int, length: int) -> Floats:
    table = numbers(values, name)
    if table.ndim != 2 or table.shape[axis] != length or not np.isfinite(table).all():
        raise InputError(f"{name} must be a table of finite numbers, with {shape}.")
    return table.copy()


def _loadings(correlation: ArrayLike, n_items: int) -> Floats:
    if np.ndim(correlation) == 0:
        share = number_between(correlation, "correlation", 0, 1)
        return np.full((n_items, int(share > 0)), np.sqrt(share))
    matrix = checked_table(correlation, "correlation", "a row and a column for each item", 0, n_items)
    if matrix.shape[1] == n_items and np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1):
        weights, vectors = np.linalg.eigh(matrix)
        if weights[0] > -1e-8:
            return np.ascontiguousarray(vectors[:, weights > 1e-10] * np.sqrt(weights[weights > 1e-10]))
    raise InputError("correlation must be symmetric and positive semidefinite, with ones on its diagonal.")
