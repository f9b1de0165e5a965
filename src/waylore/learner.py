"""Ask for a decision, carry it out, and tell what it cost."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import finite_vector, indices, numbers, whole_number
from waylore.errors import InputError
from waylore.kernels.keyed_random import key_source
from waylore.policies.base import Decision, Policy, frozen
from waylore.policies.first_cover import FirstCover
from waylore.policies.registry import make_policy
from waylore.problems.base import Problem


class Learner:
    """Makes the same kind of decision again and again, and updates `belief` in place.

    Many decisions may be open at once, and may be told in any order. If the belief has no prior, the first
    decisions are a cover: they give every usable item a sample.
    """

    def __init__(
        self, problem: Problem, belief: Belief, policy: str | Policy = "thompson", *, seed: int | None = None
    ) -> None:
        _check_parts(problem, belief)
        self.problem, self.belief = problem, belief
        self.keys = key_source(seed)
        self.policy = make_policy(policy)
        self.policy.problem, self.policy.belief = problem, belief  # A user's `start` may not set them.
        self.policy.start(problem, belief)
        unseen, self._first_cover = self.policy.must_see(), None
        if unseen is not None and unseen.any():
            self._first_cover = FirstCover(self.policy, unseen, self.keys.getrandbits(63))
        self._asked = 0
        self._open: dict[int, Decision] = {}

    @property
    def is_covering(self) -> bool:
        """Whether some item still awaits the first sample that the policy needs."""
        if self._first_cover and self._first_cover.is_done:
            self._first_cover = None
        return self._first_cover is not None

    def ask(self, *, context: ArrayLike | None = None, unavailable: ArrayLike | None = None) -> Decision:
        """Open a decision. `context` describes this round, and `unavailable` are the items that it lacks."""
        known = None if context is None else finite_vector(context, "context").copy()
        policy, mask = self.policy, None if unavailable is None else self._mask(unavailable)
        self._set_context(known)
        if mask is not None or policy.unavailable is not None:
            policy.unavailable = mask
        key = self.keys.getrandbits(63)
        covering = self._first_cover.choose(key) if self.is_covering and self._first_cover else None
        items = policy.checked_choice(self._asked + 1, key) if covering is None else frozen(covering)
        if mask is not None and mask[items].any():
            raise InputError(
                f"{type(policy).__name__} chose item {items[mask[items]][0]}, which is unavailable. "
                "Let its `choose` call self.cheapest(costs, key), or heed self.unavailable."
            )
        decision = Decision(self._asked, items, known)
        policy.opened(decision)
        if self._first_cover:
            self._first_cover.opened(items)
        self._open[self._asked] = decision
        self._asked += 1
        return decision

    def tell(
        self,
        decision: Decision | int,
        costs: ArrayLike | None = None,
        *,
        total: float | None = None,
        seen: ArrayLike | None = None,
    ) -> None:
        """Close a decision, given itself or its id, with one cost for each of its items, or their `total`.

        `seen` holds True or False for each item; the costs of those not seen are ignored, and may be NaN.
        On an error nothing is learned, and the decision stays open.
        """
        decision = self._find(decision)
        items = decision.items
        if (costs is None) == (total is None) or (seen is not None and costs is None):
            raise InputError("Give either costs, one for each item and maybe with `seen`, or a total.")
        self._set_context(decision.context)
        if costs is None:
            self.policy.learn_total(decision, float(finite_vector(np.asarray(total), "total", 1)[0]))
        elif seen is None or (mask := _marks(seen, "seen", len(items))).all():
            self.policy.learn(decision, finite_vector(costs, "costs", len(items)))
        else:
            given = numbers(costs, "costs")
            given = np.where(mask, given, 0.0) if given.shape == mask.shape else given
            self.policy.learn_some(decision, finite_vector(given, "costs", len(items))[mask], mask)
            items = items[mask]
        self._close(decision, items)

    def cancel(self, decision: Decision | int) -> None:
        """Close a decision that was never carried out."""
        decision = self._find(decision)
        self.policy.cancel(decision)
        self._close(decision, decision.items[:0])

    def best(self) -> Ints:
        """The items of the best solution under what is known now. It opens no decision."""
        return self.policy.best()

    @property
    def found(self) -> Ints | None:
        """The solution that a policy with a stopping rule, such as clucb, has declared best; else None."""
        return self.policy.found

    @property
    def open_decisions(self) -> list[Decision]:
        """The decisions that were neither told nor cancelled, oldest first."""
        return list(self._open.values())

    def _close(self, decision: Decision, seen: Ints) -> None:
        del self._open[decision.id]
        if self._first_cover:
            self._first_cover.closed(decision.items, seen)

    def _set_context(self, context: Floats | None) -> None:
        if context is not None:
            belief: Any = self.belief
            # A pooled belief without context features is a baseline that does not see the context.
            if getattr(belief, "context", None) is None or np.size(belief.context):
                belief.context = context
            self.policy.context = context

    def _mask(self, unavailable: ArrayLike) -> Bools | None:
        mask = unavailable_mask(unavailable, self.problem.n_items)
        if mask.any() and self.policy.needs_one_problem:
            raise InputError(
                f"{type(self.policy).__name__} plans ahead on one set of solutions, so no item may be "
                "unavailable; use thompson or cucb."
            )
        return mask if mask.any() else None

    def _find(self, decision: Decision | int) -> Decision:
        number = decision.id if isinstance(decision, Decision) else whole_number(decision, "A decision's id")
        found = self._open.get(number)
        if found is decision:
            return found
        if found is None and number in range(self._asked):
            raise InputError(f"Decision {number} was already told or cancelled; ask for a new one.")
        # A decision that crossed a process boundary comes back as an equal copy.
        if found is None or (
            isinstance(decision, Decision) and not np.array_equal(decision.items, found.items)
        ):
            raise InputError(f"Decision {number} did not come from this learner; tell the one that made it.")
        return found


def _check_parts(problem: object, belief: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"The problem is a {type(problem).__name__}; wrap your solver in CustomProblem.")
    if not isinstance(belief, Belief):
        raise InputError(
            f"The belief is a {type(belief).__name__}; give one such as Gaussian, or subclass Belief."
        )
    if belief.n_items != problem.n_items:
        raise InputError(
            f"The problem has {problem.n_items} items and the belief {belief.n_items}; "
            "give the belief one value per item."
        )


def _marks(values: ArrayLike, name: str, length: int) -> Bools:
    marks = np.array(values)
    if marks.shape != (length,) or (length and marks.dtype != bool):
        raise InputError(f"{name} must hold True or False for each of the {length} items.")
    return marks.astype(bool, copy=False)


def unavailable_mask(items: Any, n_items: int) -> Bools:
    """A fresh mask, from the items' numbers or from a mask."""
    given = np.asarray(sorted(items) if isinstance(items, set | frozenset) else items)
    if given.dtype == bool:
        return _marks(given, "unavailable", n_items)
    return np.bincount(indices(given, "unavailable", n_items), minlength=n_items) > 0
