"""What a trip's weather and hour do to its cost."""

import math
from datetime import datetime

import numpy as np

from waylore.arrays import Floats

HEATER_W_PER_C, COOLER_W_PER_C = 100.0, 80.0
"""The prior for the cabin's climate control, below `HEATER_FROM_C` and above `COOLER_FROM_C`."""
HEATER_FROM_C, COOLER_FROM_C = 16.0, 23.0
N_WEATHER_TERMS, N_HOUR_TERMS = 4, 5


def weather_terms(temperature_c: float) -> Floats:
    """Tens of degrees below three thresholds, since cold costs more than in proportion, and above one."""
    beyond_c = [
        HEATER_FROM_C - temperature_c,
        6 - temperature_c,
        -3 - temperature_c,
        temperature_c - COOLER_FROM_C,
    ]
    return np.maximum(beyond_c, 0.0) / 10


def climate_power_w(weather: Floats) -> float:
    return float(10 * (HEATER_W_PER_C * weather[0] + COOLER_W_PER_C * weather[3]))


def hour_terms(departure: datetime) -> Floats:
    """Nearness to the morning peak, the evening peak, midday and the night, and whether it is a weekend."""
    hour, is_weekend = departure.hour + departure.minute / 60, departure.weekday() >= 5

    def near(centre_h: float, width_h: float) -> float:
        return math.exp(-((((hour - centre_h + 12) % 24 - 12) / width_h) ** 2) / 2)

    peaks = (0.0, 0.0) if is_weekend else (near(8, 1.1), near(17, 1.4))
    return np.array([*peaks, near(12.5, 2), near(2, 3), is_weekend])
