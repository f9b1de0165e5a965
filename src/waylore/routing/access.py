"""Which roads a vehicle may use at any hour: by its size and weight, and by what the request avoids."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from waylore.arrays import Bools
from waylore.energy.vehicle import Size
from waylore.errors import InputError
from waylore.roads.network import HGV_OVER_KG, MOTORWAY, Network
from waylore.routing.local_zones import OUTSIDE, LocalZones
from waylore.search.ends import Spot

_LIMITS = (
    ("max_height_m", "a height limit of {:g} m"),
    ("max_width_m", "a width limit of {:g} m"),
    ("max_length_m", "a length limit of {:g} m"),
    ("max_weight_kg", "a weight limit of {:,.0f} kg"),
)
KEPT_CLEARANCES = 64


class Clearance:
    """The roads of all vehicles that the same limits bar."""

    def __init__(self, network: Network, measures: tuple[float, ...], avoid: tuple[str, ...]) -> None:
        self._network, self._measures = network, measures
        self._is_heavy = measures[-1] > HGV_OVER_KG
        avoidable = {"toll": network.toll, "ferry": network.ferry, "motorway": network.road_class == MOTORWAY}
        self._bans = {f"a {name} that avoid rules out": avoidable[name] for name in avoid}
        if self._is_heavy:
            self._bans["a ban on heavy vehicles"] = network.no_hgv
        too_big = [
            getattr(network, name) < measure for (name, _), measure in zip(_LIMITS, measures, strict=True)
        ]
        self.usable: Bools = ~np.any([*too_big, *self._bans.values()], axis=0)
        """Includes the roads that a heavy vehicle may use only to reach a stop on them."""
        self._local = network.hgv_access_only & self._is_heavy
        rules = network.weight_zone_rules & (network.timed_over_kg < measures[-1])
        self._local[network.timed_edges[network.timed_start[:-1][rules]]] = True
        self._has_zones = bool(self._local.any())
        self.is_free = not self._has_zones and bool(self.usable.all())

    @cached_property
    def _zones(self) -> LocalZones:
        return LocalZones(self._network, self._local)

    def between(self, *places: Spot) -> Bools:
        """The edges that a drive between these places may use."""
        if not self._has_zones:
            return self.usable
        if visited := self._zones.holding(places):
            return self._through | self.usable & np.isin(self._zones.of_edge, visited)
        return self._through

    @cached_property
    def _through(self) -> Bools:
        through: Bools = self.usable & (self._zones.of_edge == OUTSIDE)
        return through

    def obstacle(self, edge: int) -> str:
        """Why an edge is not usable."""
        for (name, words), measure in zip(_LIMITS, self._measures, strict=True):
            if (limit := getattr(self._network, name)[edge]) < measure:
                return words.format(limit)
        return next(
            (words for words, edges in self._bans.items() if edges[edge]), "a ban on heavy through traffic"
        )


class Clearances:
    def __init__(self, network: Network) -> None:
        self._network = network
        limits = [getattr(network, name) for name, _ in _LIMITS]
        limits[-1] = np.append(limits[-1], network.timed_over_kg[network.weight_zone_rules])
        self._levels = [np.unique(limit[limit < np.inf]).tolist() for limit in limits]
        self._clearances: dict[tuple[object, ...], Clearance] = {}
        self._is_hourly_zone = network.timed_access_only & ~network.weight_zone_rules
        self._has_hourly_zones = bool(self._is_hourly_zone.any())

    @cached_property
    def _hourly_zones(self) -> LocalZones:
        network, restricted = self._network, np.zeros(self._network.n_edges, dtype=np.bool_)
        restricted[network.timed_edges[network.timed_start[:-1][self._is_hourly_zone]]] = True
        return LocalZones(network, restricted)

    def rules_lifted_at(self, places: Iterable[Spot]) -> Bools | None:
        """The timed rules that keep out all but visitors, in the zones of these places, if there are any."""
        if not self._has_hourly_zones or not (visited := self._hourly_zones.holding(places)):
            return None
        edges = self._network.timed_edges[self._network.timed_start[:-1]]
        return self._is_hourly_zone & np.isin(self._hourly_zones.of_edge[edges], visited)

    def clearance(self, size: Size, mass_kg: float, avoid: tuple[str, ...]) -> Clearance:
        measures = (*size, mass_kg)
        key = (*map(bisect_left, self._levels, measures), mass_kg > HGV_OVER_KG, *sorted(avoid))
        if (clearance := self._clearances.get(key)) is None:
            if self._network.lacks_limits and (mass_kg > HGV_OVER_KG or "toll" in avoid):
                asked = "a toll to avoid" if mass_kg <= HGV_OVER_KG else "a vehicle over 3.5 t"
                heights = "--elevation RASTER" if self._network.has_heights else "--flat"
                raise InputError(
                    "This map was imported by waylore 0.1, which dropped tolls and limits of size and "
                    f"weight, so it cannot serve {asked}. Run `waylore update-map DB MAP {heights}`, which "
                    "keeps all trips."
                )
            clearance = Clearance(self._network, measures, avoid)
            self._clearances = dict([*self._clearances.items(), (key, clearance)][-KEPT_CLEARANCES:])
        return clearance
