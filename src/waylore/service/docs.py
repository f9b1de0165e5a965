"""`/docs` and `/openapi.json`."""

import copy
from typing import Any

from fastapi import FastAPI, Request
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from waylore.fleet.fleet import Fleet
from waylore.service.access import Access
from waylore.service.answers import Answer
from waylore.service.examples import add_examples
from waylore.service.lanes import Lanes
from waylore.service.page_api import PAGE


def add_docs(app: FastAPI, fleet: Fleet, lanes: Lanes, access: Access) -> None:
    def schema(with_examples: bool) -> dict[str, Any]:
        found = copy.deepcopy(app.openapi())
        if access.needs_token:  # This gives the docs their Authorize button. The gate does the checking.
            found["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
            found["security"] = [{"token": []}]
        if with_examples:
            add_examples(found, fleet)
        return found

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi(request: Request) -> Answer:
        """The examples name the store's places and vehicles, so they alone need a token."""
        return await lanes.short.answer(request, lambda: schema(request.state.may_read))

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(PAGE / "docs.html")

    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
