"""Finite-horizon indices (Lai, 1987), summed over a solution's items."""

import functools
import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from waylore.arrays import Floats, Ints
from waylore.draws import AT_MEAN
from waylore.policies.horizon import HorizonPolicy

_OVERSHOOT = 0.5826
"""By this many step deviations a boundary checked in steps lies inside the continuous one (Chernoff)."""


@functools.cache
def stopping_boundary() -> tuple[Floats, Floats]:
    """Times t from 1e-7 to 1, and at each the posterior deviations by which an arm may trail and be kept.

    An unknown arm competes with a known one, and t is the share of all its possible samples already seen.
    Its lead z / sqrt(t) is a martingale. `option`, the worth of being free to drop it, is 0 at t = 1.
    """
    log_times = -(np.linspace(0, 4, 501) ** 2)
    times, scores = np.exp(log_times), np.linspace(-8, 8, 3201)
    option, boundary = np.zeros(len(scores)), np.zeros(len(times))
    for step in range(1, len(times)):
        shrink = times[step] / times[step - 1]
        step_sd = math.sqrt(1 - shrink)
        later = np.interp(scores / math.sqrt(shrink), scores, option)
        keep = gaussian_filter1d(later, step_sd / (scores[1] - scores[0]), mode="nearest", truncate=6)
        drop = -scores / math.sqrt(times[step]) * (1 - times[step])
        near = slice(300, 1601)
        lead = np.maximum.accumulate((keep - drop)[near])
        boundary[step] = _OVERSHOOT * step_sd - np.interp(0, lead, scores[near])
        option = np.maximum(keep, drop)
    return times[::-1].copy(), boundary[::-1].copy()


class Gittins(HorizonPolicy):
    """Solves with each item at its index: the known cost for which one would give up trying it."""

    default_belief = "normal-gamma"

    def choose(self, turn: int, key: int) -> Ints:
        sd, weight = self._evidence()
        scores = np.interp(weight / (weight + self._turns_left(turn)), *stopping_boundary())
        scores = np.maximum(scores - _OVERSHOOT / np.sqrt(weight + 1), 0.0)  # Samples come whole.
        indices = np.maximum(self.belief.checked_costs(AT_MEAN) - sd * scores, self._lower)
        return self._cheapest(indices, key)
