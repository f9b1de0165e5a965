"""Work that may take long runs in threads, each kind in a lane of its own, so that it holds up no other."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from starlette.requests import ClientDisconnect, Request

from waylore.cancellation import Cancellation
from waylore.service import limits
from waylore.service.answers import Answer
from waylore.service.faults import Refusal
from waylore.service.limits import LaneLimits

_Job = tuple[Future[Answer], Cancellation, Callable[[], object]]


class Lane:
    def __init__(self, size: LaneLimits) -> None:
        self._size = size
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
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
        working = asyncio.wrap_future(self._submit(cancellation, work))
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

    def close(self) -> None:
        """Wait until the threads have ended."""
        for _ in self._threads:
            self._jobs.put(None)
        while self._threads:
            self._threads.pop().join()

    def _submit(self, cancellation: Cancellation, work: Callable[[], object]) -> Future[Answer]:
        # Daemons, unlike a ThreadPoolExecutor's, so that one stuck on the database lets the process end.
        while len(self._threads) < self._size.at_work:
            self._threads.append(threading.Thread(target=self._take_jobs, name="waylore-lane", daemon=True))
            self._threads[-1].start()
        result: Future[Answer] = Future()
        self._jobs.put((result, cancellation, work))
        return result

    def _take_jobs(self) -> None:
        while job := self._jobs.get():
            _do(*job)
            del job  # It holds an answer, which may be large.


def _do(result: Future[Answer], cancellation: Cancellation, work: Callable[[], object]) -> None:
    if result.set_running_or_notify_cancel():
        try:
            with cancellation.applied():
                result.set_result(done if isinstance(done := work(), Answer) else Answer(done))
        except Exception as error:
            result.set_exception(error)


class Lanes:
    def __init__(self) -> None:
        self.short = Lane(limits.SHORT_WORK)
        self.long = Lane(limits.LONG_WORK)
        self.uploads = Lane(limits.UPLOADS)
        self.changes = Lane(limits.CHANGES)
        self.store = Lane(limits.STORE_WORK)
        self.health = Lane(limits.HEALTH_CHECKS)

    def stop(self) -> None:
        """Give up all work that is waiting or under way."""
        for lane in vars(self).values():
            lane.stop()

    def close(self) -> None:
        for lane in vars(self).values():
            lane.close()


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
