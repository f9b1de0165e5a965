"""Vehicles that cannot be of the type that they are said to be, or whose sensor cannot be right.

Each vehicle's losses are compared with the prior, which no wrong vehicle can have moved, by a regression:
`measured / prior = level + excess * lift / prior`. The lift is the potential energy that the type's own mass
gains, so `excess` is how many such masses the vehicle carries beyond what is stated.
"""

from waylore.arrays import Floats
from waylore.beliefs.pooled.groups import WEIGHT
from waylore.kernels.compiled import inlined

# Entries of a vehicle's sums, which are weighted by the prior. Ratios and lifts are shares of it.
_RATIO, _PHYSICS, _LIFT, _LIFT_SQUARED, _LIFT_RATIO = range(5)

LOW_OF_PRIOR, LOW_OF_PHYSICS = 0.5, 0.8
"""No real vehicle takes half of what is usual and also less than steady driving does."""
HIGH_OF_PRIOR, HIGH_EXCESS = 2.0, 1.0
MISFIT_SD = 0.2
"""Relative. Another type's physics, scaled up, fits some roads better than others."""
_PRIOR_UNITS = 5.0
"""Every vehicle starts with a few hundred metres of usual driving to its name."""
_LEAST_LIFT_VARIANCE = 0.05
_MOST_RATIO = 20.0


@inlined
def add_total(sums: Floats, measured: float, prior: float, physics: float, lift: float) -> None:
    ratio = min(max(measured / prior, -_MOST_RATIO), _MOST_RATIO)
    sums[_RATIO] += prior * ratio
    sums[_PHYSICS] += physics
    sums[_LIFT] += lift
    sums[_LIFT_SQUARED] += lift**2 / prior
    sums[_LIFT_RATIO] += lift * ratio


@inlined
def _mean(sums: Floats, column: int, usual: float) -> float:
    return float((sums[column] + usual * _PRIOR_UNITS) / (sums[WEIGHT] + _PRIOR_UNITS))


@inlined
def _slope(sums: Floats) -> float:
    lift = _mean(sums, _LIFT, 0.0)
    covariance = _mean(sums, _LIFT_RATIO, 0.0) - lift * _mean(sums, _RATIO, 1.0)
    return covariance / (_mean(sums, _LIFT_SQUARED, 0.0) - lift**2 + _LEAST_LIFT_VARIANCE)


@inlined
def excess_masses(sums: Floats) -> float:
    """Zero unless the vehicle is at least twice as heavy as its type."""
    return _slope(sums) if _slope(sums) > HIGH_EXCESS else 0.0


@inlined
def level_over_prior(sums: Floats) -> float:
    return _mean(sums, _RATIO, 1.0) - _slope(sums) * _mean(sums, _LIFT, 0.0)


@inlined
def is_too_high(sums: Floats) -> bool:
    return level_over_prior(sums) > HIGH_OF_PRIOR or excess_masses(sums) > 0


@inlined
def is_too_low(sums: Floats) -> bool:
    return level_over_prior(sums) < min(LOW_OF_PRIOR, LOW_OF_PHYSICS * _mean(sums, _PHYSICS, 1.0))
