"""Policies by name."""

import copy
import inspect
from typing import Any

from waylore.checks import unknown_name
from waylore.policies.base import Policy
from waylore.policies.posterior import BayesUCB, EpsilonGreedy, Greedy, Thompson

POLICIES: dict[str, type[Policy]] = {
    "greedy": Greedy,
    "epsilon-greedy": EpsilonGreedy,
    "thompson": Thompson,
    "bayes-ucb": BayesUCB,
}


def make_policy(policy: str | Policy, **options: Any) -> Policy:
    """A fresh policy: the named one with these options, or a copy of a configured one."""
    if isinstance(policy, Policy):
        return copy.deepcopy(policy)
    if not isinstance(policy, str) or policy not in POLICIES:
        raise unknown_name("policy", policy, POLICIES)
    known = inspect.signature(POLICIES[policy]).parameters
    for option in options.keys() - known.keys():
        raise unknown_name(f"option of {policy}", option, known)
    return POLICIES[policy](**options)
