"""The paths that plan routes."""

from fastapi import APIRouter, Request

from waylore.errors import InputError, WayloreError
from waylore.fleet.fleet import Fleet
from waylore.fleet.results import ReachResult, RouteResult
from waylore.routing.request import RouteRequest
from waylore.service import limits
from waylore.service.answers import Answer, RouteBatch
from waylore.service.bodies import Body
from waylore.service.direct import direct
from waylore.service.faults import describe
from waylore.service.lanes import Lanes
from waylore.service.schemas import BatchBody, ReachBody, RouteBody


def _request(body: Body) -> RouteRequest:
    return RouteRequest(**body.keywords())


def add_routing_paths(api: APIRouter, fleet: Fleet, lanes: Lanes) -> None:
    @api.post("/v1/routes", response_model=RouteResult, tags=["Routes"])
    @direct
    async def plan_route(body: RouteBody, request: Request) -> Answer:
        """One route or delivery round, with charging stops if the battery needs them."""
        wanted = _request(body)
        # One search is over sooner than a hand-over to a thread and back.
        if wanted.soc_percent is None and not wanted.via:
            return Answer(fleet.answer(wanted))
        lane = lanes.short if len(wanted.via) <= limits.SHORT_WORK_PLACES else lanes.long
        return await lane.answer(request, lambda: fleet.answer(wanted))

    @api.post("/v1/routes/batch", response_model=RouteBatch, tags=["Routes"])
    async def plan_routes(body: BatchBody, request: Request) -> Answer:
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

        def answers() -> dict[str, object]:
            found = fleet.routes(wanted)
            return {
                "routes": [describe(each)[1] if isinstance(each, WayloreError) else each for each in found]
            }

        return await (lanes.short if n_places <= limits.SHORT_WORK_PLACES else lanes.long).answer(
            request, answers
        )

    @api.post("/v1/reach", response_model=ReachResult, tags=["Routes"])
    async def find_reach(body: ReachBody, request: Request) -> Answer:
        """Where a vehicle can get to on its charge, one way or there and back, as GeoJSON."""
        return await lanes.long.answer(request, lambda: fleet.reach(**body.keywords()))
