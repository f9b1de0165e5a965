"""Map matching, in this process at first, and in worker processes once there is enough of it."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from waylore.checks import whole_number
from waylore.fleet.matching import Job, TripMatcher
from waylore.fleet.store.trips import Matched

if TYPE_CHECKING:
    from waylore.executors import Workers

MAX_WORKERS = 256
MAX_DEFAULT_WORKERS = 8
"""One process reads the logs and writes the store, and cannot feed more. Each holds a copy of the map."""
START_AFTER_SAMPLES = 1_000_000
"""Matching these takes about as long as starting workers, so smaller archives do without."""
_TRIPS_PER_TASK = 32


def _observe(matcher: TripMatcher, jobs: Sequence[Job]) -> list[Matched]:
    return [matcher.observe(*job) for job in jobs]


class MatchPool:
    """Without a number of `workers`, it takes one for each core."""

    def __init__(self, workers: int | None = None) -> None:
        self._wanted = None if workers is None else whole_number(workers, "workers", 1, MAX_WORKERS)
        # After a change of map, results for the old one may still be awaited.
        self._by_matcher: dict[TripMatcher, Workers[TripMatcher]] = {}
        self._closing = contextlib.ExitStack()
        self._n_samples = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @functools.cached_property
    def workers(self) -> int:
        from waylore.executors import available_cores  # A process that only routes needs no executor.

        return self._wanted or min(available_cores(), MAX_DEFAULT_WORKERS)

    @property
    def is_started(self) -> bool:
        return bool(self._by_matcher)

    def observe(self, matcher: TripMatcher, jobs: Sequence[Job]) -> Iterator[Matched]:
        """The results in order. Workers get on with the jobs while the caller does something else."""
        self._n_samples += sum(len(job[0]) for job in jobs)
        if self._n_samples < START_AFTER_SAMPLES or self.workers == 1 or not jobs:
            return (matcher.observe(*job) for job in jobs)
        if matcher not in self._by_matcher:
            from waylore.executors import Workers

            self._by_matcher[matcher] = self._closing.enter_context(Workers(matcher, self.workers))
        size = min(_TRIPS_PER_TASK, -(-len(jobs) // self.workers))
        submit = self._by_matcher[matcher].submit
        futures = [submit(_observe, jobs[first : first + size]) for first in range(0, len(jobs), size)]
        return (matched for future in futures for matched in future.result())
