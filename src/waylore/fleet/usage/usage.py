"""Gathers the weather, and each vehicle's readings, from trips and charging reports."""

import copy
import json
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.charging.reports import ReportColumns
from waylore.energy.observation import CHARGING, STANDING, ObservationBatch
from waylore.fleet.usage.history import GAUGE, LOAD, N_COLUMNS, NO_HISTORY, History, stop_kinds
from waylore.fleet.usage.weather import Climate, Weather
from waylore.roads.network import Network

LONGEST_VISIT_S = 3 * 3600.0
"""A longer stop is parking, with the vehicle switched off."""
CHARGING_EFFICIENCY = 0.93
"""The share of what a station's meter counts that the battery can give back."""
_REPORTED_STEP_PERCENT = 1.0


class Usage:
    """Nothing here depends on the order of the trips. Reading is safe from many threads."""

    def __init__(self, network: Network) -> None:
        middle = (float(axis.mean()) for axis in (network.lat, network.lon, network.elevation_m))
        self.weather = Weather(Climate(*middle))
        self._logged: dict[str, History] = {}
        # Reports are read again by every process, so they stay out of the snapshot.
        self._reported: dict[str, History] = {}
        self._merged: dict[str, tuple[History, History, History]] = {}

    def history(self, vehicle_id: str) -> History:
        logged, reported = self._logged.get(vehicle_id, NO_HISTORY), self._reported.get(vehicle_id)
        if reported is None:
            return logged
        if (merged := self._merged.get(vehicle_id)) is None or merged[:2] != (logged, reported):
            merged = self._merged[vehicle_id] = logged, reported, logged.with_rows(reported.rows)
        return merged[2]

    def with_temperatures(self, batch: ObservationBatch) -> ObservationBatch:
        """Trips that have none get the climate's, which is also what requests will then assume."""
        usual_c = self.weather.usual_c(batch.start_s + batch.utc_offset_s)
        return batch._replace(
            temperature_c=np.where(np.isnan(batch.temperature_c), usual_c, batch.temperature_c)
        )

    def learn(self, batch: ObservationBatch) -> None:
        self.weather = self.weather.having_seen(batch.start_s + batch.utc_offset_s, batch.temperature_c)
        batch = self.with_temperatures(batch)
        pieces = [_loads(batch), *_span_readings(batch)]
        trips, rows = (np.concatenate(column) for column in zip(*pieces, strict=True))
        _extend(self._logged, batch.vehicle_ids, trips, rows)

    def learn_reports(
        self, vehicle_ids: Sequence[str], time_s: Floats, reports: ReportColumns, is_new: Bools
    ) -> None:
        used_wh = -1000 * CHARGING_EFFICIENCY * reports.energy_kwh
        fall_percent = reports.arrival_soc_percent - reports.departure_soc_percent
        rows = np.column_stack(
            np.broadcast_arrays(GAUGE, time_s, used_wh, fall_percent, _REPORTED_STEP_PERCENT)
        )
        chosen = np.flatnonzero(is_new & np.isfinite(used_wh + fall_percent))
        _extend(self._reported, vehicle_ids, chosen, rows[chosen])

    def copy(self) -> Self:
        other = copy.copy(self)
        other._logged, other._reported, other._merged = (
            self._logged.copy(),
            self._reported.copy(),
            self._merged.copy(),
        )
        return other

    def snapshot(self) -> dict[str, Array]:
        rows = [history.rows for history in self._logged.values()]
        return {
            "days": self.weather.table,
            "vehicles": np.frombuffer(json.dumps(list(self._logged)).encode(), dtype=np.uint8),
            "ends": np.cumsum([len(each) for each in rows], dtype=np.int64),
            "readings": np.concatenate([np.empty((0, N_COLUMNS)), *rows]),
        }

    def restore(self, arrays: Mapping[str, Array]) -> None:
        self.weather = Weather(self.weather.climate, arrays["days"])
        histories = map(History, np.split(arrays["readings"], arrays["ends"]))
        self._logged = dict(zip(json.loads(arrays["vehicles"].tobytes()), histories, strict=False))


def _extend(histories: dict[str, History], vehicle_ids: Sequence[str], sources: Ints, rows: Floats) -> None:
    """Row r is a reading of the vehicle `vehicle_ids[sources[r]]`."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(vehicle_ids))}
    owners = np.array([numbers[name] for name in vehicle_ids], dtype=np.int64)[sources]
    rows, ends = rows[np.argsort(owners)], np.cumsum(np.bincount(owners, minlength=len(numbers))).tolist()
    for name, first, last in zip(numbers, [0, *ends], ends, strict=False):
        if first < last:
            histories[name] = histories.get(name, NO_HISTORY).with_rows(rows[first:last])


def _readings(
    batch: ObservationBatch, chosen: Bools, kinds: Floats | int, *values: Floats
) -> tuple[Ints, Floats]:
    """The chosen trips, and a reading of each."""
    rows = np.column_stack([np.broadcast_to(kinds, len(chosen)), batch.start_s, *values])
    return np.flatnonzero(chosen), rows[chosen]


def _trip_sums(first: Ints, values: Floats, chosen: Bools) -> Floats:
    trips = np.repeat(np.arange(len(first) - 1), np.diff(first))
    return np.bincount(trips[chosen], values[chosen], len(first) - 1).astype(np.float64)


def _loads(batch: ObservationBatch) -> tuple[Ints, Floats]:
    metered_wh, gauge_percent = (
        np.abs(_trip_sums(batch.energy_start, values, np.isfinite(values))) for values in batch.energies[:2]
    )
    gauge_wh = 10 * batch.battery_kwh * gauge_percent
    tells = np.isfinite(batch.payload_kg) | (metered_wh + gauge_wh > 0)
    return _readings(batch, tells, LOAD, batch.payload_kg, metered_wh, gauge_wh)


def _span_readings(batch: ObservationBatch) -> list[tuple[Ints, Floats]]:
    """Per trip: its gauge beside its meter while it discharged, the same while it charged, and its stops."""
    spans, first = batch.spans, batch.span_start
    fall_percent, step_percent = (
        spans.from_percent - spans.to_percent,
        np.nan_to_num(batch.gauge_step_percent),
    )
    is_paired, is_charging = np.isfinite(spans.metered_wh + fall_percent), spans.kind == CHARGING
    readings = []
    for chosen in (is_paired & ~is_charging, is_paired & is_charging):
        used_wh, fall = _trip_sums(first, spans.metered_wh, chosen), _trip_sums(first, fall_percent, chosen)
        readings.append(_readings(batch, used_wh != 0, GAUGE, used_wh, fall, step_percent))
    gauge_wh = 10 * np.repeat(batch.battery_kwh, np.diff(first)) * fall_percent
    used_wh = np.where(np.isnan(spans.metered_wh), gauge_wh, spans.metered_wh)
    is_visit = (spans.kind == STANDING) & (spans.duration_s <= LONGEST_VISIT_S) & np.isfinite(used_wh)
    stop_wh, stop_s = _trip_sums(first, used_wh, is_visit), _trip_sums(first, spans.duration_s, is_visit)
    kinds = stop_kinds(batch.temperature_c)
    return [*readings, _readings(batch, stop_s > 0, kinds, stop_wh, stop_s, batch.temperature_c)]
