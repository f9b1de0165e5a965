"""One vehicle's latest readings of each kind, and what they say.

Keeping the latest by date bounds the memory, follows a vehicle that changes, and does not depend on the order
in which readings arrive.
"""

import math
from functools import cached_property
from typing import Self

import numpy as np

from waylore.arrays import Floats
from waylore.fleet.usage.battery_size import GaugeFit, fit_gauge
from waylore.fleet.usage.estimate import Estimate, recency
from waylore.fleet.usage.standing import StopSums

LOAD, GAUGE, STOP = range(3)
"""A reading is its kind, its time, and three values:

- `LOAD`: a trip's payload in kg or NaN, its metered Wh, and the Wh that only its gauge showed.
- `GAUGE`: metered Wh, the gauge's fall meanwhile, and the gauge's step.
- `STOP` and up: the Wh and seconds of a trip's stops, and the temperature. Each band of temperature is a kind
  of its own, so that a summer does not push out the winter before.
"""
N_COLUMNS = 5
_BANDS_C = np.array([-5.0, 5.0, 15.0, 25.0])
_KEPT = np.array([64, 128, *[24] * (len(_BANDS_C) + 1)])
_MOST_ROWS = 2 * int(_KEPT.sum())
_LOAD_SD_SHARE = 0.5
"""How much loads differ, until trips tell."""


def stop_kinds(temperature_c: Floats) -> Floats:
    return STOP + np.searchsorted(_BANDS_C, temperature_c).astype(np.float64)


class History:
    """Never changes, so copies of a fleet's state share it, with what has been worked out from it."""

    def __init__(self, rows: Floats) -> None:
        self._rows = rows

    def with_rows(self, rows: Floats) -> Self:
        joined = type(self)(np.concatenate([self._rows, rows]))
        return joined if len(joined._rows) < _MOST_ROWS else type(self)(joined.rows)

    def without_meter(self) -> Self:
        """For a vehicle whose meter is not to be trusted."""
        return type(self)(self.rows[self.rows[:, 0] == LOAD])

    @cached_property
    def rows(self) -> Floats:
        rows = self._rows[np.lexsort(self._rows.T[::-1])]
        kinds = rows[:, 0].astype(np.int64)
        later = np.searchsorted(kinds, kinds, side="right") - np.arange(len(rows))
        kept: Floats = rows[later <= _KEPT[kinds]]
        return kept

    def _columns(self, kind: int) -> Floats:
        kinds = self.rows[:, 0]
        columns: Floats = self.rows[kinds >= STOP if kind == STOP else kinds == kind, 1:].T
        return columns

    @cached_property
    def payload_kg(self) -> Estimate | None:
        """For its next trip. Where logs give none, the vehicle's learned energy includes its loads."""
        time_s, payload_kg, *_ = self._columns(LOAD)
        known = np.isfinite(payload_kg)
        if not known.any():
            return Estimate(0.0, 0.0) if len(time_s) else None
        weights, payload_kg = recency(time_s[known]), payload_kg[known]
        mean_kg = float(np.average(payload_kg, weights=weights))
        n = float(weights.sum() ** 2 / (weights @ weights))
        spread_kg2 = float(np.average((payload_kg - mean_kg) ** 2, weights=weights))
        prior_kg2 = (_LOAD_SD_SHARE * mean_kg) ** 2 / n
        return Estimate(mean_kg, math.sqrt((spread_kg2 + prior_kg2 / n) * (1 + 1 / n)))

    @cached_property
    def gauge_share(self) -> float:
        """How much of its recent energy was read off the gauge, for want of a meter."""
        time_s, _, metered_wh, gauge_wh = self._columns(LOAD)
        if not gauge_wh.any():
            return 0.0
        return float(recency(time_s) @ gauge_wh / (recency(time_s) @ (gauge_wh + metered_wh)))

    @cached_property
    def gauge(self) -> GaugeFit | None:
        return fit_gauge(*self._columns(GAUGE))

    @cached_property
    def stops(self) -> StopSums:
        return StopSums.of(*self._columns(STOP)[1:])


NO_HISTORY = History(np.empty((0, N_COLUMNS)))
