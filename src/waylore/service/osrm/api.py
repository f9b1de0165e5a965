"""The paths of OSRM's API. Their manual is OSRM's own, so the OpenAPI schema leaves them out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from fastapi import APIRouter, Request

from waylore.errors import InputError, NoSolution
from waylore.fleet.fleet import Fleet
from waylore.fleet.state import State
from waylore.service import limits
from waylore.service.answers import Answer
from waylore.service.direct import direct
from waylore.service.faults import OsrmError
from waylore.service.lanes import Lanes
from waylore.service.osrm.polylines import geometry
from waylore.service.osrm.query import Grammar, Query
from waylore.service.osrm.route import ROUTE, route
from waylore.service.osrm.table import TABLE, count_cells, table
from waylore.service.osrm.waypoints import NEAREST, nearest


def add_osrm_paths(api: APIRouter, fleet: Fleet, lanes: Lanes) -> None:
    geometry(np.zeros((1, 2)), "polyline")  # Loads its kernel now, and not while requests wait.

    def answer(service: Callable[[State, Query], dict[str, Any]], query: Query) -> dict[str, Any]:
        try:
            return service(fleet.state, query)
        except InputError as error:
            raise OsrmError("InvalidValue", str(error)) from None
        except NoSolution as error:
            raise OsrmError("NoRoute", str(error)) from None

    @api.get("/route/v1/{rest:path}", include_in_schema=False)
    @direct
    async def osrm_route(rest: str, request: Request) -> Answer:
        query = _parsed(ROUTE, rest, request)
        if len(query.points) == 2:
            return Answer(answer(route, query))
        lane = lanes.short if len(query.points) <= limits.SHORT_WORK_PLACES else lanes.long
        return await lane.answer(request, lambda: answer(route, query))

    @api.get("/table/v1/{rest:path}", include_in_schema=False)
    @direct
    async def osrm_table(rest: str, request: Request) -> Answer:
        query = _parsed(TABLE, rest, request)
        lane = lanes.short if count_cells(query) <= limits.SHORT_WORK_CELLS else lanes.long
        return await lane.answer(request, lambda: answer(table, query))

    @api.get("/nearest/v1/{rest:path}", include_in_schema=False)
    @direct
    async def osrm_nearest(rest: str, request: Request) -> Answer:
        return Answer(answer(nearest, _parsed(NEAREST, rest, request)))

    @api.get("/{service}/v{version:int}/{rest:path}", include_in_schema=False)
    async def osrm_other(service: str) -> None:
        if service in ("route", "table", "nearest"):
            raise OsrmError("InvalidVersion", "The only version is v1.")
        raise OsrmError("InvalidService", "The services are route, table and nearest.")


def _parsed(grammar: Grammar, path: str, request: Request) -> Query:
    return grammar.parse(path, request.scope["query_string"].decode("latin-1"))
