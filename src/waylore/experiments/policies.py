"""The policy that a `[[policy]]` table names."""

from collections.abc import Iterable

from waylore.checks import unknown_name
from waylore.experiments.faults import SpecError, at, checked_call, of_kind
from waylore.experiments.inputs import Inputs
from waylore.experiments.spec import PolicySpec
from waylore.experiments.user_code import is_reference
from waylore.policies.base import Policy
from waylore.policies.registry import POLICIES


def configured_policy(index: int, policy: PolicySpec, inputs: Inputs, decisions: int) -> Policy:
    """A policy that plans for a horizon gets the number of `decisions`, unless the file gives another."""
    name, key = policy.name, ("policy", index, "name")
    if name is None:
        raise SpecError(key[:2], f"The key 'name' is missing. Choose from: {', '.join(POLICIES)}.")
    if name not in POLICIES and not is_reference(name):
        raise SpecError(key, f"{unknown_name('policy', name, POLICIES)} Name your own as module:Class.")
    with at(*key):
        kind = inputs.code.resolve(name) if is_reference(name) else POLICIES[name]
    made = checked_call(kind, policy.options, ("policy", index, "options"), {"horizon": decisions})
    return of_kind(made, Policy, name, key)  # type: ignore[type-abstract]


def refuse_keys(index: int, policy: PolicySpec, keys: Iterable[str], reason: str) -> None:
    for key in keys:
        if getattr(policy, key):
            raise SpecError(("policy", index, key), f"This key does not apply here. {reason}")
