"""The scenario of an experiment on any problem with a fixed set of solutions."""

import copy

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.covers.families import NOISES
from waylore.covers.graves_lai import graves_lai_bound
from waylore.covers.lower_bound import regret_lower_bound
from waylore.errors import InputError
from waylore.experiments.beliefs import BELIEF_FOR_NOISE, configured_belief
from waylore.experiments.cases import build_case
from waylore.experiments.environments import Environment
from waylore.experiments.faults import at
from waylore.experiments.inputs import Inputs
from waylore.experiments.learner_player import LearnerPlayer
from waylore.experiments.policies import configured_policy, refuse_keys
from waylore.experiments.rounds import Player, Reporting
from waylore.experiments.scenario import Unit
from waylore.experiments.spec import PolicySpec, Spec
from waylore.experiments.streams import stream
from waylore.experiments.truth import Truth
from waylore.learner import Learner
from waylore.policies.queued import QueuedFeedback


class ItemScenario:
    unit, credit = Unit(), ""

    def __init__(self, spec: Spec, inputs: Inputs, seed: int) -> None:
        self._spec, self._inputs, self._seed = spec, inputs, seed
        case = build_case(spec.problem, inputs, stream(seed, "instance"))
        self._truth = truth = Truth(case, spec.environment, inputs, stream(seed, "truth"))
        self.environment = truth.environment
        # Each learner gets a copy of these, since a solver that remembers its last basis breaks ties by it.
        self._approximate = case.problem if case.exact else None
        with at("environment", "noise_sd"):
            self._problem = case.exact(self.environment.sd) if case.exact else case.problem
        with at("problem"):
            best = copy.deepcopy(self._problem).solve(self.environment.means)
        self.varies = case.is_random or truth.varies
        is_best = np.isin(np.arange(case.problem.n_items), best)
        own = {} if truth.given.kind != "given" or truth.given.means else case.classes
        first = "optimal" if type(self.environment) is Environment else "optimal at the start"
        classes = own or {first: np.flatnonzero(is_best), "other": np.flatnonzero(~is_best)}
        self.classes: dict[str, Ints] = {name: np.asarray(items, np.int64) for name, items in classes.items()}
        drawn = "Each run has an instance of its own. " if case.is_random else ""
        self.summary = (
            f"Problem: {spec.problem.kind}, with {case.problem.n_items:,} items. {drawn}{truth.describe()}"
        )

    def player(self, index: int, policy: PolicySpec, seed: int) -> Player:
        refuse_keys(index, policy, ["model"], 'Only roads have models; choose a belief with belief = "...".')
        if self._approximate is None:
            refuse_keys(index, policy, ["approximate"], 'It is for the kind "expected-bottleneck-path".')
        schedule, feedback = self._spec.schedule, self._spec.feedback
        with at("feedback", "total"):
            reporting = Reporting(feedback.total, feedback.seen, policy.learn)
        chosen = configured_policy(index, policy, self._inputs, schedule.n_decisions)
        fitting = "gaussian" if feedback.total else BELIEF_FOR_NOISE[self.environment.noise]
        name = policy.belief or chosen.default_belief or fitting
        belief = configured_belief(index, policy, name, self._truth, self._inputs)
        problem = copy.deepcopy(self._approximate if policy.approximate else self._problem)
        assert problem is not None
        with at("policy", index):
            learner = Learner(problem, belief, QueuedFeedback(chosen) if policy.queued else chosen, seed=seed)
            environment = copy.deepcopy(self.environment)
            judge = self._problem if policy.approximate else None
            return LearnerPlayer(learner, environment, judge, schedule, reporting, self._seed)

    def estimates(self, player: Player) -> Floats:
        return np.empty(0)

    def lower_bound(self) -> float:
        truth, given = self.environment, self._truth.given
        if truth.noise not in NOISES:
            raise InputError(
                f"The bound is known for exponential, Gaussian and Bernoulli noise, not for {truth.noise}."
            )
        if type(truth) is not Environment or given.correlation:
            raise InputError("The bound is known only for fixed means and built-in, independent noise.")
        sd = truth.sd if truth.noise == "gaussian" else None
        problem = copy.deepcopy(self._problem)
        if self._spec.report.lower_bound == "graves-lai":
            lower = None if truth.noise == "gaussian" and given.lower is None else truth.lower
            return graves_lai_bound(problem, truth.means, lower, noise=truth.noise, noise_sd=sd).value
        return regret_lower_bound(problem, truth.means, truth.lower, noise=truth.noise, noise_sd=sd).value
