"""What a trip's weather and hour do to its cost."""

import numpy as np

from waylore.arrays import Floats
from waylore.kernels.compiled import inlined, kernel

HEATER_W_PER_C, COOLER_W_PER_C = 110.0, 70.0
"""The prior for a car's climate control, below `HEATER_FROM_C` and above `COOLER_FROM_C`."""
HEATER_FROM_C, COOLER_FROM_C = 16.0, 23.0
COLD_SHARE = 0.06
"""What ten degrees below `HEATER_FROM_C` add to the loss of driving, through denser air and stiffer tyres."""
N_WEATHER_TERMS, N_HOUR_TERMS = 4, 5
_STEPS_PER_DAY = 96


@inlined
def add_weather_terms(temperature_c: float, weight: float, terms: Floats) -> None:
    """Tens of degrees below three thresholds, since cold costs more than in proportion, and above one."""
    terms[0] += weight * max(HEATER_FROM_C - temperature_c, 0.0) / 10
    terms[1] += weight * max(6 - temperature_c, 0.0) / 10
    terms[2] += weight * max(-3 - temperature_c, 0.0) / 10
    terms[3] += weight * max(temperature_c - COOLER_FROM_C, 0.0) / 10


@inlined
def climate_power_w(terms: Floats) -> float:
    return float(10 * (HEATER_W_PER_C * terms[0] + COOLER_W_PER_C * terms[3]))


@kernel
def climate_power_w_at(temperature_c: float) -> float:
    terms = np.zeros(N_WEATHER_TERMS)
    add_weather_terms(temperature_c, 1.0, terms)
    return climate_power_w(terms)


def _week_of_hour_terms() -> Floats:
    """Nearness to the morning peak, the evening peak, midday and the night, and whether it is a weekend."""
    day, hour = np.divmod(np.arange(7 * _STEPS_PER_DAY + 1) * 24 / _STEPS_PER_DAY % 168, 24)
    # The weekend comes and goes over some hours, so that leaving later never arrives earlier.
    weekend = np.interp(24 * day + hour, [0, 4, 120, 124], [1, 0, 0, 1])

    def near(centre_h: float, width_h: float) -> Floats:
        nearness: Floats = np.exp(-((((hour - centre_h + 12) % 24 - 12) / width_h) ** 2) / 2)
        return nearness

    peaks = (1 - weekend) * near(8, 1.1), (1 - weekend) * near(17, 1.4)
    return np.column_stack([*peaks, near(12.5, 2), near(2, 3), weekend])


_WEEK = _week_of_hour_terms()


@inlined
def quarter_term(quarter: int, term: int) -> float:
    """An hour term as that quarter of an hour begins, counted from a Monday's midnight."""
    return float(_WEEK[quarter % (7 * _STEPS_PER_DAY), term])


@inlined
def hour_term(day: float, term: int) -> float:
    """`day` is local time as `date.toordinal` counts it, with its fraction."""
    weeks = (day - 1) / 7
    steps = (weeks - np.floor(weeks)) * (7 * _STEPS_PER_DAY)
    step = min(int(steps), 7 * _STEPS_PER_DAY - 1)
    return float(_WEEK[step, term] + (steps - step) * (_WEEK[step + 1, term] - _WEEK[step, term]))
