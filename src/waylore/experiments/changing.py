"""An environment whose means drift, switch or follow a context, and whose items may be unavailable."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats
from waylore.checks import number_between, per_item, positive, whole_number
from waylore.errors import InputError
from waylore.experiments.environments import ABOVE_LOWER, Environment, checked_table
from waylore.kernels.compiled import lean_kernel
from waylore.kernels.keyed_random import normal, uniform, uniforms


class Changes(NamedTuple):
    phases: Floats
    """A row of means for each stretch between switches."""
    switch_every: int
    drift_sd: Floats
    least: Floats
    most: Floats
    present: Floats
    """The means before any context moves them."""


@lean_kernel
def move_means(changes: Changes, number: int, key: int) -> None:
    phases, switch_every, drift_sd, least, most, means = changes
    is_switch = switch_every > 0 and (number - 1) % switch_every == 0
    for item in range(len(means)):
        if number == 1 or (is_switch and len(phases) > 1):
            means[item] = phases[(number - 1) // max(switch_every, 1) % len(phases), item]
        elif is_switch:
            other = int(uniform(key, item) * (item + 1))
            means[item], means[other] = means[other], means[item]
        else:
            means[item] += drift_sd[item] * normal(key, item)
    for item in range(len(means)):
        means[item] = min(max(means[item], least[item]), most[item])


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
        drift = positive(per_item(drift_sd, "drift_sd", n_items), "drift_sd", or_zero=True)
        period = 0 if switch_every is None else whole_number(switch_every, "switch_every", 1)
        phases = self.means[None, :].copy()
        if later_means is not None:
            if switch_every is None:
                raise InputError("later_means needs switch_every, the number of rounds that each row lasts.")
            later = checked_table(later_means, "later_means", "a value for each item in each row", 1, n_items)
            phases = np.vstack([phases, later])
        for phase in phases:
            self._check(phase)
        self._slopes: Floats | None = None
        if context_features is not None:
            features = checked_table(context_features, "context_features", "a row for each item", 0, n_items)
            self._slopes = features * per_item(context_effects, "context_effects", features.shape[1])
        self._availability = per_item(availability, "availability", n_items)
        for extreme in self._availability.min(), self._availability.max():
            number_between(extreme, "availability", 0, 1)
        least: Any = self.lower if noise in ABOVE_LOWER or (phases > self.lower).all() else -np.inf
        most = np.inf
        if noise == "bernoulli":
            least = -1.0 if phases.min() < 0 else 0.0
            most = 1.0 if phases.max() > 0 else least + 1
        self.changes = Changes(
            phases, period, drift, np.full(n_items, least), np.full(n_items, most), self.means
        )
        self._may_lack_items = self._availability.min() < 1
        self.only_moves_means = self._slopes is None and not self._may_lack_items

    def advance(self, number: int, key: int) -> None:
        changes, n_items = self.changes, len(self.changes.present)
        move_means(changes, number, key)
        self.means = changes.present
        if self._slopes is not None:
            self.context = 2 * uniforms(key, 2 * n_items + np.arange(self._slopes.shape[1])) - 1
            self.means = np.clip(changes.present + self._slopes @ self.context, changes.least, changes.most)
        if self._may_lack_items:
            self.unavailable = uniforms(key, np.arange(n_items, 2 * n_items)) >= self._availability
