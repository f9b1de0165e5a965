"""Map matching shared among worker processes, which stay up from one batch of trips to the next."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Self

from waylore.checks import whole_number
from waylore.errors import WayloreError
from waylore.executors import start_worker
from waylore.fleet.matching import Job, TripMatcher
from waylore.fleet.store.trips import Matched

MAX_WORKERS = 256
_TRIPS_PER_TASK = 8

_worker_matcher: TripMatcher


def _start(lifeline: Connection, matcher: TripMatcher) -> None:
    global _worker_matcher
    start_worker(lifeline)
    _worker_matcher = matcher


def _observe(job: Job) -> Matched:
    return _worker_matcher.observe(*job)


class Crew:
    """With one worker, the work is done in the calling thread."""

    def __init__(self, workers: int = 1) -> None:
        self.workers = whole_number(workers, "workers", 1, MAX_WORKERS)
        self._pool: ProcessPoolExecutor | None = None
        self._matcher: TripMatcher | None = None
        self._lifeline: tuple[Connection, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        for end in self._lifeline:
            end.close()

    def observe(self, matcher: TripMatcher, jobs: Sequence[Job]) -> list[Matched]:
        if self.workers == 1 or len(jobs) < 2:
            return [matcher.observe(*job) for job in jobs]
        if self._pool is None or matcher is not self._matcher:
            self.__exit__()
            context = multiprocessing.get_context("spawn")
            self._matcher, self._lifeline = matcher, context.Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(self.workers, context, _start, (self._lifeline[0], matcher))
        try:
            return list(self._pool.map(_observe, jobs, chunksize=_TRIPS_PER_TASK))
        except BrokenProcessPool:
            raise WayloreError(
                "A worker process was lost, which usually means too little memory. Run again with fewer "
                "workers; the trips stored so far are kept."
            ) from None
