import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import waylore as wl
from tests.beliefs.pooled_oracle import PooledOracle
from waylore.beliefs.pooled.posterior import DOWNSIDE, WIDENING, PooledPrior, starting_posterior
from waylore.beliefs.pooled.variances import calibrate
from waylore.draws import SAMPLE

EXACT = {"learn_variances": False, "resist_outliers": False, "memory_rounds": None}


def dense_posterior(design, prior_sd, costs, noise_sd):
    precision = np.diag(prior_sd**-2.0) + design.T @ (design / noise_sd[:, None] ** 2)
    covariance = np.linalg.inv(precision)
    return covariance @ design.T @ (costs / noise_sd**2), covariance


@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(0, 11), st.integers(0, 3))
def test_equals_dense_regression_in_any_order_with_changing_features(seed, n_items, n_features, n_context):
    rng = np.random.default_rng(seed)
    features, varying = rng.normal(size=(n_items, n_features)), rng.normal(size=(n_items, n_context))
    mean, noise_sd = rng.normal(5, 2, n_items), rng.uniform(0.3, 2, n_items)
    prior_sd = rng.uniform(0.3, 2, n_features + n_context + n_items)
    effect_sd, context_sd, offset_sd = np.split(prior_sd, [n_features, n_features + n_context])
    rounds = []
    for size in rng.integers(1, 6, 12):
        rounds.append((rng.integers(n_items, size=size), rng.normal(size=n_context), rng.normal(5, 3, size)))

    def design(items, context):
        return np.hstack([features[items], varying[items] * context, np.eye(n_items)[items]])

    seen = np.concatenate([items for items, _, _ in rounds])
    weights, covariance = dense_posterior(
        np.vstack([design(items, context) for items, context, _ in rounds]),
        prior_sd,
        np.concatenate([costs for _, _, costs in rounds]) - mean[seen],
        noise_sd[seen],
    )
    asked = rng.normal(size=n_context)
    rows = design(np.arange(n_items), asked)
    for order in (range(len(rounds)), rng.permutation(len(rounds))):
        belief = wl.Pooled(
            features,
            mean,
            effect_sd,
            offset_sd,
            noise_sd,
            context_features=varying,
            context_sd=context_sd,
            **EXACT,
        )
        for index in order:
            items, belief.context, costs = rounds[index]
            belief.update(items, costs)
        belief.context = asked
        np.testing.assert_allclose(belief.mean, mean + rows @ weights, atol=1e-4)
        np.testing.assert_allclose(belief.sd**2, np.diag(rows @ covariance @ rows.T), rtol=1e-4)
        np.testing.assert_allclose(belief.effects, weights[: n_features + n_context], atol=1e-4)
        total = rows.sum(axis=0)
        expected_variance = total @ covariance @ total + (noise_sd**2).sum()
        assert belief.predict_total(np.arange(n_items))[1] ** 2 == pytest.approx(expected_variance, rel=1e-4)


def test_a_first_round_error_and_a_first_total_equal_dense_regression():
    rng = np.random.default_rng(0)
    features, mean = rng.normal(size=(5, 2)), np.arange(4.0, 9.0)
    rows, costs = np.hstack([features, np.eye(5), mean[:, None]]), np.array([6.0, 6.0, 9.0])
    prior_sd = np.append(np.ones(7), 0.2)
    each, summed = (wl.Pooled(features, mean, round_sd=0.2, **EXACT) for _ in range(2))
    each.update(np.arange(3), costs)
    summed.update_total([0, 1, 2], costs.sum())
    surprise = costs - mean[:3]
    weights = dense_posterior(rows[:3], prior_sd, surprise, np.ones(3))[0]
    np.testing.assert_allclose(each.effects, weights[:2], atol=1e-5)
    weights = dense_posterior(rows[:3].sum(axis=0)[None], prior_sd, surprise.sum()[None], np.sqrt([3.0]))[0]
    np.testing.assert_allclose(summed.mean, mean + rows[:, :-1] @ weights[:-1], atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_equals_the_numpy_version_through_outliers_totals_fading_and_change(seed):
    rng = np.random.default_rng(seed)
    features, mean = rng.normal(size=(12, 3)), rng.uniform(10, 30, 12)
    offset_sd, noise_sd = rng.uniform(0.5, 2, (2, 12))
    belief = wl.Pooled(
        features, mean, 1.0, offset_sd, noise_sd, round_sd=0.05, learn_variances=False, memory_rounds=80
    )
    oracle = PooledOracle(features, mean, offset_sd, noise_sd, 0.05, 80)
    truth = mean + features @ rng.normal(size=3) + rng.normal(0, offset_sd)
    for number in range(120):
        truth[:2] += 12 * (number == 60)
        items = rng.choice(12, 5, replace=False)
        costs = rng.normal(truth, noise_sd)[items] + 50 * (rng.random(5) < 0.02)
        costs *= rng.normal(2 if number == 30 else 1, 0.05)
        if number % 4:
            belief.update(items, costs)
            oracle.update(np.eye(12)[items], costs)
        else:
            belief.update_total(items, costs.sum())
            oracle.update(np.eye(12)[items].sum(axis=0, keepdims=True), costs.sum())
        np.testing.assert_allclose(belief.mean, oracle.mean, atol=2e-3)
    assert oracle.n_changes > 0


def test_the_calibration_finds_the_quantiles_of_skewed_scores():
    one = np.ones((1, 1))
    posterior = starting_posterior(PooledPrior(one, one, one, np.ones((1, 2)), one, 0.1))
    law = stats.gamma(4, loc=-3, scale=0.75)
    for score in law.ppf(np.arange(1, 3000) * 0.6180339887 % 1):
        calibrate(posterior, score, 1.0)
    high = 1.645 * posterior.state[WIDENING] ** 0.5
    assert [-high * posterior.state[DOWNSIDE], high] == pytest.approx(law.ppf([0.05, 0.95]), rel=0.04)


def test_samples_have_the_posterior_covariance():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(4, 2))
    belief = wl.Pooled(features, offset_sd=0.5, **EXACT)
    belief.update([0, 1, 1], [1.0, 2.0, 3.0])
    rows = np.hstack([features, np.eye(4)])
    prior_sd = np.array([1, 1, 0.5, 0.5, 0.5, 0.5])
    covariance = dense_posterior(rows[[0, 1, 1]], prior_sd, np.array([1.0, 2, 3]), np.ones(3))[1]
    draws = np.array([belief.costs(wl.Draw(SAMPLE, int(key), 1.0)) for key in rng.integers(2**62, size=6000)])
    np.testing.assert_allclose(np.cov(draws.T), rows @ covariance @ rows.T, atol=0.06)
    assert stats.kstest((draws[:, 3] - belief.mean[3]) / belief.sd[3], "norm").pvalue > 0.001


