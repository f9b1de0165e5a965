"""Whether an electric vehicle could do the days of those whose logs have no energy."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from waylore.arrays import Floats
from waylore.energy.observation import STANDING, Observation
from waylore.energy.vehicle import Vehicle
from waylore.fleet.assumptions import Situation
from waylore.fleet.clock import time_text
from waylore.fleet.report.history import TripRow, read_observations, situation_on
from waylore.fleet.report.request import ReportRequest
from waylore.fleet.report.results import BatteryShare, Electrification, VehicleDays
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.usage.usage import LONGEST_VISIT_S

WANTED_SHARE = 0.95
MOST_TRIPS = 100_000
"""Of more, the latest days are taken."""

_CURVE_POINTS = 60


def _trip_wh(state: State, seen: Observation, situation: Situation) -> tuple[float, float]:
    """The mean and the deviation. Driving off the matched roads costs as much per metre as they do."""
    parts, spans = seen.parts, seen.spans
    route = state.router.predict(
        parts.edges, fractions=parts.fractions, starts=parts.starts, **situation.conditions.keywords()
    )
    scale = seen.driven_m / route.length_m
    standing_h = (
        spans.duration_s[(spans.kind == STANDING) & (spans.duration_s <= LONGEST_VISIT_S)].sum() / 3600
    )
    standing_w = situation.standing_w if standing_h else (0.0, 0.0)
    return (
        route.energy_wh + (scale - 1) * route.loss_wh + standing_w[0] * standing_h,
        math.hypot(scale * route.sd_wh, standing_w[1] * standing_h),
    )


def _share_fitting(days: Floats, battery_kwh: float) -> float:
    """`days` has rows of the battery that a day needs, and its deviation."""
    return float(ndtr((battery_kwh - days[:, 0]) / days[:, 1]).mean())


def _battery_needed_kwh(days: Floats) -> float:
    low, high = 0.0, float((days[:, 0] + 2 * days[:, 1]).max())
    while high - low > 0.01:
        middle = (low + high) / 2
        low, high = (middle, high) if _share_fitting(days, middle) < WANTED_SHARE else (low, middle)
    return math.ceil(10 * high) / 10


def _latest_days(rows: Sequence[TripRow], zone: str) -> Sequence[TripRow]:
    if len(rows) <= MOST_TRIPS:
        return rows
    cut_day = time_text(rows[-MOST_TRIPS - 1].start_s, zone)[:10]
    return list(
        itertools.dropwhile(lambda row: time_text(row.start_s, zone)[:10] == cut_day, rows[-MOST_TRIPS:])
    )


def try_electric(
    database: Database,
    state: State,
    rows: Sequence[TripRow],
    request: ReportRequest,
    kind: str,
    vehicle: Vehicle,
) -> Electrification | None:
    """`rows` are the listed trips by date, and `vehicle` is of the type named `kind`."""
    metered, zone = {row.vehicle for row in rows if row.energy_wh is not None}, state.header.timezone
    vehicle = replace(vehicle, battery_kwh=request.battery_kwh or vehicle.battery_kwh)
    electric, sums = state.assumptions.new_vehicle(vehicle), dict[str, dict[str, Floats]]()
    for row, blob in read_observations(
        database, _latest_days([r for r in rows if r.vehicle not in metered], zone)
    ):
        seen = Observation.from_bytes(blob, vehicle, row.vehicle)
        situation = situation_on(seen, state.assumptions, electric, request.payload_kg, request.temperature_c)
        own, day = sums.setdefault(row.vehicle, {}), time_text(row.start_s, zone)[:10]
        # A day's trips share their driver, their weather and our error, so their deviations add up.
        own[day] = own.get(day, 0.0) + np.array([*_trip_wh(state, seen, situation), seen.driven_m])
    if not sums:
        return None
    wh_per_kwh = 10 * (100 - request.reserve_percent)
    by_vehicle = {
        name: np.array(list(sums[name].values())) / [wh_per_kwh, wh_per_kwh, 1000] for name in sorted(sums)
    }
    days = np.vstack(list(by_vehicle.values()))
    needed_kwh = _battery_needed_kwh(days)
    sizes_kwh = (
        np.linspace(0, 1.25 * max(needed_kwh, vehicle.battery_kwh), _CURVE_POINTS + 1).round(2).tolist()
    )
    return Electrification(
        type=kind,
        battery_kwh=vehicle.battery_kwh,
        temperature_c=request.temperature_c,
        reserve_percent=request.reserve_percent,
        vehicle_days=len(days),
        share_fitting=round(_share_fitting(days, vehicle.battery_kwh), 4),
        battery_needed_kwh=needed_kwh,
        curve=[BatteryShare(size_kwh, round(_share_fitting(days, size_kwh), 4)) for size_kwh in sizes_kwh],
        vehicles=[
            VehicleDays(
                name,
                len(own),
                round(_share_fitting(own, vehicle.battery_kwh), 4),
                round(float(own[:, 2].max()), 1),
                _battery_needed_kwh(own),
            )
            for name, own in by_vehicle.items()
        ],
    )
