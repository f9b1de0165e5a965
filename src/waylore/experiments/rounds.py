"""The loop of every simulation, and what it records."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.checks import number_between, whole_number
from waylore.errors import InputError
from waylore.experiments.schedule import Chunk, Chunker, Schedule

if TYPE_CHECKING:
    from waylore.experiments.compiled_loop import CompiledLoop

_DECISIONS_AT_ONCE = 1024


class Play(NamedTuple):
    """A decision, judged by the true means."""

    decision: Any
    cost: float
    best_cost: float
    error: float = 0.0
    """How far the learner's own prediction was from `cost`."""


@dataclass(frozen=True)
class Reporting:
    """What the learner is told: only the `total`, or each item's cost with the chance `seen`, or nothing."""

    total: bool = False
    seen: float = 1.0
    learns: bool = True

    def __post_init__(self) -> None:
        if number_between(self.seen, "seen", 0, 1) < 1 and self.total:
            raise InputError("A total holds every item's cost; give either total or seen.")

    def check(self, *, is_summed: bool) -> None:
        if self.total and not is_summed:
            raise InputError("A total says too little where a solution does not cost the sum of its items.")


class Player(Protocol):
    """A learner in its environment."""

    @property
    def tries(self) -> Ints: ...

    @property
    def detours(self) -> Ints: ...

    @property
    def stop(self) -> tuple[int, float] | None:
        """If a stopping rule has declared a solution best: the round, and that solution's true gap."""

    def decide(self, first: int, keys: list[int]) -> Sequence[Play]:
        """The decisions numbered from `first`, all made from the present belief. The keys fix their noise."""

    def learn(self, decision: Any) -> None:
        """Take in the noisy costs of a decision."""

    def speed_up(self, open_decisions: list[Any]) -> "CompiledLoop | None":
        """A loop that can do the rest of the run, if there is one by now."""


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
    stopped_at: int | None = None
    """The round in which a policy with a stopping rule declared a solution best, if it did."""
    found_gap: float = 0.0
    """How much more that solution truly costs than the best one."""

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
    ends, series, totals = rounds * schedule.vehicles, np.empty((3, len(rounds))), np.zeros(3)
    chunker, slots = Chunker(schedule, seed), list[Any]()
    loop = player.speed_up(slots)
    while chunker.made < schedule.n_decisions:
        chunk = chunker.next_chunk(loop.chunk_size if loop else _DECISIONS_AT_ONCE)
        scores, made, told = np.zeros((3, len(chunk.keys))), 0, 0
        if not loop:
            loop, made, told = _step_through(player, chunk, slots, scores)
        if loop:
            loop.run(chunk, made, told, scores)
        scores[0] -= scores[1]
        np.abs(scores[1], out=scores[1])
        scores[:, 0] += totals
        totals = np.cumsum(scores, axis=1, out=scores)[:, -1]
        start, stop = np.searchsorted(ends, (chunk.first, chunker.made), side="right")
        series[:, start:stop] = scores.take(ends[start:stop] - (chunk.first + 1), axis=1)
    seconds = time.perf_counter() - started
    stopped_at, found_gap = player.stop or (None, 0.0)
    regret, best_cost, error = series
    return Simulation(
        rounds, regret, best_cost, error, player.tries, player.detours, seconds, stopped_at, found_gap
    )


def _step_through(
    player: Player, chunk: Chunk, slots: list[Any], scores: Floats
) -> "tuple[CompiledLoop | None, int, int]":
    """Play the chunk to its end, or until a loop takes over. Also returns the decisions and answers done."""
    keys, made, told = chunk.keys.tolist(), 0, 0
    answers, after = chunk.answers.tolist(), [*chunk.after.tolist(), len(keys)]
    while True:
        while told < len(answers) and after[told] == made:
            player.learn(slots[answers[told]])
            slots[answers[told]] = None
            told += 1
        if made == len(keys):
            slots[:] = [slots[slot] for slot in chunk.kept.tolist()]
            return None, made, told
        if loop := player.speed_up(slots):
            return loop, made, told
        stop = min(after[told], made + _DECISIONS_AT_ONCE)
        for decision, cost, best_cost, error in player.decide(chunk.first + made, keys[made:stop]):
            slots.append(decision)
            scores[0, made], scores[1, made], scores[2, made] = cost, best_cost, error
            made += 1
