"""The truth that a simulated learner is up against."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import finite_vector, per_item, positive, unknown_name
from waylore.errors import InputError
from waylore.kernels.keyed_random import normals, uniforms

NOISES = ("gaussian", "exponential", "uniform", "bernoulli")


class Environment:
    """Each item's true mean cost, and the noise around it.

    - `gaussian`: with deviation `sd`.
    - `exponential`: `lower` plus an exponential.
    - `uniform`: as wide as it can be without going below `lower` or, for a reward, above zero.
    - `bernoulli`: 1 (for a reward, -1) with the probability that the mean implies, and otherwise 0.

    Subclass it and override `sample` for any other noise.
    """

    def __init__(
        self, means: ArrayLike, noise: str = "gaussian", *, sd: ArrayLike = 0.0, lower: ArrayLike = 0.0
    ) -> None:
        if noise not in NOISES:
            raise unknown_name("noise", noise, NOISES)
        self.means, self.noise = finite_vector(means, "means").copy(), noise
        self.sd = positive(per_item(sd, "sd", len(self.means)), "sd", or_zero=True)
        self.lower = per_item(lower, "lower", len(self.means))
        room = self.means - self.lower
        if noise in ("exponential", "uniform") and (room < 0).any():
            item = int(np.argmin(room))
            raise InputError(
                f"Item {item} has the mean {self.means[item]:g}, below its lower bound {self.lower[item]:g}; "
                "set `lower` to the least that a cost can be."
            )
        if noise == "bernoulli" and (np.abs(self.means) > 1).any():
            raise InputError("Bernoulli noise needs means from -1 to 1; scale them, or choose another noise.")
        self._half_width = np.where(self.means < 0, np.minimum(room, -self.means), room)

    def sample(self, items: Ints, key: int) -> Floats:
        """One cost for each of `items`. It depends only on the item and the key."""
        means = self.means[items]
        if self.noise == "gaussian":
            return means + self.sd[items] * normals(key, items)
        chance = uniforms(key, items)
        if self.noise == "exponential":
            lower = self.lower[items]
            return lower - (means - lower) * np.log(chance)
        if self.noise == "uniform":
            return means + self._half_width[items] * (2 * chance - 1)
        return np.where(chance < np.abs(means), np.sign(means), 0.0)
