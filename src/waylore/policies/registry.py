"""Policies by name."""

import copy
import inspect
from typing import Any

from waylore.checks import unknown_name
from waylore.policies.base import Policy
from waylore.policies.covers import OptimalityCover, SolutionCover
from waylore.policies.gittins import Gittins
from waylore.policies.knowledge_gradient import KnowledgeGradient
from waylore.policies.posterior import BayesUCB, EpsilonGreedy, Greedy, Thompson
from waylore.policies.ucb import UCB1, UCBItem, UCBSolution

POLICIES: dict[str, type[Policy]] = {
    "greedy": Greedy,
    "epsilon-greedy": EpsilonGreedy,
    "thompson": Thompson,
    "bayes-ucb": BayesUCB,
    "solution-cover": SolutionCover,
    "optimality-cover": OptimalityCover,
    "ucb1": UCB1,
    "ucb-solution": UCBSolution,
    "ucb-item": UCBItem,
    "knowledge-gradient": KnowledgeGradient,
    "gittins": Gittins,
}

DEFAULT_BELIEFS = {
    **dict.fromkeys(["solution-cover", "optimality-cover", "ucb1", "ucb-solution", "ucb-item"], "empirical"),
    "knowledge-gradient": "gamma-exponential",
    "gittins": "normal-gamma",
}
"""The belief that each policy's authors paired it with. The others take whichever fits the noise."""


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
