"""From a trip's samples to the row that says what it teaches, in this process or in several."""

import hashlib
import threading
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from waylore.energy.vehicle import Vehicle
from waylore.fleet.store.trips import Distances, Matched
from waylore.roads.network import Network
from waylore.telemetry.trip import Trip, TripRejected

if TYPE_CHECKING:
    from waylore.telemetry.itinerary import TripPath
    from waylore.telemetry.matcher import Matcher

MATCHING_VERSION = 2
"""Raise this when a release draws other observations from the same samples: stores then match again."""

Job = tuple[Trip, Vehicle]


@lru_cache(maxsize=1024)
def _basis(map_revision: int, vehicle: Vehicle) -> str:
    return hashlib.sha256(f"{MATCHING_VERSION} {map_revision} {vehicle.physics!r}".encode()).hexdigest()[:16]


class TripMatcher:
    """Thread-safe, and picklable. It loads the matcher on first use, since most routes need none."""

    def __init__(self, network: Network, map_revision: int, timezone: str) -> None:
        self._network, self._map_revision, self._timezone = network, map_revision, timezone
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return TripMatcher, (self._network, self._map_revision, self._timezone)

    @cached_property
    def _matcher(self) -> "Matcher":
        from waylore.telemetry.matcher import Matcher

        return Matcher(self._network)

    def basis(self, vehicle: Vehicle) -> str:
        """Names everything besides the samples that an observation depends on."""
        return _basis(self._map_revision, vehicle)

    def observe(self, trip: Trip, vehicle: Vehicle) -> Matched:
        from waylore.telemetry.observation import observation_of

        try:
            with self._lock:
                seen = observation_of(trip, self._matcher, vehicle, self._timezone)
        except TripRejected as rejection:
            return Matched(self.basis(vehicle), fault=str(rejection), cause=rejection.cause)
        totals = seen.energies
        energy_wh = float(np.nansum(totals.energy_wh)) if seen.has_energy else None
        gauge_percent = float(np.nansum(totals.gauge_percent))
        lengths_m = self._network.length_m[seen.parts.edges] * seen.parts.fractions
        energy_m = seen.matched_m * float(lengths_m[seen.is_measured].sum() / max(lengths_m.sum(), 1e-9))
        gap_m = max(seen.driven_m - seen.matched_m - seen.off_road_m, 0.0)
        distances = Distances(energy_m, seen.matched_m - energy_m, seen.off_road_m, gap_m)
        stored = self.basis(vehicle), seen.length_m, energy_wh, gauge_percent, seen.to_bytes()
        return Matched(*stored, distances=distances)

    def itinerary(self, trip: Trip, vehicle: Vehicle) -> "TripPath":
        from waylore.telemetry.itinerary import itinerary_of

        with self._lock:
            return itinerary_of(trip, self._matcher, vehicle, self._timezone)
