"""By name, the beliefs that need no prior."""

import inspect
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from waylore.beliefs.base import Belief
from waylore.beliefs.beta_bernoulli import BetaBernoulli
from waylore.beliefs.empirical import Empirical
from waylore.beliefs.gamma_exponential import GammaExponential
from waylore.beliefs.normal_gamma import NormalGamma

BELIEFS: dict[str, Callable[..., Belief]] = {
    "empirical": Empirical,
    "gamma-exponential": GammaExponential,
    "normal-gamma": NormalGamma,
    "beta-bernoulli": BetaBernoulli,
}


def make_belief(name: str, n_items: int, lower: ArrayLike | None = None, **options: Any) -> Belief:
    """The named belief. `lower`, if given, goes to the beliefs that take one."""
    if lower is not None and "lower" in inspect.signature(BELIEFS[name]).parameters:
        options["lower"] = lower
    return BELIEFS[name](n_items, **options)
