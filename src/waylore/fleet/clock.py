"""The store's time zone."""

from datetime import datetime
from zoneinfo import ZoneInfo


def local_time(time: datetime | None, zone: str) -> datetime:
    """`time` on the map's clock. None is now, and a time without a zone is on that clock already."""
    if time is not None and time.tzinfo is None:
        return time.replace(tzinfo=ZoneInfo(zone))
    return (time or datetime.now(ZoneInfo(zone))).astimezone(ZoneInfo(zone))


def time_text(time_s: float, zone: str) -> str:
    return datetime.fromtimestamp(time_s, ZoneInfo(zone)).isoformat(timespec="seconds")
