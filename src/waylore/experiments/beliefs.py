"""The belief that a `[[policy]]` table names."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from waylore.beliefs.base import Belief
from waylore.beliefs.beta_bernoulli import BetaBernoulli
from waylore.beliefs.empirical import Empirical
from waylore.beliefs.gamma_exponential import GammaExponential
from waylore.beliefs.gaussian import Gaussian, LogGaussian, Rectified
from waylore.beliefs.normal_gamma import NormalGamma
from waylore.beliefs.pooled.belief import Pooled
from waylore.checks import unknown_name
from waylore.experiments.faults import SpecError, at, checked_call, of_kind
from waylore.experiments.inputs import Inputs
from waylore.experiments.spec import PolicySpec
from waylore.experiments.truth import Truth
from waylore.experiments.user_code import is_reference

BELIEFS: dict[str, Callable[..., Belief]] = {
    "gaussian": Gaussian,
    "rectified": Rectified,
    "log-gaussian": LogGaussian,
    "pooled": Pooled,
    "empirical": Empirical,
    "gamma-exponential": GammaExponential,
    "normal-gamma": NormalGamma,
    "beta-bernoulli": BetaBernoulli,
}
BELIEF_FOR_NOISE = {
    "gaussian": "gaussian",
    "exponential": "gamma-exponential",
    "log-normal": "log-gaussian",
    "uniform": "normal-gamma",
    "bernoulli": "beta-bernoulli",
}
_TRIAL_ROUNDS = 20


def configured_belief(index: int, policy: PolicySpec, name: str, truth: Truth, inputs: Inputs) -> Belief:
    key, options = ("policy", index, "belief"), policy.belief_options
    if name not in BELIEFS and not is_reference(name):
        raise SpecError(key, f"{unknown_name('belief', name, BELIEFS)} Name your own as module:Class.")
    with at(*key):
        kind = inputs.code.resolve(name) if is_reference(name) else BELIEFS[name]
    made = checked_call(kind, options, ("policy", index, "belief_options"), _offered(name, truth))
    belief = of_kind(made, Belief, name, key)  # type: ignore[type-abstract]
    if type(belief).check is not Belief.check:
        environment, items = copy.deepcopy(truth.environment), np.arange(len(truth.prior.mean))
        with at(*key):  # Would it take the costs that are to come?
            for sample_key in range(_TRIAL_ROUNDS):
                belief.check(items, environment.sample(items, sample_key))
    return belief


def _offered(name: str, truth: Truth) -> dict[str, Any]:
    """The keywords that a belief gets if it names them."""
    environment, prior, given = truth.environment, truth.prior, truth.given
    n_items = len(prior.mean)
    # Drifting Gaussian means have no floor, unless the file gives one.
    is_unbounded = given.drift_sd and environment.noise == "gaussian" and given.lower is None
    offered: dict[str, Any] = {
        "n_items": n_items,
        "lower": None if is_unbounded else environment.lower.copy(),
    }
    if name == "beta-bernoulli" and environment.means.min() < 0:
        offered["costs"] = (0, -1)
    if name != "normal-gamma":  # Its `mean` needs a weight, which only the user can give.
        offered |= copy.deepcopy(prior._asdict())
    # Without features, the items share one level.
    offered["features"] = given.features or np.ones((n_items, 1))
    offered["context_features"] = given.context_features
    if name == "pooled":
        spread = np.maximum(prior.sd, 1e-6 * prior.noise_sd)
        offered |= {"offset_sd": spread, "effect_sd": float(spread.mean())}
    return offered
