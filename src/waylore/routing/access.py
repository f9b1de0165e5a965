"""Which roads a vehicle may use at any hour: by its size and weight, and by what the request avoids."""

from bisect import bisect_left
from functools import cached_property

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.energy.vehicle import Size
from waylore.errors import InputError
from waylore.roads.driving_graph import local_edges
from waylore.roads.network import HGV_OVER_KG, MOTORWAY, Network
from waylore.search.ends import Spot
from waylore.search.graph import strong_parts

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
        self._has_zones = self._is_heavy and bool(network.hgv_access_only.any())
        self.is_free = not self._has_zones and bool(self.usable.all())

    @cached_property
    def _zones(self) -> tuple[Ints, Bools]:
        """Each node's area of roads closed to heavy through traffic, and the edges in such areas."""
        network = self._network
        inside = local_edges(network, network.access_only | network.hgv_access_only)
        tail, head = network.tail[inside], network.head[inside]
        zone = strong_parts(network.n_nodes, np.append(tail, head), np.append(head, tail))
        return zone, inside & np.isin(zone[network.tail], zone[network.tail[network.hgv_access_only]])

    def between(self, *places: Spot) -> Bools:
        """The edges that a drive between these places may use."""
        if not self._has_zones:
            return self.usable
        network, (zone, inside) = self._network, self._zones
        edges = [terminal - network.n_nodes for terminal, _ in places if terminal >= network.n_nodes]
        nodes = [
            terminal for terminal, _ in places if terminal < network.n_nodes and self._is_enclosed[terminal]
        ]
        nodes += [network.tail[edge] for edge in edges if inside[edge]]
        return (
            self._through | self.usable & np.isin(self._edge_zones, zone[nodes]) if nodes else self._through
        )

    @cached_property
    def _through(self) -> Bools:
        return self.usable & ~self._zones[1]

    @cached_property
    def _edge_zones(self) -> Ints:
        zone, inside = self._zones
        return np.where(inside, zone[self._network.tail], -1)

    @cached_property
    def _is_enclosed(self) -> Bools:
        """The nodes that no through road leads to, or none away from."""
        network, outside = self._network, ~self._zones[1]
        into, out_of = (
            np.bincount(ends[outside], minlength=network.n_nodes) for ends in (network.head, network.tail)
        )
        enclosed: Bools = into * out_of == 0
        return enclosed

    def obstacle(self, edge: int) -> str:
        """Why an edge is not usable."""
        for (name, words), measure in zip(_LIMITS, self._measures, strict=True):
            if (limit := getattr(self._network, name)[edge]) < measure:
                return words.format(limit)
        return next(
            (words for words, edges in self._bans.items() if edges[edge]), "a ban on heavy through traffic"
        )


class Access:
    def __init__(self, network: Network) -> None:
        self._network = network
        limits = (getattr(network, name) for name, _ in _LIMITS)
        self._levels = [np.unique(limit[limit < np.inf]).tolist() for limit in limits]
        self._clearances: dict[tuple[object, ...], Clearance] = {}

    def clearance(self, size: Size, mass_kg: float, avoid: tuple[str, ...]) -> Clearance:
        measures = (*size, mass_kg)
        key = (*map(bisect_left, self._levels, measures), mass_kg > HGV_OVER_KG, *sorted(avoid))
        if (clearance := self._clearances.get(key)) is None:
            if self._network.lacks_limits and (mass_kg > HGV_OVER_KG or "toll" in avoid):
                asked = "a toll to avoid" if mass_kg <= HGV_OVER_KG else "a vehicle over 3.5 t"
                raise InputError(
                    "This map was imported by waylore 0.1, which dropped heights, weights and tolls, so it "
                    f"cannot serve {asked}. Run `waylore update-map DB MAP`, which keeps all trips."
                )
            clearance = Clearance(self._network, measures, avoid)
            self._clearances = dict([*self._clearances.items(), (key, clearance)][-KEPT_CLEARANCES:])
        return clearance
