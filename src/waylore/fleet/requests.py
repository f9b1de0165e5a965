"""A charging stop as a `Fleet` takes it."""

from dataclasses import dataclass, fields
from datetime import datetime

from waylore.charging.reports import ChargeReport
from waylore.options import check_time, checked_name
from waylore.telemetry.trip import DEFAULT_VEHICLE


@dataclass(frozen=True, kw_only=True)
class ChargingReport(ChargeReport):
    """A charging stop with its vehicle and time of arrival, which tell a new report from a resent one."""

    time: datetime
    vehicle: str = DEFAULT_VEHICLE

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_name(self.station, "station")
        checked_name(self.vehicle, "vehicle")
        check_time(self.time, "time")

    @property
    def measurements(self) -> ChargeReport:
        return ChargeReport(**{field.name: getattr(self, field.name) for field in fields(ChargeReport)})
