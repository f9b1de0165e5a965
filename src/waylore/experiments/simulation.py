"""`simulate`: one policy against a known truth, on any problem."""

import copy
import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Ints
from waylore.beliefs.base import Belief
from waylore.errors import InputError
from waylore.experiments.environments import Environment
from waylore.experiments.rounds import Play, Schedule, Simulation, play
from waylore.experiments.streams import root_seed, stream
from waylore.learner import Learner
from waylore.policies.base import Policy
from waylore.problems.base import Problem


class LearnerPlayer:
    """A `Learner` whose decisions are scored by `judge`, which may be a harder problem than its own."""

    def __init__(
        self, learner: Learner, environment: Environment, judge: Problem, best: Ints, learns: bool = True
    ) -> None:
        means = environment.means
        self._learner, self._environment, self._learns = learner, environment, learns
        self._best = best
        self._best_cost = judge.value(best, means)
        self.tries = np.zeros(len(means), dtype=np.int64)

        @functools.lru_cache(maxsize=256)  # Learners repeat themselves, and a value may be an integral.
        def true_cost(items: bytes) -> float:
            return judge.value(np.frombuffer(items, dtype=np.int64), means)

        self._true_cost = true_cost

    @property
    def detours(self) -> Ints:
        detours = self.tries.copy()
        detours[self._best] = 0
        return detours

    def decide(self, first: int, count: int) -> list[Play]:
        plays = []
        for _ in range(count):
            decision = self._learner.ask()
            np.add.at(self.tries, decision.items, 1)
            cost = self._true_cost(np.asarray(decision.items, dtype=np.int64).tobytes())
            plays.append(Play(decision, cost, self._best_cost))
        return plays

    def learn(self, decision: Any, key: int) -> None:
        if self._learns:
            self._learner.tell(decision, self._environment.sample(decision.items, key))
        else:
            self._learner.cancel(decision)


def simulate(
    problem: Problem,
    belief: Belief,
    policy: str | Policy,
    environment: Environment | ArrayLike,
    *,
    horizon: int,
    vehicles: int = 1,
    batch: int = 1,
    delay: float = 0,
    random_delay: bool = False,
    seed: int | None = None,
    points: int | None = None,
) -> Simulation:
    """Let a policy learn for `horizon` rounds, starting from a copy of `belief`, and measure its regret.

    Bare means stand for an environment without noise. With one seed, every policy meets the same noise and
    the same delays. `Schedule` explains `vehicles`, `batch` and `delay`. With `points`, the result holds
    about that many rounds instead of all.
    """
    schedule, seed = Schedule(horizon, vehicles, batch, delay, random_delay), root_seed(seed)
    truth = environment if isinstance(environment, Environment) else Environment(environment)
    if len(truth.means) != problem.n_items:
        raise InputError(
            f"The problem has {problem.n_items} items and the environment {len(truth.means)}; "
            "give one true mean per item."
        )
    learner = Learner(problem, copy.deepcopy(belief), policy, seed=stream(seed, "policy"))
    return play(LearnerPlayer(learner, truth, problem, problem.solve(truth.means)), schedule, seed, points)
