"""The energy, charge and time of logged trips, from their paths, stops and conditions alone."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from waylore.energy.observation import CHARGING, DRIVING, STANDING
from waylore.fleet.account import rejection_of
from waylore.fleet.clock import time_text
from waylore.fleet.logs import read_drives
from waylore.fleet.results import Prediction, PredictResult, Rejection
from waylore.fleet.state import State
from waylore.fleet.usage.usage import LONGEST_VISIT_S
from waylore.routing.route import INTERVAL_SCORE
from waylore.telemetry.reading import LogOptions
from waylore.telemetry.trip import RejectedTrip, Trip, TripRejected

if TYPE_CHECKING:
    from waylore.telemetry.itinerary import TripPath


def predict_logs(state: State, files: Sequence[Path], options: LogOptions) -> PredictResult:
    predictions, rejections = [], []
    for file, item in read_drives(files, replace(options, time_zone=state.header.timezone)):
        if isinstance(item, RejectedTrip):
            rejections.append(rejection_of(file, item))
            continue
        try:
            predictions.append(_predict(state, item))
        except TripRejected as error:
            rejections.append(Rejection(file, item.vehicle, item.label, str(error), str(error.cause)))
    return PredictResult(predictions, rejections, *_error_and_coverage(predictions))


def _predict(state: State, trip: Trip) -> Prediction:
    known = state.assumptions.vehicle(trip.vehicle)
    path = state.matcher.itinerary(trip, known.vehicle)
    logged = (path.keywords[name] for name in ("payload_kg", "temperature_c", "departure"))
    situation = state.assumptions.situation_of(known, *logged)
    keywords: dict[str, Any] = {**path.keywords, **situation.conditions.keywords()}
    route = state.router.predict(path.edges, **keywords)
    driving = path.forecast(route)

    standing_w, (standing_s, parked_wh) = situation.standing_w, _stops(path)
    energy_wh = driving.energy_wh + standing_w.mean * standing_s / 3600
    standing_wh = INTERVAL_SCORE * standing_w.sd * standing_s / 3600
    below_wh = math.hypot(driving.energy_wh - driving.low_wh, standing_wh)
    above_wh = math.hypot(driving.high_wh - driving.energy_wh, standing_wh)

    wh_per_percent = 10 * known.vehicle.battery_kwh
    rounding_wh2 = (known.gauge_step_percent * wh_per_percent) ** 2 / 6
    gauge_wh = INTERVAL_SCORE * math.sqrt(situation.gauge.variance_wh2(energy_wh) + rounding_wh2)
    stopped_s = float(path.spans.duration_s[path.spans.kind != DRIVING].sum())
    return Prediction(
        vehicle=trip.vehicle,
        trip=trip.label,
        start=time_text(trip.start_s, state.header.timezone),
        energy_wh=energy_wh,
        low_wh=energy_wh - below_wh,
        high_wh=energy_wh + above_wh,
        used_percent=energy_wh / wh_per_percent,
        used_low_percent=(energy_wh - math.hypot(below_wh, gauge_wh)) / wh_per_percent,
        used_high_percent=(energy_wh + math.hypot(above_wh, gauge_wh)) / wh_per_percent,
        length_m=driving.length_m,
        duration_s=driving.duration_s + stopped_s,
        low_s=route.low_s * path.scale + stopped_s,
        high_s=route.high_s * path.scale + stopped_s,
        stopped_s=stopped_s,
        matched_share=path.matched_share,
        measured_wh=path.measured_wh - parked_wh
        if path.is_complete and path.measured_wh is not None
        else None,
        measured_percent=_measured_percent(path),
        measured_duration_s=trip.end_s - trip.start_s,
        assumed=situation.assumed,
    )


def _stops(path: "TripPath") -> tuple[float, float]:
    """The seconds of the stops that count, and the metered Wh of parking, which counts on neither side."""
    spans = path.spans
    is_parked = (spans.kind == STANDING) & (spans.duration_s > LONGEST_VISIT_S)
    counts = (spans.kind == STANDING) & ~is_parked
    if path.measured_wh is not None:  # A logger that falls silent means that the vehicle was switched off.
        counts &= np.isfinite(spans.metered_wh) | np.isfinite(spans.from_percent)
    return float(spans.duration_s[counts].sum()), float(np.nansum(spans.metered_wh[is_parked]))


def _measured_percent(path: "TripPath") -> float | None:
    spans = path.spans
    fall_percent = spans.from_percent - spans.to_percent
    is_unread = np.isnan(fall_percent)
    if is_unread.all() or is_unread[spans.kind == DRIVING].any():
        return None
    return float(np.nansum(fall_percent[spans.kind != CHARGING]))


def _error_and_coverage(predictions: Sequence[Prediction]) -> tuple[float | None, float | None]:
    pairs = [(trip, trip.measured_wh) for trip in predictions if trip.measured_wh is not None]
    total_wh = sum(abs(measured_wh) for _, measured_wh in pairs)
    if not total_wh:
        return None, None
    error_wh = sum(abs(trip.energy_wh - measured_wh) for trip, measured_wh in pairs)
    inside = sum(trip.low_wh <= measured_wh <= trip.high_wh for trip, measured_wh in pairs)
    return error_wh / total_wh, inside / len(pairs)
