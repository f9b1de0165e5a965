"""The scenario of an experiment on any problem with a fixed set of solutions."""

import copy
from typing import Any

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import Belief
from waylore.beliefs.gaussian import Gaussian, LogGaussian, Rectified
from waylore.beliefs.registry import BELIEFS, make_belief
from waylore.checks import per_item, positive, unknown_name
from waylore.covers.lower_bound import regret_lower_bound
from waylore.errors import InputError
from waylore.experiments.cases import Case, build_case
from waylore.experiments.environments import Environment
from waylore.experiments.faults import SpecError, at, check_keywords, checked_call
from waylore.experiments.inputs import Inputs
from waylore.experiments.policies import configured_policy, refuse_keys
from waylore.experiments.rounds import Player
from waylore.experiments.scenario import Unit
from waylore.experiments.simulation import LearnerPlayer
from waylore.experiments.spec import ItemEnvironment, PolicySpec, Spec, checked
from waylore.experiments.streams import stream
from waylore.learner import Learner
from waylore.policies.queued import QueuedFeedback
from waylore.policies.registry import DEFAULT_BELIEFS
from waylore.problems.shortest_path import ShortestPath

_GAUSSIANS = {"gaussian": Gaussian, "rectified": Rectified, "log-gaussian": LogGaussian}
_BELIEF_FOR_NOISE = {
    "gaussian": "gaussian",
    "exponential": "gamma-exponential",
    "uniform": "normal-gamma",
    "bernoulli": "beta-bernoulli",
}
_GAUSSIAN_REACH = 6.5
"""Keyed normal numbers stay within this many deviations."""


class ItemScenario:
    unit, credit = Unit(), ""

    def __init__(self, spec: Spec, inputs: Inputs, seed: int) -> None:
        case = build_case(spec.problem, inputs, stream(seed, "instance"))
        given = checked(ItemEnvironment, spec.environment, "environment")
        is_drawn = given.kind == "prior"
        truth_seed = stream(seed, "truth") if given.seed is None else given.seed
        self.environment, self._prior = _truth(case, given, truth_seed)
        # Each learner gets a copy of these, since a solver that remembers its last basis breaks ties by it.
        self._approximate = case.problem if case.exact else None
        with at("environment", "noise_sd"):
            self._problem = case.exact(self.environment.sd) if case.exact else case.problem
        with at("problem"):
            self._best = copy.deepcopy(self._problem).solve(self.environment.means)
        self._decisions = spec.horizon * spec.feedback.vehicles
        self.varies = case.is_random or (is_drawn and given.seed is None)
        is_best = np.isin(np.arange(case.problem.n_items), self._best)
        own = {} if is_drawn or given.means else case.classes
        classes = own or {"optimal": np.flatnonzero(is_best), "other": np.flatnonzero(~is_best)}
        self.classes: dict[str, Ints] = {name: np.asarray(items, np.int64) for name, items in classes.items()}
        source = "drawn from the prior" if is_drawn else "fixed"
        noise = self.environment.noise.replace("gaussian", "Gaussian").replace("bernoulli", "Bernoulli")
        self.summary = f"Problem: {spec.problem.kind}, with {case.problem.n_items:,} items. " + (
            f"Each run has an instance of its own. Noise is {noise}."
            if self.varies and not is_drawn
            else f"The true means are {source}, and the noise is {noise}."
        )

    def player(self, index: int, policy: PolicySpec, seed: int) -> Player:
        refuse_keys(index, policy, ["model"], 'Only roads have models; choose a belief with belief = "...".')
        if self._approximate is None:
            refuse_keys(index, policy, ["approximate"], 'It is for the kind "expected-bottleneck-path".')
        chosen = configured_policy(index, policy, self._decisions)
        belief = self._belief(index, policy)
        problem = copy.deepcopy(self._approximate if policy.approximate else self._problem)
        assert problem is not None
        with at("policy", index):
            learner = Learner(problem, belief, QueuedFeedback(chosen) if policy.queued else chosen, seed=seed)
        return LearnerPlayer(learner, self.environment, self._problem, self._best, policy.learn)

    def _belief(self, index: int, policy: PolicySpec) -> Belief:
        environment, key = self.environment, ("policy", index, "belief_options")
        name = policy.belief or DEFAULT_BELIEFS.get(policy.name or "") or _BELIEF_FOR_NOISE[environment.noise]
        if name in _GAUSSIANS:
            return checked_call(_GAUSSIANS[name], {**self._prior, **policy.belief_options}, key)
        if name not in BELIEFS:
            raise SpecError(
                ("policy", index, "belief"), str(unknown_name("belief", name, [*_GAUSSIANS, *BELIEFS]))
            )
        check_keywords(BELIEFS[name], policy.belief_options, key, "n_items")
        options = {"lower": environment.lower, **policy.belief_options}
        if name == "beta-bernoulli" and environment.means.min() < 0:
            options.setdefault("costs", (0, -1))
        with at(*key):
            belief = make_belief(name, len(environment.means), **options)
        with at("policy", index, "belief"):  # Would it take the costs that are to come?
            for sample_key in range(20):
                items = np.arange(len(environment.means))
                copy.deepcopy(belief).update(items, environment.sample(items, sample_key))
        return belief

    def estimates(self, player: Player) -> Floats:
        return np.empty(0)

    def lower_bound(self) -> float:
        truth = self.environment
        if truth.noise == "uniform":
            raise InputError(
                "The bound is known for exponential, Gaussian and Bernoulli noise, not for uniform."
            )
        sd = truth.sd if truth.noise == "gaussian" else None
        problem = copy.deepcopy(self._problem)
        return regret_lower_bound(problem, truth.means, truth.lower, noise=truth.noise, noise_sd=sd).value


