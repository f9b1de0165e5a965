"""What one trip showed, in columns. NaN marks what it did not show."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.kernels.compiled import kernel

DRIVING, STANDING, CHARGING = range(3)

_GAUGE_NOISE_PERCENT = 0.03
"""A gauge's variance per percent of fall, beside its rounding. It is far less than the gauge's drift over a
trip, which the next trips undo. Real hybrids are predicted 5% worse without it, and Leafs worse with more."""


class DrivenParts(NamedTuple):
    """Edges in driving order. Where a log has a gap, one need not meet the next."""

    edges: Ints
    starts: Floats
    fractions: Floats
    elapsed_s: Floats
    """When each was entered, counted from the trip's start."""
    energy_stretch: Ints
    """The index of the energy total that it belongs to. It runs 0, 0, 1, ... within each trip."""
    time_stretch: Ints
    """The same for the time totals. No such stretch straddles two of energy."""


class EnergyTotals(NamedTuple):
    """Per stretch, net battery energy without the change in kinetic energy.

    It is `energy_wh` plus `gauge_percent` of the battery, so that the battery's size can be settled later.
    """

    energy_wh: Floats
    gauge_percent: Floats
    sd_wh: Floats
    sd_percent: Floats

    def in_wh(self, battery_kwh: float | Floats) -> tuple[Floats, Floats]:
        """The totals, and the noise of their measurement."""
        wh_per_percent = 10 * battery_kwh
        sd_percent = np.sqrt(self.sd_percent**2 + _GAUGE_NOISE_PERCENT * np.abs(self.gauge_percent))
        return (
            self.energy_wh + self.gauge_percent * wh_per_percent,
            np.hypot(self.sd_wh, sd_percent * wh_per_percent),
        )


class TimeTotals(NamedTuple):
    duration_s: Floats


class Spans(NamedTuple):
    """The log cut into driving, long stops and charging, on and off the map, with raw readings of each."""

    kind: Ints
    """`DRIVING`, `STANDING` or `CHARGING`."""
    elapsed_s: Floats
    duration_s: Floats
    metered_wh: Floats
    """What left the battery, by power or a counter, and never by the gauge."""
    from_percent: Floats
    to_percent: Floats


_TABLES = (DrivenParts, EnergyTotals, TimeTotals, Spans)
_WIDTHS = np.array([len(table._fields) for table in _TABLES])
_INT_COLUMNS = ("edges", "energy_stretch", "time_stretch", "kind")
_SCALARS = (
    "start_s", "end_s", "utc_offset_s", "temperature_c", "payload_kg", "length_m", "matched_m",
    "off_road_m", "driven_m", "gauge_step_percent", "is_path_known",
)  # fmt: skip
_Table = TypeVar("_Table", DrivenParts, EnergyTotals, TimeTotals, Spans)


def _table(kind: type[_Table], words: Array) -> _Table:
    columns = zip(kind._fields, words, strict=True)
    return kind._make(row.astype(np.int64) if name in _INT_COLUMNS else row for name, row in columns)


