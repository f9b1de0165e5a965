"""The store's time zone."""

import re
from datetime import datetime
from importlib import resources
from zoneinfo import ZoneInfo

import numpy as np

from waylore.roads.geometry import distance_m

_ZONE_LINE = re.compile(r"^\w\w\t([+-]\d\d)(\d\d)\d*([+-]\d{3})(\d\d)\d*\t(\S+)", re.MULTILINE)


def nearest_zone(lat: float, lon: float) -> str:
    """The zone whose main city is nearest. Near a border that can be the neighbour's."""
    rows = _ZONE_LINE.findall(resources.files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8"))
    cities = np.array([(_degrees(*row[0:2]), _degrees(*row[2:4])) for row in rows])
    return str(rows[int(np.argmin(distance_m(lat, lon, cities[:, 0], cities[:, 1])))][4])


def _degrees(signed_degrees: str, minutes: str) -> float:
    return float(signed_degrees) + float(signed_degrees[0] + minutes) / 60


def local_time(time: datetime | None, zone: str) -> datetime:
    """`time` on the map's clock. None is now, and a time without a zone is on that clock already."""
    if time is not None and time.tzinfo is None:
        return time.replace(tzinfo=ZoneInfo(zone))
    return (time or datetime.now(ZoneInfo(zone))).astimezone(ZoneInfo(zone))


def time_text(time_s: float, zone: str) -> str:
    return datetime.fromtimestamp(time_s, ZoneInfo(zone)).isoformat(timespec="seconds")
