"""What a trip asks of the battery, and the error for when that cannot be had."""

from dataclasses import dataclass
from typing import Self

from waylore.errors import NoRoute
from waylore.routing.request import RouteRequest


@dataclass(frozen=True)
class BatteryConstraints:
    full_wh: float
    start_wh: float
    reserve_wh: float
    arrival_wh: float
    """Wanted at the end. It is at least the reserve."""
    confidence: float

    def percent(self, charge_wh: float) -> float:
        return float(100 * charge_wh / self.full_wh)

    @classmethod
    def of(cls, request: RouteRequest, battery_kwh: float) -> Self | None:
        """None where there is no starting charge to plan with."""
        if request.soc_percent is None:
            return None
        full_wh, arrival_percent = (
            1000 * battery_kwh,
            max(request.arrival_soc_percent or 0, request.reserve_percent),
        )
        start_wh, reserve_wh, arrival_wh = (
            full_wh * (percent / 100)
            for percent in (request.soc_percent, request.reserve_percent, arrival_percent)
        )
        return cls(full_wh, start_wh, reserve_wh, arrival_wh, request.confidence)


class NotEnoughCharge(NoRoute):
    """No plan keeps the reserve with the confidence that was asked for."""

    missing_kwh: float
    needed_soc_percent: float | None
    """A starting charge with which a plan exists, or None if a full battery is too little."""


def shortfall(
    constraints: BatteryConstraints, needed_wh: float, needed_percent: float | None, has_stations: bool
) -> NotEnoughCharge:
    """The error for a trip that would have to start with `needed_wh`, which may be more than fits."""
    missing_kwh = (needed_wh - constraints.start_wh) / 1000
    aim = f"keep the {constraints.percent(constraints.reserve_wh):g}% reserve"
    if constraints.arrival_wh > constraints.reserve_wh:
        aim += f" and arrive with {constraints.percent(constraints.arrival_wh):g}%"
    aim += f" with {100 * constraints.confidence:g}% confidence"
    stations = (
        "no charging station is within safe reach" if has_stations else "no charging stations are known"
    )
    if needed_percent is not None:
        remedy = f"A starting charge of {needed_percent:g}% would do"
    else:
        beyond_kwh = (needed_wh - constraints.full_wh) / 1000
        remedy = f"Even a full battery is {beyond_kwh:.2f} kWh short without a stop"
        stations = "the charging stations are too far apart" if has_stations else stations
    error = NotEnoughCharge(
        f"Not enough charge: {max(missing_kwh, 0.01):.2f} kWh is missing. {remedy}. The plan must {aim}, "
        f"and {stations}. Charge first, add stations, or lower the reserve."
    )
    error.missing_kwh, error.needed_soc_percent = missing_kwh, needed_percent
    return error
