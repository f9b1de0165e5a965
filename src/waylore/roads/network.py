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

MOTORWAY, TRUNK = ROAD_CLASSES.index("motorway"), ROAD_CLASSES.index("trunk")
OSM_CREDIT = "Roads © OpenStreetMap contributors."
HGV_OVER_KG = 3500.0
"""Heavier vehicles are heavy goods vehicles."""
QUARTERS_PER_WEEK = 7 * 24 * 4
NEUTRAL_EDGE_VALUES: dict[str, float | bool | str] = {
    **dict.fromkeys(("max_height_m", "max_width_m", "max_length_m", "max_weight_kg"), np.inf),
    **dict.fromkeys(("no_hgv", "hgv_access_only", "toll", "ferry", "roundabout"), False),
    "ref": "",
}
"""The fields that most maps leave out for most edges, with the value that says nothing."""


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
    ref: NDArray[np.str_]
    """The road's number, such as "A 5"."""
    roundabout: Bools
    toll: Bools
    ferry: Bools
    """A crossing on a ferry or a shuttle train. `speed_kph` gives its duration."""

    max_height_m: Floats
    """Like the next three, infinite where there is no limit."""
    max_width_m: Floats
    max_length_m: Floats
    max_weight_kg: Floats
    no_hgv: Bools
    """Closed to vehicles over `HGV_OVER_KG`."""
    hgv_access_only: Bools
    """As `access_only`, for vehicles over `HGV_OVER_KG`."""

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

    timed_start: Ints
    timed_edges: Ints
    """Timed rule r forbids `timed_edges[timed_start[r]:timed_start[r + 1]]`: one edge, or two for a turn."""
    timed_over_kg: Floats
    """The rule binds heavier vehicles; 0 binds all."""
    timed_access_only: Bools
    """The rule makes its edge `access_only` in those hours, and does not close it."""
    timed_hours: Bools
    """Whether rule r holds in quarter hour q of the local week, counted from Monday 00:00, at `[r, q]`."""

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
    drives_left: bool = False
    lacks_limits: bool = False
    """Imported from OpenStreetMap by a release that dropped limits, tolls, ferries and timed rules."""
    account: tuple[str, ...] = ()
    """What the import kept, dropped and repaired."""

    @property
    def n_nodes(self) -> int:
        return len(self.lat)

    @property
    def n_edges(self) -> int:
        return len(self.tail)

    @property
    def weight_zone_rules(self) -> Bools:
        """The timed rules that hold at all hours, such as "7.5 t, except for access". They need no clock."""
        return self.timed_access_only & self.timed_hours.all(axis=1)

    def __repr__(self) -> str:
        return f"Network({self.n_nodes:,} nodes, {self.n_edges:,} edges)"


def neutral_fields(n_edges: int) -> dict[str, Array]:
    """The arrays of a network without limits, tolls, ferries, roundabouts, road numbers or timed rules."""
    return {name: np.full(n_edges, value) for name, value in NEUTRAL_EDGE_VALUES.items()} | {
        "timed_start": np.zeros(1, dtype=np.int64),
        "timed_edges": np.empty(0, dtype=np.int64),
        "timed_over_kg": np.empty(0),
        "timed_access_only": np.empty(0, dtype=np.bool_),
        "timed_hours": np.empty((0, QUARTERS_PER_WEEK), dtype=np.bool_),
    }
