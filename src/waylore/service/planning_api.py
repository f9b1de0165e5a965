"""The paths for tour planning: matrices, and whole days."""

from dataclasses import dataclass

from fastapi import APIRouter, Request
from pydantic import Field

from waylore.errors import InputError
from waylore.fleet.assumptions import Assumed
from waylore.fleet.fleet import Fleet
from waylore.fleet.results import document
from waylore.routing.request import CostOptions
from waylore.service import limits
from waylore.service.answers import Answer
from waylore.service.bodies import PointBody, body_of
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


def add_planning_paths(api: APIRouter, fleet: Fleet, lanes: Lanes) -> None:
    @api.post("/v1/matrix", response_model=MatrixAnswer, tags=["Routes"])
    async def matrix(body: MatrixBody, request: Request) -> Answer:
        """Time, length and energy from each origin to each destination."""
        if (n_cells := len(body.origins) * len(body.destinations or body.origins)) > limits.MATRIX_CELLS:
            raise InputError(
                f"{n_cells:,} cells are more than the limit of {limits.MATRIX_CELLS:,}. Ask in parts."
            )
        return await lanes.long.answer(request, lambda: document(fleet.matrix(**body.keywords())))
