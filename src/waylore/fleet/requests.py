"""What can be asked of a `Fleet`, checked as it is made."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from datetime import datetime
from typing import Any, TypeAlias

from waylore.charging.reports import ChargeReport
from waylore.checks import number_between, unknown_name
from waylore.errors import InputError
from waylore.telemetry.trip import DEFAULT_VEHICLE

Point: TypeAlias = tuple[float, float]

MAX_VIA = 100
MAX_NAME_CHARACTERS = 200
OBJECTIVES = ("energy", "time", "distance")

_ROUTE_RANGES = {
    "max_extra_percent": (0, 1000),
    "soc_percent": (0, 100),
    "reserve_percent": (0, 100),
    "confidence": (0.5, 0.9999),
    "arrival_soc_percent": (0, 100),
}


def checked_name(name: str, what: str) -> str:
    """Text that both databases can store, and a terminal can show."""
    is_text = isinstance(name, str) and not any(c < " " or "\ud800" <= c <= "\udfff" for c in name)
    if not is_text or not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise InputError(f"{what} must be 1 to {MAX_NAME_CHARACTERS} characters, with no control codes.")
    return name


def _check_time(time: datetime, what: str) -> None:
    if not isinstance(time, datetime) or not 1970 <= time.year <= 2200:
        raise InputError(f"{what} must be a date and time between the years 1970 and 2200.")


@dataclass(frozen=True)
class RouteRequest:
    """A trip from `origin` through `via`, in that order, to `destination`. Points are (lat, lon)."""

    origin: Point
    destination: Point | None = None
    _: KW_ONLY
    via: Sequence[Point] = ()
    round_trip: bool = False
    """Return to the origin at the end."""
    vehicle: str | None = None
    payload_kg: float | None = None
    temperature_c: float | None = None
    departure: datetime | None = None
    """Now, unless given. Without a zone, it is in the store's."""
    objective: str = "energy"
    explore: bool = True
    max_extra_percent: float = 5.0
    """The most that exploring may add to the expected cost."""
    soc_percent: float | None = None
    """The starting charge. With it the route keeps the reserve, and stops to charge if it must."""
    reserve_percent: float = 10.0
    confidence: float = 0.95
    arrival_soc_percent: float | None = None
    profile: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in _ROUTE_RANGES.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, number_between(value, name, low, high))
        if self.objective not in OBJECTIVES:
            raise unknown_name("objective", self.objective, OBJECTIVES)
        if len(self.via) > MAX_VIA:
            raise InputError(f"via has {len(self.via)} places, but the limit is {MAX_VIA}. Split the round.")
        if self.destination is None and not (self.round_trip and len(self.via)):
            raise InputError("Give a destination, or a round trip with at least one place in via.")
        if self.arrival_soc_percent is not None and self.soc_percent is None:
            raise InputError("arrival_soc_percent needs the starting charge. Give soc_percent too.")
        if self.departure is not None:
            _check_time(self.departure, "departure")
        if self.vehicle is not None:
            checked_name(self.vehicle, "vehicle")


_ROUTE_OPTIONS = [field.name for field in fields(RouteRequest) if field.kw_only]


def route_request(origin: Point, destination: Point | None, options: dict[str, Any]) -> RouteRequest:
    for name in options.keys() - _ROUTE_OPTIONS:
        raise unknown_name("option", name, _ROUTE_OPTIONS)
    return RouteRequest(origin, destination, **options)


@dataclass(frozen=True, kw_only=True)
class ChargingReport(ChargeReport):
    """A charging stop with its vehicle and time of arrival, which tell a new report from a resent one."""

    time: datetime
    vehicle: str = DEFAULT_VEHICLE

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_name(self.station, "station")
        checked_name(self.vehicle, "vehicle")
        _check_time(self.time, "time")

    @property
    def measurements(self) -> ChargeReport:
        return ChargeReport(**{field.name: getattr(self, field.name) for field in fields(ChargeReport)})
