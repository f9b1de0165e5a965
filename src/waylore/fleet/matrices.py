"""Matrices from a store."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from waylore.arrays import Floats
from waylore.errors import InputError
from waylore.fleet.assumptions import Assumed, Situation
from waylore.fleet.state import State
from waylore.routing.costing import Costing
from waylore.routing.matrix import locate_ends, route_matrix
from waylore.routing.matrix_deviation import deviations_wh
from waylore.routing.request import CostOptions, Point


@dataclass(frozen=True, eq=False)
class MatrixResult:
    """A row for each origin and a column for each destination. Without a route: infinite, or null in JSON."""

    duration_s: Floats
    length_m: Floats
    energy_wh: Floats
    sd_wh: Floats
    """How far one trip's energy may stray from `energy_wh`."""
    assumed: Assumed


def answer_matrix(
    state: State, origins: Sequence[Point], destinations: Sequence[Point], options: CostOptions
) -> MatrixResult:
    for name, points in (("origins", origins), ("destinations", destinations)):
        if isinstance(points, str) or not hasattr(points, "__len__") or not all(map(_is_pair, points)):
            raise InputError(f"{name} must be a list of (lat, lon) pairs.")
    costing, situation = matrix_costing(state, options)
    ends = locate_ends(state.router.locator, costing, origins, destinations)
    matrix = route_matrix(costing, *ends)
    sd_wh = deviations_wh(costing, *ends, matrix)
    return MatrixResult(matrix.duration_s, matrix.length_m, matrix.energy_wh, sd_wh, situation.assumed)


def matrix_costing(state: State, options: CostOptions) -> tuple[Costing, Situation]:
    departure = options.departure or _about_now(state)
    situation = state.assumptions.situation(
        options.vehicle, options.payload_kg, options.temperature_c, departure
    )
    return state.router.costing(situation.conditions, options), situation


def _is_pair(point: object) -> bool:
    return isinstance(point, tuple | list | np.ndarray) and len(point) == 2


def _about_now(state: State) -> datetime:
    """The same all through a minute, so that requests share a metric, unless the traffic changes in it."""
    now_s, traffic = time.time(), state.router.traffic
    changes_s = np.append(traffic.start_s, traffic.end_s) + 0.001
    return datetime.fromtimestamp(changes_s[changes_s <= now_s + 0.001].max(initial=now_s // 60 * 60), UTC)
