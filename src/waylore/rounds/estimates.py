"""Matrices, corrected by what the full model said about the rounds that it has checked.

A matrix knows neither the way a vehicle faces at a stop, nor the hour, nor the load, nor a round's risk.
"""

import numpy as np

from waylore.arrays import Floats
from waylore.rounds.day import Day, Tour, Travel, along

_FIRST_CAUTION = 1.25


class Estimates:
    def __init__(self, day: Day, objective: str, travels: list[Travel]) -> None:
        self.day, self.objective, self.travels = day, objective, travels
        self._extra_s = np.full(len(travels[0].height_wh), np.nan)
        self._cautions: dict[tuple[int, int], float] = {}
        self.cut_off: set[int] = set()
        """Places that a closure or a limit barred when some round was to get there."""

    def for_roads(self, objective: str, travels: list[Travel]) -> "Estimates":
        """Estimates for other matrices, which start from what these have learned."""
        other = Estimates(self.day, objective, travels)
        other._extra_s, other._cautions, other.cut_off = (
            self._extra_s.copy(),
            dict(self._cautions),
            self.cut_off,
        )
        return other

    def travel(self, shift: int) -> Travel:
        return self.travels[self.day.shifts[shift].profile]

    def extra_s(self) -> Floats:
        """Per place, how much longer than in the matrix the drive to it takes."""
        seen = ~np.isnan(self._extra_s)
        return np.where(seen, self._extra_s, self._extra_s[seen].mean() if seen.any() else 0.0)

    def legs_s(self, tour: Tour) -> Floats:
        path = self.day.path(tour)
        legs_s = along(self.travel(tour.shift).duration_s, path)
        return np.where(legs_s > 0, np.maximum(legs_s + self.extra_s()[path[1:]], 0), 0)

    def caution(self, shift: int, stretch: int = 0) -> float:
        """The charge that a stretch of this shift needs for each Wh of the matrix."""
        if (shift, stretch) in self._cautions:
            return self._cautions[shift, stretch]
        shifts = self.day.shifts
        alike = [
            c for (other, _), c in self._cautions.items() if shifts[other].profile == shifts[shift].profile
        ]
        return float(np.median(alike)) if alike else _FIRST_CAUTION

    def needed_wh(self, shift: int, path: list[int]) -> float:
        travel = self.travel(shift)
        lift_wh = travel.height_wh[path[-1]] - travel.height_wh[path[0]]
        return float(self.caution(shift) * along(travel.loss_wh, path).sum() + lift_wh)

    def has_charge(self, tour: Tour, leeway: float = 0.0) -> bool:
        """Whether each stretch can start with what it needs, if it needs the share `leeway` less."""
        duty, stretches = self.day.shifts[tour.shift], self.day.stretches(tour)
        first, *later = (
            (1 - leeway) * self.needed_wh(tour.shift, path) + duty.reserve_wh for path in stretches
        )
        return (first <= duty.start_wh or first == duty.reserve_wh) and max(later, default=0) <= duty.full_wh

    def learn(self, tour: Tour, legs_s: Floats, needed_wh: Floats) -> None:
        travel, path = self.travel(tour.shift), self.day.path(tour)
        self._extra_s[path[1:]] = legs_s - along(travel.duration_s, path)
        for index, stretch in enumerate(self.day.stretches(tour)):
            loss_wh = along(travel.loss_wh, stretch).sum()
            lost_wh = needed_wh[index] - travel.height_wh[stretch[-1]] + travel.height_wh[stretch[0]]
            if len(stretch) > 2 and loss_wh > 0 and lost_wh > 0:
                self._cautions[tour.shift, index] = float(lost_wh / loss_wh)
