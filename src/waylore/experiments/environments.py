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
    whole_number,
)
from waylore.errors import InputError
from waylore.experiments.noise import NOISES, NoiseLaw, sample_costs

_ABOVE_LOWER = ("exponential", "uniform", "log-normal")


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
        if self.noise in _ABOVE_LOWER and (means < self.lower).any():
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


class ChangingEnvironment(Environment):
    """An environment whose rounds differ, in any of these ways.

    - `drift_sd`: each mean takes a Gaussian step of this deviation per round.
    - `switch_every`: after so many rounds the means jump, to the next row of `later_means` and from the last
      back to `means`. Without such rows, they are dealt out anew among the items.
    - `context_features`, a row per item: each round has a context, uniform from -1 to 1 in each column.
      Column j adds its feature, times `context_effects[j]`, times that context to an item's mean.
    - `availability`: the chance that an item can be used in a round.

    Means stay where the noise allows them, and above `lower` if all start there.
    """

    def __init__(
        self,
        means: ArrayLike,
        noise: str = "gaussian",
        *,
        sd: ArrayLike = 0.0,
        lower: ArrayLike = 0.0,
        correlation: ArrayLike = 0.0,
        drift_sd: ArrayLike = 0.0,
        switch_every: int | None = None,
        later_means: ArrayLike | None = None,
        context_features: ArrayLike | None = None,
        context_effects: ArrayLike = 1.0,
        availability: ArrayLike = 1.0,
    ) -> None:
        super().__init__(means, noise, sd=sd, lower=lower, correlation=correlation)
        n_items = len(self.means)
        self._drift_sd = positive(per_item(drift_sd, "drift_sd", n_items), "drift_sd", or_zero=True)
        self._switch_every = None if switch_every is None else whole_number(switch_every, "switch_every", 1)
        self._phases = self.means[None, :].copy()
        if later_means is not None:
            if switch_every is None:
                raise InputError("later_means needs switch_every, the number of rounds that each row lasts.")
            later = _table(later_means, "later_means", "a value for each item in each row", 1, n_items)
            self._phases = np.vstack([self._phases, later])
        for phase in self._phases:
            self._check(phase)
        self._slopes: Floats | None = None
        if context_features is not None:
            features = _table(context_features, "context_features", "a row for each item", 0, n_items)
            self._slopes = features * per_item(context_effects, "context_effects", features.shape[1])
        self._availability = per_item(availability, "availability", n_items)
        for extreme in self._availability.min(), self._availability.max():
            number_between(extreme, "availability", 0, 1)
        is_bounded = noise in _ABOVE_LOWER or (self._phases > self.lower).all()
        self._least = self.lower if is_bounded else np.full(n_items, -np.inf)
        self._most = np.full(n_items, np.inf)
        if noise == "bernoulli":
            self._least = np.full(n_items, -1.0 if self._phases.min() < 0 else 0.0)
            self._most = np.full(n_items, 1.0 if self._phases.max() > 0 else self._least[0] + 1)
        self._base = self.means

    def advance(self, number: int, key: int) -> None:
        rng, n_items = np.random.default_rng(key), len(self.means)
        if number == 1:
            self._base = self._phases[0]
        elif self._switch_every and (number - 1) % self._switch_every == 0:
            phase = (number - 1) // self._switch_every % len(self._phases)
            self._base = self._phases[phase] if len(self._phases) > 1 else rng.permutation(self._base)
        elif self._drift_sd.any():
            self._base = self._allowed(self._base + self._drift_sd * rng.standard_normal(n_items))
        means = self._base
        if self._slopes is not None:
            self.context = context = rng.uniform(-1, 1, size=(self._slopes.shape[1],))
            means = means + self._slopes @ context
        self.means = self._allowed(means)
        if self._availability.min() < 1:
            self.unavailable = rng.random(n_items) >= self._availability

    def _allowed(self, means: Floats) -> Floats:
        allowed: Floats = np.minimum(np.maximum(means, self._least), self._most)
        return allowed


def _table(values: ArrayLike, name: str, shape: str, axis: int, length: int) -> Floats:
    table = numbers(values, name)
    if table.ndim != 2 or table.shape[axis] != length or not np.isfinite(table).all():
        raise InputError(f"{name} must be a table of finite numbers, with {shape}.")
    return table.copy()


def _loadings(correlation: ArrayLike, n_items: int) -> Floats:
    if np.ndim(correlation) == 0:
        share = number_between(correlation, "correlation", 0, 1)
        return np.full((n_items, int(share > 0)), np.sqrt(share))
    matrix = _table(correlation, "correlation", "a row and a column for each item", 0, n_items)
    if matrix.shape[1] == n_items and np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1):
        weights, vectors = np.linalg.eigh(matrix)
        if weights[0] > -1e-8:
            return np.ascontiguousarray(vectors[:, weights > 1e-10] * np.sqrt(weights[weights > 1e-10]))
    raise InputError("correlation must be symmetric and positive semidefinite, with ones on its diagonal.")
