"""The path of the fleet report."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import ConfigDict

from waylore.energy.vehicle import Vehicle
from waylore.fleet.fleet import Fleet
from waylore.fleet.report.request import ReportRequest
from waylore.fleet.report.results import FleetReport
from waylore.service.answers import Answer
from waylore.service.bodies import body_of
from waylore.service.lanes import Lanes


class ReportQuery(body_of(ReportRequest, "ReportOptions")):  # type: ignore[misc]
    model_config = ConfigDict(strict=False)

    format: Literal["json", "html"] = "json"


class ReportPage(Answer):
    media_type = "text/html"

    def render(self, content: str) -> bytes:
        return content.encode(errors="replace")


def add_report_path(api: APIRouter, fleet: Fleet, lanes: Lanes) -> None:
    def make(query: ReportQuery) -> FleetReport | ReportPage:
        if query.type is not None:
            Vehicle.preset(query.type)  # A caller must not name a file of the server's.
        report = fleet.report(**query.model_dump(exclude={"format"}))
        if query.format == "json":
            return report
        from waylore.fleet.report.page import render_page

        return ReportPage(
            render_page(report), headers={"Content-Disposition": 'attachment; filename="report.html"'}
        )

    page: dict[int | str, dict[str, Any]] = {200: {"content": {"text/html": {}}}}

    @api.get("/v1/report", response_model=FleetReport, responses=page, tags=["Store"])
    async def report(query: Annotated[ReportQuery, Query()], request: Request) -> Answer:
        """Past predictions, each vehicle and battery, and what an electric `type` (a preset) could do."""
        return await lanes.long.answer(request, lambda: make(query))
