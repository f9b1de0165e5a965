"""The ASGI application: the API, its docs and the page, on one `Fleet`."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi_offline import FastAPIOffline
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from waylore.fleet.fleet import Fleet
from waylore.service.access import METRICS_PATH, Access
from waylore.service.direct import Direct
from waylore.service.faults import EXPECTED_ERRORS, documented, fault_response
from waylore.service.gate import Gate
from waylore.service.lanes import Lanes
from waylore.service.learning_api import add_learning_paths
from waylore.service.metrics import Metrics
from waylore.service.osrm.api import add_osrm_paths
from waylore.service.planning_api import add_planning_paths
from waylore.service.report_api import add_report_path
from waylore.service.routing_api import add_routing_paths
from waylore.service.store_api import add_store_paths
from waylore.service.traffic_api import add_traffic_paths
from waylore.service.vehicles_api import add_vehicle_paths
from waylore.telemetry.mapping import LogMapping

_PAGE = Path(__file__).parent / "page"
_COMPRESS_FROM_BYTES = 2**18
# Python takes these from the Windows registry, where they can be text/plain, which browsers refuse.
_PAGE_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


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
    app = FastAPIOffline(
        title="waylore",
        summary="Energy-efficient routes that learn from driven trips.",
        version="1",
        redoc_url=None,
        favicon_url="page/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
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

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    for ending, media_type in _PAGE_TYPES.items():
        mimetypes.add_type(media_type, ending)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))

    async def answer_fault(request: Request, error: Exception) -> Response:
        return fault_response(error, request.scope["path"])

    for kind in EXPECTED_ERRORS:
        app.add_exception_handler(kind, answer_fault)
    app.add_middleware(GZipMiddleware, minimum_size=_COMPRESS_FROM_BYTES, compresslevel=1)
    app.add_middleware(Direct, routes=app.routes)
    app.add_middleware(Gate, access=access, metrics=metrics, access_log=access_log)
    if access.needs_token:
        _document_token(app)
    return app


def _document_token(app: FastAPI) -> None:
    """Gives the docs their Authorize button. The gate does the checking."""
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
