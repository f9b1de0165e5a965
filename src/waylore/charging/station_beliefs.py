"""What is known about each station's queue and power."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.gamma_exponential import GammaExponential
from waylore.charging.reports import ChargeReport, ReportColumns, overfills, station_power_kw
from waylore.charging.stations import MAX_STATIONS, Station
from waylore.draws import AT_MEAN, Draw
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError

UNKNOWN_POWER_KW = 11.0
"""Assumed where no rating is given: the usual kerbside post."""
PRIOR_QUEUE_S = 180.0
_VAGUE_SHAPE, _RATED_SHAPE = 3.0, 13.0
# The time per kWh at a stop is a Gamma variable of this shape, which is the mean of as many exponential
# ones. It strays by a fifth, and one report outweighs the rating two to one.
_REPORT_SHAPE = 25
_OTHER_KEY = 0x5DEECE66D  # Keeps the draws of power apart from those of the queue.


@dataclass(frozen=True)
class StationEstimate:
    station: Station
    queue_s: float
    power_kw: float
    """What it gives to a vehicle that could take more."""
    reports: int


class StationBeliefs:
    """Gamma beliefs on the rate at which queues end, and on the power. Reports may come in any order."""

    def __init__(self, stations: Sequence[Station]) -> None:
        if len(stations) > MAX_STATIONS:
            raise InputError(f"There are {len(stations):,} stations, and the limit is {MAX_STATIONS:,}.")
        self._stations, self._index = stations, dict[str, int]()
        for index, station in enumerate(stations):
            if not isinstance(station, Station):
                raise InputError(
                    f"stations must hold Station objects, as from read_stations, not {station!r}."
                )
            if self._index.setdefault(station.id, index) != index:
                raise InputError(f"Two stations have the id {station.id!r}; give each its own.")
        # A belief needs an item, so there is one more than there are stations.
        rated_kw = np.array([*(station.power_kw or np.nan for station in stations), np.nan])
        self._rated_kw = np.nan_to_num(rated_kw, nan=UNKNOWN_POWER_KW)
        self._ceiling_kw = np.nan_to_num(rated_kw, nan=np.inf)
        shape = np.where(np.isnan(rated_kw), _VAGUE_SHAPE, _RATED_SHAPE)
        self._queue_s = GammaExponential(len(rated_kw), _VAGUE_SHAPE, (_VAGUE_SHAPE - 1) * PRIOR_QUEUE_S)
        self._hours_per_kwh = GammaExponential(len(rated_kw), shape, (shape - 1) / self._rated_kw)
        self._reports = np.zeros(len(rated_kw), dtype=np.int64)

    def copy(self) -> "StationBeliefs":
        twin = copy.copy(self)
        learned = self._queue_s, self._hours_per_kwh, self._reports
        twin._queue_s, twin._hours_per_kwh, twin._reports = copy.deepcopy(learned)
        return twin

    def learn(self, report: ChargeReport, vehicle: Vehicle) -> None:
        if report.station not in self._index:
            raise InputError(
                f"No station has the id {report.station!r}. Use the id that a plan's stop gives."
            )
        if overfills(report.energy_kwh or 0.0, vehicle.battery_kwh):
            raise InputError(
                f"energy_kwh is {report.energy_kwh:g}, but the battery holds {vehicle.battery_kwh:g} kWh. "
                "Check the unit and the vehicle."
            )
        self.learn_all(ReportColumns.of(report), [vehicle])

    def learn_all(self, reports: ReportColumns, vehicles: Sequence[Vehicle]) -> None:
        """Those of stations that have left the list count for the spare item."""
        index = np.array([self._index.get(name, len(self._stations)) for name in reports.station])
        power_kw = station_power_kw(reports, vehicles, self._rated_kw[index])
        has_queue, has_power = np.isfinite(reports.queue_s), np.isfinite(power_kw)
        self._queue_s.update(index[has_queue], reports.queue_s[has_queue])
        self._hours_per_kwh.update(
            index[has_power].repeat(_REPORT_SHAPE), (1 / power_kw[has_power]).repeat(_REPORT_SHAPE)
        )
        np.add.at(self._reports, index, 1)

    def read(self, draw: Draw = AT_MEAN) -> tuple[Floats, Floats]:
        """Each station's queue in seconds, and its power in kW."""
        power_kw = 1 / self._hours_per_kwh.costs(draw._replace(key=draw.key ^ _OTHER_KEY))
        # No detour is worth the hope that a station beats its own rating.
        power_kw = np.minimum(power_kw, np.maximum(self._ceiling_kw, 1 / self._hours_per_kwh.mean))
        return self._queue_s.costs(draw)[:-1], power_kw[:-1]

    def estimates(self) -> list[StationEstimate]:
        columns = [column.tolist() for column in (*self.read(), self._reports[:-1])]
        return [StationEstimate(*row) for row in zip(self._stations, *columns, strict=True)]
