"""The ASGI application: the API, its docs and the page, on one `Fleet`."""

from typing import Any

from fastapi import FastAPI, Request
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response

from waylore.fleet.fleet import Fleet
from waylore.service.access import METRICS_PATH, Access
from waylore.service.direct import DirectPaths
from waylore.service.docs import add_docs
from waylore.service.faults import EXPECTED_ERRORS, documented, fault_response
from waylore.service.gate import Gate
from waylore.service.lanes import Lanes
from waylore.service.learning_api import add_learning_paths
from waylore.service.metrics import Metrics
from waylore.service.osrm.api import add_osrm_paths
from waylore.service.page_api import add_page
from waylore.service.planning_api import add_planning_paths
from waylore.service.report_api import add_report_path
from waylore.service.routing_api import add_routing_paths
from waylore.service.store_api import add_store_paths
from waylore.service.traffic_api import add_traffic_paths
from waylore.service.vehicles_api import add_vehicle_paths
from waylore.telemetry.mapping import LogMapping

_COMPRESS_FROM_BYTES = 2**18


def create_app(
    fleet: Fleet,
    access: Access | None = None,
    *,
    mapping: LogMapping | None = None,
    access_log: bool = False,
    **options: Any,
) -> FastAPI:
    """`mapping` applies to uploaded logs, and `options` go to FastAPI. The caller closes the fleet."""
    fleet.follow()
    access = access or Access()
    app = FastAPI(
        title="waylore",
        summary="Energy-efficient routes that learn from driven trips.",
        version="1",
        openapi_url=None,
        redirect_slashes=False,
        responses=documented(400, 401, 403, 413, 415, 422, 429, 503),
        generate_unique_id_function=lambda route: route.name,
        # Spans and log records would carry URLs and error messages, and with them positions.
        telemetry={"tracing": False, "logs": False},
        **options,
    )
    app.state.lanes = lanes = Lanes()
    metrics = Metrics(fleet)
    add_routing_paths(app.router, fleet, lanes)
    add_planning_paths(app.router, fleet, lanes)
    add_learning_paths(app.router, fleet, lanes, metrics, mapping)
    add_traffic_paths(app.router, fleet, lanes)
    add_vehicle_paths(app.router, fleet, lanes)
    add_report_path(app.router, fleet, lanes)
    add_store_paths(app.router, fleet, lanes)
    add_osrm_paths(app.router, fleet, lanes)
    app.add_api_route(METRICS_PATH, metrics.exposition, include_in_schema=False)
    add_page(app, fleet, lanes, access)
    add_docs(app, fleet, lanes, access)

    async def answer_fault(request: Request, error: Exception) -> Response:
        return fault_response(error, request.scope["path"])

    for kind in EXPECTED_ERRORS:
        app.add_exception_handler(kind, answer_fault)
    app.add_middleware(GZipMiddleware, minimum_size=_COMPRESS_FROM_BYTES, compresslevel=1)
    app.add_middleware(DirectPaths, routes=app.routes)
    app.add_middleware(Gate, fleet=fleet, access=access, metrics=metrics, access_log=access_log)
    return app
