"""Policies by name."""

import copy
import functools
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any

from waylore.checks import unknown_name
from waylore.policies.base import Policy

_CLASSES = {
    "greedy": "posterior:Greedy",
    "epsilon-greedy": "posterior:EpsilonGreedy",
    "thompson": "posterior:Thompson",
    "rising-thompson": "rising:RisingThompson",
    "bayes-ucb": "posterior:BayesUCB",
    "solution-cover": "covers:SolutionCover",
    "optimality-cover": "covers:OptimalityCover",
    "ucb1": "ucb:UCB1",
    "ucb-solution": "ucb:UCBSolution",
    "ucb-item": "ucb:UCBItem",
    "knowledge-gradient": "knowledge_gradient:KnowledgeGradient",
    "gittins": "gittins:Gittins",
    "cucb": "cucb:CUCB",
    "kl-cucb": "kl_cucb:KLCUCB",
    "escb": "escb:ESCB",
    "ossb": "ossb:OSSB",
    "lin-ucb": "lin_ucb:LinUCB",
    "boosted-thompson": "boosted:BoostedThompson",
    "perturbed-leader": "perturbed_leader:PerturbedLeader",
    "clucb": "clucb:CLUCB",
}


@functools.cache
def _imported(place: str) -> type[Policy]:
    policy: type[Policy] = pkgutil.resolve_name(f"waylore.policies.{place}")
    return policy


class _Policies(Mapping[str, type[Policy]]):
    """Imports each class when it is asked for, so that a router starts without the covers' solvers."""

    def __getitem__(self, name: str) -> type[Policy]:
        return _imported(_CLASSES[name])

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


POLICIES = _Policies()


def make_policy(policy: str | Policy, **options: Any) -> Policy:
    """A fresh policy: the named one with these options, or a copy of a configured one."""
    if isinstance(policy, Policy):
        return copy.deepcopy(policy)
    if not isinstance(policy, str) or policy not in POLICIES:
        raise unknown_name("policy", policy, POLICIES)
    return POLICIES[policy](**options)
