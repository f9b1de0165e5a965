"""The paths that take in logs and charging reports. An answer means that they are on the store's disk."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from waylore.errors import InputError
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.fleet.results import LearnResult, PredictResult, ReportResult
from waylore.service import limits
from waylore.service.answers import Answer
from waylore.service.gate import JSON_TYPE, media_type
from waylore.service.lanes import Lanes
from waylore.service.metrics import Metrics
from waylore.service.schemas import ReportsBody, SamplesBody
from waylore.service.uploads import parsed_json, process_upload, upload_body
from waylore.telemetry.mapping import LogMapping

_LABEL = "The log"
_Vehicle = Annotated[str | None, Query(description="The vehicle of all rows, for a log that names none.")]


def add_learning_paths(
    api: APIRouter, fleet: Fleet, lanes: Lanes, metrics: Metrics, mapping: LogMapping | None
) -> None:
    log_options: dict[str, Any] = {
        "mapping": mapping,
        "label": _LABEL,
        "max_bytes": limits.UNPACKED_LOG_BYTES,
    }

    def learn(path: Path, is_json: bool, vehicle: str | None) -> LearnResult:
        if is_json:
            result = fleet.learn_samples(parsed_json(path, SamplesBody).samples, vehicle=vehicle)
        else:
            result = fleet.learn(path, workers=1, vehicle=vehicle, **log_options)
        metrics.note_trips(result)
        return result

    @api.post(
        "/v1/trips",
        response_model=LearnResult,
        tags=["Learning"],
        openapi_extra=upload_body(SamplesBody),
    )
    async def learn_trips(request: Request, vehicle: _Vehicle = None) -> Answer:
        """Store and learn the trips of a log in any format, or of JSON samples. Resending is safe."""
        is_json = media_type(request.headers) == JSON_TYPE
        return await process_upload(request, lanes.uploads, lambda path: learn(path, is_json, vehicle))

    @api.post(
        "/v1/predictions",
        response_model=PredictResult,
        tags=["Learning"],
        openapi_extra=upload_body(),
    )
    async def predict_trips(request: Request, vehicle: _Vehicle = None) -> Answer:
        """The energy of each trip in a log, from its path and conditions. Nothing is stored or learned."""
        return await process_upload(
            request, lanes.uploads, lambda path: fleet.predict(path, vehicle=vehicle, **log_options)
        )

    @api.post("/v1/charging-reports", response_model=ReportResult, tags=["Learning"])
    async def report_charging(body: ReportsBody, request: Request) -> Answer:
        """Learn queues and delivered power from stops: all of them or none. Resending is safe."""
        reports = []
        for index, report in enumerate(body.reports):
            try:
                reports.append(ChargingReport(**vars(report)))
            except InputError as error:
                raise InputError(f"reports[{index}]: {error}") from None
        return await lanes.store.answer(request, lambda: fleet.report_charging(reports))
