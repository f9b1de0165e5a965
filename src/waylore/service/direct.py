"""A short way to the endpoints that plan one route.

FastAPI's routing and argument solving take as long as a route's search. These endpoints are declared to
FastAPI like all others, so that it documents them and explains a faulty body, but are called from here.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, get_type_hints

from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.requests import Request
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waylore.service.faults import EXPECTED_ERRORS, fault_response

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


def direct(endpoint: Endpoint) -> Endpoint:
    """Marks one that returns a response, and takes `request`, its path's parts as text, and maybe `body`."""
    vars(endpoint)["is_direct"] = True
    return endpoint


class DirectPaths:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._routes = [
            (route, get_type_hints(route.endpoint).get("body"))
            for route in routes
            if isinstance(route, APIRoute) and hasattr(route.endpoint, "is_direct")
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route, shape in self._routes:
            if scope.get("method") in (route.methods or ()) and (
                found := route.path_regex.match(scope["path"])
            ):
                scope["route"] = route
                return await self._answer(route, shape, found.groupdict(), Request(scope, receive), send)
        return await self._app(scope, receive, send)

    async def _answer(
        self, route: APIRoute, shape: Any, arguments: dict[str, Any], request: Request, send: Send
    ) -> None:
        try:
            if shape:
                content = await request.body()
                try:
                    arguments["body"] = shape.model_validate_json(content)
                except ValidationError:
                    return await self._app(request.scope, _again(content, request.receive), send)
            response = await route.endpoint(request=request, **arguments)
        except EXPECTED_ERRORS as error:
            response = fault_response(error, request.scope["path"])
        await response(request.scope, request.receive, send)
        return None


def _again(content: bytes, receive: Receive) -> Receive:
    """Gives a body that has been read once more."""
    unread: list[Message] = [{"type": "http.request", "body": content}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again