def _truth(case: Case, given: ItemEnvironment, seed: int) -> tuple[Environment, dict[str, Floats]]:
    """The environment, and the keywords of the Gaussian prior that learners start from."""
    n_items, sign, is_drawn = case.problem.n_items, -1 if case.rewards else 1, given.kind == "prior"

    def value(key: str, default: Any = None) -> Any:
        """The file's value, or else the case's, or else the default."""
        found = [each for each in (getattr(given, key), getattr(case, key), default) if each is not None]
        with at("environment", key):
            values = per_item(found[0], key, n_items) if found else None
            return positive(values, key, or_zero=True) if values is not None and "_sd" in key else values

    means = value("means")
    centre = value("prior_mean", means) if is_drawn else means
    if centre is None:
        needed = "prior_mean" if is_drawn else "means"
        raise SpecError(
            ("environment",), f"This problem brings no costs; give {needed} = [...] in [environment]."
        )
    size = float(np.abs(centre).mean()) or 1.0
    # Unless the truth is drawn from it, the default prior is the same for all items, and so gives none away.
    prior_mean = sign * (centre if is_drawn else value("prior_mean", centre.mean()))
    prior_sd = value("prior_sd", size / 4 if is_drawn else float(centre.std()) or size / 4)
    means = sign * centre
    noise = given.noise or ("gaussian" if is_drawn else case.noise)
    if is_drawn:
        means = np.random.default_rng(seed).normal(prior_mean, prior_sd)
        if isinstance(case.problem, ShortestPath) and not case.problem.is_acyclic:
            means = np.maximum(means, 0.0)
    noise_sd = value("noise_sd", size / 10 if noise == "gaussian" else size)
    with at("environment"):
        if noise == "gaussian":
            least = min(0.0, float((means - _GAUSSIAN_REACH * noise_sd).min()))
            lower = least if given.lower is None else value("lower")
        else:
            lower = value(
                "lower", min(0.0, np.sign(means.min()) if noise == "bernoulli" else 2 * means.min())
            )
        environment = Environment(means, noise, sd=noise_sd, lower=lower)
    return environment, {"mean": prior_mean, "sd": prior_sd, "noise_sd": np.maximum(noise_sd, size * 1e-9)}
