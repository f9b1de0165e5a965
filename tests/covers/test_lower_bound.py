from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

import waylore as wl
from tests.covers import graphs
from tests.problems.small import FAMILIES, subsets
from waylore.covers.lower_bound import regret_lower_bound
from waylore.problems.base import TooLarge
from waylore.problems.bottleneck_path import BottleneckPath
from waylore.problems.matroids import TopK


def exponential_kl(true, other):
    return np.log(other / true) + true / other - 1


def by_definition(solutions, means, lower):
    """Find the sets D among all subsets, then solve a linear program for each choice of an item per set."""
    holds = np.array([np.isin(np.arange(len(means)), solution) for solution in solutions])
    gaps = holds @ means - (holds @ means).min()
    outside = np.flatnonzero(~holds[gaps < 1e-9].any(axis=0))

    def enters_every_optimum(picks):
        lowered = means.copy()
        lowered[outside[picks]] = lower[outside[picks]]
        totals = holds @ lowered
        return picks and holds[totals < totals.min() + 1e-9][:, outside[picks]].all()

    winning = [set(picks) for picks in subsets(len(outside), enters_every_optimum)]
    sets = [outside[list(d)] for d in winning if not any(other < d for other in winning)]
    needs = []
    for d in sets:
        share = gaps[holds[:, d].all(axis=1)].min() / (means - lower)[d].sum()
        needs.append(1 / (len(d) * exponential_kl(1, 1 - share)))
    demands = {(0.0,) * len(means)}
    for need, d in sorted(zip(needs, map(list, sets), strict=True), reverse=True):
        met = {x for x in demands if any(x[item] for item in d)}
        demands = met | {(*x[:item], need, *x[item + 1 :]) for x, item in product(demands - met, d)}
    return len(sets), min(linprog(gaps, A_ub=-1.0 * holds.T, b_ub=-np.array(x)).fun for x in demands)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_bound_equals_its_definition(family):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        problem, solutions = family(rng)
        means = rng.uniform(0.1, 1, problem.n_items) - seed % 2 * 0.6
        lower = means - rng.uniform(0.2, 1, len(means))
        n_sets, value = by_definition(solutions, means, lower)
        bound = regret_lower_bound(problem, means, lower)
        assert (bound.n_sets, bound.is_exact) == (n_sets, True)
        assert bound.value == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "kl"),
    [
        ({}, exponential_kl),
        ({"noise": "gaussian", "noise_sd": 0.5}, lambda true, other: (true - other) ** 2 / 0.5),
        ({"noise": "bernoulli"}, lambda true, other: stats.entropy([true, 1 - true], [other, 1 - other])),
        ({"noise": lambda items, true, other: true - other}, lambda true, other: true - other),
    ],
)
def test_single_arms_give_the_bound_of_lai_and_robbins(options, kl):
    means = [0.2, 0.3, 0.7]
    expected = sum((mean - 0.2) / kl(mean, 0.2) for mean in means[1:])
    assert regret_lower_bound(TopK(3, 1), means, **options).value == pytest.approx(expected)


def test_nothing_needs_trying_when_no_bound_threatens_the_best():
    assert regret_lower_bound(TopK(3, 1), [1, 2, 3], [0, 1.5, 1]).value == 0
    assert regret_lower_bound(TopK(3, 3), [1, 2, 3]).value == 0


def test_on_twin_layers_it_is_the_cover_times_the_common_need():
    # Any three of a path's five arcs make it win, and must lose 0.1 of their 0.12 to tie. Three paths cover.
    problem, means = graphs.twin_layers(4)
    need = 1 / (3 * exponential_kl(0.12, 0.02))
    assert regret_lower_bound(problem, means).value == pytest.approx(0.3 * need)


def test_at_the_time_limit_it_is_still_a_bound():
    problem, means = graphs.example_1(3)
    hurried = regret_lower_bound(problem, means, time_limit_s=0)
    assert not hurried.is_exact
    assert 0 <= hurried.value <= regret_lower_bound(problem, means).value


def test_large_instances_are_refused():
    with pytest.raises(TooLarge, match="smaller instance"):
        regret_lower_bound(*graphs.twin_layers(40))
    with pytest.raises(TooLarge, match="smaller instance"):
        regret_lower_bound(*graphs.twin_layers(14))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "gaussian"}, "noise_sd"),
        ({"noise_sd": 1}, "noise_sd"),
        ({"noise": "normal"}, "Unknown noise"),
        ({"noise": "bernoulli"}, "from 0 to 1"),
        ({"noise": lambda items, true, other: 0 * true}, "above zero"),
        ({"lower": 1.5}, "below its lower bound"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(wl.InputError, match=message):
        regret_lower_bound(TopK(2, 1), [1, 2], **options)


def test_bottlenecks_are_refused():
    with pytest.raises(wl.InputError, match="sum of their items"):
        regret_lower_bound(BottleneckPath([0, 0], [1, 1], 0, 1), [1, 2])
