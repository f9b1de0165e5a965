"""Legs with the stations between them, and the stretches from one charging to the next."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from waylore.charging.constraints import BatteryConstraints
from waylore.charging.risk import Stretch
from waylore.routing.profile import Profile
from waylore.routing.route import Route
from waylore.routing.router import Router

CAUTION = 1.15
"""Risk is reckoned with the router's deviations times this. They are estimates themselves, and a search
favours the roads whose energy happens to be underestimated."""


def join(router: Router, legs: Sequence[Route]) -> Route:
    """The legs as one route, so that the error that they share is counted."""
    driven = [leg for leg in legs if len(leg.edges)] or legs[:1]
    if len(driven) == 1:
        return driven[0]
    edges, fractions, starts = (
        np.concatenate([getattr(leg, name) for leg in driven]) for name in ("edges", "fractions", "starts")
    )
    return router.predict(edges, fractions=fractions, starts=starts, **legs[0].conditions.keywords())


class Itinerary:
    """Where to drive and where to stop, but not yet how much to charge."""

    def __init__(
        self,
        router: Router,
        constraints: BatteryConstraints,
        legs: Sequence[Route],
        stops: Mapping[int, int] | None = None,
    ) -> None:
        """`stops` gives, for each leg that ends at a station, the index of the station."""
        self.constraints, self.legs, self.stops = constraints, tuple(legs), dict(stops or {})
        cuts = [0, *(leg + 1 for leg in self.stops), len(legs)]
        self.drives = [join(router, legs[low:high]) for low, high in pairwise(cuts)]
        self.profiles: list[Profile] = [router.profile(drive) for drive in self.drives]

    @cached_property
    def stretches(self) -> list[Stretch]:
        return self.stretches_for(self.constraints.arrival_wh)

    def stretches_for(self, arrival_wh: float) -> list[Stretch]:
        floors_wh = [
            np.full(len(profile.energy_wh), self.constraints.reserve_wh) for profile in self.profiles
        ]
        if not len(self.drives[0].edges):
            floors_wh[0][:] = 0.0  # A vehicle under its reserve may charge where it stands.
        floors_wh[-1][-1] = arrival_wh
        return [
            Stretch(profile.energy_wh, CAUTION * profile.sd_wh, floor_wh, self.constraints.full_wh)
            for profile, floor_wh in zip(self.profiles, floors_wh, strict=True)
        ]

    @cached_property
    def first_probability(self) -> float:
        """The chance that the starting charge is enough up to the first stop, or to the end without one."""
        return self.stretches[0].probability(self.constraints.start_wh)
