"""Where stations lie on a router's roads. This is all that searches keep from one trip to the next."""

import contextlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from waylore.arrays import Floats
from waylore.charging.stations import Station
from waylore.charging.trip_graph import running_heat_wh
from waylore.energy.vehicle import Physics, Vehicle
from waylore.errors import InputError
from waylore.roads.geometry import distance_m, point_at
from waylore.routing.router import Router
from waylore.search.ends import Spot

SAME_YARD_M = 50.0
"""A station this near to the origin counts as being at it."""
MAX_STATIONS_PER_ROAD = 500


class Sites:
    def __init__(self, router: Router, stations: Sequence[Station]) -> None:
        self._network = router.network
        places = {}
        for index, station in enumerate(stations):
            with contextlib.suppress(InputError):  # Far from every road: a national list on a town's map.
                places[index] = router.locate((station.lat, station.lon))
        if (
            max(Counter(place.terminal for place in places.values()).values(), default=0)
            > MAX_STATIONS_PER_ROAD
        ):
            raise InputError(
                f"Over {MAX_STATIONS_PER_ROAD} stations lie on one road between two junctions. "
                "List each site once, not each socket."
            )
        self.indices = np.array(list(places), dtype=np.int64)
        """Which of the stations are on the map."""
        self._places = list(places.values())
        self._lat_lon = np.array([(stations[index].lat, stations[index].lon) for index in places]).reshape(
            -1, 2
        )
        self._heat: tuple[Physics, Floats] | None = None

    def places_from(self, origin: Spot) -> list[Spot]:
        """The stations' places, for a trip from there."""
        network, edge = self._network, origin[0] - self._network.n_nodes
        if edge < 0:
            lat, lon = network.lat[origin[0]], network.lon[origin[0]]
        else:
            lat, lon, _ = point_at(network, edge, origin[1])
        near = distance_m(lat, lon, *self._lat_lon.T) <= SAME_YARD_M
        return [origin if is_near else place for place, is_near in zip(self._places, near, strict=True)]

    def heat_wh(self, vehicle: Vehicle) -> Floats:
        if (heat := self._heat) is None or heat[0] != vehicle.physics:
            heat = self._heat = vehicle.physics, running_heat_wh(self._network, vehicle)
        return heat[1]
