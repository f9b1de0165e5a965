"""One trip's samples, in standard units."""

import math
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple, Self

import numpy as np

from waylore.arrays import Array, Floats
from waylore.errors import InputError
from waylore.telemetry.fixes import track_m

DEFAULT_VEHICLE = "default"
ENERGY_CHANNELS = ("power_kw", "energy_kwh", "soc_percent")
CHANNELS = (
    "time_s", "lat", "lon", "speed_kph", "temperature_c", "payload_kg", *ENERGY_CHANNELS, "altitude_m"
)  # fmt: skip
"""Stores hold samples in this order, so a new channel goes at the end."""
ROUNDING = np.array([0.0015, 1.1e-5, 1.1e-5, 0.06, 0.06, 0.6, 0.006, 0.0006, 0.006, 0.6])
"""How far two exports of one sample may differ, per channel."""

_FIRST_FORMAT, _FORMAT = b"WLT1", b"WLT2"
_HEAD = struct.Struct("<HBd")  # A bit for each channel that is present, the role, and `summary_m`.


class Cause(StrEnum):
    """Why some driving was not learned, in few enough words to count by."""

    OUTSIDE_MAP = "outside the map"
    OFF_ROAD = "off the map's roads"
    GAP = "gaps in the log"
    NO_MOVEMENT = "no movement"
    BAD_VALUES = "absurd values"
    FUTURE = "dated in the future"
    CLASH = "other samples for the same time"
    WRONG_SIGN = "energy of the opposite sign"
    TOO_MUCH = "far too much energy"
    TOO_LITTLE = "next to no energy"
    LIMIT = "past a limit"
    BAD_NAME = "a name that cannot be stored"


class TripRejected(InputError):
    """One trip cannot be used. The message is the reason."""

    def __init__(self, reason: str, cause: Cause = Cause.BAD_VALUES, column: str | None = None) -> None:
        super().__init__(reason)
        self.cause, self.column = cause, column


class RejectedTrip(NamedTuple):
    """A trip that was left out, and why."""

    vehicle: str
    label: str
    reason: str
    cause: Cause = Cause.BAD_VALUES
    length_m: float = 0.0
    column: str | None = None
    """The one that is out of range, if that is the reason."""


class Role(IntEnum):
    """What a run of samples stands for. Stores hold these numbers."""

    DRIVE = 0
    STOP = 1
    """A long stop between two drives."""
    WAITING = 2
    """Battery samples whose positions have not arrived."""
    ENERGY_ONLY = 3
    """A drive whose times were learned before its battery samples arrived."""
    MORE_ENERGY = 4
    """The start or the end of a stored drive, whose battery samples came later than the rest."""


@dataclass(frozen=True, eq=False)
class Trip:
    """Samples in the order of time. NaN marks a value that the log does not give."""

    vehicle: str
    label: str
    time_s: Floats
    """Unix time in whole milliseconds, strictly rising."""
    lat: Floats
    lon: Floats
    speed_kph: Floats
    temperature_c: Floats
    payload_kg: Floats
    power_kw: Floats
    """Positive when the battery drains."""
    energy_kwh: Floats
    """A running total of what left the battery."""
    soc_percent: Floats
    altitude_m: Floats = field(default_factory=lambda: np.empty(0))
    role: Role = Role.DRIVE
    summary_m: float = math.nan
    """The distance driven, where the log gives only that and the trip's two ends."""

    def __post_init__(self) -> None:
        if len(self.altitude_m) != len(self.time_s):
            object.__setattr__(self, "altitude_m", np.full(len(self.time_s), np.nan))

    @classmethod
    def of(
        cls,
        vehicle: str,
        label: str,
        samples: Iterable[Floats],
        role: Role = Role.DRIVE,
        summary_m: float = math.nan,
    ) -> Self:
        """From one row for each of `CHANNELS`."""
        return cls(vehicle, label, *samples, role, summary_m)  # type: ignore[arg-type, call-arg, unused-ignore]

    @property
    def samples(self) -> Floats:
        """One row for each of `CHANNELS`."""
        return np.array([getattr(self, name) for name in CHANNELS])

    def with_samples(self, samples: Iterable[Floats]) -> Self:
        return self.of(self.vehicle, self.label, samples, self.role, self.summary_m)

    @property
    def start_s(self) -> float:
        return float(self.time_s[0])

    @property
    def end_s(self) -> float:
        return float(self.time_s[-1])

    @property
    def length_m(self) -> float:
        """By its track or its summary, without a map."""
        return self.summary_m if self.is_summary else float(track_m(self.time_s, self.lat, self.lon)[-1])

    @property
    def has_energy(self) -> bool:
        return any(np.isfinite(getattr(self, name)).any() for name in ENERGY_CHANNELS)

    @property
    def is_summary(self) -> bool:
        return not math.isnan(self.summary_m)

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Array) -> Self:
        return self.with_samples([getattr(self, name)[rows] for name in CHANNELS])

    def without(self, *channels: str) -> Self:
        return self.with_samples(
            [np.full(len(self), np.nan) if n in channels else getattr(self, n) for n in CHANNELS]
        )

    def between(self, start_s: float, end_s: float) -> Self:
        """The samples from `start_s` to `end_s`, both included."""
        return self[np.searchsorted(self.time_s, start_s) : np.searchsorted(self.time_s, end_s, side="right")]

    def same_samples(self, other: "Trip") -> bool:
        """Whether both hold the same samples, as far as the rounding of an export lets one tell."""
        return len(self) == len(other) and bool(
            np.isclose(self.samples.T, other.samples.T, rtol=0, atol=ROUNDING, equal_nan=True).all()
        )

    def to_bytes(self) -> bytes:
        """The samples without loss: a format mark, then a head and little-endian doubles, deflated."""
        samples = self.samples
        is_present = ~np.isnan(samples).all(axis=1)
        head = _HEAD.pack(int(is_present @ 2 ** np.arange(len(CHANNELS))), self.role, self.summary_m)
        return _FORMAT + zlib.compress(head + samples[is_present].astype("<f8").tobytes(), level=1)

    @classmethod
    def from_bytes(cls, vehicle: str, label: str, data: bytes) -> Self:
        """The trip whose `to_bytes` gave `data`."""
        try:
            mark, body = data[:4], zlib.decompress(data[4:])
            if mark == _FIRST_FORMAT:
                body = _HEAD.pack(2**9 - 1, Role.DRIVE, math.nan) + body
            elif mark != _FORMAT:
                raise ValueError("unknown format")
            present, role, summary_m = _HEAD.unpack_from(body)
            rows = [row for row in range(len(CHANNELS)) if present >> row & 1]
            values = np.frombuffer(body, "<f8", offset=_HEAD.size).reshape(len(rows), -1)
            samples = np.full((len(CHANNELS), values.shape[1]), np.nan)
            samples[rows] = values
            return cls.of(vehicle, label, samples, Role(role), summary_m)
        except (zlib.error, struct.error, ValueError) as error:
            raise InputError(f"The samples of trip {label!r} of {vehicle!r} are damaged: {error}.") from None

    def __repr__(self) -> str:
        return f"Trip({self.vehicle!r}, {self.label!r}, {len(self):,} samples)"
