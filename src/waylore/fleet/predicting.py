"""The energy of logged trips from their paths and conditions alone."""

from collections.abc import Sequence
from pathlib import Path

from waylore.fleet.clock import time_text
from waylore.fleet.logs import LogOptions, read_trips
from waylore.fleet.results import Prediction, PredictResult, Rejection
from waylore.fleet.state import State
from waylore.telemetry.trip import Trip, TripRejected


def predict_logs(state: State, files: Sequence[Path], options: LogOptions) -> PredictResult:
    predictions, rejections = [], []
    for path in files:
        for item in read_trips(path, options):
            if isinstance(item, Rejection):
                rejections.append(item)
                continue
            try:
                predictions.append(_predict(state, item))
            except TripRejected as rejection:
                rejections.append(
                    Rejection(options.label or str(path), item.vehicle, item.label, str(rejection))
                )
    return PredictResult(predictions, rejections, *_error_and_coverage(predictions))


def _predict(state: State, trip: Trip) -> Prediction:
    itinerary = state.matcher.itinerary(trip, state.vehicle(trip.vehicle))
    forecast = itinerary.forecast(state.router.predict(itinerary.edges, **itinerary.keywords))
    return Prediction(
        vehicle=trip.vehicle,
        trip=trip.label,
        start=time_text(trip.start_s, state.header.timezone),
        energy_wh=forecast.energy_wh,
        low_wh=forecast.low_wh,
        high_wh=forecast.high_wh,
        length_m=forecast.length_m,
        duration_s=forecast.duration_s,
        matched_share=itinerary.matched_share,
        measured_wh=itinerary.measured_wh if itinerary.is_complete else None,
    )


def _error_and_coverage(predictions: Sequence[Prediction]) -> tuple[float | None, float | None]:
    pairs = [(trip, trip.measured_wh) for trip in predictions if trip.measured_wh is not None]
    total_wh = sum(abs(measured_wh) for _, measured_wh in pairs)
    if not total_wh:
        return None, None
    error_wh = sum(abs(trip.energy_wh - measured_wh) for trip, measured_wh in pairs)
    inside = sum(trip.low_wh <= measured_wh <= trip.high_wh for trip, measured_wh in pairs)
    return error_wh / total_wh, inside / len(pairs)
