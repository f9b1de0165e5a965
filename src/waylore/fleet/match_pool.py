"""Map matching shared among worker processes, which stay up from one batch of trips to the next."""

import contextlib
import multiprocessing
from collections.abc import Iterator, Sequence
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
START_AFTER_SAMPLES = 1_000_000
"""Matching these takes about as long as starting workers, so smaller archives do without."""
_TRIPS_PER_TASK = 8

_worker_matcher: TripMatcher


def _start(lifeline: Connection, matcher: TripMatcher) -> None:
    global _worker_matcher
    start_worker(lifeline)
    _worker_matcher = matcher


def _observe(job: Job) -> Matched:
    return _worker_matcher.observe(*job)


class MatchPool:
    """The calling thread does the work, until there has been enough of it to pay for more `workers`."""

    def __init__(self, workers: int = 1) -> None:
        self.workers = whole_number(workers, "workers", 1, MAX_WORKERS)
        self._pool: ProcessPoolExecutor | None = None
        self._matcher: TripMatcher | None = None
        self._lifeline: tuple[Connection, ...] = ()
        self._n_samples = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        for end in self._lifeline:
            end.close()

    @property
    def is_started(self) -> bool:
        return self._pool is not None

    def observe(self, matcher: TripMatcher, jobs: Sequence[Job]) -> Iterator[Matched]:
        """The results in order. Workers get on with the jobs while the caller does something else."""
        self._n_samples += sum(len(trip) for trip, _ in jobs)
        if self.workers == 1 or self._n_samples < START_AFTER_SAMPLES:
            return (matcher.observe(*job) for job in jobs)
        with _loss_explained():
            results = self._pool_for(matcher).map(_observe, jobs, chunksize=_TRIPS_PER_TASK)

        def collect() -> Iterator[Matched]:
            with _loss_explained():
                yield from results

        return collect()

    def _pool_for(self, matcher: TripMatcher) -> ProcessPoolExecutor:
        if self._pool is None or matcher is not self._matcher:
            if self._pool:  # The map has changed. Results for the old one may still be awaited.
                self._pool.shutdown()
                self.__exit__()
            context = multiprocessing.get_context("spawn")
            self._matcher, self._lifeline = matcher, context.Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(self.workers, context, _start, (self._lifeline[0], matcher))
        return self._pool


@contextlib.contextmanager
def _loss_explained() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise WayloreError(
            "A worker process was lost, which usually means too little memory. Run again with fewer "
            "workers; the trips stored so far are kept."
        ) from None
