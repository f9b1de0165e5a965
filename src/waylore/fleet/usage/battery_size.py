"""A battery's usable size, and its gauge's error, from metered energy beside the gauge.

The gauge falls by `rate` times the energy, with an error whose variance grows with the fall. The rate is a
random walk in time, which is slow or, if the readings show that, fast. A Kalman filter follows it, with
Huber's limit on what one reading can do.
"""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.fleet.usage.estimate import DAY_S, YEAR_DAYS, Estimate

GAUGE_DRIFT_PERCENT = 0.2
"""The prior for the variance per percent of fall. The cars of the Vehicle Energy Dataset have 0.1 to 0.5."""
_PRIOR_READINGS = 2.0
_LEAST_PERCENT = 3.0
"""A gauge that has moved less in all tells nothing of the battery."""
_SLOW_SD, _FAST_SD, _FAST_ODDS = 0.12, 0.8, 0.05
"""How far the size may wander in a year: by wear and with the seasons, or when cells fail."""
_HUBER_SDS, _WILD_SDS = 2.0, 4.0


class GaugeFit(NamedTuple):
    log_kwh: Estimate
    drift_percent: float
    step_percent: float
    time_s: float
    """Of the latest reading."""


def fit_gauge(time_s: Floats, used_wh: Floats, fall_percent: Floats, step_percent: Floats) -> GaugeFit | None:
    """Readings come in the order of time."""
    fall_percent, used_wh = fall_percent * np.sign(used_wh), np.abs(used_wh)
    if fall_percent.sum() < _LEAST_PERCENT:
        return None
    # The median is a start that a gauge which drops to zero for a trip cannot spoil.
    rate = float(np.quantile(fall_percent / used_wh, 0.5, weights=used_wh, method="inverted_cdf"))
    rate = rate if rate > 0 else float(fall_percent.sum() / used_wh.sum())
    expected, rounding, drift = rate * used_wh, step_percent**2 / 6, GAUGE_DRIFT_PERCENT
    years = np.diff(time_s, prepend=time_s[0]) / (YEAR_DAYS * DAY_S)
    for _ in range(2):
        noise = rounding + drift * expected
        # The start stands for all readings, so it is only as sure as they are together.
        vagueness = _SLOW_SD**2 + 4 * float(noise.sum() / expected.sum() ** 2)
        slow, fast = (
            _follow(sd**2 * years, expected, fall_percent, noise, vagueness) for sd in (_SLOW_SD, _FAST_SD)
        )
        is_fast = fast.log_likelihood + math.log(_FAST_ODDS) > slow.log_likelihood
        level, variance, squares, _ = fast if is_fast else slow
        seen_drift, freedom = max(float((squares - rounding).sum() / expected.sum()), 0.0), len(time_s) - 1
        drift = (freedom * seen_drift + _PRIOR_READINGS * GAUGE_DRIFT_PERCENT) / (freedom + _PRIOR_READINGS)
    if level <= 0:
        return None
    log_kwh = Estimate(-math.log(10 * rate * level), math.sqrt(variance) / level)
    return GaugeFit(log_kwh, drift, float(np.median(step_percent)), float(time_s[-1]))


class _Track(NamedTuple):
    level: float
    """The latest ratio of the fall to what was expected."""
    variance: float
    squares: Floats
    """What each reading says of its own noise."""
    log_likelihood: float


def _follow(steps: Floats, expected: Floats, fall: Floats, noise: Floats, variance: float) -> _Track:
    """`steps` are the variances that the walk gains before each reading."""
    level, squares, log_likelihood = 1.0, [], 0.0
    for step, size, seen, own in np.column_stack([steps, expected, fall, noise]).tolist():
        variance += step
        surprise, spread = seen - level * size, own + variance * size * size
        score = abs(surprise) / math.sqrt(spread)
        gain = variance * size / (spread * max(score / _HUBER_SDS, 1.0))
        level, variance = level + gain * surprise, variance * (1 - gain * size)
        square = min(score, _WILD_SDS) ** 2
        squares.append(own * square)
        log_likelihood -= (square + math.log(spread)) / 2
    return _Track(level, variance, np.array(squares), log_likelihood)
