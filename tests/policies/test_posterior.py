"""The thesis's policies."""

import numpy as np
import pytest
from scipy import stats

import waylore as wl
from waylore.policies.registry import make_policy


def arms(count):
    return wl.ShortestPath([0] * count, [1] * count, 0, 1)


def picks(belief, policy, count):
    learner = wl.Learner(arms(belief.n_items), belief, policy, seed=0)
    return np.array([learner.ask().items[0] for _ in range(count)])


def test_greedy_ignores_doubt():
    assert not picks(wl.Gaussian([1, 1.01], [0, 100], 1), "greedy", 20).any()


@pytest.mark.parametrize("spread", [1, 0.5])
def test_thompson_plays_each_solution_as_often_as_it_is_best(spread):
    share = picks(wl.Gaussian([0, 2], [3, 4], 1), wl.Thompson(spread), 6_000).mean()
    assert share == pytest.approx(stats.norm.cdf(-2 / (5 * spread)), abs=0.02)


def test_bayes_ucb_turns_when_the_quantile_passes_the_known_cost():
    known = stats.norm.ppf(1 / 10.5, 5, 2)
    assert list(picks(wl.Gaussian([known, 5], [0, 2], 1), "bayes-ucb", 12)) == [0] * 9 + [1] * 3


def test_epsilon_greedy_picks_uniformly_and_decays():
    belief = wl.Gaussian([0, 1, 2, 3], 1, 1)
    shares = np.bincount(picks(belief, wl.EpsilonGreedy(0.4), 6_000)) / 6_000
    assert shares == pytest.approx([0.7, 0.1, 0.1, 0.1], abs=0.02)
    detours = np.count_nonzero(picks(belief, wl.EpsilonGreedy(1, decay=0.5), 6_000))
    assert detours == pytest.approx(0.75 * 2 * 6_000**0.5, rel=0.25)


def test_one_configured_policy_serves_many_learners():
    policy = wl.Thompson(0)
    learners = [wl.Learner(arms(2), wl.Gaussian(means, 1, 1), policy) for means in ([0, 1], [1, 0])]
    assert [learner.ask().items[0] for learner in learners] == [0, 1]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("epsilon-greedy", {"epsilon": 2}, "from 0 to 1"),
        ("optimality-cover", {"method": "exakt"}, "Did you mean 'exact'"),
        ("solution-cover", {"cycle": 0}, "cycle"),
        ("gittins", {"horizon": 0}, "horizon"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(wl.InputError, match=message):
        make_policy(name, **options)
