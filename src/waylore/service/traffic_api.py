"""The paths for closures and live speeds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from waylore.errors import InputError
from waylore.fleet.fleet import Fleet
from waylore.fleet.traffic.entries import MAX_ENTRIES, TrafficEntry, TrafficInfo, TrafficResult
from waylore.service.answers import Answer
from waylore.service.bodies import Body, body_of
from waylore.service.gate import JSON_TYPE, media_type
from waylore.service.lanes import Lanes
from waylore.service.uploads import parsed_json, process_upload, upload_body

TrafficEntryBody: Any = body_of(TrafficEntry, "TrafficEntryBody")


class TrafficBody(Body):
    traffic: list[TrafficEntryBody] = Field(max_length=MAX_ENTRIES, fail_fast=True)
    replace_speeds: bool = False
    """Remove the stored live speeds that this request lacks, as for a feed. Closures stay."""
    skip_unknown: bool = False
    """Leave out the entries whose road is not on the map, and do not refuse the request."""


@dataclass(frozen=True)
class TrafficList:
    traffic: list[TrafficInfo]


def add_traffic_paths(api: APIRouter, fleet: Fleet, lanes: Lanes) -> None:
    def add_from_json(path: Path) -> TrafficResult:
        body, entries = parsed_json(path, TrafficBody), []
        for index, entry in enumerate(body.traffic):
            try:
                entries.append(TrafficEntry(**entry.keywords()))
            except InputError as error:
                raise InputError(f"traffic[{index}]: {error}") from None
        return fleet.add_traffic(entries, replace_speeds=body.replace_speeds, skip_unknown=body.skip_unknown)

    @api.post(
        "/v1/traffic", response_model=TrafficResult, tags=["Traffic"], openapi_extra=upload_body(TrafficBody)
    )
    async def add_traffic(request: Request) -> Answer:
        """Store closures and live speeds, from JSON or a table: all of them or none. Resending is safe."""
        if media_type(request.headers) == JSON_TYPE:
            return await process_upload(request, lanes.store, add_from_json)
        return await process_upload(
            request, lanes.store, lambda path: fleet.add_traffic(path, label="The table")
        )

    @api.get("/v1/traffic", response_model=TrafficList, tags=["Traffic"])
    async def traffic(request: Request) -> Answer:
        """The closures and live speeds that have not ended."""
        return await lanes.store.answer(request, lambda: TrafficList(fleet.traffic()))

    @api.delete("/v1/traffic/{id}", response_model=TrafficResult, tags=["Traffic"])
    async def remove_traffic(id: int, request: Request) -> Answer:
        return await lanes.store.answer(request, lambda: fleet.remove_traffic([id]))

    @api.delete("/v1/traffic", response_model=TrafficResult, tags=["Traffic"])
    async def clear_traffic(request: Request) -> Answer:
        """Remove all entries."""
        return await lanes.store.answer(request, fleet.clear_traffic)
