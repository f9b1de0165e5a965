"""The charge along a stretch between two chargings, and the chance that it stays above a floor."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from waylore.arrays import Floats

NORMAL = NormalDist()
LEAST_TOP_UP = NORMAL.pdf(0.0)
"""The least that a stop adds, in deviations of the arrival charge. Merely topping up to the expected
charge, when the vehicle arrives with less, takes that much on average."""
_SURE_SCORE = 7.0
_ROUNDING_WH = 1e-6
_BISECTIONS = 20


@dataclass(frozen=True)
class Stretch:
    """Arrays have a row per point of the road's shape. Errors are Gaussian, and never cancel each other."""

    energy_wh: Floats
    """Expected use from the start, if the battery had room for all regeneration."""
    sd_wh: Floats
    floor_wh: Floats
    battery_wh: float

    @cached_property
    def _if_filled(self) -> tuple[Floats, Floats]:
        """Mean and deviation of the charge, had the battery been full where use so far was lowest."""
        lowest_wh = np.minimum.accumulate(self.energy_wh)
        where = np.maximum.accumulate(np.where(self.energy_wh == lowest_wh, np.arange(len(lowest_wh)), 0))
        sd_wh = np.sqrt(np.maximum(self.sd_wh**2 - self.sd_wh[where] ** 2, 0.0))
        return self.battery_wh - (self.energy_wh - lowest_wh), sd_wh

    @property
    def useful_wh(self) -> float:
        """The departure charge beyond which a descent fills the battery, so that no more arrives."""
        return self.battery_wh + float(self.energy_wh.min())

    def charge_wh(self, departure_wh: float, score: float | Floats = 0.0) -> Floats:
        """The charge at each point, `score` deviations above what is expected."""
        filled_wh, filled_sd_wh = self._if_filled
        direct_wh = departure_wh - self.energy_wh + score * self.sd_wh
        return np.minimum(np.minimum(direct_wh, filled_wh + score * filled_sd_wh), self.battery_wh)

    def probability(self, departure_wh: float) -> float:
        """The chance of staying above the floor everywhere.

        Each trough of the margin is a chance to fail. Hunter's (1976) bound adds them up, with the least
        correlation that two running totals can have: the ratio of their deviations.
        """
        filled_wh, filled_sd_wh = self._if_filled
        floor_wh = self.floor_wh - _ROUNDING_WH
        scores = np.minimum(
            (departure_wh - self.energy_wh - floor_wh) / np.maximum(self.sd_wh, 1e-12),
            (filled_wh - floor_wh) / np.maximum(filled_sd_wh, 1e-12),
        )
        worst = scores.min()
        if not 0 < worst < _SURE_SCORE:
            return NORMAL.cdf(worst)
        from scipy.special import owens_t  # Slow to load, and most trips are far from any doubt.

        padded = np.concatenate([[np.inf], scores, [np.inf]])
        troughs = (scores < _SURE_SCORE) & (scores < padded[:-2]) & (scores <= padded[2:])
        scores, sd_wh = scores[troughs], self.sd_wh[troughs]
        before, after = scores[:-1], scores[1:]
        correlation = np.minimum(sd_wh[:-1] / sd_wh[1:], 1 - 1e-12)
        apart = np.sqrt(1 - correlation**2)
        between = owens_t(before, (after / before - correlation) / apart)
        between += owens_t(after, (before / after - correlation) / apart)
        return max(1 - float((NORMAL.cdf(-scores[0]) + NORMAL.cdf(-scores[-1])) / 2 + between.sum()), 0.0)

    def least_departure_wh(self, probability: float) -> float:
        """The least charge that gives this probability, which a full battery must give."""
        score = NORMAL.inv_cdf(min(probability, 1 - 1e-12))
        lowest_wh = (self.floor_wh + self.energy_wh + score * self.sd_wh).max()
        low_wh, high_wh = min(float(lowest_wh), self.battery_wh), self.battery_wh
        if self.probability(low_wh) >= probability:
            return low_wh
        for _ in range(_BISECTIONS):
            middle_wh = (low_wh + high_wh) / 2
            if self.probability(middle_wh) >= probability:
                high_wh = middle_wh
            else:
                low_wh = middle_wh
        return high_wh
