"""Where a vehicle stood still."""

import math

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import kernel
from waylore.roads.geometry import METRES_PER_DEGREE

PARK_S = 180.0
"""A longer stop is not traffic, so its energy and time are not the road's."""
STOP_RADIUS_M = 30.0
CREEP_KPH = 3.0
_STRAYS_IN_A_ROW = 2


@kernel
def find_stops(time_s: Floats, lat: Floats, lon: Floats, speed_kph: Floats, shortest_s: float) -> Ints:
    """Rows of the first and the last sample of each stop that lasts `shortest_s` or longer.

    A stop goes on while the speed, where known, is nil and the fixes stay near their own mean.
    """
    stops = np.empty((len(time_s) // 2 + 1, 2), dtype=np.int64)
    n_stops = first = 0
    while first < len(time_s):
        last, fixes, strays, mean_lat, mean_lon = first, 0, 0, 0.0, 0.0
        for row in range(first, len(time_s)):
            if abs(speed_kph[row]) > CREEP_KPH or strays > _STRAYS_IN_A_ROW:
                break
            if math.isnan(lat[row]):
                if strays == 0 and not math.isnan(speed_kph[row]):
                    last = row
                continue
            north, east = lat[row] - mean_lat, lon[row] - mean_lon
            away_m = METRES_PER_DEGREE * math.hypot(north, east * math.cos(math.radians(mean_lat)))
            if fixes > 0 and away_m > STOP_RADIUS_M:
                strays += 1
            else:
                last, fixes, strays = row, fixes + 1, 0
                mean_lat, mean_lon = mean_lat + north / fixes, mean_lon + east / fixes
        if time_s[last] - time_s[first] >= shortest_s:
            stops[n_stops, 0], stops[n_stops, 1] = first, last
            n_stops += 1
        first = last + 1
        if fixes == 0:  # Rows that tell nothing: do not look through them again.
            first = max(first, row)
    return stops[:n_stops]
