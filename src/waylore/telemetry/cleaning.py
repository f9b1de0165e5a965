"""From a trip's raw rows to a `Trip`: strays blanked, repeats dropped, absurd values refused."""

import numpy as np

from waylore.arrays import Floats
from waylore.roads.geometry import distance_m
from waylore.telemetry.trip import CHANNELS, ENERGY_CHANNELS, Trip, TripRejected

_TIME, _LAT, _LON, _SPEED = range(4)
_SAME_PLACE_M = 80.0
# Lowest and highest value, and the likely cause of one beyond them.
_RANGES = {
    "lat": (-90.0, 90.0, "Positions must be in degrees; are lat and lon swapped?"),
    "lon": (-180.0, 180.0, "Positions must be in degrees."),
    "speed_kph": (-50.0, 300.0, "Check the unit."),
    "temperature_c": (-70.0, 65.0, "Is it in Fahrenheit or Kelvin? A mapping file converts units."),
    "payload_kg": (-500.0, 100_000.0, "Check the unit."),
    "power_kw": (-2000.0, 2000.0, 'Is it in watts, not kW? A mapping file converts them with unit = "W".'),
    "energy_kwh": (-1e9, 1e9, "Check the unit."),
    "soc_percent": (0.0, 100.5, "Charge must be in percent."),
    "altitude_m": (-1e9, 1e9, "Check the unit."),
}


def _check_ranges(samples: Floats, needs_energy: bool) -> None:
    for name, values in zip(CHANNELS[1:], samples[1:], strict=True):
        low, high, cause = _RANGES[name]
        wrong = values[(values < low) | (values > high)]
        if len(wrong) == 0:
            continue
        if not needs_energy and name in (*ENERGY_CHANNELS, "speed_kph"):
            values[:] = np.nan
        elif np.isinf(wrong).any():
            raise TripRejected(f"{name} is not a number in {np.isinf(wrong).sum():,} of its rows.")
        else:
            worst = wrong[np.argmax(np.abs(wrong))]
            raise TripRejected(f"{name} reaches {worst:,.6g}, outside {low:,g} to {high:,g}. {cause}")


def _merge_instants(samples: Floats) -> Floats:
    """One sample per instant. Rows may repeat, complete each other, or share a second of a coarse clock."""
    is_first = np.diff(samples[_TIME], prepend=-np.inf) > 0
    if is_first.all():
        return samples
    first = np.flatnonzero(is_first)
    low, high = np.fmin.reduceat(samples, first, axis=1), np.fmax.reduceat(samples, first, axis=1)
    differs = high > low
    clashes = differs.any(axis=0)
    if clashes.sum() > max(2, 0.02 * len(first)):
        apart_m = distance_m(low[_LAT], low[_LON], high[_LAT], high[_LON])[clashes]
        has_coarse_clock = (low[_TIME] % 1 == 0).all() and differs[[_LAT, _LON, _SPEED]].any()
        if not has_coarse_clock or (apart_m > _SAME_PLACE_M).mean() > 0.1:
            raise TripRejected(
                f"It clashes with itself: at {clashes.sum():,} of its times it has different samples. If the "
                "log holds several vehicles, give it a vehicle column; if its times are rounded, write them "
                "in full."
            )
    return np.where(differs, (low + high) / 2, low)


def clean_trip(vehicle: str, label: str, samples: Floats, needs_energy: bool) -> Trip:
    """The trip in these rows of `CHANNELS`, which are sorted by time and may be changed."""
    if untimed := np.isnan(samples[_TIME]).sum():
        raise TripRejected(f"The time is missing or unreadable in {untimed:,} of its rows.")
    blank_missing_fixes(samples)
    _check_ranges(samples, needs_energy)
    trip = Trip(vehicle, label, *_merge_instants(samples))
    if np.isfinite(trip.lat).sum() < 2:
        raise TripRejected("It has fewer than two positions.")
    return trip


def blank_missing_fixes(samples: Floats) -> None:
    """A receiver without a fix writes 0, 0, or leaves a coordinate out."""
    lat, lon = samples[_LAT], samples[_LON]
    samples[_LAT : _LON + 1, ((lat == 0) & (lon == 0)) | np.isnan(lat) | np.isnan(lon)] = np.nan
