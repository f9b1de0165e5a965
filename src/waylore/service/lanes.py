"""Work that may take long runs in threads, each kind in a lane of its own, so that it holds up no other."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Iterator

import anyio
from starlette.requests import ClientDisconnect, Request

from waylore.cancellation import Cancellation
from waylore.service import limits
from waylore.service.answers import Answer
from waylore.service.faults import Refusal
from waylore.service.limits import LaneLimits


class Lane:
    def __init__(self, size: LaneLimits) -> None:
        self._size = size
        self._turns = asyncio.Semaphore(size.at_work)
        self._threads = anyio.CapacityLimiter(math.inf)
        self._n_open = 0
        self._stops: set[asyncio.Future[None]] = set()

    async def answer(self, request: Request, work: Callable[[], object]) -> Answer:
        """The result of `work` as JSON. The request's body must have been read."""
        with self.admitted():
            return await self.run(request, work)

    @contextlib.contextmanager
    def admitted(self) -> Iterator[None]:
        if self._n_open >= self._size.open:
            detail = f"{self._size.open} such requests are under way. Send this one again shortly."
            raise Refusal(429, "busy", detail, {"Retry-After": "5"})
        self._n_open += 1
        try:
            yield
        finally:
            self._n_open -= 1

    async def run(self, request: Request, work: Callable[[], object]) -> Answer:
        """Cancels the work when the budget is spent, the client leaves, or the service stops."""
        cancellation, stop = Cancellation(), asyncio.get_running_loop().create_future()
        self._stops.add(stop)
        working = asyncio.create_task(self._in_turn(cancellation, work))
        leaving = asyncio.create_task(_disconnection(request))
        try:
            events, budget_s = (working, leaving, stop), self._size.budget_s
            done, _ = await asyncio.wait(events, timeout=budget_s, return_when=asyncio.FIRST_COMPLETED)
        finally:
            cancellation.cancel("Nobody waits for the answer.")
            self._stops.discard(stop)
            working.cancel()
            leaving.cancel()
        if working in done:
            return working.result()
        if leaving in done:
            raise ClientDisconnect
        if stop in done:
            raise Refusal(503, "unavailable", "The service is stopping. Send the request again.")
        raise Refusal(503, self._size.overrun_code, f"No answer after {budget_s:g} s. {self._size.remedy}")

    def stop(self) -> None:
        while self._stops:
            self._stops.pop().set_result(None)

    async def _in_turn(self, cancellation: Cancellation, work: Callable[[], object]) -> Answer:
        def in_thread() -> Answer:
            with cancellation.applied():
                return Answer(work())

        def finish(thread: asyncio.Task[Answer]) -> None:
            self._turns.release()
            if not thread.cancelled():
                thread.exception()  # Or asyncio would log that of abandoned work, with its message.

        await self._turns.acquire()
        # The turn lasts until the thread returns, also if the request has been given up before that.
        thread = asyncio.create_task(anyio.to_thread.run_sync(in_thread, limiter=self._threads))
        thread.add_done_callback(finish)
        await asyncio.wait([thread])
        return thread.result()


class Lanes:
    def __init__(self) -> None:
        self.short = Lane(limits.SHORT_WORK)
        self.long = Lane(limits.LONG_WORK)
        self.uploads = Lane(limits.UPLOADS)
        self.store = Lane(limits.STORE_WORK)
        self.health = Lane(limits.HEALTH_CHECKS)

    def stop(self) -> None:
        """Give up all work that is waiting or under way."""
        for lane in vars(self).values():
            lane.stop()


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
