"""uvicorn's HTTP, with limits on a request's head, and word to the application when the server stops."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from waylore.service import limits

ON_SHUTDOWN = "on_shutdown"
"""The key, in the lifespan's state, of the function that stops long work. The lifespan's end is too late."""


class TimedProtocol(HttpToolsProtocol):
    _head_timer: asyncio.TimerHandle | None = None
    _head_bytes: int | None = None
    """None outside a head."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_head()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > limits.HEAD_BYTES:
            self.send_400_response("The request's headers are too large.")
        elif self.cycle is None or self.cycle.response_complete:
            self._expect_head()

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._end_head()
        super().on_headers_complete()

    def shutdown(self) -> None:
        self.loop.call_later(limits.STOP_GRACE_S, self.app_state[ON_SHUTDOWN])
        super().shutdown()

    def _expect_head(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(limits.HEAD_S, self.transport.close)

    def _end_head(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
        self._head_timer = self._head_bytes = None