def town(rng, n_items=300, offset_sd=1.0):
    features = rng.normal(size=(n_items, 3))
    return features, 20 + features @ [1.0, -2.0, 0.5] + rng.normal(0, offset_sd, n_items)


def train(belief, truth, rng, rounds, noise_sd=1.0):
    for _ in range(rounds):
        items = rng.choice(len(truth), 20, replace=False)
        belief.update(items, rng.normal(truth[items], noise_sd))


@pytest.mark.parametrize(("offset_sd", "noise_sd"), [(4.0, 0.3), (0.3, 4.0)])
def test_learns_variances_that_start_far_off(offset_sd, noise_sd):
    rng = np.random.default_rng(2)
    features, truth = town(rng, 3000, offset_sd)
    belief = wl.Pooled(features, 20.0)
    train(belief, truth, rng, 400, noise_sd)
    assert 0.7 < np.std((belief.mean - truth) / belief.sd) < 1.3
    totals = [(belief.predict_total(items), truth[items]) for items in rng.integers(3000, size=(600, 10))]
    scores = [(rng.normal(costs, noise_sd).sum() - mean) / sd for (mean, sd), costs in totals]
    assert 0.85 < np.mean(np.abs(scores) < 1.645) < 0.95


def test_wild_samples_barely_move_it():
    rng = np.random.default_rng(3)
    features, truth = town(rng)
    belief = wl.Pooled(features, 20.0, round_sd=0.03)
    for number in range(600):
        items = rng.choice(len(truth), 20, replace=False)
        costs = rng.normal(truth[items]) + 1e4 * (rng.random(20) < 0.003)
        belief.update(items, costs * (1000 if number == 300 else 1))
    assert np.median(np.abs(belief.mean - truth)) < 0.2
    assert np.abs(belief.mean - truth).max() < 2


def test_follows_items_that_change_and_a_level_that_changes():
    rng = np.random.default_rng(4)
    features, truth = town(rng)
    belief = wl.Pooled(features, 20.0, round_sd=0.03)
    train(belief, truth, rng, 1500)
    truth[:30] += 15
    train(belief, truth, rng, 120)
    assert np.median(np.abs(belief.mean - truth)[:30]) < 1
    truth += 3
    train(belief, truth, rng, 100)
    assert abs(np.mean(belief.mean - truth)) < 0.6


def test_the_same_total_again_and_again_leaves_items_uncertain_that_are_their_own_features():
    rng = np.random.default_rng(5)
    truth, stretches = rng.normal(20, 1, 120), np.arange(120).reshape(-1, 8)
    belief = wl.Pooled(np.eye(120), 20.0, offset_sd=1e-3, learn_variances=False)
    for items in np.tile(stretches, (100, 1)):
        belief.update_total(items, rng.normal(truth[items]).sum())
    assert 0.8 < np.std((belief.mean - truth) / belief.sd) < 1.2
    assert np.abs((belief.mean - truth)[stretches].sum(axis=1)).mean() < 0.6


def test_a_learner_gains_from_shared_effects():
    rng = np.random.default_rng(6)
    features, truth = town(rng, 200, 0.3)
    problem = wl.CustomProblem(200, lambda costs: np.argsort(costs)[:5])
    regrets = []
    for belief in (wl.Pooled(features, 20.0, 2.0), wl.Gaussian(np.full(200, 20.0), 2.3, 1.0)):
        learner, regret = wl.Learner(problem, belief, "thompson", seed=0), 0.0
        for _ in range(60):
            decision = learner.ask()
            regret += truth[decision.items].sum() - np.sort(truth)[:5].sum()
            learner.tell(decision, rng.normal(truth[decision.items]))
        regrets.append(regret)
    assert regrets[0] < regrets[1] / 3


@pytest.mark.parametrize(
    "call",
    [
        lambda belief: belief.update([0], [np.nan]),
        lambda belief: belief.update([0], [1e300]),
        lambda belief: belief.update([3], [1.0]),
        lambda belief: belief.update([0, 1], [1.0]),
        lambda belief: setattr(belief, "context", [1.0]),
        lambda belief: wl.Pooled([1.0, 2.0]),
        lambda belief: wl.Pooled(np.ones((2, 1)), noise_sd=0),
    ],
)
def test_bad_input_changes_nothing(call):
    belief = wl.Pooled(np.ones((3, 1)), 2.0)
    with pytest.raises(wl.InputError):
        call(belief)
    np.testing.assert_array_equal(belief.mean, 2.0)