def empty(kind: type[_Table]) -> _Table:
    return _table(kind, np.empty((len(kind._fields), 0)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Observation:
    """One trip. A long stop on its own has spans but no parts."""

    vehicle: Vehicle
    vehicle_id: str
    start_s: float
    end_s: float
    utc_offset_s: float
    temperature_c: float
    payload_kg: float
    length_m: float
    """The length of `edges`."""
    matched_m: float
    """The distance driven on the parts."""
    off_road_m: float
    driven_m: float
    """The whole distance, also off the map's roads and across gaps."""
    gauge_step_percent: float
    """The steps in which the gauge moves."""
    is_path_known: bool = True
    """If not, the parts only stand in for the roads driven, and tell of the vehicle alone."""
    parts: DrivenParts
    energies: EnergyTotals
    times: TimeTotals
    spans: Spans

    @property
    def departure(self) -> datetime:
        return datetime.fromtimestamp(self.start_s, timezone(timedelta(seconds=self.utc_offset_s)))

    @property
    def has_energy(self) -> bool:
        return bool(np.isfinite(self.energies.energy_wh).any())

    @property
    def energy_wh(self) -> float:
        """The sum of the totals, with the battery size of `vehicle`."""
        return float(np.nansum(self.energies.in_wh(self.vehicle.battery_kwh)[0]))

    @property
    def is_measured(self) -> Bools:
        """Per part, whether its energy is known."""
        return np.isfinite(self.energies.energy_wh)[self.parts.energy_stretch]

    @property
    def edges(self) -> Ints:
        """For `router.observe(seen.edges, **seen.keywords)`: those with energy, or all if none has any."""
        return self.parts.edges[self.is_measured | (not self.has_energy)]

    @property
    def keywords(self) -> dict[str, Any]:
        """The other arguments of `Router.observe`."""
        parts = DrivenParts._make(column[self.is_measured | (not self.has_energy)] for column in self.parts)
        laps, first = np.unique(parts.time_stretch, return_index=True)
        groups = parts.energy_stretch if self.has_energy else parts.time_stretch
        totals, stretch = np.unique(groups, return_inverse=True)
        duration_s = self.times.duration_s[laps]
        if len(laps) < len(stretch):
            duration_s = np.bincount(stretch[first], duration_s).astype(np.float64)
        keywords = {
            "duration_s": duration_s if np.isfinite(duration_s).all() else None,
            "fractions": parts.fractions,
            "starts": parts.starts,
            "stretch": stretch,
            "vehicle": self.vehicle,
            "vehicle_id": self.vehicle_id,
            "payload_kg": float(np.nan_to_num(self.payload_kg)),
            "temperature_c": None if np.isnan(self.temperature_c) else self.temperature_c,
            "departure": self.departure,
        }
        if self.has_energy:
            energy_wh, sd_wh = self.energies.in_wh(self.vehicle.battery_kwh)
            keywords |= {"energy_wh": energy_wh[totals], "extra_sd_wh": sd_wh[totals]}
        return keywords

    def to_bytes(self) -> bytes:
        """Little-endian doubles: the scalars, each table's length, and each column. Then a checksum."""
        tables = self.parts, self.energies, self.times, self.spans
        head = [*(getattr(self, name) for name in _SCALARS), *(len(table[0]) for table in tables)]
        data = np.concatenate(
            [head, *(column for table in tables for column in table)], dtype="<f8"
        ).tobytes()
        return data + zlib.crc32(data).to_bytes(8, "little")

    @classmethod
    def from_bytes(cls, data: bytes, vehicle: Vehicle, vehicle_id: str) -> Self:
        if not is_intact(data):
            raise InputError("A stored observation is damaged.")
        head, (parts, energies, times, spans), _ = _gathered([data])
        scalars: dict[str, Any] = dict(zip(_SCALARS, head[:, 0].tolist(), strict=True))
        return cls(
            vehicle=vehicle,
            vehicle_id=vehicle_id,
            **scalars | {"is_path_known": bool(scalars["is_path_known"])},
            parts=parts,
            energies=energies,
            times=times,
            spans=spans,
        )


def is_intact(data: bytes) -> bool:
    """Whether these are still the bytes that `Observation.to_bytes` gave."""
    return len(data) > 8 and zlib.crc32(memoryview(data)[:-8]) == int.from_bytes(data[-8:], "little")


@kernel
def _gather(data: Array, blob_start: Ints, n_scalars: int, widths: Ints) -> tuple[Floats, list[Floats], Ints]:
    """The blobs' scalars, each table's columns end to end, and the row at which each blob's begin."""
    n_blobs, n_head = len(blob_start) - 1, n_scalars + len(widths)
    scalars, starts = np.empty((n_scalars, n_blobs)), np.zeros((len(widths), n_blobs + 1), dtype=np.int64)
    for blob in range(n_blobs):
        head = data[blob_start[blob] : blob_start[blob] + 8 * n_head].view(np.float64)
        for scalar in range(n_scalars):
            scalars[scalar, blob] = head[scalar]
        for table in range(len(widths)):
            starts[table, blob + 1] = starts[table, blob] + int(head[n_scalars + table])
    tables = [np.empty((widths[table], starts[table, -1])) for table in range(len(widths))]
    for blob in range(n_blobs):
        words, word = data[blob_start[blob] : blob_start[blob + 1]].view(np.float64), n_head
        for table, columns in enumerate(tables):
            for column in range(widths[table]):
                for row in range(starts[table, blob], starts[table, blob + 1]):
                    columns[column, row] = words[word]
                    word += 1
    return scalars, tables, starts


def _gathered(blobs: Sequence[bytes]) -> tuple[Floats, list[Any], Ints]:
    data, blob_start = np.frombuffer(b"".join(blobs), np.uint8), np.cumsum([0, *map(len, blobs)])
    scalars, tables, starts = _gather(data, blob_start, len(_SCALARS), _WIDTHS)
    return scalars, list(map(_table, _TABLES, tables)), starts  # type: ignore[arg-type]


class ObservationBatch(NamedTuple):
    """Observations end to end. Trip t has the parts `part_start[t]:part_start[t + 1]`, and so on."""

    vehicles: Sequence[Vehicle]
    vehicle_ids: Sequence[str]
    start_s: Floats
    end_s: Floats
    utc_offset_s: Floats
    temperature_c: Floats
    payload_kg: Floats
    length_m: Floats
    matched_m: Floats
    off_road_m: Floats
    driven_m: Floats
    gauge_step_percent: Floats
    is_path_known: Bools
    parts: DrivenParts
    energies: EnergyTotals
    times: TimeTotals
    spans: Spans
    part_start: Ints
    energy_start: Ints
    time_start: Ints
    span_start: Ints

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> Self:
        vehicles, ids = [each.vehicle for each in observations], [each.vehicle_id for each in observations]
        return cls.from_bytes([each.to_bytes() for each in observations], vehicles, ids)

    @classmethod
    def from_bytes(cls, blobs: Sequence[bytes], vehicles: Sequence[Vehicle], ids: Sequence[str]) -> Self:
        """From intact blobs, without making an object for each."""
        scalars, tables, starts = _gathered(blobs)
        return cls._make([vehicles, ids, *scalars[:-1], scalars[-1] > 0, *tables, *starts])

    @property
    def battery_kwh(self) -> Floats:
        """Per trip, the battery size that its vehicle is set to."""
        return np.array([vehicle.battery_kwh for vehicle in self.vehicles])

    def energies_wh(self, battery_kwh: Floats | None = None) -> tuple[Floats, Floats]:
        """Per energy total, its value and noise, given each trip's usable battery size."""
        sizes_kwh = self.battery_kwh if battery_kwh is None else battery_kwh
        return self.energies.in_wh(np.repeat(sizes_kwh, np.diff(self.energy_start)))
