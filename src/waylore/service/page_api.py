"""The page's files, and the paths that it needs beside those of the API."""

import functools
import gzip
import hashlib
import mimetypes
import threading
from dataclasses import dataclass
from pathlib import Path

from fastapi import FastAPI, Request
from pydantic import BaseModel, Field, TypeAdapter, field_validator
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from waylore.fleet.fleet import Fleet
from waylore.fleet.results import RouteResult
from waylore.fleet.route_files import gpx_text
from waylore.options import MAX_NAME_CHARACTERS
from waylore.service.access import Access
from waylore.service.answers import Answer
from waylore.service.bodies import Body, PointBody
from waylore.service.drawing import PackedRoads, Roads, packed_roads
from waylore.service.lanes import Lanes
from waylore.service.streets import StreetIndex, StreetPlace

PAGE = Path(__file__).parent / "page"
# Python takes these from the Windows registry, where they can be text/plain, which browsers refuse.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
_COORDINATES = TypeAdapter(list[tuple[float, float]])


@dataclass(frozen=True)
class Session:
    """A plan on a screen is out of date once one of the first three changes."""

    store: str
    """A digest of the store's address."""
    map: str
    """A digest of the roads, and the ETag of `/v1/roads`."""
    revision: int
    """Of the state that this process answers from."""
    lag_s: float
    """How long ago this process last knew that it had all of the store's changes."""
    may_change: bool
    """False with the read token."""


class StreetsBody(Body):
    text: str = Field(max_length=MAX_NAME_CHARACTERS)
    """A street's name or number, or two streets joined by &."""
    near: PointBody | None = None
    """Among equally good matches, those near this place come first."""


@dataclass(frozen=True)
class StreetPlaces:
    places: list[StreetPlace]


class GpxBody(BaseModel):
    route: RouteResult
    visit_names: list[str] = []

    @field_validator("route")
    @classmethod
    def _has_line(cls, route: RouteResult) -> RouteResult:
        route.geometry["coordinates"] = line = _COORDINATES.validate_python(route.geometry.get("coordinates"))
        if route.profile and len(route.profile.elevation_m) != len(line):
            raise ValueError("its profile does not fit its geometry")
        return route


class _MapExtras:
    """What is worked out from the store's present map, once and only when it is first asked for."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._packed, self._index = functools.lru_cache(1)(packed_roads), functools.lru_cache(1)(StreetIndex)
        self._packing, self._indexing = threading.Lock(), threading.Lock()

    def roads(self) -> PackedRoads:
        with self._packing:
            state = self._fleet.state
            return self._packed(state.network, state.header.map_name)

    def streets(self) -> StreetIndex:
        with self._indexing:
            return self._index(self._fleet.network)


def add_page(app: FastAPI, fleet: Fleet, lanes: Lanes, access: Access) -> None:
    extras, store = _MapExtras(fleet), hashlib.sha256(fleet.label.encode(errors="replace")).hexdigest()[:16]

    @app.get("/v1/session", response_model=Session, tags=["Store"])
    async def session(request: Request) -> Answer:
        """Whether anything has changed. It does not touch the database, so it can be asked often."""

        def now() -> Session:
            return Session(
                store, extras.roads().digest, fleet.revision, fleet.lag_s, request.state.may_change
            )

        return await lanes.store.answer(request, now)

    @app.get("/v1/roads", response_model=Roads, tags=["Store"])
    async def road_shapes(request: Request) -> Response:
        """The map, for drawing. Send its ETag as If-None-Match, and get a 304 while it is the same."""
        digest, gzipped = await run_in_threadpool(extras.roads)
        headers = {"ETag": f'W/"{digest}"', "Cache-Control": "private, no-cache", "Vary": "Accept-Encoding"}
        if digest in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(gzipped, 200, headers | {"Content-Encoding": "gzip"}, "application/json")
        return Response(await run_in_threadpool(gzip.decompress, gzipped), 200, headers, "application/json")

    @app.post("/v1/streets", response_model=StreetPlaces, tags=["Routes"])
    async def find_streets(body: StreetsBody, request: Request) -> Answer:
        """The places that a name may mean, the best first. It is a POST so that no log holds the name."""
        return await lanes.short.answer(
            request, lambda: StreetPlaces(extras.streets().search(**body.keywords()))
        )

    @app.post("/v1/gpx", include_in_schema=False)
    async def gpx(body: GpxBody) -> Response:
        text = await run_in_threadpool(gpx_text, body.route, body.visit_names)
        return Response(text.encode(errors="replace"), media_type="application/gpx+xml")

    @app.get("/v1/read-token", include_in_schema=False)
    async def read_token() -> Answer:
        """For a driver's link. Whoever gets this far holds that token, or the one that allows more."""
        return Answer({"read_token": access.read_token, "needs_token": access.needs_token})

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    for ending, media_type in _TYPES.items():
        mimetypes.add_type(media_type, ending)
    app.mount("/page", StaticFiles(directory=PAGE))
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
