"""Who decides when, and when the answers arrive."""

import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from waylore.arrays import Ints
from waylore.checks import number_between, whole_number
from waylore.errors import InputError
from waylore.experiments.streams import next_keys, stream
from waylore.kernels.compiled import kernel

MAX_HORIZON = 10**9
MAX_VEHICLES = 100_000


@dataclass(frozen=True)
class Schedule:
    """In each of `horizon` rounds, `vehicles` decisions are made from one belief.

    An answer is ready `delay` rounds after its own, and is handed over at the end of the next round whose
    number `batch` divides. A random delay is geometric, with `delay` as its mean.
    """

    horizon: int
    vehicles: int = 1
    batch: int = 1
    delay: float = 0
    random_delay: bool = False

    def __post_init__(self) -> None:
        whole_number(self.horizon, "horizon", 1, MAX_HORIZON)
        whole_number(self.vehicles, "vehicles", 1, MAX_VEHICLES)
        whole_number(self.batch, "batch", 1, MAX_HORIZON)
        if number_between(self.delay, "delay", 0, MAX_HORIZON) % 1 and not self.random_delay:
            raise InputError(f"delay is {self.delay:g}, but a fixed delay is a whole number of rounds.")

    @property
    def n_decisions(self) -> int:
        return self.horizon * self.vehicles


class Chunk(NamedTuple):
    """The next decisions of a run. Each open decision has a slot: first those `carried` over, then these."""

    first: int
    """How many decisions came before."""
    carried: int
    keys: Ints
    """For each decision, the key of its noise."""
    answers: Ints
    """The slots that are answered, in order of arrival."""
    after: Ints
    """For each answer, how many of the chunk's decisions come before it."""
    kept: Ints
    """The slots that a later chunk answers."""


class Chunker:
    """Cuts a run into chunks. Where the cuts fall changes nothing."""

    def __init__(self, schedule: Schedule, seed: int) -> None:
        self._schedule, self._noise = schedule, random.Random(stream(seed, "noise"))
        is_random = schedule.random_delay and schedule.delay
        self._luck = np.random.default_rng(stream(seed, "delays")) if is_random else None
        self.made = 0
        self._due: Ints = np.empty(0, dtype=np.int64)
        """For each open decision, after how many decisions of the run it is answered."""

    def next_chunk(self, size: int) -> Chunk:
        schedule, first, carried = self._schedule, self.made, len(self._due)
        # Carrying over takes time, so a chunk is never short beside what it carries.
        count = min(max(size, carried), schedule.n_decisions - first)
        self.made += count
        delay = (
            self._luck.geometric(1 / (1 + schedule.delay), count) - 1 if self._luck else int(schedule.delay)
        )
        due = np.concatenate([self._due, np.zeros(count, dtype=np.int64) + delay])
        answers, after, kept = _sort_out(
            due, carried, first, schedule.vehicles, schedule.batch, schedule.horizon
        )
        if self._luck:
            order = np.argsort(after, kind="stable")
            answers, after = answers[order], after[order]
        self._due = due[kept]
        return Chunk(first, carried, next_keys(self._noise, count), answers, after, kept)


@kernel
def _sort_out(
    due: Ints, carried: int, first: int, vehicles: int, batch: int, horizon: int
) -> tuple[Ints, Ints, Ints]:
    """Turn the new slots' delays into their `due`, and give a chunk's `answers`, `after` and `kept`."""
    answers, after, kept = np.empty_like(due), np.empty_like(due), np.empty_like(due)
    n_answers, n_kept, last = 0, 0, first + len(due) - carried
    this_round, place = divmod(first, vehicles)
    for slot in range(len(due)):
        if slot >= carried:
            ready = this_round + due[slot] + batch
            due[slot] = (ready - ready % batch if batch > 1 else ready) * vehicles
            this_round, place = (this_round + 1, 0) if place + 1 == vehicles else (this_round, place + 1)
        if due[slot] <= last:
            answers[n_answers], after[n_answers] = slot, due[slot] - first
            n_answers += 1
        elif due[slot] <= horizon * vehicles:
            kept[n_kept] = slot
            n_kept += 1
    return answers[:n_answers], after[:n_answers], kept[:n_kept]
