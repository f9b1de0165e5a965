"""Ask for a decision, carry it out, and tell what it cost."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Ints
from waylore.beliefs.base import Belief
from waylore.checks import finite_vector, whole_number
from waylore.draws import AT_MEAN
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
        self._keys = key_source(seed)
        self.policy = make_policy(policy)
        self.policy.problem, self.policy.belief = problem, belief  # A user's `start` may not set them.
        self.policy.start(problem, belief)
        unseen = self.policy.must_see()
        self._first_cover = FirstCover(problem, unseen) if unseen is not None and unseen.any() else None
        self._asked = 0
        self._open: dict[int, Decision] = {}

    def ask(self) -> Decision:
        if self._first_cover and self._first_cover.is_done:
            self._first_cover = None
        if self._first_cover:
            items = frozen(self._first_cover.choose())
        else:
            items = self.policy.checked_choice(self._asked + 1, self._keys.getrandbits(63))
        decision = Decision(self._asked, items)
        self.policy.opened(decision)
        self._open[self._asked] = decision
        self._asked += 1
        return decision

    def tell(self, decision: Decision | int, costs: ArrayLike) -> None:
        """Close a decision, given itself or its id, with one cost for each of its items.

        On an error nothing is learned, and the decision stays open.
        """
        decision = self._find(decision)
        self.policy.learn(decision, finite_vector(costs, "costs", len(decision.items)))
        del self._open[decision.id]
        if self._first_cover:
            self._first_cover.told(decision.items)

    def cancel(self, decision: Decision | int) -> None:
        """Close a decision that was never carried out."""
        decision = self._find(decision)
        self.policy.cancel(decision)
        del self._open[decision.id]
        if self._first_cover:
            self._first_cover.cancelled(decision.items)

    def best(self) -> Ints:
        """The items of the best solution under what is known now. It opens no decision."""
        return self.problem.decide(self.belief.table(AT_MEAN), AT_MEAN)

    @property
    def open_decisions(self) -> list[Decision]:
        """The decisions that were neither told nor cancelled, oldest first."""
        return list(self._open.values())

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
