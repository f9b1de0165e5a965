"""The temperature to expect at a moment, from the map's climate and the temperatures in logs.

A day's departure from the climate is a Gaussian process: a seasonal part, which comes back each year, plus
spells of weather, which last some days. Only sums per day are kept, so the order of trips does not matter.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from waylore.arrays import Floats
from waylore.fleet.usage.estimate import DAY_S, YEAR_DAYS, Estimate

_LAPSE_C_PER_M = 0.0055
_COLDEST_DAY, _WARMEST_HOUR = 20, 15
_SPELL_SD_C, _SPELL_DAYS = 3.5, 4.0
_SEASON_WIDTH = 0.6
"""Of the periodic kernel. Days a month apart correlate by 0.7, and two months apart by 0.25."""
_DAILY_SWING_C, _TRIP_SD_C = 3.0, 2.5
"""Priors for the afternoon's lead over the day's mean, and for one trip's own departure from it."""
_PRIOR_TRIPS = 4.0
_DAYS_USED, _DAYS_CACHED = 48, 4096


class Climate(NamedTuple):
    """Rough normals by place and height. They know little of seas and continents, hence the wide `sd_c`."""

    lat: float
    lon: float
    height_m: float

    def mean_c(self, day: Floats) -> Floats:
        """`day` counts from 1970."""
        yearly_c = 27 - 0.0065 * self.lat**2 - _LAPSE_C_PER_M * self.height_m
        swing_c = self.lat * (0.23 if self.lat > 0 else 0.15)
        if self.lat > 0 and (self.lon > 30 or -115 < self.lon < -50):  # Far downwind of the western coasts.
            swing_c += 0.1 * min(self.lat, 45)
        mean_c: Floats = yearly_c - swing_c * np.cos(2 * np.pi * (day - _COLDEST_DAY) / YEAR_DAYS)
        return mean_c

    @property
    def sd_c(self) -> float:
        return 2 + 0.07 * abs(self.lat)


class Weather:
    """Times are seconds since 1970 on the map's own clock."""

    def __init__(self, climate: Climate, table: Floats | None = None) -> None:
        self.climate = climate
        self.table = np.empty((0, 7)) if table is None else table
        """Per day: its number, its trips, and their sums of a, h, a a, h h and a h, where a is the
        departure from the climate and h the cosine of the hour."""
        self._outlooks: dict[int, tuple[float, float, float]] = {}

    def usual_c(self, local_s: Floats) -> Floats:
        """By the climate alone."""
        return self.climate.mean_c(local_s // DAY_S) + _DAILY_SWING_C * _hour_cosine(local_s)

    def having_seen(self, local_s: Floats, temperature_c: Floats) -> Self:
        known = np.isfinite(temperature_c)
        if not known.any():
            return self
        day, hour = local_s[known] // DAY_S, _hour_cosine(local_s[known])
        anomaly = temperature_c[known] - self.climate.mean_c(day)
        terms = np.column_stack([np.ones_like(day), anomaly, hour, anomaly**2, hour**2, anomaly * hour])
        days = np.union1d(self.table[:, 0], day)
        table = np.zeros((len(days), 7))
        table[np.searchsorted(days, self.table[:, 0])] = self.table
        table[:, 0] = days
        np.add.at(table[:, 1:], np.searchsorted(days, day), terms)
        return type(self)(self.climate, table)

    def temperature_c(self, local_s: float) -> Estimate:
        day = int(local_s // DAY_S)
        if (outlook := self._outlooks.get(day)) is None:
            if len(self._outlooks) >= _DAYS_CACHED:
                self._outlooks.clear()
            outlook = self._outlooks[day] = self._outlook(day)
        mean_c, swing_c, sd_c = outlook
        return Estimate(
            mean_c + swing_c * math.cos(2 * math.pi * (local_s / DAY_S - _WARMEST_HOUR / 24)), sd_c
        )

    def _outlook(self, day: int) -> tuple[float, float, float]:
        """The day's mean, its afternoon's lead over that, and the deviation for one trip."""
        usual_c = float(self.climate.mean_c(np.array([day]))[0])
        if not len(self.table):
            return usual_c, _DAILY_SWING_C, math.hypot(self.climate.sd_c, _SPELL_SD_C, _TRIP_SD_C)
        days, n, a, h, aa, hh, ah = self.table.T
        aa, hh, ah = (aa - a * a / n).sum(), (hh - h * h / n).sum(), (ah - a * h / n).sum()
        swing_c = (ah + _DAILY_SWING_C) / (hh + 1)
        squares_c2 = aa - 2 * swing_c * ah + swing_c**2 * hh
        trip_c2 = (squares_c2 + _PRIOR_TRIPS * _TRIP_SD_C**2) / ((n - 1).sum() + _PRIOR_TRIPS)

        season, spell = _correlations(days - day)
        near = np.argsort(season + spell, kind="stable")[-_DAYS_USED:]
        anomaly_c = (a - swing_c * h)[near] / n[near]
        # Where the climate is far off, the trips must be able to overrule it.
        season_c2 = max(self.climate.sd_c**2, float(np.mean(season[near] * anomaly_c)) ** 2)
        shared = season_c2 * season[near] + _SPELL_SD_C**2 * spell[near]
        season, spell = _correlations(days[near, None] - days[near])
        weights = np.linalg.solve(
            season_c2 * season + _SPELL_SD_C**2 * spell + np.diag(trip_c2 / n[near]), shared
        )
        variance = season_c2 + _SPELL_SD_C**2 - weights @ shared + trip_c2
        return usual_c + float(weights @ anomaly_c), float(swing_c), math.sqrt(variance)


def _hour_cosine(local_s: Floats) -> Floats:
    cosine: Floats = np.cos(2 * np.pi * (local_s / DAY_S - _WARMEST_HOUR / 24))
    return cosine


def _correlations(days_apart: Floats) -> tuple[Floats, Floats]:
    season = np.exp(-2 * (np.sin(np.pi * days_apart / YEAR_DAYS) / _SEASON_WIDTH) ** 2)
    return season, np.exp(-np.abs(days_apart) / _SPELL_DAYS)
