import pickle

import numpy as np
import pytest

import waylore as wl
from waylore.beliefs.empirical import Empirical
from waylore.beliefs.gamma_exponential import GammaExponential
from waylore.draws import SAMPLE
from waylore.policies.queued import QueuedFeedback
from waylore.policies.registry import POLICIES

MEANS = np.array([1.0, 1, 3, 3, 5, 1])


def diamond():
    """Three routes, and a last edge that leads nowhere."""
    return wl.ShortestPath([0, 1, 0, 2, 0, 1], [1, 3, 2, 3, 3, 4], 0, 3)


def play(learner, rounds, seed=0):
    rng, played = np.random.default_rng(seed), []
    for _ in range(rounds):
        decision = learner.ask()
        learner.tell(decision, rng.exponential(MEANS[decision.items]))
        played.append(list(decision.items))
    return played


@pytest.mark.parametrize("policy", [*POLICIES, QueuedFeedback("ucb1")])
def test_a_refused_tell_leaves_no_trace(policy):
    learner, twin = (wl.Learner(diamond(), Empirical(6), policy, seed=0) for _ in range(2))
    assert play(learner, 5) == play(twin, 5)
    decision = learner.ask()
    good = MEANS[decision.items]
    for bad in [*good[1:], np.nan], [*good[1:], np.inf], [*good[1:], -1], [*good, 1], [], "dear", None:
        with pytest.raises(wl.InputError):
            learner.tell(decision, bad)
    assert learner.open_decisions == [decision]
    learner.tell(decision, good)
    with pytest.raises(wl.InputError, match="already told"):
        learner.tell(decision, good)
    with pytest.raises(wl.InputError, match="already told"):
        learner.cancel(decision)
    twin.tell(twin.ask().id, good)
    assert np.array_equal(learner.belief.mean, twin.belief.mean)
    assert play(learner, 30) == play(twin, 30)


def test_a_refused_tell_leaves_a_gaussian_untouched():
    learner = wl.Learner(diamond(), wl.Gaussian([1, 1, 9, 9, 9, 9], 1, 1), "greedy")
    decision = learner.ask()
    for bad in [5, np.nan], [5]:
        with pytest.raises(wl.InputError):
            learner.tell(decision, bad)
    learner.tell(decision, [3, 3])
    with pytest.raises(wl.InputError):
        learner.tell(decision, [3, 3])
    assert list(learner.belief.mean) == [2, 2, 9, 9, 9, 9]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_pickled_learner_goes_on_alike(policy):
    learner = wl.Learner(diamond(), GammaExponential(6), policy, seed=1)
    play(learner, 10)
    decision = learner.ask()
    copy = pickle.loads(pickle.dumps(learner))
    for each in learner, copy:
        each.tell(decision, MEANS[decision.items])
    assert play(copy, 40) == play(learner, 40)


def test_seeds():
    def run(seed):
        learner = wl.Learner(diamond(), wl.Gaussian(np.ones(6), 5, 1), seed=seed)
        return [list(learner.ask().items) for _ in range(60)]

    assert run(0) == run(0) != run(1)
    assert run(None) != run(None)


def test_foreign_decisions_are_refused_and_items_cannot_be_changed():
    learner = wl.Learner(diamond(), wl.Gaussian(MEANS, 0, 1))
    decision = learner.ask()
    for foreign in wl.Decision(0, np.array([4])), wl.Decision(7, decision.items), 7, [0]:
        with pytest.raises(wl.InputError):
            learner.cancel(foreign)
    with pytest.raises(ValueError, match="read-only"):
        decision.items[0] = 2
    assert list(learner.best()) == [0, 1]


def test_first_cover_is_spread_over_open_decisions_and_outlasts_cancels():
    learner = wl.Learner(diamond(), GammaExponential(6), "greedy")
    decisions = [learner.ask() for _ in range(6)]
    assert sorted(list(d.items) for d in decisions) == sorted([[0, 1], [2, 3], [4]] * 2)
    for decision in reversed(decisions):
        if 4 in decision.items:
            learner.cancel(decision)
        else:
            learner.tell(decision, MEANS[decision.items] / 100)
    assert play(learner, 2) == [[4], [0, 1]]


def test_first_cover_skips_what_the_belief_has_seen():
    belief = Empirical(6)
    belief.update([0, 1, 4], [0.0, 0, 5])
    assert play(wl.Learner(diamond(), belief, "greedy"), 2) == [[2, 3], [0, 1]]


class LastSeen(wl.Belief):
    n_items = 6

    def __init__(self):
        self.last = [0.0] * 6

    def costs(self, draw):
        return self.last

    def update(self, items, costs):
        for item, cost in zip(items, costs, strict=True):
            self.last[item] = cost


@pytest.mark.parametrize("policy", ["greedy", "epsilon-greedy", "thompson", "solution-cover", "ucb-item"])
def test_a_users_belief(policy):
    learner = wl.Learner(diamond(), LastSeen(), policy, seed=0)
    for _ in range(10):
        decision = learner.ask()
        learner.tell(decision, MEANS[decision.items])
    assert list(learner.best()) == [0, 1]
    assert learner.belief.last[:2] == [1, 1]


@pytest.mark.parametrize("base", [lambda: wl.Gaussian(MEANS, 1, 1), lambda: GammaExponential(6, 2, 1)])
def test_a_subclass_with_costs_of_its_own_is_obeyed_and_checked(base):
    belief = base()

    class Fixed(type(belief)):
        def costs(self, draw):
            assert draw.kind == SAMPLE
            return self.fixed

    belief.__class__, belief.fixed = Fixed, [9, 9, 9, 9, 1, 0]
    learner = wl.Learner(diamond(), belief)
    assert list(learner.ask().items) == [4]
    belief.fixed = [1, 2]
    with pytest.raises(wl.InputError, match="needs 6"):
        learner.ask()


def test_a_users_policy():
    class InTurn(wl.Policy):
        def __init__(self, solutions):
            self.solutions = solutions

        def choose(self, turn, key):
            return self.solutions[turn % 2]

    learner = wl.Learner(diamond(), wl.Gaussian(MEANS, 1, 1), InTurn([[4], [2, 3]]))
    assert play(learner, 3) == [[2, 3], [4], [2, 3]]
    assert list(np.flatnonzero(learner.belief.sd < 1)) == [2, 3, 4]
    with pytest.raises(wl.InputError, match="choice of InTurn"):
        wl.Learner(diamond(), wl.Gaussian(MEANS, 1, 1), InTurn([[6], [6]])).ask()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((diamond(), Empirical(5)), "6 items and the belief 5"),
        ((diamond(), MEANS), "subclass Belief"),
        ((np.argmin, Empirical(6)), "CustomProblem"),
        ((diamond(), Empirical(6), "thomson"), "Did you mean 'thompson'"),
    ],
)
def test_wrong_parts_are_named(arguments, message):
    with pytest.raises(wl.InputError, match=message):
        wl.Learner(*arguments)
