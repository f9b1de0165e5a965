"""One trip's samples, in standard units."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from waylore.arrays import Array, Floats
from waylore.errors import InputError

DEFAULT_VEHICLE = "default"
ENERGY_CHANNELS = ("power_kw", "energy_kwh", "soc_percent")
CHANNELS = ("time_s", "lat", "lon", "speed_kph", "temperature_c", "payload_kg", *ENERGY_CHANNELS)
"""Stores hold samples in this order. Another order or set needs a new `_FORMAT`, beside the old one."""

_FORMAT = b"WLT1"
# How far two exports of one sample may differ by rounding, per channel.
_ROUNDING = np.array([0.0015, 1.1e-5, 1.1e-5, 0.06, 0.06, 0.6, 0.006, 0.0006, 0.006])


class TripRejected(InputError):
    """One trip cannot be used. The message is the reason."""


class RejectedTrip(NamedTuple):
    """A trip that was left out, and why."""

    vehicle: str
    label: str
    reason: str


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

    @property
    def samples(self) -> Floats:
        """One row for each of `CHANNELS`."""
        return np.stack([getattr(self, name) for name in CHANNELS])

    @property
    def start_s(self) -> float:
        return float(self.time_s[0])

    @property
    def end_s(self) -> float:
        return float(self.time_s[-1])

    @property
    def has_energy(self) -> bool:
        return any(np.isfinite(getattr(self, name)).any() for name in ENERGY_CHANNELS)

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.vehicle, self.label, *(getattr(self, name)[rows] for name in CHANNELS))

    def between(self, start_s: float, end_s: float) -> Self:
        """The samples from `start_s` to `end_s`, both included."""
        return self[np.searchsorted(self.time_s, start_s) : np.searchsorted(self.time_s, end_s, side="right")]

    def same_samples(self, other: "Trip") -> bool:
        """Whether both hold the same samples, as far as the rounding of an export lets one tell."""
        return len(self) == len(other) and bool(
            np.isclose(self.samples.T, other.samples.T, rtol=0, atol=_ROUNDING, equal_nan=True).all()
        )

    def to_bytes(self) -> bytes:
        """The samples without loss: a format mark, then each channel's little-endian doubles, deflated."""
        return _FORMAT + zlib.compress(self.samples.astype("<f8").tobytes(), level=1)

    @classmethod
    def from_bytes(cls, vehicle: str, label: str, data: bytes) -> Self:
        """The trip whose `to_bytes` gave `data`."""
        try:
            if data[: len(_FORMAT)] != _FORMAT:
                raise ValueError("unknown format")
            values = np.frombuffer(zlib.decompress(data[len(_FORMAT) :]), dtype="<f8")
            return cls(vehicle, label, *values.astype(np.float64).reshape(len(CHANNELS), -1))
        except (zlib.error, ValueError) as error:
            raise InputError(f"The samples of trip {label!r} of {vehicle!r} are damaged: {error}.") from None

    def __repr__(self) -> str:
        return f"Trip({self.vehicle!r}, {self.label!r}, {len(self):,} samples)"
