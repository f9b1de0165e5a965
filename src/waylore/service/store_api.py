"""The paths that show what the store holds and has learned."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from waylore.errors import WayloreError
from waylore.fleet.fleet import Fleet
from waylore.fleet.results import Status
from waylore.service import answers
from waylore.service.access import HEALTH_PATH
from waylore.service.answers import Answer
from waylore.service.lanes import Lanes
from waylore.service.schemas import EdgesQuery, TripQuery


def add_store_paths(api: APIRouter, fleet: Fleet, lanes: Lanes) -> None:
    @api.get("/v1/edges", response_model=answers.EdgePage, tags=["Store"])
    async def learned_edges(query: Annotated[EdgesQuery, Query()], request: Request) -> Answer:
        """What each directed edge is believed to cost, beside what the physics says."""
        conditions = {name: getattr(query, name) for name in TripQuery.model_fields}
        return await lanes.short.answer(request, lambda: answers.edge_page(fleet.edges(**conditions), query))

    @api.get("/v1/stations", response_model=answers.Stations, tags=["Store"])
    async def stations(request: Request) -> Answer:
        """The charging stations, with the queue and power to expect."""
        return await lanes.short.answer(request, lambda: answers.Stations(fleet.stations()))

    @api.get("/v1/status", response_model=Status, tags=["Store"])
    async def status(request: Request) -> Answer:
        return await lanes.store.answer(request, fleet.status)

    @api.get(HEALTH_PATH, response_model=answers.Health, tags=["Store"], openapi_extra={"security": []})
    async def health(request: Request) -> Answer:
        """200 if the database answers, and 503 if not. It needs no token."""
        try:
            await lanes.health.answer(request, fleet.ping)
        except WayloreError:  # Its message names the database, which a caller without a token must not see.
            raise WayloreError("The store does not answer.") from None
        return Answer(answers.Health("ok"))
