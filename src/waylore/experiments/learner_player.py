"""A `Learner` in an `Environment`."""

import random
from typing import Any

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.checks import finite_vector, indices
from waylore.errors import InputError
from waylore.experiments.compiled_loop import CompiledLoop, Scoreboard
from waylore.experiments.environments import Environment
from waylore.experiments.judge import Judge
from waylore.experiments.noise import hide_unseen
from waylore.experiments.rounds import Play, Reporting
from waylore.experiments.schedule import Schedule
from waylore.experiments.streams import stream
from waylore.learner import Learner, unavailable_mask
from waylore.problems.base import Problem


class LearnerPlayer:
    """Decisions are scored by `judge`, if that is another problem than the learner's own."""

    def __init__(
        self,
        learner: Learner,
        environment: Environment,
        judge: Problem | None,
        schedule: Schedule,
        reporting: Reporting,
        seed: int,
    ) -> None:
        is_own_judge, judge = judge is None, learner.problem if judge is None else judge
        reporting.check(is_summed=judge.sums_costs)
        self._learner, self._environment, self._reporting = learner, environment, reporting
        self._judge, self._vehicles = Judge(judge), schedule.vehicles
        self._judge.show(environment.means)
        self._may_change = type(environment) is not Environment
        if self._may_change:
            self._rounds, self._audit = random.Random(stream(seed, "rounds")), _Audit(environment)
        self.stop: tuple[int, float] | None = None
        self.tries = np.zeros(judge.n_items, dtype=np.int64)
        self._on_best = np.zeros(judge.n_items, dtype=np.int64)
        self._may_compile = (
            reporting.learns
            and not reporting.total
            and is_own_judge
            and CompiledLoop.fits(learner, environment, schedule, reporting.seen)
        )

    @property
    def detours(self) -> Ints:
        detours = self.tries - self._on_best
        if not self._may_change:
            detours[self._judge.best] = 0
        return detours

    def decide(self, first: int, keys: list[int]) -> list[Play]:
        return [self._play(number, key) for number, key in enumerate(keys, first)]

    def _play(self, number: int, key: int) -> Play:
        environment, judge, unavailable = self._environment, self._judge, None
        if self._may_change:
            if number % self._vehicles == 0:
                environment.advance(number // self._vehicles + 1, self._rounds.getrandbits(63))
            if environment.unavailable is not None:
                unavailable = unavailable_mask(environment.unavailable, len(self.tries))
            judge.show(environment.means, unavailable)
        if judge.best is None:
            return Play(None, 0.0, 0.0)
        decision = self._learner.ask(context=environment.context, unavailable=unavailable)
        items = decision.items
        if self.stop is None and (found := self._learner.found) is not None:
            gap = judge.cost(indices(found, "found", len(self.tries))) - judge.best_cost
            self.stop = number // self._vehicles + 1, gap
        np.add.at(self.tries, items, 1)
        costs = environment.sample(items, key)
        if self._may_change:
            costs = finite_vector(costs, "The environment's sample", len(items)).copy()
            self._audit.note(items, key, costs)
            self._on_best[judge.best] += np.bincount(items, minlength=len(self.tries))[judge.best]
        if self._reporting.seen < 1:
            hide_unseen(items, key, self._reporting.seen, costs)
        return Play((decision, costs), judge.cost(items), judge.best_cost)

    def learn(self, decision: Any) -> None:
        if decision is None:
            return
        (decision, costs), reporting = decision, self._reporting
        if not reporting.learns:
            self._learner.cancel(decision)
        elif reporting.total:
            self._learner.tell(decision, total=costs.sum())
        else:
            self._learner.tell(decision, costs, seen=~np.isnan(costs) if reporting.seen < 1 else None)

    def speed_up(self, open_decisions: list[Any]) -> CompiledLoop | None:
        if not self._may_compile or self._learner.is_covering:
            return None
        round_keys = self._rounds if self._may_change else None
        board = Scoreboard(self.tries, self._on_best, round_keys, self._judge.best_cost)
        loop = CompiledLoop(self._learner, self._environment, self._vehicles, self._reporting.seen, board)
        return loop if loop.take_over(open_decisions) else None


class _Audit:
    """Catches a `sample` that moves its costs over time while `means`, which regret goes by, stand still."""

    _EVERY, _SURE = 100, 8.0

    def __init__(self, environment: Environment) -> None:
        self._environment, self._count = environment, 0
        self._is_needed = type(environment).sample is not Environment.sample
        self._sums = np.zeros((3, len(environment.means)))
        self._first: dict[int, tuple[Ints, int, Floats]] = {}

    def note(self, items: Ints, key: int, costs: Floats) -> None:
        if not self._is_needed:
            return
        means = np.asarray(self._environment.means)[items]
        errors = costs - means
        self._sums[:, items] += np.ones(len(items)), errors, errors**2
        for item in items[self._sums[0, items] == 1].tolist():
            self._first[item] = items, key, errors
        self._count += 1
        if self._count % self._EVERY == 0:
            self._check()

    def _check(self) -> None:
        count, total, squares = self._sums
        size = 1e-9 * count * np.abs(self._environment.means)
        for item in np.flatnonzero(np.abs(total) > self._SURE * np.sqrt(squares) + size).tolist():
            items, key, errors = self._first[item]
            # Biased noise is the user's own choice, as long as it stays what it was.
            if not np.allclose(
                self._environment.sample(items, key) - np.asarray(self._environment.means)[items], errors
            ):
                raise InputError(
                    f"The costs of item {item} lie {total[item] / count[item]:+g} from its mean on average, "
                    "and change with time, so the regret would be wrong. Override `advance` to set `means` "
                    "for each round, and let `sample` draw around those."
                )
            self._sums[1:, item] = 0.0
