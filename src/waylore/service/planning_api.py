"""The paths for tour planning: matrices, and whole days."""

import base64
import binascii
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Discriminator, Field, Tag

from waylore.errors import InputError
from waylore.fleet.assumptions import Assumed
from waylore.fleet.fleet import Fleet
from waylore.fleet.results import document
from waylore.fleet.rounds import PlanResult
from waylore.rounds.reading import Record, load_records
from waylore.rounds.request import Job, PlanOptions, Shift
from waylore.routing.request import CostOptions
from waylore.service import limits
from waylore.service.answers import Answer
from waylore.service.bodies import Body, PointBody, body_of
from waylore.service.lanes import Lanes


class MatrixBody(body_of(CostOptions, "CostBody")):  # type: ignore[misc]
    origins: list[PointBody] = Field(fail_fast=True)
    destinations: list[PointBody] | None = None
    """Default: the origins."""


@dataclass(frozen=True)
class MatrixAnswer:
    """A row for each origin and a column for each destination. A cell is null where there is no route."""

    duration_s: list[list[float | None]]
    length_m: list[list[float | None]]
    energy_wh: list[list[float | None]]
    sd_wh: list[list[float | None]]
    assumed: Assumed


class TableBody(Body):
    """A table file, as the command line would read it."""

    name: str = Field("The table", min_length=1, max_length=200)
    """Stands for it in messages."""
    base64: str


JobBody: Any = body_of(Job, "JobBody")
ShiftBody: Any = body_of(Shift, "ShiftBody")


def _form(value: object) -> str:
    return "rows" if isinstance(value, list) else "file"


def _rows_or_file(row: Any) -> Any:
    """Tagged, so that an error speaks only of the form that was sent."""
    rows = Annotated[list[row], Field(fail_fast=True), Tag("rows")]
    return Annotated[rows | Annotated[TableBody, Tag("file")], Discriminator(_form)]


JobsBody: Any = _rows_or_file(JobBody)
ShiftsBody: Any = _rows_or_file(ShiftBody)


class PlanBody(body_of(PlanOptions, "PlanOptionsBody")):  # type: ignore[misc]
    """Jobs and shifts, each as a list of rows or as a file."""

    jobs: JobsBody
    shifts: ShiftsBody


def _records(given: list[Body] | TableBody, kind: type[Record], zone: str) -> list[Record]:
    if isinstance(given, list):
        return load_records([row.keywords() for row in given], kind, zone)
    with tempfile.TemporaryDirectory(prefix="waylore-", ignore_cleanup_errors=True) as folder:
        try:
            (path := Path(folder, "upload")).write_bytes(base64.b64decode(given.base64))
        except (binascii.Error, ValueError):
            raise InputError(f"{given.name} is not base64. Encode the file's bytes.") from None
        return load_records(path, kind, zone, given.name)


def add_planning_paths(api: APIRouter, fleet: Fleet, lanes: Lanes) -> None:
    @api.post("/v1/matrix", response_model=MatrixAnswer, tags=["Routes"])
    async def matrix(body: MatrixBody, request: Request) -> Answer:
        """Time, length and energy from each origin to each destination."""
        if (n_cells := len(body.origins) * len(body.destinations or body.origins)) > limits.MATRIX_CELLS:
            raise InputError(
                f"{n_cells:,} cells are more than the limit of {limits.MATRIX_CELLS:,}. Ask in parts."
            )
        return await lanes.long.answer(request, lambda: document(fleet.matrix(**body.keywords())))

    @api.post("/v1/plan", response_model=PlanResult, tags=["Routes"])
    async def plan(body: PlanBody, request: Request) -> Answer:
        """A day's rounds: the most jobs that the batteries and the hours allow, in the least time."""
        if (body.seconds or 0) > limits.PLAN_S:
            raise InputError(f"seconds may be at most {limits.PLAN_S} here. The command line allows more.")

        def work() -> Any:
            zone = fleet.timezone
            tables = {"jobs": _records(body.jobs, Job, zone), "shifts": _records(body.shifts, Shift, zone)}
            return document(fleet.plan(**body.keywords() | tables))

        return await lanes.long.answer(request, work)
