import numpy as np
import pytest

import waylore as wl
from tests.policies.playing import run
from waylore.experiments.instances import example_1
from waylore.policies.registry import POLICIES


@pytest.mark.parametrize("name", POLICIES)
def test_without_delay_the_queue_changes_nothing(name):
    instance = example_1()
    plain, queued = (
        run(wl.Learner(instance.problem, wl.Empirical(15), policy, seed=0), instance.means, 80, seed=0)
        for policy in (name, wl.QueuedFeedback(name))
    )
    assert list(map(list, plain)) == list(map(list, queued))


def test_the_inner_policy_never_sees_a_delay():
    class Strict(wl.Thompson):
        waiting, answered = None, 0

        def choose(self, turn, key):
            assert self.waiting is None
            assert turn == self.answered + 1
            self.waiting = super().choose(turn, key)
            return self.waiting

        def learn(self, decision, costs):
            assert list(costs) == list(self.waiting)
            self.waiting, self.answered = None, self.answered + 1

    learner = wl.Learner(wl.TopK(4, 2), wl.Gaussian(np.zeros(4), 1, 1), wl.QueuedFeedback(Strict()), seed=0)
    rng = np.random.default_rng(0)
    for turn in range(1_000):
        learner.ask()
        if len(learner.open_decisions) > 10:
            decision = learner.open_decisions[rng.integers(11)]
            learner.tell(decision, decision.items) if turn % 10 else learner.cancel(decision)
    assert 800 < learner.policy.policy.answered < 900
