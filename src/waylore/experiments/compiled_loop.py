"""A whole stint in one kernel, for a learner and an environment that are made of built-in parts."""

from typing import Any, NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.draws import MEAN, Draw
from waylore.experiments.environments import Environment
from waylore.experiments.noise import NoiseLaw, sample_costs
from waylore.experiments.streams import next_keys
from waylore.experiments.timetable import Schedule, Stint
from waylore.kernels.compiled import lean_kernel
from waylore.learner import Learner

_CELLS_PER_STINT, _MAX_CELLS = 2**17, 2**24


class Slots(NamedTuple):
    """A row for each open decision."""

    sizes: Ints
    items: Ints
    costs: Floats
    memos: Floats


class StintTurns(NamedTuple):
    """A row for each decision of a stint."""

    keys: Ints
    levels: Floats
    true_costs: Floats


@lean_kernel
def total_cost(items: Ints, means: Floats) -> float:
    total = 0.0
    for item in items:
        total += means[item]
    return total


@lean_kernel
def _run(
    rule: Any,
    oracle: Any,
    belief: Any,
    kind: int,
    noise: NoiseLaw,
    stint: Stint,
    made: int,
    told: int,
    turns: StintTurns,
    slots: Slots,
    scratch: Floats,
    counts: tuple[Ints, Floats],
) -> int:
    """Go on after `made` decisions and `told` answers. Returns -1, or a slot that was refused."""
    played, tries = counts
    for number in range(made, len(stint.keys) + 1):
        while told < len(stint.answers) and stint.after[told] <= number:
            slot = stint.answers[told]
            items, costs = slots.items[slot, : slots.sizes[slot]], slots.costs[slot, : slots.sizes[slot]]
            if not belief.add_samples(items, costs):
                return int(slot)
            rule.note_costs(items, costs, slots.memos[slot])
            told += 1
        if number == len(stint.keys):
            break
        slot, key, level = stint.carried + number, turns.keys[number], turns.levels[number]
        belief.read_costs(Draw(kind, key, 0.0 if kind == MEAN else level), scratch)
        size = slots.sizes[slot] = rule.choose_with(oracle, level, key, scratch, slots.memos[slot])
        for index in range(size):
            item = slots.items[slot, index] = oracle.chosen[index]
            played[item] += 1
            tries[item] += 1
        turns.true_costs[number] = total_cost(oracle.chosen[:size], noise.means)
        sample_costs(noise, oracle.chosen[:size], stint.keys[number], slots.costs[slot])
    return -1


class CompiledLoop:
    """Carries on where `learner` stands, with the same decisions as `ask` and `tell` would give."""

    def __init__(self, learner: Learner, environment: Environment, best_cost: float, played: Ints) -> None:
        policy = learner.policy.compiled()
        assert policy is not None
        assert policy.oracle is not None
        self._learner, self._policy, self._best_cost = learner, policy, best_cost
        self._posterior, self._noise = learner.belief.compiled_for(policy.kind), environment.law()
        self._counts = played, np.zeros(len(played)) if policy.tries is None else policy.tries
        self._width = len(policy.oracle.chosen)
        self._slots = self._empty(0)
        self.stint_size = min(max(_CELLS_PER_STINT // (self._width + policy.memo_size + 1), 64), 16_384)

    @staticmethod
    def fits(learner: Learner, environment: Environment, schedule: Schedule) -> bool:
        parts = learner.problem, learner.belief, learner.policy
        if type(environment) is not Environment or not all(map(_is_built_in, parts)):
            return False
        policy = learner.policy.compiled()
        if policy is None or policy.oracle is None or learner.belief.compiled_for(policy.kind) is None:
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
            slots.sizes[slot], slots.items[slot, :size], slots.costs[slot, :size] = (
                size,
                decision.items,
                costs,
            )
        return True

    def run(self, stint: Stint, made: int, told: int, scores: Floats) -> None:
        """Finish the stint, and fill in its true costs and best costs."""
        policy, count = self._policy, len(stint.keys)
        slots = self._empty(stint.carried + count)
        for new, old in zip(slots, self._slots, strict=True):
            new[: len(old)] = old
        turns = StintTurns(np.empty(count, dtype=np.int64), np.empty(count), scores[0])
        turns.keys[made:] = next_keys(self._learner.keys, count - made)
        turns.levels[:] = policy.level(np.arange(stint.first + 1, stint.first + count + 1))
        scores[1, made:] = self._best_cost
        parts = policy.rule, policy.oracle, self._posterior, policy.kind, self._noise
        scratch = np.empty(self._learner.problem.n_items)
        slot = _run(*parts, stint, made, told, turns, slots, scratch, self._counts)
        if slot >= 0:
            size = slots.sizes[slot]
            self._learner.belief.update(slots.items[slot, :size], slots.costs[slot, :size])  # It says why.
        self._slots = Slots._make(array[stint.kept] for array in slots)


def _is_built_in(part: object) -> bool:
    """A user's subclass may override any method, which compiled code would bypass."""
    return type(part).__module__.startswith("waylore.")
