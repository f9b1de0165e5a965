"""From a trip's raw rows to its samples: bad cells blanked, repeats dropped, signals brought together."""

from collections import Counter

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.roads.geometry import distance_m
from waylore.telemetry.fixes import median, steps_m
from waylore.telemetry.trip import CHANNELS, Cause, TripRejected

RAW_CHANNELS = (*CHANNELS, "current_a", "voltage_v")
MOST_BAD_SHARE = 0.25
"""With more of a trip's cells out of range, the column is at fault, and its other cells cannot be trusted."""

_TIME, _LAT, _LON, _SPEED = range(4)
_POWER, _CURRENT, _VOLTAGE = map(RAW_CHANNELS.index, ("power_kw", "current_a", "voltage_v"))
_SAME_PLACE_M = 80.0
_SAME_FIX_S = 2.0
# Lowest and highest value, and the likely cause of many beyond them.
_RANGES = {
    "lat": (-90.0, 90.0, "Positions must be in degrees; are lat and lon swapped?"),
    "lon": (-180.0, 180.0, "Positions must be in degrees."),
    "speed_kph": (-50.0, 300.0, "Check the unit."),
    "temperature_c": (-70.0, 65.0, "Is it in Fahrenheit or Kelvin? A mapping file converts units."),
    "payload_kg": (-500.0, 100_000.0, "Check the unit."),
    "power_kw": (-2000.0, 2000.0, 'Is it in watts, not kW? A mapping file converts them with unit = "W".'),
    "energy_kwh": (-1e9, 1e9, "Check the unit."),
    "soc_percent": (0.0, 100.5, "Charge must be in percent."),
    "altitude_m": (-500.0, 20_000.0, "Check the unit."),
    "current_a": (-5000.0, 5000.0, "Is it in mA? A mapping file converts units."),
    "voltage_v": (0.0, 2000.0, "Is it in mV? A mapping file converts units."),
}
_LOW, _HIGH = np.array([(-np.inf, np.inf), *(_RANGES[name][:2] for name in RAW_CHANNELS[1:])]).T[:, :, None]
# How far a signal cannot leap away and straight back, and within how many seconds.
_LEAPS = {
    "speed_kph": (100.0, 12.0),
    "temperature_c": (15.0, 300.0),
    "payload_kg": (3000.0, 60.0),
    "energy_kwh": (5.0, 300.0),
    "soc_percent": (5.0, 300.0),
    "voltage_v": (100.0, 300.0),
}
_WILD_M, _WILD_MPS = 2000.0, 100.0
# A lone reading of these is a spike if it is this much above five times the trip's usual peaks.
_SPIKES = {"power_kw": 100.0, "current_a": 250.0}


def blank_out_of_range(rows: Floats) -> Floats:
    """Empties such cells, and the fixes at 0, 0 of a receiver that has none. Returns what they held."""
    is_wrong = (rows < _LOW) | (rows > _HIGH)
    wrong = np.where(is_wrong, rows, np.nan)
    rows[is_wrong] = np.nan
    rows[_LAT : _LON + 1, (rows[_LAT] == 0) & (rows[_LON] == 0)] = np.nan
    return wrong


def _judge_ranges(rows: Floats, wrong: Floats, lenient: frozenset[str], bad: Counter[str]) -> None:
    n_wrong = np.count_nonzero(wrong == wrong, axis=1)
    for channel in np.flatnonzero(n_wrong):
        name, n_right = RAW_CHANNELS[channel], np.isfinite(rows[channel]).sum()
        if n_wrong[channel] > max(MOST_BAD_SHARE * (n_wrong[channel] + n_right), n_right > 1):
            if name not in lenient:
                (low, high, cause), worst = (
                    _RANGES[name],
                    wrong[channel, np.nanargmax(np.abs(wrong[channel]))],
                )
                raise TripRejected(
                    f"{name} reaches {worst:,.6g}, outside {low:,g} to {high:,g}. {cause}", column=name
                )
            rows[channel] = np.nan
            bad[name] += int(n_right)
        bad[name] += int(n_wrong[channel])


def _spikes(name: str, time_s: Floats, values: Floats) -> Ints:
    """The readings that stand alone, far from both their neighbours."""
    if name in _SPIKES:
        size = np.pad(np.abs(values), 1)
        is_alone = size[1:-1] > 3 * np.minimum(size[:-2], size[2:])
        return np.flatnonzero(
            is_alone & (size[1:-1] > _SPIKES[name] + 5 * np.quantile(size[1:-1], 0.9, method="lower"))
        )
    before, after = np.append(values[2], values[:-1]), np.append(values[1:], values[-3])
    span_s = np.append(time_s[1:], time_s[-1]) - np.append(time_s[0], time_s[:-1])
    away = np.minimum(np.abs(values - before), np.abs(values - after))
    return np.flatnonzero((away > _LEAPS[name][0] + 3 * np.abs(after - before)) & (span_s < _LEAPS[name][1]))


def _blank_spikes(rows: Floats, has_values: list[bool], bad: Counter[str]) -> None:
    for name, least in (*_SPIKES.items(), *((name, leap[0]) for name, leap in _LEAPS.items())):
        if has_values[channel := RAW_CHANNELS.index(name)]:
            read = np.flatnonzero(np.isfinite(rows[channel]))
            if len(read) > 3 and np.ptp(values := rows[channel, read]) > least:
                spikes = read[_spikes(name, rows[_TIME, read], values)]
                rows[channel, spikes] = np.nan
                bad[name] += len(spikes)


