"""From a trip's samples to the row that says what it teaches, in this process or in several."""

import hashlib
import threading
from datetime import datetime
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from waylore.energy.vehicle import Vehicle
from waylore.fleet.store.arrays import pack_arrays, unpack_arrays
from waylore.fleet.store.trips import Matched
from waylore.roads.network import Network
from waylore.telemetry.trip import Trip, TripRejected

if TYPE_CHECKING:
    from waylore.telemetry.itinerary import TripPath
    from waylore.telemetry.matcher import Matcher

MATCHING_VERSION = 1
"""Raise this when a release draws other observations from the same samples: stores then match again."""

Job = tuple[Trip, Vehicle]


@lru_cache(maxsize=1024)
def _basis(map_revision: int, vehicle: Vehicle) -> str:
    return hashlib.sha256(f"{MATCHING_VERSION} {map_revision} {vehicle!r}".encode()).hexdigest()[:16]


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
                observation = observation_of(trip, self._matcher, vehicle, self._timezone)
        except TripRejected as rejection:
            return Matched(self.basis(vehicle), 0.0, 0.0, str(rejection), None)
        arrays = _pack_keywords({"route": observation.edges, **observation.keywords})
        return Matched(self.basis(vehicle), observation.length_m, observation.energy_wh, None, arrays)

    def itinerary(self, trip: Trip, vehicle: Vehicle) -> "TripPath":
        from waylore.telemetry.itinerary import itinerary_of

        with self._lock:
            return itinerary_of(trip, self._matcher, vehicle, self._timezone)


def _pack_keywords(keywords: dict[str, Any]) -> bytes:
    return pack_arrays(
        {
            name: np.asarray(value.isoformat() if isinstance(value, datetime) else value)
            for name, value in keywords.items()
            if value is not None and name not in ("vehicle", "vehicle_id")
        }
    )


def unpack_keywords(packed: bytes) -> dict[str, Any]:
    """The arguments of `Router.observe`, but for the vehicle."""
    keywords = {name: array if array.ndim else array.item() for name, array in unpack_arrays(packed).items()}
    if "departure" in keywords:
        keywords["departure"] = datetime.fromisoformat(str(keywords["departure"]))
    return keywords
