"""A whole chunk in one kernel, for a learner and an environment that are made of built-in parts."""

import random
from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.draws import MEAN, Draw
from waylore.experiments.changing import Changes, ChangingEnvironment, move_means
from waylore.experiments.environments import Environment
from waylore.experiments.noise import NoiseLaw, hide_unseen, sample_costs
from waylore.experiments.schedule import Chunk, Schedule
from waylore.experiments.streams import next_keys
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.learner import Learner

_CELLS_PER_CHUNK, _MAX_CELLS = 2**17, 2**24


class Slots(NamedTuple):
    """A row for each open decision. A cost that will not be seen is NaN."""

    sizes: Ints
    items: Ints
    costs: Floats
    memos: Floats


class StintTurns(NamedTuple):
    """A row for each decision of a chunk."""

    keys: Ints
    levels: Floats
    true_costs: Floats
    best_costs: Floats


class MovingTruth(NamedTuple):
    changes: Changes
    judge: Any
    """The problem's oracle."""
    vehicles: int
    round_keys: Ints
    """At the place of each round's first decision in the chunk."""
    in_best: Ints
    on_best: Ints
    """Per item, how often it was played while the best solution held it."""


@inlined
def total_cost(items: Ints, means: Floats) -> float:
    total = 0.0
    for item in items:
        total += means[item]
    return total


@lean_kernel
def _follow(truth: MovingTruth, first: int, number: int, played: Ints) -> float:
    """Start a round if this decision is its first. Returns the round's least cost."""
    means, (earlier, place) = truth.changes.present, divmod(first + number, truth.vehicles)
    if place == 0:
        move_means(truth.changes, earlier + 1, truth.round_keys[number])
    best = truth.judge.chosen[: truth.judge.find_cheapest(means)]
    for item in best:
        truth.in_best[item] = first + number
    for item in played:
        truth.on_best[item] += truth.in_best[item] == first + number
    return total_cost(best, means)


@lean_kernel
def _drop_unseen(items: Ints, costs: Floats, tries: Floats) -> int:
    count = 0
    for index in range(len(items)):
        if np.isnan(costs[index]):
            tries[items[index]] -= 1
        else:
            items[count], costs[count] = items[index], costs[index]
            count += 1
    return count


@lean_kernel
def _run(
    rule: Any,
    oracle: Any,
    belief: Any,
    kind: int,
    noise: NoiseLaw,
    seen: float,
    moving: MovingTruth | None,
    chunk: Chunk,
    made: int,
    told: int,
    turns: StintTurns,
    slots: Slots,
    scratch: Floats,
    counts: tuple[Ints, Floats],
) -> int:
    """Go on after `made` decisions and `told` answers. Returns -1, or a slot that was refused."""
    played, tries = counts
    for number in range(made, len(chunk.keys) + 1):
        while told < len(chunk.answers) and chunk.after[told] <= number:
            slot = chunk.answers[told]
            size = slots.sizes[slot]
            if seen < 1:
                size = slots.sizes[slot] = _drop_unseen(slots.items[slot, :size], slots.costs[slot], tries)
            items, costs = slots.items[slot, :size], slots.costs[slot, :size]
            if not belief.add_samples(items, costs):
                return int(slot)
            rule.note_costs(items, costs, slots.memos[slot])
            told += 1
        if number == len(chunk.keys):
            break
        slot, key, level = chunk.carried + number, turns.keys[number], turns.levels[number]
        belief.read_costs(Draw(kind, key, 0.0 if kind == MEAN else level), scratch)
        size = slots.sizes[slot] = rule.choose_with(oracle, level, key, scratch, slots.memos[slot])
        items = slots.items[slot, :size]
        for index in range(size):
            item = items[index] = oracle.chosen[index]
            played[item] += 1
            tries[item] += 1
        if moving is not None:
            turns.best_costs[number] = _follow(moving, chunk.first, number, items)
        turns.true_costs[number] = total_cost(items, noise.means)
        sample_costs(noise, items, chunk.keys[number], slots.costs[slot])
        if seen < 1:
            hide_unseen(items, chunk.keys[number], seen, slots.costs[slot])
    return -1


class Scoreboard(NamedTuple):
    """What a player shares with the loop that carries on for it."""

    played: Ints
    on_best: Ints
    round_keys: random.Random | None
    best_cost: float


