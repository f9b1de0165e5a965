"""How much to charge at each stop of a given itinerary."""

import math
from collections.abc import Sequence

import numpy as np

from waylore.arrays import Floats
from waylore.charging.curve import CELLS, clock_s
from waylore.charging.risk import LEAST_TOP_UP, Stretch


def best_probability(stretches: Sequence[Stretch]) -> float:
    """The chance of keeping the reserve if every stretch begins with a full battery."""
    return math.prod(stretch.probability(stretch.battery_wh) for stretch in stretches)


def least_start_wh(stretches: Sequence[Stretch], confidence: float) -> float:
    """The least starting charge with which some schedule is safe; infinite if there is none."""
    first, *later = stretches
    later_probability = best_probability(later)
    if first.probability(first.battery_wh) * later_probability < confidence:
        return math.inf
    return first.least_departure_wh(confidence / later_probability)


def _least_departures_wh(stretches: Sequence[Stretch], probability: float) -> list[float]:
    """Share the risk evenly, but let a stretch that a full battery barely covers take more."""
    best = [stretch.probability(stretch.battery_wh) for stretch in stretches]
    departures_wh = [0.0] * len(stretches)
    for done, index in enumerate(np.argsort(best)):
        # The nudge keeps the product above the confidence in spite of rounding.
        share = min(probability ** (1 / (len(stretches) - done)) + 1e-12, best[index])
        departures_wh[index] = stretches[index].least_departure_wh(share)
        probability /= share
    return departures_wh


def schedule(
    stretches: Sequence[Stretch], clocks: Floats, start_wh: float, confidence: float
) -> list[float] | None:
    """The charge at the start of each stretch that takes the least time, or None if nothing is safe.

    Stop i has `clocks[i]`, and comes after stretch i. Charging up to a level wipes out the errors so far,
    and errors shared by the trip make failures coincide. So the whole trip is at least as safe as the
    product of its stretches (Slepian, 1962).
    """
    first, *later = stretches
    first_probability = first.probability(start_wh)
    if first_probability * best_probability(later) < confidence:
        return None
    if not later:
        return [start_wh]
    battery_wh = first.battery_wh
    borders_wh = np.linspace(0, battery_wh, CELLS + 1)
    choices, times_s = np.array([[start_wh]]), np.zeros(1)
    least = _least_departures_wh(later, confidence / first_probability)
    for before, stretch, clock, least_wh in zip(stretches, later, clocks, least, strict=False):
        arrivals_wh = np.minimum(choices[:, -1], before.useful_wh) - before.energy_wh[-1]
        lowest_wh = np.minimum(arrivals_wh + LEAST_TOP_UP * before.sd_wh[-1], battery_wh)
        # Time is piecewise linear in the level, so the best one lies where a piece ends.
        corners_wh = [borders_wh, borders_wh + stretch.energy_wh[-1], lowest_wh, [stretch.useful_wh]]
        levels_wh = np.unique(np.clip(np.concatenate(corners_wh), least_wh, battery_wh))
        totals_s = clock_s(clock, levels_wh / battery_wh)[:, None] - clock_s(clock, arrivals_wh / battery_wh)
        totals_s = np.where(levels_wh[:, None] >= lowest_wh, totals_s + times_s, np.inf)
        # Among equally quick choices the first wins, which has charged the least so far.
        best = totals_s.round(6).argmin(axis=1)
        choices, times_s = np.column_stack([choices[best], levels_wh]), totals_s[np.arange(len(best)), best]
    return [float(level) for level in choices[times_s.round(6).argmin()]]
