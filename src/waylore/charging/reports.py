"""What a driver reports of a charging stop, and what that says of the station."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from waylore.arrays import Bools, Floats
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


class ReportColumns(NamedTuple):
    """The fields of many reports, which a store replays together. NaN marks what one did not give."""

    station: Sequence[str]
    queue_s: Floats
    energy_kwh: Floats
    charge_s: Floats
    arrival_soc_percent: Floats
    power_kw: Floats
    departure_soc_percent: Floats

    @classmethod
    def of(cls, report: ChargeReport) -> Self:
        figures = [[getattr(report, name)] for name in cls._fields[1:]]
        return cls([report.station], *np.array(figures, dtype=np.float64))


def overfills(energy_kwh: Floats | float, battery_kwh: Floats | float) -> Bools:
    return np.asarray(energy_kwh > _METER_SLACK * battery_kwh)


def station_power_kw(reports: ReportColumns, vehicles: Sequence[Vehicle], rated_kw: Floats) -> Floats:
    """Per report, the power that the station could give, with the vehicle's own limits taken out.

    Where the vehicle held the charge back, the report tells only that the station gave at least that much.
    NaN means that it tells nothing new.
    """
    _, first, which = np.unique(list(map(id, vehicles)), return_index=True, return_inverse=True)
    distinct = [vehicles[index] for index in first]
    battery_kwh = np.array([vehicle.battery_kwh for vehicle in distinct])[which]
    # A pace is in hours per kWh. Each row has the battery's cells from the quickest to the slowest.
    own_paces = 1 / np.array([accepted_kw(vehicle) for vehicle in distinct])
    cells, paces = np.argsort(own_paces)[which], np.sort(own_paces)[which]
    span = np.maximum(np.nan_to_num(reports.energy_kwh) / battery_kwh, 1e-6)[:, None] * CELLS
    start = np.maximum(np.minimum(reports.arrival_soc_percent[:, None] / 100 * CELLS, CELLS - span), 0.0)
    shares = np.maximum(np.minimum(cells + 1, start + span) - np.maximum(cells, start), 0.0)
    shares[np.isnan(reports.arrival_soc_percent)] = np.arange(CELLS) == 0
    shares /= shares.sum(axis=1, keepdims=True)
    # With the station bounding the k quickest cells, the mean pace is linear in the station's. Solving for
    # that gives too slow a pace for every k but the true one.
    bound, own = np.cumsum(shares, axis=1), np.cumsum(shares * paces, axis=1)
    mean_kw = np.fmax(reports.power_kw, 3600 * reports.energy_kwh / reports.charge_s)
    with np.errstate(divide="ignore", invalid="ignore"):
        pace = np.where(bound > 0, (1 / mean_kw[:, None] - own[:, -1:] + own) / bound, np.inf).min(axis=1)
        is_held_back = 1 / mean_kw <= _VEHICLE_BOUND * own[:, -1]
        at_least_kw = np.where(mean_kw > rated_kw, mean_kw, np.nan)
        power_kw = np.where(is_held_back, at_least_kw, np.maximum(1 / pace, MIN_POWER_KW))
    return np.where(overfills(reports.energy_kwh, battery_kwh), np.nan, power_kw)
