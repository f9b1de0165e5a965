"""The road network: flat arrays per node, per directed edge and per shape point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waylore.arrays import Array, Bools, Floats, Ints

ROAD_CLASSES = (
    "motorway",
    "trunk",
    "primary",
    "secondary",
    "tertiary",
    "unclassified",
    "residential",
    "living_street",
    "service",
)
"""From the biggest road to the smallest. `Network.road_class` indexes this."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Network:
    """A directed road graph. A two-way road is two edges. The arrays are contiguous and never change."""

    lat: Floats
    lon: Floats
    elevation_m: Floats
    traffic_signal: Bools
    node_id: Array
    """The source file's name for each node: integers or strings."""

    tail: Ints
    head: Ints
    length_m: Floats
    speed_kph: Floats
    """The limit, or the default of the road's class."""
    road_class: Ints
    is_link: Bools
    """A slip road or ramp of its class."""
    lanes: Ints
    """Lanes in the direction of travel."""
    signals: Ints
    """Traffic signals met on the edge, one at its head included."""
    access_only: Bools
    """Usable to reach a stop, but not as a through route."""
    off_ground: Bools
    """A tunnel or a bridge."""
    reverse: Ints
    """The edge that runs the other way along the same road, or -1."""
    edge_id: Array
    """The source file's name for each edge; for OpenStreetMap, its way."""
    name: NDArray[np.str_]

    shape_start: Ints
    """Edge e has the shape points `shape_start[e]:shape_start[e + 1]`, its tail and its head among them."""
    shape_lat: Floats
    shape_lon: Floats
    shape_elevation_m: Floats
    shape_distance_m: Floats
    """Distance from the edge's tail, rising from 0 to `length_m`."""

    forbidden_start: Ints
    forbidden_edges: Ints
    """Restriction r forbids driving `forbidden_edges[forbidden_start[r]:forbidden_start[r + 1]]` in a row."""

    weight: Floats
    """Each edge's own number in a weighted graph, which may be negative. Empty for a road map."""

    charger_id: NDArray[np.str_]
    """The map's charging stations, such as "node/12". They are places near roads, not nodes."""
    charger_lat: Floats
    charger_lon: Floats
    charger_power_kw: Floats
    """Of the strongest socket, or NaN where the map does not say."""
    charger_name: NDArray[np.str_]

    has_heights: bool
    has_positions: bool
    """Whether `lat` and `lon` are places on Earth. Without, only node indices can be routed."""
    account: tuple[str, ...] = ()
    """What the import kept, dropped and repaired."""

    @property
    def n_nodes(self) -> int:
        return len(self.lat)

    @property
    def n_edges(self) -> int:
        return len(self.tail)

    def __repr__(self) -> str:
        return f"Network({self.n_nodes:,} nodes, {self.n_edges:,} edges)"
