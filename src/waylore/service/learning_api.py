"""The paths that take in logs and charging reports. An answer means that they are on the store's disk."""

import codecs
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from fastapi import APIRouter, Request
from pydantic import ValidationError

from waylore.errors import InputError, WayloreError
from waylore.fleet.fleet import Fleet
from waylore.fleet.requests import ChargingReport
from waylore.fleet.results import LearnResult, PredictResult, ReportResult
from waylore.service import limits
from waylore.service.answers import Answer
from waylore.service.faults import Refusal, documented, explain
from waylore.service.gate import JSON_TYPE, LOG_TYPES, media_type
from waylore.service.schemas import ReportsBody, SamplesBody
from waylore.telemetry.mapping import LogMapping

_LABEL = "The log"


class Uploads:
    """Bodies wait on disk for their turn, so that memory does not grow with their size or number."""

    def __init__(self) -> None:
        self._open = 0
        self._at_work = anyio.CapacityLimiter(limits.UPLOADS_AT_WORK)

    async def process(self, request: Request, work: Callable[[Path], object]) -> Answer:
        if self._open >= limits.OPEN_UPLOADS:
            detail = f"{limits.OPEN_UPLOADS} uploads are under way. Send this one again shortly."
            raise Refusal(429, "busy", detail, {"Retry-After": "5"})
        self._open += 1
        try:
            with tempfile.TemporaryDirectory(prefix="waylore-") as folder:
                path = Path(folder, "upload")
                async with await anyio.open_file(path, "wb") as file:
                    async for chunk in request.stream():
                        await file.write(chunk)
                return Answer(await anyio.to_thread.run_sync(work, path, limiter=self._at_work))
        except OSError as error:
            raise WayloreError(f"The server cannot hold the upload: {error.strerror}.") from None
        finally:
            self._open -= 1


def _request_body(**more: Any) -> dict[str, Any]:
    log = {"schema": {"type": "string", "format": "binary"}}
    return {"requestBody": {"required": True, "content": dict.fromkeys(LOG_TYPES, log) | more}}


def _samples_schema() -> dict[str, Any]:
    schema = SamplesBody.model_json_schema()
    schema["properties"]["samples"]["items"] = schema.pop("$defs")["Sample"]
    return schema


def add_learning_paths(api: APIRouter, fleet: Fleet, mapping: LogMapping | None) -> None:
    uploads = Uploads()
    log_options: dict[str, Any] = {
        "mapping": mapping,
        "label": _LABEL,
        "max_bytes": limits.UNPACKED_LOG_BYTES,
    }

    def learn_samples(path: Path) -> LearnResult:
        try:
            body = SamplesBody.model_validate_json(path.read_bytes().removeprefix(codecs.BOM_UTF8))
        except ValidationError as error:
            raise InputError(explain(error.errors(include_input=False))) from None
        return fleet.learn_samples(body.samples)

    @api.post(
        "/v1/trips",
        response_model=LearnResult,
        responses=documented(429),
        tags=["Learning"],
        openapi_extra=_request_body(**{JSON_TYPE: {"schema": _samples_schema()}}),
    )
    async def learn_trips(request: Request) -> Answer:
        """Store and learn the trips of a log (CSV, gzip, Parquet) or of JSON samples. Resending is safe."""
        if media_type(request.headers) == JSON_TYPE:
            return await uploads.process(request, learn_samples)
        return await uploads.process(request, lambda path: fleet.learn(path, workers=1, **log_options))

    @api.post(
        "/v1/predictions",
        response_model=PredictResult,
        responses=documented(429),
        tags=["Learning"],
        openapi_extra=_request_body(),
    )
    async def predict_trips(request: Request) -> Answer:
        """The energy of each trip in a log, from its path and conditions. Nothing is stored or learned."""
        return await uploads.process(request, lambda path: fleet.predict(path, **log_options))

    @api.post("/v1/charging-reports", response_model=ReportResult, tags=["Learning"])
    def report_charging(body: ReportsBody) -> Answer:
        """Learn queues and delivered power from stops: all of them or none. Resending is safe."""
        reports = []
        for index, report in enumerate(body.reports):
            try:
                reports.append(ChargingReport(**vars(report)))
            except InputError as error:
                raise InputError(f"reports[{index}]: {error}") from None
        return Answer(fleet.report_charging(reports))
