"""What a trip asks of the battery, and the error for when that cannot be had."""

from dataclasses import dataclass
from typing import Any, Self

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


@dataclass(frozen=True)
class NearestCharger:
    """The station that the vehicle is likeliest to reach, and the way there."""

    station: str
    name: str
    lat: float
    lon: float
    probability: float
    """Of getting there before the battery is empty."""
    energy_wh: float
    length_m: float
    duration_s: float
    geometry: dict[str, Any]


class NotEnoughCharge(NoRoute):
    """No plan keeps the reserve with the confidence that was asked for."""

    missing_kwh: float
    needed_soc_percent: float | None
    """A starting charge with which a plan exists, or None if a full battery is too little."""
    nearest_charger: NearestCharger | None = None


def shortfall(
    constraints: BatteryConstraints,
    missing_wh: float,
    needed_percent: float | None,
    nearest: NearestCharger | None,
) -> NotEnoughCharge:
    aim = f"keep the {constraints.percent(constraints.reserve_wh):g}% reserve"
    if constraints.arrival_wh > constraints.reserve_wh:
        aim += f" and arrive with {constraints.percent(constraints.arrival_wh):g}%"
    aim += f" with {100 * constraints.confidence:g}% confidence"
    if needed_percent is not None:
        remedy, stations = (
            f"A starting charge of {needed_percent:g}% would do",
            "no charging station is within safe reach",
        )
    else:
        remedy, stations = "Even a full battery would not do", "the charging stations are too far apart"
    message = (
        f"Not enough charge: {max(missing_wh / 1000, 0.01):.2f} kWh is missing. {remedy}. "
        f"The plan must {aim}, and {stations if nearest else 'no charging stations are known'}. "
        "Charge first, add stations, or lower the reserve."
    )
    if nearest and (needed_percent is not None or constraints.start_wh <= constraints.reserve_wh):
        message += (
            f" The likeliest charger is {nearest.name or nearest.station} at ({nearest.lat:.5f}, "
            f"{nearest.lon:.5f}), {nearest.length_m / 1000:.1f} km away, with a "
            f"{min(nearest.probability, 0.99):.0%} chance of getting there before the battery is empty."
        )
    error = NotEnoughCharge(message)
    error.missing_kwh, error.needed_soc_percent, error.nearest_charger = (
        missing_wh / 1000,
        needed_percent,
        nearest,
    )
    return error
