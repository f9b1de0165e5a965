"""The power that a vehicle draws at a stop: a base load, plus heating, plus cooling.

It is a Bayesian regression on the temperature, centred on a cabin that is kept comfortable. The vehicles of
one type share what they learn.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from waylore.arrays import Floats
from waylore.energy.context import COOLER_FROM_C, HEATER_FROM_C
from waylore.energy.vehicle import Vehicle
from waylore.fleet.usage.estimate import Estimate

_HEATING_W_PER_C, _COOLING_W_PER_C = 150.0, 90.0
_PRIOR_SD, _OWN_SD, _STOP_SD = 0.6, 0.15, 0.3
"""As shares of the prior: how wrong it may be for a type, and how much vehicles and stops differ."""
_PRIOR_STOPS = 2.0
_FULL_WEIGHT_S = 600.0
_SCALE_C = 10.0
"""Stops differ twice as much this far into the cold or the heat."""


class StopSums(NamedTuple):
    squares: Floats
    """The weighted products of 1, degrees of heating, degrees of cooling and watts."""
    weight: float

    @classmethod
    def of(cls, used_wh: Floats, duration_s: Floats, temperature_c: Floats) -> Self:
        cold_c = np.maximum(HEATER_FROM_C - temperature_c, 0)
        heat_c = np.maximum(temperature_c - COOLER_FROM_C, 0)
        rows = np.array([np.ones_like(cold_c), cold_c, heat_c, 3600 * used_wh / duration_s])
        rows /= 1 + (cold_c + heat_c) / _SCALE_C
        weights = np.minimum(duration_s / _FULL_WEIGHT_S, 1)
        return cls((rows * weights) @ rows.T, float(weights.sum()))

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        squares, weights = zip(NO_STOPS, *parts, strict=True)
        return cls(np.sum(squares, axis=0), sum(weights))


NO_STOPS = StopSums(np.zeros((4, 4)), 0.0)


class StandingModel:
    """`own` are the vehicle's stops, and `others` those of the other vehicles of its type."""

    def __init__(self, vehicle: Vehicle, own: StopSums, others: StopSums) -> None:
        prior = np.array([max(vehicle.auxiliary_w, 100.0), _HEATING_W_PER_C, _COOLING_W_PER_C])
        mean, covariance, noise = prior, np.diag((_PRIOR_SD * prior) ** 2), (_STOP_SD * prior[0]) ** 2
        mean, covariance, noise = _updated(mean, covariance, noise, others)
        covariance = covariance + np.diag((_OWN_SD * prior) ** 2)
        mean, covariance, self._noise = _updated(mean, covariance, noise, own)
        # Plain numbers, since every request with a stop reads them.
        self._mean, self._covariance = mean.tolist(), covariance.tolist()

    def watts(self, temperature_c: Estimate) -> Estimate:
        """For one trip's stops, which share their error."""
        mean_c, sd_c = temperature_c
        cold, heat = (
            _positive_part(HEATER_FROM_C - mean_c, sd_c),
            _positive_part(mean_c - COOLER_FROM_C, sd_c),
        )
        base_w, heating, cooling = self._mean
        (bb, bc, bh), (_, cc, ch), (_, _, hh) = self._covariance
        c, h = cold.mean, heat.mean
        variance = bb + cc * c * c + hh * h * h + 2 * (bc * c + bh * h + ch * c * h)
        variance += self._noise * (1 + (c + h) / _SCALE_C) ** 2
        variance += (heating * cold.sd) ** 2 + (cooling * heat.sd) ** 2
        return Estimate(max(base_w + heating * c + cooling * h, 0.0), math.sqrt(variance))


def _updated(mean: Floats, covariance: Floats, noise: float, stops: StopSums) -> tuple[Floats, Floats, float]:
    """The coefficients after these stops, and the variance of one stop."""
    if stops.weight < 1e-9:
        return mean, covariance, noise
    precision, gram, moments = np.linalg.inv(covariance), stops.squares[:3, :3], stops.squares[:3, 3]
    information, prior_noise = precision @ mean, noise
    for _ in range(2):
        covariance = np.linalg.inv(precision + gram / noise)
        mean = covariance @ (information + moments / noise)
        residual = max(stops.squares[3, 3] - 2 * mean @ moments + mean @ gram @ mean, 0.0)
        noise = float(residual + _PRIOR_STOPS * prior_noise) / (stops.weight + _PRIOR_STOPS)
    return mean, covariance, noise


def _positive_part(mean: float, sd: float) -> Estimate:
    """Of a Gaussian."""
    if sd == 0:
        return Estimate(max(mean, 0.0), 0.0)
    score = mean / sd
    share, density = math.erfc(-score / math.sqrt(2)) / 2, math.exp(-score * score / 2) / math.sqrt(math.tau)
    first = mean * share + sd * density
    second = (mean * mean + sd * sd) * share + mean * sd * density
    return Estimate(first, math.sqrt(max(second - first * first, 0.0)))
