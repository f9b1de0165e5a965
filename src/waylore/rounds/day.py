"""A day's jobs and shifts as numbers. Times are seconds after the first shift's start.

*Places* number the jobs first, then the depots, then the charging stations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints


class Jobs(NamedTuple):
    stop_s: Floats
    load_kg: Floats
    earliest_s: Floats
    latest_s: Floats


class Duty(NamedTuple):
    """One shift."""

    depot: int
    start_s: float
    end_s: float
    capacity_kg: float
    profile: int
    """Vehicles of one type share a profile, and so their matrices."""
    full_wh: float
    start_wh: float
    reserve_wh: float
    queue_s: Floats
    """Per station, the time from arriving to drawing power."""
    clocks: Floats
    """Per station, as `charging.curve.charge_clocks` gives them."""


class Travel(NamedTuple):
    """One profile's figures from each place to each. They are infinite where there is no route."""

    duration_s: Floats
    loss_wh: Floats
    """The energy without the change in height, so that it is never negative. The stop at the end is in it."""
    height_wh: Floats
    """Per place, the vehicle's potential energy."""


class Stint(NamedTuple):
    """A part of a shift that runs on one charge."""

    shift: int
    origin: int
    destination: int
    start_s: float
    end_s: float
    spare_wh: float
    """The charge above the reserve at its start."""
    capacity_kg: float
    """Its part of the vehicle's."""
    stop_s: float = 0.0
    charge_s_per_wh: float = 0.0
    """What the stop before it takes: a fixed time, and more for all energy that the stint uses."""


class Tour(NamedTuple):
    """What a shift visits between leaving its depot and coming back."""

    shift: int
    places: tuple[int, ...]

    def without(self, index: int) -> "Tour":
        return self._replace(places=self.places[:index] + self.places[index + 1 :])


@dataclass(frozen=True)
class Day:
    jobs: Jobs
    shifts: list[Duty]
    first_station: int

    @property
    def n_jobs(self) -> int:
        return len(self.jobs.stop_s)

    @property
    def has_stations(self) -> bool:
        return len(self.shifts[0].queue_s) > 0

    def jobs_of(self, tour: Tour) -> list[int]:
        return [place for place in tour.places if place < self.n_jobs]

    def path(self, tour: Tour) -> list[int]:
        depot = self.shifts[tour.shift].depot
        return [depot, *tour.places, depot]

    def stretches(self, tour: Tour) -> list[list[int]]:
        """The path, cut at its stations. Each of those ends one piece and begins the next."""
        path = self.path(tour)
        cuts = [index for index, place in enumerate(path) if place >= self.n_jobs]
        return [path[low : high + 1] for low, high in pairwise(cuts)]

    def whole_shift(self, shift: int) -> Stint:
        duty = self.shifts[shift]
        spare_wh = duty.start_wh - duty.reserve_wh
        return Stint(shift, duty.depot, duty.depot, duty.start_s, duty.end_s, spare_wh, duty.capacity_kg)


def between(matrix: Floats, origins: Sequence[int] | Ints, destinations: Sequence[int] | Ints) -> Floats:
    return matrix[np.asarray(origins, dtype=np.int64)[:, None], np.asarray(destinations, dtype=np.int64)]


def along(matrix: Floats, path: list[int]) -> Floats:
    return matrix[path[:-1], path[1:]]
