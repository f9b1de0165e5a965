"""A closure or a live speed, as it is given and as it is listed."""

from dataclasses import dataclass
from datetime import datetime

from waylore.errors import InputError
from waylore.options import Options, check_time, checked_name, option, required

MAX_ENTRIES = 200_000
"""In one call, and in the store."""


@dataclass(frozen=True, kw_only=True)
class TrafficEntry(Options):
    """A closure or a live speed on one road, which either `edge_id` names, or `lat` and `lon`."""

    speed_kph: float = required("The speed of traffic there. 0 closes the road.", between=(0, 300))
    edge_id: int | str | None = option(None, "The map's own id of the road, such as the OpenStreetMap way.")
    lat: float | None = option(None, "A point on the road, between two junctions.", between=(-90, 90))
    lon: float | None = option(None, "Goes with lat.", between=(-180, 180))
    heading_deg: float | None = option(
        None, "With a point: only this direction of travel, clockwise from north.", between=(0, 360)
    )
    start: datetime | None = option(None, "At once, unless given. Without an offset, in the store's zone.")
    end: datetime | None = option(None, "Without it, the entry holds until it is removed.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edge_id is not None:
            checked_name(str(self.edge_id), "edge_id")
        elif self.lat is None or self.lon is None:
            raise InputError("Name the road by edge_id, or by lat and lon.")
        if self.heading_deg is not None and (self.lat is None or self.lon is None):
            raise InputError("heading_deg needs a point on the road. Give lat and lon.")
        for name in ("start", "end"):
            if getattr(self, name) is not None:
                check_time(getattr(self, name), name)


@dataclass(frozen=True)
class TrafficInfo:
    id: int
    """The store's own number, by which it is removed."""
    edge_id: str | None
    lat: float | None
    lon: float | None
    heading_deg: float | None
    speed_kph: float
    start: str | None
    end: str | None
    name: str
    """The road's, on the map."""
    edges: list[int]
    """The directed edges that it applies to. There are none if a new map has lost the road."""


@dataclass(frozen=True)
class TrafficResult:
    """Counts of entries."""

    stored: int = 0
    duplicates: int = 0
    removed: int = 0
    """On request, or because a new entry took their place."""
    ended: int = 0
    """Those given whose end has already passed."""
    skipped: int = 0
    """Those given whose road is not on the map."""
