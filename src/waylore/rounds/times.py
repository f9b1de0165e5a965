"""When a round leaves, and how long it waits for each window to open."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.rounds.day import Day, Tour

_CUSHION_S = 600.0


class RoundTimes(NamedTuple):
    """Arrays have an entry for each place of the tour, and a last one for the depot."""

    departure_s: float
    begins_s: Floats
    """When the work at the place begins."""
    ends_s: Floats
    waits_s: Floats
    slack_s: Floats
    """How much later it could begin. Where this is negative, the round is late."""

    @property
    def duration_s(self) -> float:
        return float(self.begins_s[-1]) - self.departure_s

    @property
    def latest_arrivals_s(self) -> Floats:
        """The last moment to get to each place that keeps the rest in time. A later wait takes up a delay."""
        waited_s = np.cumsum(self.waits_s)
        return self.begins_s + np.minimum.accumulate((self.slack_s + waited_s)[::-1])[::-1] - waited_s


def round_times(
    day: Day, tour: Tour, legs_s: Floats, charging_s: Floats, departure_s: float | None = None
) -> RoundTimes:
    """Unless the departure is given, it is put off as far as that saves waiting and keeps a cushion."""
    duty, places = day.shifts[tour.shift], np.array(day.path(tour)[1:])
    is_job = places < day.n_jobs
    stop_s, earliest_s, latest_s = (np.full(len(places), value) for value in (0.0, -np.inf, duty.end_s))
    for column, values in zip((stop_s, earliest_s, latest_s), day.jobs[:1] + day.jobs[2:], strict=True):
        column[is_job] = values[places[is_job]]
    stop_s[places >= day.first_station] = charging_s
    unhindered_s = np.cumsum(legs_s + stop_s) - stop_s
    if departure_s is None:
        without_waiting_s, in_time_s = (earliest_s - unhindered_s).max(), (latest_s - unhindered_s).min()
        departure_s = max(duty.start_s, 60 * np.floor(min(without_waiting_s, in_time_s - _CUSHION_S) / 60))
    waited_s = np.maximum.accumulate(np.maximum(earliest_s - unhindered_s - departure_s, 0))
    begins_s = departure_s + unhindered_s + waited_s
    waits_s = np.diff(waited_s, prepend=0)
    return RoundTimes(float(departure_s), begins_s, begins_s + stop_s, waits_s, latest_s - begins_s)
