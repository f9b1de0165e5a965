"""What every request passes through: the access rules, the limits on its body, the metrics and the log."""

import asyncio
import contextlib
import logging
import time
import traceback
from collections.abc import Mapping

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waylore.fleet.fleet import Fleet
from waylore.service import limits
from waylore.service.access import Access, holds_data
from waylore.service.faults import Refusal, fault_response
from waylore.service.metrics import Metrics

JSON_TYPE = "application/json"
LOG_TYPES = (
    "text/csv", "text/tab-separated-values", "application/gzip", "application/x-gzip",
    "application/vnd.apache.parquet", "application/octet-stream", "application/x-ndjson", "application/jsonl",
    "application/gpx+xml", "application/vnd.ms-excel",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
)  # fmt: skip
"""None is a type that a foreign page may post without asking first. The content decides how it is read."""

_LOG_PATHS = ("/v1/trips", "/v1/predictions", "/v1/traffic")
_CLIENT_LEFT = 499  # As nginx logs it.
_QUERY_PATHS = {
    "GET": ("/v1/edges", "/v1/trips", "/v1/vehicles", "/v1/report"),
    "POST": ("/v1/trips", "/v1/predictions"),
}
_POLICY = b"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_DOCS_POLICY = _POLICY + b"; style-src 'self' 'unsafe-inline'"
_HEADERS = (
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
)

_log = logging.getLogger("waylore.service")


def media_type(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


class Gate:
    """ASGI middleware. It logs no URL, body or error message, since any of them may hold a position."""

    def __init__(
        self, app: ASGIApp, fleet: Fleet, access: Access, metrics: Metrics, access_log: bool
    ) -> None:
        self._app, self._access, self._metrics, self._access_log = app, access, metrics, access_log
        self._fleet = fleet

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start_s, status, marks = time.perf_counter(), 0, list[tuple[bytes, bytes]]()
        root = scope.get("root_path", "")
        path = scope["path"].removeprefix(root)
        if prefix := self._access.prefix_of(path):
            # Not moved to `root_path`, which the docs show. Nothing further in sees the token.
            path = path.removeprefix(prefix)
            scope = {**scope, "path": root + path, "raw_path": None}

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own = dict(message.get("headers", ()))
                caching = b"no-store" if holds_data(path) else b"no-cache"
                message["headers"] = [
                    *message.get("headers", ()),
                    *_HEADERS,
                    *marks,
                    (b"content-security-policy", _DOCS_POLICY if path == "/docs" else _POLICY),
                    *(() if b"cache-control" in own else [(b"cache-control", caching)]),
                ]
            await send(message)

        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        try:
            may_change = self._access.check(scope["method"], path, headers, bool(prefix))
            may_read = may_change or bool(prefix) or self._access.knows(headers.get("authorization", ""))
            scope.setdefault("state", {}).update(may_change=may_change, may_read=may_read)
            if may_read:  # The answer is worked out from this state or a later one.
                marks.append((b"waylore-revision", b"%d" % self._fleet.revision))
            _require_no_query(scope["method"], path, scope["query_string"])
            if scope["method"] in ("POST", "PUT"):
                receive = _limited(receive, path, headers)
            with contextlib.suppress(ClientDisconnect):
                await self._app(scope, receive, send_guarded)
        except Exception as error:
            if not isinstance(error, Refusal):
                frames = "".join(traceback.format_tb(error.__traceback__))
                _log.error("%s in %s\n%s", type(error).__name__, _route_name(scope), frames)
                error = Refusal(500, "internal", "The service failed. Its log says where; please report it.")
            if not status:
                await fault_response(error, path)(scope, receive, send_guarded)
        endpoint, status, duration_s = (
            _route_name(scope),
            status or _CLIENT_LEFT,
            time.perf_counter() - start_s,
        )
        self._metrics.note_request(endpoint, status, duration_s)
        if self._access_log:
            _log.info("%s %d %.1f ms", endpoint, status, 1000 * duration_s)
        return None


def _route_name(scope: Scope) -> str:
    return f"{scope['method']} {getattr(scope.get('route'), 'path', '-')}"


def _require_no_query(method: str, path: str, query: bytes) -> None:
    """An option in the URL would otherwise be ignored without a word."""
    if query and path.startswith("/v1/") and path not in _QUERY_PATHS.get(method, ()):
        name = query.partition(b"=")[0][:40].decode("latin-1")
        raise Refusal(422, "bad_input", f"{name}: this path takes no options in its URL.")


def _body_limit(path: str, headers: Mapping[str, str]) -> int:
    """The most bytes for this kind of body, if the path takes that kind."""
    kind, takes_log = media_type(headers), path in _LOG_PATHS
    encoding = headers.get("content-encoding", "identity").lower()
    if takes_log and kind in LOG_TYPES:
        if encoding in ("identity", "gzip"):
            return limits.LOG_BYTES
        raise Refusal(415, "wrong_media_type", "Content-Encoding must be gzip, or absent.")
    if kind != JSON_TYPE or path == "/v1/predictions":
        wanted = f"text/csv, or another of {', '.join(LOG_TYPES[1:])}" if takes_log else JSON_TYPE
        raise Refusal(415, "wrong_media_type", f"The Content-Type header must be {wanted}.")
    if encoding != "identity":
        raise Refusal(415, "wrong_media_type", "Send JSON without a Content-Encoding.")
    return limits.SAMPLES_BYTES if takes_log else limits.BODY_BYTES


def _limited(receive: Receive, path: str, headers: Mapping[str, str]) -> Receive:
    """Checks only when the body is wanted, so that a wrong path or method is reported as that."""
    received, is_whole = 0, False

    async def receive_limited() -> Message:
        nonlocal received, is_whole
        if is_whole:  # All that can still come is the news that the client has left.
            return await receive()
        max_bytes = _body_limit(path, headers)
        _require_room(int(headers.get("content-length", 0)), max_bytes)
        try:
            async with asyncio.timeout(limits.BODY_SILENCE_S):
                message = await receive()
        except TimeoutError:
            detail = f"The body stalled for {limits.BODY_SILENCE_S} s. Send it again."
            raise Refusal(408, "timeout", detail, {"Connection": "close"}) from None
        received += len(message.get("body", b""))
        is_whole = not message.get("more_body")
        _require_room(received, max_bytes)
        return message

    return receive_limited


def _require_room(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        detail = f"The body is over the limit of {max_bytes // limits.MIB} MiB. Split it up."
        raise Refusal(413, "too_large", detail)
