"""What a driver reports of a charging stop, and what that says of the station."""

from dataclasses import dataclass

import numpy as np

from waylore.charging.curve import CELLS, accepted_kw
from waylore.charging.stations import MAX_POWER_KW, MIN_POWER_KW
from waylore.checks import number_between
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError

_DAY_S = 86_400.0
_RANGES = {
    "queue_s": (0.0, _DAY_S),
    "energy_kwh": (0.01, 5000.0),
    "charge_s": (1.0, 7 * _DAY_S),
    "arrival_soc_percent": (0.0, 100.0),
    "departure_soc_percent": (0.0, 100.0),
    "power_kw": (MIN_POWER_KW, MAX_POWER_KW),
}
# A charge that takes at most this many times the vehicle's own best was held back by the vehicle.
_VEHICLE_BOUND = 1.2
# A station's meter also counts what is lost as heat.
_METER_SLACK = 1.5


@dataclass(frozen=True)
class ChargeReport:
    """One stop. Give the queue, the power, or both. Power is `energy_kwh` in `charge_s`, or `power_kw`."""

    station: str
    queue_s: float | None = None
    energy_kwh: float | None = None
    charge_s: float | None = None
    arrival_soc_percent: float | None = None
    """With it, a battery that tapers is not mistaken for a slow station."""
    power_kw: float | None = None
    departure_soc_percent: float | None = None
    """With the charge on arrival and `energy_kwh`, it tells a store the battery's usable size."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "station", str(self.station))
        for field, (low, high) in _RANGES.items():
            if getattr(self, field) is not None:
                object.__setattr__(self, field, number_between(getattr(self, field), field, low, high))
        if self.power_kw is not None and self.charge_s is not None:
            raise InputError("Give either power_kw, or energy_kwh with charge_s, but not both.")
        if self.power_kw is None and (self.energy_kwh is None) != (self.charge_s is None):
            raise InputError("energy_kwh and charge_s go together: give both, or give power_kw.")
        if (after := self.departure_soc_percent) is not None and after < (self.arrival_soc_percent or 0.0):
            raise InputError("departure_soc_percent is below arrival_soc_percent. Are they swapped?")
        if self.mean_power_kw is not None:
            number_between(self.mean_power_kw, "The kW of energy_kwh in charge_s", *_RANGES["power_kw"])
        elif self.queue_s is None:
            raise InputError("A report needs queue_s, or energy_kwh with charge_s, or power_kw.")

    @property
    def mean_power_kw(self) -> float | None:
        if self.energy_kwh is None or self.charge_s is None:
            return self.power_kw
        return 3600 * self.energy_kwh / self.charge_s


def station_power_kw(report: ChargeReport, vehicle: Vehicle, rated_kw: float) -> float | None:
    """The power that the station could give, with the vehicle's own limits taken out.

    Where the vehicle held the charge back, the report tells only that the station gave at least that much.
    None means that it tells nothing new.
    """
    mean_kw = report.mean_power_kw
    if mean_kw is None:
        return None
    if (report.energy_kwh or 0.0) > _METER_SLACK * vehicle.battery_kwh:
        raise InputError(
            f"energy_kwh is {report.energy_kwh:g}, but the battery holds {vehicle.battery_kwh:g} kWh. "
            "Check the unit and the vehicle."
        )
    limits_kw = accepted_kw(vehicle)
    if report.arrival_soc_percent is None:
        limits_kw, shares = limits_kw.max(keepdims=True), np.ones(1)
    else:
        span = max((report.energy_kwh or 0.0) / vehicle.battery_kwh, 1e-6) * CELLS
        first = max(min(report.arrival_soc_percent / 100 * CELLS, CELLS - span), 0.0)
        shares = np.diff(np.clip(np.arange(CELLS + 1), first, first + span))
    # The mean pace of the charge, in hours per kWh, is piecewise linear in the station's pace.
    paces = np.append(np.sort(1 / limits_kw[shares > 0]), 1 / MIN_POWER_KW)
    mean_paces = np.maximum(paces[:, None], 1 / limits_kw) @ shares / shares.sum()
    if 1 / mean_kw <= _VEHICLE_BOUND * mean_paces[0]:
        return mean_kw if mean_kw > rated_kw else None
    return float(1 / np.interp(1 / mean_kw, mean_paces, paces))
