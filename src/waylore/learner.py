"""Ask for a decision, carry it out, and tell what it cost."""

from numpy.typing import ArrayLike

from waylore.beliefs.base import Belief
from waylore.checks import finite_vector
from waylore.errors import InputError
from waylore.keyed_random import key_source
from waylore.policies.base import Decision, Policy
from waylore.policies.registry import make_policy
from waylore.problems.base import Problem


class Learner:
    """Makes the same kind of decision again and again, and updates `belief` in place.

    Many decisions may be open at once, and may be told in any order.
    """

    def __init__(
        self, problem: Problem, belief: Belief, policy: str | Policy = "thompson", *, seed: int | None = None
    ) -> None:
        if belief.n_items != problem.n_items:
            raise InputError(
                f"The problem has {problem.n_items} items and the belief {belief.n_items}; "
                "give the belief one value per item."
            )
        self.problem, self.belief = problem, belief
        self.policy = make_policy(policy)
        self.policy.start(problem, belief)
        self._keys = key_source(seed)
        self._asked = 0
        self._open: dict[int, Decision] = {}

    def ask(self) -> Decision:
        items = self.policy.choose(self._asked + 1, self._keys.getrandbits(63)).copy()
        items.flags.writeable = False
        decision = self._open[self._asked] = Decision(self._asked, items)
        self._asked += 1
        return decision

    def tell(self, decision: Decision | int, costs: ArrayLike) -> None:
        """Close a decision, given itself or its id, with one cost for each of its items."""
        decision = self._find(decision)
        self.policy.learn(decision, finite_vector(costs, "costs", len(decision.items)))
        del self._open[decision.id]

    def cancel(self, decision: Decision | int) -> None:
        """Close a decision that was never carried out."""
        decision = self._find(decision)
        self.policy.cancel(decision)
        del self._open[decision.id]

    def _find(self, decision: Decision | int) -> Decision:
        number = decision.id if isinstance(decision, Decision) else decision
        found = self._open.get(number)
        if found is None and number in range(self._asked):
            raise InputError(f"Decision {number} was already told or cancelled; ask for a new one.")
        if found is None or (isinstance(decision, Decision) and not _same_items(decision, found)):
            raise InputError(f"Decision {number} did not come from this learner; tell the one that made it.")
        return found


def _same_items(one: Decision, other: Decision) -> bool:
    # A decision that crossed a process boundary comes back as an equal copy.
    return one is other or list(one.items) == list(other.items)
