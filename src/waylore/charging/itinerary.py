"""Legs with the visits and stations between them, and the stretches from one charging to the next."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.charging.constraints import BatteryConstraints
from waylore.charging.gauge import EXACT_GAUGE, GaugeError
from waylore.charging.risk import Stretch
from waylore.routing.costing import Costing
from waylore.routing.journey import Journey
from waylore.routing.profile import Profile
from waylore.routing.route import Route
from waylore.routing.router import Router

QUEUE_VARIANCE = 3.0
"""In squares of the mean. A wait is exponential, and the prior on its rate makes it a Lomax of shape 3."""


class StandingPower(NamedTuple):
    """What the vehicle draws at a visit or in a queue."""

    mean_w: float
    sd_w: float


class TripTask(NamedTuple):
    """What all itineraries for one request share."""

    router: Router
    costing: Costing
    standing: StandingPower
    constraints: BatteryConstraints | None
    gauge: GaugeError = EXACT_GAUGE


class StationVisit(NamedTuple):
    station: int
    queue_s: float


def join(costing: Costing, legs: Sequence[Route]) -> Route:
    """The legs as one route, so that the error that they share is counted."""
    driven = legs if len(legs) == 1 else [leg for leg in legs if len(leg.edges)] or legs[:1]
    if len(driven) == 1:
        return driven[0]
    edges, starts, fractions, energy_wh, duration_s = (
        np.concatenate([getattr(leg, name) for leg in driven])
        for name in ("edges", "starts", "fractions", "edge_energy_wh", "edge_duration_s")
    )
    heaviest = max((leg.conditions for leg in driven), key=lambda conditions: conditions.payload_kg)
    variance = costing.models.energy.expect(edges, fractions, heaviest)[1]
    route = Route(
        costing.models.tracer, (edges, starts, fractions), heaviest, (energy_wh, variance), False, duration_s
    )
    route.downside = driven[0].downside
    return route


class Itinerary:
    """Where to drive and where to stop, but not yet how much to charge."""

    def __init__(
        self,
        task: TripTask,
        journey: Journey,
        legs: Sequence[Route],
        stops: Mapping[int, StationVisit] | None = None,
    ) -> None:
        """`stops` names the legs that end at a station. The journey has a place for each of those."""
        self.task, self.journey, self.legs, self.stops = task, journey, tuple(legs), dict(stops or {})
        self.visit_s = [*journey.stop_s[1:], 0.0]
        """Per leg, how long the vehicle stands at its end, unless that is a station."""
        for leg in self.stops:
            self.visit_s[leg] = 0.0
        self._cuts = list(pairwise([0, *(leg + 1 for leg in self.stops), len(legs)]))
        self.drives = [join(task.costing, legs[low:high]) for low, high in self._cuts]

    @property
    def constraints(self) -> BatteryConstraints:
        assert self.task.constraints is not None
        return self.task.constraints

    @cached_property
    def queue_s(self) -> list[float]:
        """Per drive, the queue at its end. A vehicle that starts at the station waits switched off."""
        queues_s = [stop.queue_s for stop in self.stops.values()]
        return [
            queue_s * bool(len(drive.edges))
            for drive, queue_s in zip(self.drives, [*queues_s, 0.0], strict=True)
        ]

    @cached_property
    def profiles(self) -> list[Profile]:
        """One for each drive, with the energy that its visits and its queue take."""
        return [self._profile(index) for index in range(len(self.drives))]

    def _profile(self, index: int) -> Profile:
        profile, (low, high) = self.task.router.profile(self.drives[index]), self._cuts[index]
        queue_s, standing = self.queue_s[index], self.task.standing
        if not queue_s and not any(self.visit_s[low:high]):
            return profile
        ends_m = np.cumsum([leg.length_m for leg in self.legs[low:high]])
        last = len(profile.distance_m) - 1
        after = np.minimum(np.searchsorted(profile.distance_m, ends_m - 1e-6) + 1, last)
        stood_h = np.cumsum(np.bincount(np.append(after, last), [*self.visit_s[low:high], queue_s])) / 3600
        variance = profile.sd_wh**2 + (standing.sd_w * stood_h) ** 2
        variance[-1] += QUEUE_VARIANCE * (standing.mean_w * queue_s / 3600) ** 2
        return profile._replace(
            energy_wh=profile.energy_wh + standing.mean_w * stood_h, sd_wh=np.sqrt(variance)
        )

    @cached_property
    def stretches(self) -> list[Stretch]:
        return self.stretches_for(self.constraints.arrival_wh)

    def stretches_for(self, arrival_wh: float) -> list[Stretch]:
        floors_wh = [np.full(len(each.energy_wh), self.constraints.reserve_wh) for each in self.profiles]
        if not len(self.drives[0].edges):
            floors_wh[0][:] = 0.0  # A vehicle under its reserve may charge where it stands.
        floors_wh[-1][-1] = arrival_wh
        return [
            Stretch(profile.energy_wh, self._charge_sd_wh(profile), floor_wh, self.constraints.full_wh)
            for profile, floor_wh in zip(self.profiles, floors_wh, strict=True)
        ]

    def _charge_sd_wh(self, profile: Profile) -> Floats:
        """The energy's error and the gauge's, which a descent does not undo."""
        farthest_wh = np.maximum.accumulate(np.abs(profile.energy_wh))
        return np.sqrt(profile.sd_wh**2 + self.task.gauge.variance_wh2(farthest_wh))

    @cached_property
    def first_probability(self) -> float:
        """The chance that the starting charge is enough up to the first stop, or to the end without one."""
        return self.stretches[0].probability(self.constraints.start_wh)

    @property
    def is_legal(self) -> bool:
        """Whether every road is open to the vehicle, with its load and at the time when it gets there."""
        costing, journey = self.task.costing, self.journey
        return all(
            leg.shut_part is None and costing.clearance_with(load_kg).between(*ends)[leg.edges].all()
            for leg, load_kg, ends in zip(
                self.legs, journey.payload_kg, pairwise(journey.places), strict=True
            )
        )
