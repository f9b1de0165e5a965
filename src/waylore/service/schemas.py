"""The shapes of requests. They check keys and types; `Fleet` checks the values, as it does for the CLI."""

from typing import Annotated

from pydantic import ConfigDict, Field, with_config
from typing_extensions import Required, TypedDict  # noqa: UP035 (pydantic needs this TypedDict on 3.11)

from waylore.fleet.requests import ChargingReport
from waylore.routing.request import ReachRequest, RouteRequest, TripOptions
from waylore.service import limits
from waylore.service.bodies import EXACT, Body, IsoTime, body_of

RouteBody = body_of(RouteRequest, "RouteBody")
ReachBody = body_of(ReachRequest, "ReachBody")
TripQuery = body_of(TripOptions, "TripQuery")


class BatchBody(Body):
    routes: list[RouteBody] = Field(max_length=limits.BATCH_ROUTES)  # type: ignore[valid-type]


class ReportBody(Body):
    """One stop. Give `queue_s`, or `energy_kwh` with `charge_s`, or `power_kw`."""

    station: str
    time: IsoTime
    """Of the arrival. With the station and the vehicle, it tells a resent report from a new one."""
    vehicle: str = ChargingReport.vehicle
    queue_s: float | None = None
    energy_kwh: float | None = None
    charge_s: float | None = None
    arrival_soc_percent: float | None = None
    """With it, a battery that tapers is not mistaken for a slow station."""
    departure_soc_percent: float | None = None
    """With the charge on arrival and `energy_kwh`, it tells the battery's usable size."""
    power_kw: float | None = None
    """The mean that was delivered."""


class ReportsBody(Body):
    reports: list[ReportBody] = Field(max_length=limits.BATCH_REPORTS)


class EdgesQuery(TripQuery):  # type: ignore[misc, valid-type]
    model_config = ConfigDict(strict=False)

    driven_only: bool = False
    edge: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field([], max_length=1000)
    """Only these edges. Repeat it for more."""
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(limits.PAGE_EDGES, ge=1, le=limits.PAGE_EDGES)


@with_config(EXACT)
class Sample(TypedDict, total=False):
    """A row of a log. Energy is `power_kw`, `energy_kwh`, `current_a` with `voltage_v`, or `soc_percent`."""

    time: Required[str | float]
    lat: float | None
    lon: float | None
    vehicle: str | int | None
    trip: str | int | None
    speed_kph: float | None
    altitude_m: float | None
    temperature_c: float | None
    payload_kg: float | None
    power_kw: float | None
    energy_kwh: float | None
    current_a: float | None
    voltage_v: float | None
    soc_percent: float | None


class SamplesBody(Body):
    samples: list[Sample] = Field(min_length=1, fail_fast=True)
