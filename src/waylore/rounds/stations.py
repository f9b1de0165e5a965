"""The charging stations that are worth a row in a day's matrices."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from waylore.arrays import Floats
from waylore.charging.station_beliefs import StationEstimate
from waylore.roads.geometry import distance_m

_MOST_FOR_JOBS = 30
_USUAL_KWH, _CROW_MPS = 10.0, 6.0


def useful_stations(
    stations: Sequence[StationEstimate], depots: Floats, jobs: Floats
) -> list[StationEstimate]:
    """The nearest and the quickest from each depot, and those that are so from the most jobs."""
    if not stations:
        return []
    lat, lon, stop_s = np.array(
        [(s.station.lat, s.station.lon, s.queue_s + 3600 * _USUAL_KWH / s.power_kw) for s in stations]
    ).T

    def votes(points: Floats) -> Counter[int]:
        return_trips_s = (
            2 * distance_m(north, east, lat, lon) / _CROW_MPS for north, east in points.tolist()
        )
        return Counter(int(np.argmin(s + weight * stop_s)) for s in return_trips_s for weight in (0, 1))

    chosen = {*votes(depots), *dict(votes(jobs).most_common(_MOST_FOR_JOBS))}
    return [stations[index] for index in sorted(chosen)]
