"""The policy that a `[[policy]]` table names."""

import inspect
from collections.abc import Iterable

from waylore.checks import unknown_name
from waylore.experiments.faults import SpecError, at, check_keywords
from waylore.experiments.spec import PolicySpec
from waylore.policies.base import Policy
from waylore.policies.registry import POLICIES, make_policy


def configured_policy(index: int, policy: PolicySpec, decisions: int) -> Policy:
    """A policy that plans for a horizon gets the number of `decisions`, unless the file gives another."""
    if policy.name is None:
        raise SpecError(("policy", index), f"The key 'name' is missing. Choose from: {', '.join(POLICIES)}.")
    if policy.name not in POLICIES:
        raise SpecError(("policy", index, "name"), str(unknown_name("policy", policy.name, POLICIES)))
    kind, options = POLICIES[policy.name], dict(policy.options)
    if "horizon" in inspect.signature(kind).parameters:
        options.setdefault("horizon", decisions)
    check_keywords(kind, options, ("policy", index, "options"))
    with at("policy", index, "options"):
        return make_policy(policy.name, **options)


def refuse_keys(index: int, policy: PolicySpec, keys: Iterable[str], reason: str) -> None:
    for key in keys:
        if getattr(policy, key):
            raise SpecError(("policy", index, key), f"This key does not apply here. {reason}")
