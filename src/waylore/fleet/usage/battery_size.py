"""A battery's usable size, and its gauge's error, from metered energy beside the gauge."""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.fleet.usage.estimate import Estimate, recency

GAUGE_DRIFT_PERCENT = 0.2
"""The prior for `Battery.gauge_drift_percent`. The cars of the Vehicle Energy Dataset have 0.1 to 0.5."""
_PRIOR_READINGS = 2.0
_LEAST_PERCENT = 3.0
"""A gauge that has moved less in all tells nothing of the battery."""
_STUDENT_DEGREES, _ROUNDS = 4.0, 4
_WILD_SDS = 4.0


class GaugeFit(NamedTuple):
    log_kwh: Estimate
    drift_percent: float
    step_percent: float
    time_s: float
    """Of the latest reading."""


def fit_gauge(time_s: Floats, used_wh: Floats, fall_percent: Floats, step_percent: Floats) -> GaugeFit | None:
    """Fall = energy / size, with Student-t errors that grow with the energy. Recent readings count most."""
    fall_percent, used_wh = fall_percent * np.sign(used_wh), np.abs(used_wh)
    if not len(time_s) or fall_percent.sum() < _LEAST_PERCENT:
        return None
    recent, rounding = recency(time_s), step_percent**2 / 6
    # The median is a start that a gauge which drops to zero for a trip cannot spoil.
    rate = float(np.quantile(fall_percent / used_wh, 0.5, weights=recent * used_wh, method="inverted_cdf"))
    rate = rate if rate > 0 else float(fall_percent.sum() / used_wh.sum())
    drift = GAUGE_DRIFT_PERCENT
    for _ in range(_ROUNDS):
        expected = rate * used_wh
        variance, squares = rounding + drift * expected, (fall_percent - expected) ** 2
        weights = (
            recent * used_wh / variance * (_STUDENT_DEGREES + 1) / (_STUDENT_DEGREES + squares / variance)
        )
        excess = np.minimum(squares, _WILD_SDS**2 * variance) - rounding
        seen_drift, freedom = max(excess.sum() / expected.sum(), 0.0), len(time_s) - 1
        drift = (freedom * seen_drift + _PRIOR_READINGS * GAUGE_DRIFT_PERCENT) / (freedom + _PRIOR_READINGS)
        rate = float(weights @ fall_percent / (weights @ used_wh))
        if not rate > 0:
            return None
    sd = math.sqrt(weights**2 @ (rounding + drift * rate * used_wh)) / float(weights @ fall_percent)
    log_kwh = Estimate(-math.log(10 * rate), sd)
    return GaugeFit(log_kwh, float(drift), float(np.median(step_percent)), float(time_s.max()))
