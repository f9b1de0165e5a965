"""Queued feedback (Joulani, György and Szepesvári, 2013): any policy, shielded from delays."""

import random
from collections import deque

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.policies.base import Decision, Policy
from waylore.policies.registry import make_policy
from waylore.problems.base import Problem


class QueuedFeedback(Policy):
    """Lets `policy` see each of its decisions answered before it makes the next.

    Its pick is played until a result for that solution is at hand. Other results wait in a queue per
    solution, and reach the belief only when the policy picks that solution again.
    """

    def __init__(self, policy: str | Policy = "thompson") -> None:
        self.policy = make_policy(policy)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self.policy.start(problem, belief)
        self._queues: dict[bytes, deque[Floats]] = {}
        self._pick: Decision | None = None
        self._turns = 0
        self._has_chosen = False
        self._passed_on: dict[int, Decision] = {}

    def must_see(self) -> Bools | None:
        return self.policy.must_see()

    def _open(self, items: Ints) -> Decision:
        decision = Decision(self._turns, items)
        self.policy.opened(decision)
        self._turns += 1
        return decision

    def choose(self, turn: int, key: int) -> Ints:
        self._has_chosen = True
        while self._pick is None:
            self._pick = self._open(self.policy.checked_choice(self._turns + 1, key))
            if self._feed():
                key = random.Random(key).getrandbits(63)
        return self._pick.items

    def _feed(self) -> bool:
        """Answer the policy's pick from its queue, if a result waits there."""
        if self._pick is None or (solution := self._pick.items.tobytes()) not in self._queues:
            return False
        queue = self._queues[solution]
        costs = queue.popleft()
        if not queue:
            del self._queues[solution]
        self.policy.learn(self._pick, costs)
        self._pick = None
        return True

    def opened(self, decision: Decision) -> None:
        # The policy cannot choose before the first cover is in, so those results skip the queues.
        if not self._has_chosen:
            self._passed_on[decision.id] = self._open(decision.items)

    def check(self, decision: Decision, costs: Floats) -> None:
        self.policy.check(decision, costs)

    def learn(self, decision: Decision, costs: Floats) -> None:
        self.check(decision, costs)
        if decision.id in self._passed_on:
            self.policy.learn(self._passed_on[decision.id], costs)
            del self._passed_on[decision.id]
        else:
            self._queues.setdefault(decision.items.tobytes(), deque()).append(costs.copy())
            self._feed()

    def cancel(self, decision: Decision) -> None:
        if decision.id in self._passed_on:
            self.policy.cancel(self._passed_on.pop(decision.id))
