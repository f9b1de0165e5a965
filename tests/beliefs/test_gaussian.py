import numpy as np
import pytest
from scipy import integrate, stats

from waylore import InputError
from waylore.beliefs.gaussian import Gaussian, LogGaussian, Rectified
from waylore.draws import AT_MEAN, QUANTILE, SAMPLE, Draw

FAMILIES = [Gaussian, Rectified, LogGaussian]
SAMPLES = np.array([11.0, 7.5, 14.0])


def posterior_moments(prior, likelihood, low, high):
    """The mean and deviation of a posterior, by Bayes' rule on a grid."""
    grid = np.linspace(low, high, 20_001)
    density = prior.pdf(grid) * likelihood(grid).pdf(SAMPLES[:, None]).prod(axis=0)
    total, first, second = (integrate.simpson(density * grid**power, x=grid) for power in range(3))
    return first / total, np.sqrt(second / total - (first / total) ** 2)


@pytest.mark.parametrize("family", [Gaussian, Rectified])
def test_the_gaussian_posterior_agrees_with_scipy(family):
    belief = family([9.0, 1.0], 3.0, 2.0)
    belief.update(np.zeros(3, dtype=int), SAMPLES)
    expected = posterior_moments(stats.norm(9, 3), lambda mean: stats.norm(mean, 2), -20, 40)
    assert (belief.mean[0], belief.sd[0]) == pytest.approx(expected)
    assert (belief.mean[1], belief.sd[1]) == (1, 3)


def test_the_log_gaussian_posterior_agrees_with_scipy():
    def with_mean(mean, relative_sd):
        return stats.lognorm(np.sqrt(np.log1p(relative_sd**2)), scale=mean / np.hypot(1, relative_sd))

    belief = LogGaussian([9.0], 3.0, 2.0)
    assert (belief.mean[0], belief.sd[0]) == pytest.approx((9, 3))
    belief.update(np.zeros(3, dtype=int), SAMPLES)
    expected = posterior_moments(with_mean(9, 3 / 9), lambda mean: with_mean(mean, 2 / 9), 0.5, 60)
    assert (belief.mean[0], belief.sd[0]) == pytest.approx(expected)
    assert belief.costs(AT_MEAN) == pytest.approx(belief.mean, rel=1e-12)


@pytest.mark.parametrize("noise_sd", [1e-6, 1.0, 1e6])
def test_rectified_costs_are_the_expected_positive_part(noise_sd):
    scores = np.linspace(-12, 12, 2001)
    costs = Rectified(scores * noise_sd, 0.0, noise_sd).costs(AT_MEAN) / noise_sd
    assert costs == pytest.approx(
        scores * stats.norm.cdf(scores) + stats.norm.pdf(scores), abs=2e-6, rel=1e-6
    )
    assert (costs > 0).all()


def test_log_gaussian_costs_hold_at_any_scale():
    means = np.geomspace(1e-150, 1e150, 1001)
    assert LogGaussian(means, means / 4, means).costs(AT_MEAN) == pytest.approx(means, rel=1e-11, abs=0)


def test_draws_follow_the_posterior():
    belief = Gaussian(np.full(50_000, 5.0), 2.0, 1.0)
    assert stats.kstest(belief.costs(Draw(SAMPLE, 1, 1.0)), stats.norm(5, 2).cdf).pvalue > 1e-3
    assert stats.kstest(belief.costs(Draw(SAMPLE, 2, 0.5)), stats.norm(5, 1).cdf).pvalue > 1e-3
    assert belief.costs(Draw(QUANTILE, 0, stats.norm.ppf(0.1))) == pytest.approx(stats.norm(5, 2).ppf(0.1))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_order_of_samples_does_not_matter(family):
    at_once, one_by_one = family([9.0], 3.0, 2.0), family([9.0], 3.0, 2.0)
    at_once.update(np.zeros(3, dtype=int), SAMPLES)
    for sample in SAMPLES[::-1]:
        one_by_one.update([0], [sample])
    assert (at_once.mean, at_once.sd) == (pytest.approx(one_by_one.mean), pytest.approx(one_by_one.sd))


@pytest.mark.parametrize(("items", "costs"), [([0, 2], [1, 1]), ([0, 1], [1, np.nan]), ([0, 1], [1])])
def test_a_bad_update_changes_nothing(items, costs):
    belief = Gaussian([9.0, 4.0], 3.0, 2.0)
    with pytest.raises(InputError):
        belief.update(items, costs)
    assert belief.mean.tolist() == [9, 4]


def test_log_gaussian_learns_a_mean_far_below_its_prior():
    belief, log_sd = LogGaussian([1.0], 1.31, 1.31), np.sqrt(np.log1p(1.31**2))
    costs = 0.05 * np.random.default_rng(0).lognormal(-(log_sd**2) / 2, log_sd, 100_000)
    belief.update(np.zeros(len(costs), dtype=int), costs)
    assert belief.mean[0] == pytest.approx(0.05, rel=0.01)
    belief.update([0, 0], [0.0, -3.0])
    assert belief.mean[0] == pytest.approx(0.05, rel=0.01)
