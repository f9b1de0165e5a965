import math

import numpy as np
import pytest

import waylore as wl
from tests.policies.playing import regret, run
from waylore.experiments.instances import example_1, example_2, twin_layers


def cycle_at(turn, length=5):
    number, start = 1, 1
    while (start := max(math.floor(math.exp((number + 1) / length)), start + 1)) <= turn:
        number += 1
    return number


def learner_on(instance, policy, belief=wl.Empirical, seed=0):
    return wl.Learner(instance.problem, belief(instance.problem.n_items), policy, seed=seed)


@pytest.mark.parametrize(
    ("policy", "belief", "low", "high"),
    [
        ("optimality-cover", wl.Empirical, 15, 32),
        ("ucb-item", wl.Empirical, 1_600, 2_000),
        ("thompson", wl.GammaExponential, 0, 5),
    ],
)
def test_regret_on_twin_layers(policy, belief, low, high):
    instance = twin_layers(10)
    played = run(learner_on(instance, policy, belief), instance.means, 20_000, seed=0)
    assert low <= regret(instance, played) <= high


@pytest.mark.parametrize("batch", [1, 50])
@pytest.mark.parametrize(
    "policy",
    [
        "optimality-cover",
        wl.OptimalityCover(trust=0),
        wl.OptimalityCover(keep=True),
        wl.OptimalityCover("exact"),
    ],
)
def test_optimality_cover_tries_only_the_critical_items_once_a_cycle(policy, batch):
    instance = example_2()
    learner = learner_on(instance, policy)
    run(learner, instance.means, 3_000, batch=batch)
    samples = learner.belief.samples
    first_cover_trips = 21 if batch == 1 else batch - 2
    assert samples[instance.classes["detour"]].max() == math.ceil(batch / 22)  # The first cover has 22 paths.
    assert set(samples[instance.classes["critical"]]) == {max(cycle_at(3_000), first_cover_trips)}


@pytest.mark.parametrize("batch", [1, 50])
@pytest.mark.parametrize("length", [5, 2])
def test_solution_cover_keeps_trying_the_detours(length, batch):
    instance = example_2()
    learner = learner_on(instance, wl.SolutionCover(length))
    run(learner, instance.means, 3_500, batch=batch)
    assert set(learner.belief.samples[instance.classes["detour"]]) == {cycle_at(3_500, length)}


def test_noise_seldom_brings_the_detours_back():
    instance = example_2()

    def returns(policy):
        learners = [learner_on(instance, policy) for _ in range(10)]
        for seed, learner in enumerate(learners):
            run(learner, instance.means, 1_000, seed=seed)
        return [learner.belief.samples[4:].sum() // 2 - 20 for learner in learners]

    trusting = returns("optimality-cover")
    assert np.median(trusting) == 0
    assert 10 * sum(trusting) < sum(returns(wl.OptimalityCover(trust=0))) < sum(returns("solution-cover"))


def test_a_cancelled_trial_is_made_again():
    instance = example_2(k=1)
    learner = learner_on(instance, "solution-cover")
    run(learner, instance.means, 300)
    while 0 in (decision := learner.ask()).items:
        learner.tell(decision, [0.1])
    others = [learner.ask() for _ in range(3)]
    assert list(others[-1].items) == [0]
    learner.cancel(decision)
    assert list(learner.ask().items) == list(decision.items)


def test_keep_holds_on_to_a_cover_that_still_proves_the_best():
    instance = example_1()
    for keep in True, False:
        learner = learner_on(instance, wl.OptimalityCover(keep=keep))
        run(learner, instance.means, 50)
        cover = learner.policy.cover
        run(learner, instance.means, 500)
        assert (learner.policy.cover is cover) == keep


def test_bounds_may_come_from_the_policy():
    instance = example_2(k=2)
    belief = wl.Gaussian(instance.means, 0.01, 0.01)
    with pytest.raises(wl.InputError, match="lower bound"):
        wl.Learner(instance.problem, belief, "optimality-cover")
    learner = wl.Learner(instance.problem, belief, wl.OptimalityCover(lower=0))
    assert np.concatenate(run(learner, instance.means, 200)).max() == 3
    decision, before = learner.ask(), belief.mean
    with pytest.raises(wl.InputError, match="below its lower bound"):
        learner.tell(decision, -instance.means[decision.items])
    assert np.array_equal(belief.mean, before)


def test_a_matroid_gets_its_exact_cover_by_default():
    means = np.linspace(1, 2, 2000)
    belief = wl.Empirical(2000)
    belief.update(np.arange(2000), means)
    learner = wl.Learner(wl.TopK(2000, 3), belief, wl.OptimalityCover(trust=0), seed=0)
    learner.ask()
    assert learner.policy.cover.remaining_gap == 0
    assert learner.policy.cover.regret == pytest.approx((means[3:] - means[2]).sum())
