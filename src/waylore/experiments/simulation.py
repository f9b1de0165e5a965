"""`simulate`: one policy against a known truth, on any problem."""

import copy

from numpy.typing import ArrayLike

from waylore.beliefs.base import Belief
from waylore.errors import InputError
from waylore.experiments.environments import Environment
from waylore.experiments.learner_player import LearnerPlayer
from waylore.experiments.rounds import Reporting, Simulation, play
from waylore.experiments.schedule import Schedule
from waylore.experiments.streams import root_seed, stream
from waylore.learner import Learner
from waylore.policies.base import Policy
from waylore.problems.base import Problem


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
    total: bool = False,
    seen: float = 1.0,
    judge: Problem | None = None,
    seed: int | None = None,
    points: int | None = None,
) -> Simulation:
    """Let a policy learn for `horizon` rounds, starting from a copy of `belief`, and measure its regret.

    Bare means stand for an environment without noise. With one seed, every policy meets the same rounds,
    noise and delays. `Schedule` explains `vehicles`, `batch` and `delay`. The learner is told only the
    `total`, or else each item's cost with the chance `seen`. `judge` finds each round's best solution, if
    `problem` solves inexactly. With `points`, the result holds about that many rounds instead of all.
    """
    schedule, seed = Schedule(horizon, vehicles, batch, delay, random_delay), root_seed(seed)
    truth = environment if isinstance(environment, Environment) else Environment(environment)
    if type(truth).advance is not Environment.advance:
        truth = copy.deepcopy(truth)  # The next policy must find it as it was.
    learner = Learner(problem, copy.deepcopy(belief), policy, seed=stream(seed, "policy"))
    for name, count in ("environment", len(truth.means)), ("judge", (judge or problem).n_items):
        if count != problem.n_items:
            raise InputError(
                f"The problem has {problem.n_items} items and the {name} {count}; give each the same items."
            )
    player = LearnerPlayer(learner, truth, judge, schedule, Reporting(bool(total), seen), seed)
    return play(player, schedule, seed, points)
