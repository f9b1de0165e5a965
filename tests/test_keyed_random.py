import numpy as np
import pytest
from scipy import stats

from waylore.kernels.keyed_random import normal, normal_at, normals, uniform, uniforms

ITEMS = np.arange(1_000_000)


def across_keys(number, keys, item):
    return np.array([number(key, item) for key in keys])


def as_normal(sample):
    return (lambda key, items: stats.norm.ppf(uniforms(key, items))) if sample is uniforms else sample


@pytest.mark.parametrize("key", [0, 1, 2**62 + 12345])
def test_distributions(key):
    assert stats.kstest(normals(key, ITEMS), "norm").pvalue > 1e-3
    assert stats.kstest(uniforms(key, ITEMS), "uniform").pvalue > 1e-3


def test_the_quantile_agrees_with_scipy_out_to_its_end():
    ranks = np.unique(np.concatenate([np.geomspace(1, 2**31 - 1, 3000), np.linspace(1, 2**31 - 1, 1000)]))
    ranks = ranks.astype(np.int64) | 1
    values = np.array([normal_at(rank) for rank in ranks])
    assert values == pytest.approx(stats.norm.isf(ranks / 2**32), abs=5e-4)
    assert [normal_at(-rank) for rank in ranks] == (-values).tolist()


def test_normal_tails():
    edges = np.array([-np.inf, -5, -4.5, -4, -3.5, -3, -2, 0, 2, 3, 3.5, 4, 4.5, 5, np.inf])
    counts = sum(np.histogram(normals(key, ITEMS), edges)[0] for key in range(40))
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(edges)) * counts.sum()).pvalue > 1e-3


@pytest.mark.parametrize("sample", [normals, uniforms])
@pytest.mark.parametrize(
    ("key_step", "item_step"),
    [(0, 1), (0, 2), (0, 256), (0, 2**15), (0, 2**20), (0, 2**32), (1, 0), (1, 1), (1, -1), (2**32, 0)],
)
def test_neighbours_are_independent(sample, key_step, item_step):
    first, second = as_normal(sample)(7, ITEMS), as_normal(sample)(7 + key_step, ITEMS + item_step)
    # Cells that narrow toward the tails, where a shared extreme would matter most.
    edges = stats.norm.ppf([0, 0.005, 0.03, *np.linspace(0.1, 0.9, 9), 0.97, 0.995, 1])
    assert stats.chi2_contingency(np.histogram2d(first, second, [edges, edges])[0]).pvalue > 1e-4
    assert abs(np.corrcoef(first, second)[0, 1]) < 4e-3


@pytest.mark.parametrize("item", [0, 1, 77_777])
def test_one_item_under_consecutive_keys(item):
    values = across_keys(normal, range(50_000), item)
    assert stats.kstest(values, "norm").pvalue > 1e-3
    assert stats.pearsonr(values[1:], values[:-1]).pvalue > 1e-3
    assert stats.kstest(across_keys(uniform, range(50_000), item), "uniform").pvalue > 1e-3


def test_sums_along_consecutive_items_have_the_right_spread():
    sums = np.concatenate([normals(key, ITEMS).reshape(-1, 100).sum(axis=1) for key in range(10)])
    assert stats.kstest(sums / 10, "norm").pvalue > 1e-3


def test_the_order_of_asking_does_not_matter():
    items = np.random.default_rng(0).permutation(1000)
    assert normals(3, ITEMS[:1000])[items].tolist() == [normal(3, item) for item in items]


def test_normal_and_uniform_of_one_item_are_independent():
    assert abs(np.corrcoef(normals(5, ITEMS), uniforms(5, ITEMS))[0, 1]) < 4e-3
