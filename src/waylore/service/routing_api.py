"""The paths that plan routes."""

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool

from waylore.errors import InputError, WayloreError
from waylore.fleet.fleet import Fleet
from waylore.fleet.results import RouteResult
from waylore.routing.request import RouteRequest
from waylore.service import limits
from waylore.service.answers import Answer, Batch
from waylore.service.bodies import Body
from waylore.service.faults import describe
from waylore.service.schemas import BatchBody, RouteBody


def _request(body: Body) -> RouteRequest:
    return RouteRequest(**body.keywords())


def add_routing_paths(api: APIRouter, fleet: Fleet) -> None:
    def one_route(wanted: RouteRequest) -> Answer:
        return Answer(fleet.answer(wanted))

    @api.post("/v1/routes", response_model=RouteResult, tags=["Routes"])
    async def plan_route(body: RouteBody) -> Answer:
        """One route or delivery round, with charging stops if the battery needs them."""
        wanted = _request(body)
        # One search is over sooner than a hand-over to a thread and back.
        if wanted.soc_percent is None and not wanted.via:
            return one_route(wanted)
        return await run_in_threadpool(one_route, wanted)

    @api.post("/v1/routes/batch", response_model=Batch, tags=["Routes"])
    def plan_routes(body: BatchBody) -> Answer:
        """Routes for a fleet. Each explores by a draw of its own; one that fails leaves the others whole."""
        if (n_places := sum(2 + len(vars(route)["via"]) for route in body.routes)) > limits.BATCH_PLACES:
            raise InputError(
                f"routes has {n_places:,} places in all, but the limit is {limits.BATCH_PLACES:,}. Split it."
            )
        wanted = []
        for index, route in enumerate(body.routes):
            try:
                wanted.append(_request(route))
            except InputError as error:
                raise InputError(f"routes[{index}]: {error}") from None
        found = fleet.routes(wanted)
        return Answer({"routes": [describe(r)[1] if isinstance(r, WayloreError) else r for r in found]})
