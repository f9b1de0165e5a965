"""The beliefs that need no prior, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import optimize, stats

import waylore as wl
from waylore.beliefs.beta_bernoulli import BetaBernoulli
from waylore.beliefs.empirical import Empirical
from waylore.beliefs.gamma_exponential import GammaExponential
from waylore.beliefs.normal_gamma import NormalGamma
from waylore.draws import AT_MEAN, QUANTILE, SAMPLE, Draw

COPIES = 4_000
SEEN = np.array([0.0, 1, 1, 0.25, 1])


def told(belief, costs=SEEN):
    for cost in costs:
        belief.update(np.arange(belief.n_items), np.full(belief.n_items, cost))
    return belief


def student_posterior(mean, weight, shape, rate):
    """The textbook update, one sample at a time."""
    for cost in SEEN:
        rate += weight * (cost - mean) ** 2 / (2 * (weight + 1))
        mean, weight, shape = (weight * mean + cost) / (weight + 1), weight + 1, shape + 0.5
    return stats.t(2 * shape, mean, np.sqrt(rate / (shape * weight)))


@pytest.mark.parametrize(
    ("make", "posterior"),
    [
        (lambda: told(GammaExponential(COPIES, 2, 3)), stats.invgamma(7, scale=6.25)),
        (lambda: told(GammaExponential(COPIES, 2, 3, lower=-1)), stats.invgamma(7, -1, 11.25)),
        (lambda: told(NormalGamma(COPIES, 2, 0.5, 1.5, 4)), student_posterior(2, 0.5, 1.5, 4)),
        (lambda: told(BetaBernoulli(COPIES, 2, 3)), stats.beta(5.25, 4.75)),
        (lambda: BetaBernoulli(COPIES, 0.3, 0.6), stats.beta(0.3, 0.6)),
        (lambda: told(BetaBernoulli(COPIES, costs=(0, -2)), -2 * SEEN), stats.beta(2.75, 4.25, -2, 2)),
    ],
)
def test_means_quantiles_and_draws_are_the_posteriors(make, posterior):
    belief = make()
    assert belief.mean[0] == pytest.approx(posterior.mean())
    assert belief.costs(Draw(QUANTILE, 0, -1.5))[0] == pytest.approx(posterior.ppf(stats.norm.cdf(-1.5)))
    draws = belief.costs(Draw(SAMPLE, 1, 1.0))
    assert stats.kstest(draws, posterior.cdf).pvalue > 0.001
    assert np.array_equal(draws, belief.costs(Draw(SAMPLE, 1, 1.0)))
    assert abs(stats.spearmanr(draws, belief.costs(Draw(SAMPLE, 2, 1.0))).statistic) < 0.06
    assert belief.costs(Draw(SAMPLE, 1, 0.3)).std() < 0.4 * draws.std()


def test_jeffreys_prior_after_one_sample():
    draws = told(GammaExponential(COPIES), [3.0]).costs(Draw(SAMPLE, 5, 1.0))
    assert stats.kstest(draws, stats.invgamma(1, scale=3).cdf).pvalue > 0.001


@pytest.mark.parametrize("kind", [Empirical, GammaExponential, NormalGamma])
def test_vague_beliefs_give_sample_means_in_any_order_and_unit(kind):
    rng = np.random.default_rng(0)
    items, costs = rng.integers(0, 4, 50), rng.exponential(size=50)
    at_once, in_turn = kind(5), kind(5)
    at_once.update(items, costs)
    for index in rng.permutation(50):
        in_turn.update([items[index]], [1e6 * costs[index]])
    assert at_once.mean[:4] == pytest.approx([costs[items == item].mean() for item in range(4)])
    assert list(at_once.unknown()) == [False] * 4 + [True]
    assert list(at_once.samples) == list(np.bincount(items, minlength=5))
    for draw in AT_MEAN, Draw(SAMPLE, 3, 1.0), Draw(QUANTILE, 0, -1.0):
        assert in_turn.costs(draw) == pytest.approx(1e6 * at_once.costs(draw))


def test_a_rate_left_out_is_the_likeliest():
    rng = np.random.default_rng(2)
    firsts, seconds = rng.exponential(1 / rng.gamma(3, 1e4, 30), (2, 30))
    belief = GammaExponential(31, shape=3)
    assert belief.unknown() is None
    belief.update(np.tile(np.arange(30), 2), np.concatenate([firsts, seconds]))

    def surprise(log_rate):
        rate = np.exp(log_rate)
        return -(
            stats.lomax.logpdf(firsts, 3, 0, rate) + stats.lomax.logpdf(seconds, 4, 0, rate + firsts)
        ).sum()

    rate = np.exp(optimize.minimize_scalar(surprise, bounds=(-20, 0)).x)
    assert belief.mean == pytest.approx([*(rate + firsts + seconds) / 4, rate / 2], rel=1e-4)


def test_a_mean_left_out_is_the_average_of_the_items_seen():
    belief = NormalGamma(3, weight=1)
    belief.update([0, 0, 0, 1], [2.0, 2, 2, 10])
    assert belief.mean == pytest.approx([3, 8, 6])


def test_noise_is_learned_per_item_far_from_zero():
    belief, rng = NormalGamma(2), np.random.default_rng(1)
    belief.update(np.tile([0, 1], 5_000), rng.normal(1e9, np.tile([1, 5], 5_000)))
    assert belief.sd * np.sqrt(5_000) == pytest.approx([1, 5], rel=0.05)


def test_draws_respect_the_lower_bound():
    assert told(Empirical(100, lower=0.0), [0.0, 0.0, 1.0]).costs(Draw(SAMPLE, 0, 1.0)).min() == 0


@pytest.mark.parametrize("make", [Empirical, GammaExponential, BetaBernoulli])
@pytest.mark.parametrize(
    ("items", "costs", "message"),
    [
        ([0, 1], [0.5, -0.1], "Item 1 cost -0.1"),
        ([0, 1], [0.5, np.nan], "finite"),
        ([0, 1], [0.5, 1e200], "Item 1 cost 1e"),
        ([0, 1], [0.5], "needs 2"),
        ([0, 1], [[0.5, 0.5]], "one-dimensional"),
        ([0, 3], [0.5, 0.5], "from 0 to 2"),
        ([0, -1], [0.5, 0.5], "from 0 to 2"),
    ],
)
def test_bad_costs_change_nothing(make, items, costs, message):
    belief = make(3)
    with pytest.raises(wl.InputError, match=message):
        belief.update(items, costs)
    assert not belief.samples.any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Empirical(0), "n_items"),
        (lambda: Empirical(2, lower=[0, 0, 0]), "needs 2"),
        (lambda: GammaExponential(2, rate=2), "needs a shape"),
        (lambda: NormalGamma(2, mean=5), "needs a weight"),
        (lambda: NormalGamma(2, mean=-1, weight=1, lower=0), "below its lower bound"),
        (lambda: BetaBernoulli(2, costs=(1, 1)), "two values"),
    ],
)
def test_bad_priors_are_refused(make, message):
    with pytest.raises(wl.InputError, match=message):
        make()
