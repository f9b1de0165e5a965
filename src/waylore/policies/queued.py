"""Queued feedback (Joulani, György and Szepesvári, 2013): any policy, shielded from delays."""

import random
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

from waylore.arrays import Bools, Floats, Ints
from waylore.beliefs.base import Belief
from waylore.errors import InputError
from waylore.policies.base import Decision, Policy
from waylore.policies.registry import make_policy
from waylore.problems.base import Problem

Result = Callable[[Decision], None]
"""Teaches the inner policy what a solution cost, as the answer to this decision of its own."""


class QueuedFeedback(Policy):
    """Lets `policy` see each of its decisions answered before it makes the next.

    Its pick is played until a result for that solution is at hand. Other results wait in a queue per
    solution, and reach the belief only when the policy picks that solution again.
    """

    holds_feedback = True

    def __init__(self, policy: str | Policy = "thompson") -> None:
        self.policy = make_policy(policy)
        self.needs_one_problem = self.policy.needs_one_problem

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self.policy.problem, self.policy.belief = problem, belief
        self.policy.start(problem, belief)
        self._queues: dict[bytes, deque[Result]] = {}
        self._picks: dict[Hashable, Decision] = {}
        """The pick that waits for a result, for each `question` of the problem."""
        self._questions: dict[int, Hashable] = {}
        self._turns = 0
        self._has_chosen = False
        self._passed_on: dict[int, Decision] = {}

    def must_see(self) -> Bools | None:
        return self.policy.must_see()

    def best(self) -> Ints:
        return self.policy.best()

    def _open(self, items: Ints) -> Decision:
        decision = Decision(self._turns, items)
        self.policy.opened(decision)
        self._turns += 1
        return decision

    def choose(self, turn: int, key: int) -> Ints:
        if self.context is not None or self.unavailable is not None:
            raise InputError(
                "Queued feedback repeats solutions and reuses their costs, so its rounds must be alike; "
                "leave out the context and the unavailable items, or use the inner policy alone."
            )
        self._has_chosen, question = True, self.problem.question
        while (pick := self._picks.get(question)) is None:
            self._picks[question] = self._open(self.policy.checked_choice(self._turns + 1, key))
            self.found = self.policy.found
            if self._feed(question):
                key = random.Random(key).getrandbits(63)
        return pick.items

    def _feed(self, question: Hashable) -> bool:
        """Answer the policy's pick from its queue, if a result waits there."""
        pick = self._picks.get(question)
        if pick is None or (solution := pick.items.tobytes()) not in self._queues:
            return False
        queue = self._queues[solution]
        result = queue.popleft()
        if not queue:
            del self._queues[solution]
        result(pick)
        del self._picks[question]
        return True

    def opened(self, decision: Decision) -> None:
        # The policy cannot choose before the first cover is in, so those results skip the queues.
        if self._has_chosen:
            self._questions[decision.id] = self.problem.question
        else:
            self._passed_on[decision.id] = self._open(decision.items)

    def check(self, decision: Decision, costs: Floats) -> None:
        self.policy.check(decision, costs)

    def learn(self, decision: Decision, costs: Floats) -> None:
        self.check(decision, costs)
        self._take(decision, partial(_call, self.policy.learn, costs.copy()))

    def learn_some(self, decision: Decision, costs: Floats, seen: Bools) -> None:
        self.check(replace(decision, items=decision.items[seen]), costs)
        self._take(decision, partial(_call, self.policy.learn_some, costs.copy(), seen.copy()))

    def learn_total(self, decision: Decision, total: float) -> None:
        self._take(decision, partial(_call, self.policy.learn_total, total))

    def _take(self, decision: Decision, result: Result) -> None:
        if decision.id in self._passed_on:
            result(self._passed_on[decision.id])
            del self._passed_on[decision.id]
        else:
            self._queues.setdefault(decision.items.tobytes(), deque()).append(result)
            self._feed(self._questions.get(decision.id))
            self._questions.pop(decision.id, None)

    def cancel(self, decision: Decision) -> None:
        self._questions.pop(decision.id, None)
        if decision.id in self._passed_on:
            self.policy.cancel(self._passed_on.pop(decision.id))


def _call(learn: Callable[..., None], *arguments: object) -> None:
    """`learn` with the last argument, the decision, first."""
    learn(arguments[-1], *arguments[:-1])
