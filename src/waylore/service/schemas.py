"""The shapes of requests. They check keys and types; `Fleet` checks the values, as it does for the CLI."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import Required, TypedDict  # noqa: UP035 (pydantic needs this TypedDict on 3.11)

from waylore.fleet.requests import MAX_VIA, ChargingReport, Point, RouteRequest
from waylore.service import limits

_EXACT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _iso_time(text: object) -> datetime:
    try:
        return datetime.fromisoformat(text if isinstance(text, str) else "")
    except ValueError:
        raise ValueError("must be ISO 8601, such as 2025-01-31T07:30 or 2025-01-31T07:30+01:00") from None


Time = Annotated[datetime, BeforeValidator(_iso_time)]


class _Body(BaseModel):
    model_config = ConfigDict(**_EXACT, use_attribute_docstrings=True)


class Place(_Body):
    lat: float
    lon: float

    @property
    def point(self) -> Point:
        return self.lat, self.lon


class Conditions(_Body):
    vehicle: str | None = None
    """One of the store's vehicles. Without it, the store's default type."""
    payload_kg: float | None = None
    temperature_c: float | None = None
    departure: Time | None = None
    """Now, unless given. Without an offset, it is in the store's time zone."""


class RouteBody(Conditions):
    origin: Place
    destination: Place | None = None
    """May be left out of a round trip through `via`."""
    via: list[Place] = Field([], max_length=MAX_VIA)
    """Places to pass, in this order."""
    round_trip: bool = RouteRequest.round_trip
    objective: Literal["energy", "time", "distance"] = "energy"
    explore: bool = RouteRequest.explore
    """Try promising roads, to learn about them. It never puts the reserve at risk."""
    max_extra_percent: float = RouteRequest.max_extra_percent
    """The most that exploring may add to the expected cost."""
    soc_percent: float | None = None
    """The starting charge, 0 to 100. With it the route keeps the reserve, and stops to charge if it must."""
    reserve_percent: float = RouteRequest.reserve_percent
    confidence: float = RouteRequest.confidence
    """The least chance of keeping the reserve, 0.5 to 0.9999."""
    arrival_soc_percent: float | None = None
    """The charge wanted at the end."""
    profile: bool = RouteRequest.profile
    """Add the height, energy and charge at each coordinate."""

    def request(self) -> RouteRequest:
        places: dict[str, Any] = {
            "origin": self.origin.point,
            "destination": self.destination.point if self.destination else None,
            "via": [place.point for place in self.via],
        }
        return RouteRequest(**vars(self) | places)


class BatchBody(_Body):
    routes: list[RouteBody] = Field(max_length=limits.BATCH_ROUTES)


class ReportBody(_Body):
    """One stop. Give `queue_s`, or `energy_kwh` with `charge_s`, or `power_kw`."""

    station: str
    time: Time
    """Of the arrival. With the station and the vehicle, it tells a resent report from a new one."""
    vehicle: str = ChargingReport.vehicle
    queue_s: float | None = None
    energy_kwh: float | None = None
    charge_s: float | None = None
    arrival_soc_percent: float | None = None
    """With it, a battery that tapers is not mistaken for a slow station."""
    power_kw: float | None = None
    """The mean that was delivered."""


class ReportsBody(_Body):
    reports: list[ReportBody] = Field(max_length=limits.BATCH_REPORTS)


class EdgesQuery(Conditions):
    model_config = ConfigDict(strict=False)

    driven_only: bool = False
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(limits.PAGE_EDGES, ge=1, le=limits.PAGE_EDGES)


@with_config(_EXACT)
class Sample(TypedDict, total=False):
    """A row of a log. Energy is `power_kw`, `energy_kwh`, `current_a` with `voltage_v`, or `soc_percent`."""

    time: Required[str | float]
    lat: float | None
    lon: float | None
    vehicle: str | int | None
    trip: str | int | None
    speed_kph: float | None
    temperature_c: float | None
    payload_kg: float | None
    power_kw: float | None
    energy_kwh: float | None
    current_a: float | None
    voltage_v: float | None
    soc_percent: float | None


class SamplesBody(_Body):
    samples: list[Sample] = Field(min_length=1, fail_fast=True)
