"""What a report holds. None stands for what the trips do not tell."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MonthScore:
    """An error is the sum of absolute errors over the sum of what was measured."""

    month: str
    trips: int
    distance_km: float
    energy_trips: int
    """How many trips the energy was scored on."""
    energy_error: float | None
    energy_bias: float | None
    """Above 0, the predictions were too high."""
    energy_coverage: float | None
    """The share of the trips inside their 90% interval."""
    time_error: float | None
    time_coverage: float | None


@dataclass(frozen=True)
class VehicleScore:
    """Each low and high bound a 90% interval."""

    id: str
    type: str
    trips: int
    distance_km: float
    wh_per_km: float | None
    """As measured, on its own roads and in its own weather."""
    excess_percent: float | None
    """How much more it uses than the others of its type would on the same trips."""
    excess_low_percent: float | None
    excess_high_percent: float | None
    probability_more: float | None
    battery_kwh: float
    """As it is set."""
    usable_kwh: float | None
    """As measured, by energy beside the gauge."""
    usable_low_kwh: float | None
    usable_high_kwh: float | None
    wear_percent: float | None
    """None also where the battery holds under half of `battery_kwh`, which must then be wrong."""
    warning: str | None


@dataclass(frozen=True)
class BatteryShare:
    battery_kwh: float
    share_fitting: float


@dataclass(frozen=True)
class VehicleDays:
    id: str
    days: int
    share_fitting: float
    longest_day_km: float
    battery_needed_kwh: float


@dataclass(frozen=True)
class Electrification:
    """Whether an electric vehicle could do the days of the vehicles whose logs have no energy."""

    type: str
    battery_kwh: float
    temperature_c: float | None
    reserve_percent: float
    vehicle_days: int
    share_fitting: float
    """The expected share of the vehicle-days that one full charge covers, with the reserve kept."""
    battery_needed_kwh: float
    """The usable size at which that share is 95%."""
    curve: list[BatteryShare]
    vehicles: list[VehicleDays]


@dataclass(frozen=True)
class FleetReport:
    timezone: str
    trips: int
    distance_km: float
    first_trip: str | None
    last_trip: str | None
    months: list[MonthScore]
    vehicles: list[VehicleScore]
    electrification: Electrification | None