class CompiledLoop:
    """Carries on where `learner` stands, with the same decisions as `ask` and `tell` would give."""

    def __init__(
        self, learner: Learner, environment: Environment, vehicles: int, seen: float, board: Scoreboard
    ) -> None:
        policy = learner.policy.compiled()
        assert policy is not None
        assert policy.oracle is not None
        self._learner, self._policy, self._board = learner, policy, board
        self._environment, self._vehicles, self._seen = environment, vehicles, float(seen)
        self._posterior = learner.belief.compiled_for(policy.kind)
        self._counts = board.played, np.zeros(len(board.played)) if policy.tries is None else policy.tries
        self._width = len(policy.oracle.chosen)
        self.chunk_size = min(max(_CELLS_PER_CHUNK // (self._width + policy.memo_size + 1), 64), 16_384)

    @staticmethod
    def fits(learner: Learner, environment: Environment, schedule: Schedule, seen: float) -> bool:
        if not all(map(_is_built_in, (learner.problem, learner.belief, learner.policy, environment))):
            return False
        can_judge = learner.problem.oracle is not None
        if isinstance(environment, ChangingEnvironment) and not (environment.only_moves_means and can_judge):
            return False
        policy = learner.policy.compiled()
        if policy is None or policy.oracle is None or learner.belief.compiled_for(policy.kind) is None:
            return False
        if seen < 1 and policy.memo_size:  # Such a rule needs every cost, and `tell` says so.
            return False
        # Every slot has room for the largest solution, which a long wait would multiply.
        n_open = schedule.vehicles * min(schedule.batch + schedule.delay, schedule.horizon)
        return n_open * (len(policy.oracle.chosen) + policy.memo_size) <= _MAX_CELLS

    def _empty(self, count: int) -> Slots:
        shape, memos = (count, self._width), np.empty((count, self._policy.memo_size))
        return Slots(np.zeros(count, dtype=np.int64), np.empty(shape, dtype=np.int64), np.empty(shape), memos)

    def take_over(self, open_decisions: list[Any]) -> bool:
        """Fill the slots with pairs of a decision and its costs. False if a walk is too long."""
        self._slots = slots = self._empty(len(open_decisions))
        for slot, (decision, costs) in ((slot, pair) for slot, pair in enumerate(open_decisions) if pair):
            if (size := len(costs)) > self._width:
                return False
            slots.sizes[slot], slots.items[slot, :size] = size, decision.items
            slots.costs[slot, :size] = costs
        return True

    def run(self, chunk: Chunk, made: int, told: int, scores: Floats) -> None:
        """Finish the chunk, and fill in its true costs and best costs."""
        policy, count = self._policy, len(chunk.keys)
        slots = self._empty(chunk.carried + count)
        for new, old in zip(slots, self._slots, strict=True):
            new[: len(old)] = old
        turns = StintTurns(np.empty(count, dtype=np.int64), np.empty(count), scores[0], scores[1])
        turns.keys[made:] = next_keys(self._learner.keys, count - made)
        turns.levels[:] = policy.level(np.arange(chunk.first + 1, chunk.first + count + 1))
        turns.best_costs[made:] = self._board.best_cost
        parts = policy.rule, policy.oracle, self._posterior, policy.kind
        truth = self._environment.law(), self._seen, self._moving(chunk, made)
        scratch = np.empty(self._learner.problem.n_items)
        slot = _run(*parts, *truth, chunk, made, told, turns, slots, scratch, self._counts)
        if slot >= 0:
            size = slots.sizes[slot]
            self._learner.belief.update(slots.items[slot, :size], slots.costs[slot, :size])  # It says why.
        self._slots = Slots._make(array[chunk.kept] for array in slots)

    def _moving(self, chunk: Chunk, made: int) -> MovingTruth | None:
        environment, board = self._environment, self._board
        if not isinstance(environment, ChangingEnvironment) or board.round_keys is None:
            return None
        keys = np.zeros(len(chunk.keys), dtype=np.int64)
        firsts = keys[made + -(chunk.first + made) % self._vehicles :: self._vehicles]
        firsts[:] = next_keys(board.round_keys, len(firsts))
        oracle, in_best = self._learner.problem.oracle, np.full(len(board.played), -1)
        return MovingTruth(environment.changes, oracle, self._vehicles, keys, in_best, board.on_best)


def _is_built_in(part: object) -> bool:
    """A user's subclass may override any method, which compiled code would bypass."""
    return type(part).__module__.startswith("waylore.")