def _blank_wild_fixes(rows: Floats, bad: Counter[str]) -> None:
    """A few lone fixes that no vehicle could reach in the time. Nearer strays are left to the matcher."""
    read = np.flatnonzero(np.isfinite(rows[_LAT]))
    time_s, lat, lon = rows[: _LON + 1, read]
    if len(read) < 4 or (step_m := steps_m(lat.copy(), lon.copy())).max() < _WILD_M:
        return
    is_jump = step_m > _WILD_M + _WILD_MPS * np.diff(time_s)
    wild = np.flatnonzero(np.append(~is_jump[1], is_jump) & np.append(is_jump, ~is_jump[-2]))
    if len(wild) <= max(1, 0.1 * len(read)):
        is_lat = np.abs(lat[wild] - median(lat)) > np.abs(lon[wild] - median(lon))
        bad.update(lat=int(is_lat.sum()), lon=int((~is_lat).sum()))
        rows[_LAT : _LON + 1, read[wild]] = np.nan


def _merge_instants(rows: Floats) -> Floats:
    """One sample per instant. Rows may repeat, complete each other, or share a second of a coarse clock."""
    is_first = np.append(True, rows[_TIME, 1:] > rows[_TIME, :-1])
    if is_first.all():
        return rows
    first = np.flatnonzero(is_first)
    # The mean of two products is not the product of the means.
    is_shared = ~(is_first & np.append(is_first[1:], True)) & np.isnan(rows[_POWER]) & (rows[_VOLTAGE] > 0)
    rows[_POWER, is_shared] = rows[_CURRENT, is_shared] * rows[_VOLTAGE, is_shared] / 1000
    low, high = np.fmin.reduceat(rows, first, axis=1), np.fmax.reduceat(rows, first, axis=1)
    differs = high > low
    clashes = differs.any(axis=0)
    if clashes.sum() > max(2, 0.02 * len(first)):
        apart_m = distance_m(low[_LAT], low[_LON], high[_LAT], high[_LON])[clashes]
        has_fixes = np.isfinite(low[_LAT]).any()
        has_coarse_clock = (low[_TIME] % 1 == 0).all() and (
            differs[[_LAT, _LON, _SPEED]].any() or not has_fixes
        )
        if not has_coarse_clock or (apart_m > _SAME_PLACE_M).mean() > 0.1:
            raise TripRejected(
                f"It clashes with itself: at {clashes.sum():,} of its times it has different samples. If the "
                "log holds several vehicles, give it a vehicle column; if its times are rounded, write them "
                "in full.",
                Cause.CLASH,
            )
    return np.where(differs, (low + high) / 2, low)


def pair_fixes(rows: Floats) -> None:
    """Where lat and lon come as signals of their own, each lat takes the lon that was sent with it."""
    has_lat, has_lon = np.isfinite(rows[_LAT : _LON + 1])
    if (has_lat == has_lon).all():
        return
    lone_lat, lone_lon = np.flatnonzero(has_lat & ~has_lon), np.flatnonzero(has_lon & ~has_lat)
    if len(lone_lon) and 2 * len(lone_lat) > has_lat.sum():
        lat_s, lon_s = rows[_TIME, lone_lat], rows[_TIME, lone_lon]
        nearest = np.searchsorted((lon_s[1:] + lon_s[:-1]) / 2, lat_s)
        is_paired = np.abs(lon_s[nearest] - lat_s) <= _SAME_FIX_S
        rows[_LON, lone_lat[is_paired]] = rows[_LON, lone_lon[nearest[is_paired]]]
    rows[_LAT : _LON + 1, np.isnan(rows[_LAT] + rows[_LON])] = np.nan


def _add_power(rows: Floats) -> None:
    """Voltage changes slowly, so it need not be read together with the current. At zero it was not read."""
    if len(read := np.flatnonzero(rows[_VOLTAGE] > 0)):
        power_kw = rows[_CURRENT] * np.interp(rows[_TIME], rows[_TIME, read], rows[_VOLTAGE, read]) / 1000
        is_usable = np.isnan(rows[_POWER]) & (rows[_VOLTAGE] != 0) & (np.abs(power_kw) <= _HIGH[_POWER])
        rows[_POWER, is_usable] = power_kw[is_usable]


def clean_samples(rows: Floats, wrong: Floats, lenient: frozenset[str], bad: Counter[str]) -> Floats:
    """The `CHANNELS` of these rows of `RAW_CHANNELS`, which are sorted by time and may be changed.

    `wrong` is what `blank_out_of_range` took from them. Dropped cells are added to `bad`. A column in
    `lenient` that is mostly wrong is emptied, and any other rejects the trip.
    """
    _judge_ranges(rows, wrong, lenient, bad)
    rows = _merge_instants(rows)
    has_values = (rows == rows).any(axis=1).tolist()
    _blank_spikes(rows, has_values, bad)
    _blank_wild_fixes(rows, bad)
    if has_values[_CURRENT]:
        _add_power(rows)
    return rows[: len(CHANNELS)]
