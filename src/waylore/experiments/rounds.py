"""The loop of every simulation: who decides when, when the answers arrive, and what is recorded."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.checks import number_between, whole_number
from waylore.errors import InputError
from waylore.experiments.streams import stream

MAX_HORIZON = 10**9
MAX_VEHICLES = 100_000
_DECISIONS_AT_ONCE = 1024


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

    def due(self, made_in: int, luck: random.Random) -> int:
        """The round after which the answer to a decision arrives."""
        delay = int(self.delay)
        if self.random_delay and self.delay:
            delay = int(luck.expovariate(math.log1p(1 / self.delay)))
        return -(-(made_in + delay) // self.batch) * self.batch


class Play(NamedTuple):
    """A decision, judged by the true means."""

    decision: Any
    cost: float
    best_cost: float
    error: float = 0.0
    """How far the learner's own prediction was from `cost`."""


class Player(Protocol):
    """A learner in its environment."""

    @property
    def tries(self) -> Ints: ...

    @property
    def detours(self) -> Ints: ...

    def decide(self, first: int, count: int) -> Sequence[Play]:
        """The decisions numbered from `first`, all made from the present belief."""

    def learn(self, decision: Any, key: int) -> None:
        """Take in the noisy costs of a decision. The key fixes the noise."""


@dataclass(frozen=True, eq=False)
class Simulation:
    """What one run gave. The series are totals over all decisions up to each of `rounds`."""

    rounds: Ints
    regret: Floats
    best_cost: Floats
    """What the best solutions would have cost, in absolute value: the yardstick for the other two."""
    error: Floats
    """On roads, the absolute error of the router's predictions against the true expected costs."""
    tries: Ints
    """Per item, how often it was played."""
    detours: Ints
    """Per item, how often it was played although the best solution does without it."""
    seconds: float

    @property
    def total_regret(self) -> float:
        return float(self.regret[-1])


def checkpoints(horizon: int, points: int | None) -> Ints:
    """Every round, or about `points` of them that cover both a linear and a logarithmic axis."""
    if points is None or whole_number(points, "points", 2) >= horizon:
        return np.arange(1, horizon + 1)
    even = np.linspace(0, horizon, points - points // 5 + 1)[1:]
    return np.unique(np.concatenate([even, np.geomspace(1, horizon, points // 5)]).round().astype(np.int64))


def play(player: Player, schedule: Schedule, seed: int, points: int | None) -> Simulation:
    """Run the rounds. Memory holds the checkpoints and the answers under way, and nothing else."""
    started = time.perf_counter()
    rounds = checkpoints(schedule.horizon, points)
    series = np.empty((3, len(rounds)))
    noise, luck = random.Random(stream(seed, "noise")), random.Random(stream(seed, "delays"))
    under_way: defaultdict[int, list[tuple[Any, int]]] = defaultdict(list)
    vehicles, batch, horizon = schedule.vehicles, schedule.batch, schedule.horizon
    regret = best_cost = error = 0.0
    made = recorded = 0
    record_at = int(rounds[0]) * vehicles
    while made < horizon * vehicles:
        batch_end = (made // (batch * vehicles) + 1) * batch
        count = min(min(batch_end, horizon) * vehicles - made, _DECISIONS_AT_ONCE)
        for decision, cost, best, miss in player.decide(made, count):
            due, key = schedule.due(made // vehicles + 1, luck), noise.getrandbits(63)
            if due <= horizon:
                under_way[due].append((decision, key))
            regret, best_cost, error = regret + (cost - best), best_cost + abs(best), error + miss
            made += 1
            if made == record_at:
                series[:, recorded] = regret, best_cost, error
                recorded += 1
                record_at = int(rounds[min(recorded, len(rounds) - 1)]) * vehicles
        if made == batch_end * vehicles:
            for decision, key in under_way.pop(batch_end, ()):
                player.learn(decision, key)
    seconds = time.perf_counter() - started
    return Simulation(rounds, series[0], series[1], series[2], player.tries, player.detours, seconds)
