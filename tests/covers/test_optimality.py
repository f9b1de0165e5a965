import pickle

import numpy as np
import pytest

import waylore as wl
from tests.covers import graphs
from tests.problems.small import FAMILIES, MATROIDS, PATHS, as_set, cheapest_cost
from waylore.covers.cover import certifies
from waylore.covers.optimality import cover_finder, optimality_cover
from waylore.problems.base import TooLarge
from waylore.problems.bottleneck_path import BottleneckPath
from waylore.problems.knapsack import Knapsack
from waylore.problems.matroids import TopK

SEEDS = 16


def least_regret(solutions, means, lower):
    """The cheapest way to try each set of items, minimised over the sets that prove optimality."""
    n = len(means)
    holds = np.array([np.isin(np.arange(n), solution) for solution in solutions])
    gaps, masks = holds @ means - (holds @ means).min(), np.arange(2**n)
    price = np.where(masks == 0, 0.0, np.inf)
    for gap, bits in zip(gaps, holds @ 2 ** np.arange(n), strict=True):
        price = np.minimum(price, gap + price[masks & ~bits])
    mixed = np.where(masks[:, None] >> np.arange(n) & 1, means, lower)
    return price[(mixed @ holds.T).min(axis=1) >= (holds @ means).min() - 1e-9].min()


def check_cover(cover, solutions, means, lower):
    optimum = cheapest_cost(solutions, means)

    def proves(items):
        mixed = np.where(np.isin(np.arange(len(means)), list(items)), means, lower)
        return cheapest_cost(solutions, mixed) >= optimum - 1e-9

    critical, tried = set(cover.critical), [set(solution) for solution in cover.solutions]
    assert as_set(cover.solutions) <= as_set(solutions)
    assert means[cover.best].sum() == pytest.approx(optimum)
    assert cover.regret == pytest.approx(sum(means[s].sum() - optimum for s in cover.solutions), abs=1e-9)
    assert critical <= set().union(*tried)
    assert proves(critical)
    assert not any(proves(critical - {item}) for item in critical)
    assert not any(critical <= set().union(*tried[:i], *tried[i + 1 :]) for i in range(len(tried)))


def means_and_bounds(rng, n, style):
    match style:
        case 0:
            return rng.uniform(0.1, 1, n), np.zeros(n)
        case 1:
            return (means := rng.uniform(0.1, 1, n)), means * rng.choice([0.1, 0.5, 1], n)
        case 2:
            return (means := rng.normal(size=n)), means - rng.uniform(0, 2, n)
    return (means := rng.integers(-1, 4, n) * 0.1), means - rng.integers(0, 4, n) * 0.1  # Many ties.


@pytest.mark.parametrize("family", FAMILIES)
def test_every_method_agrees_with_brute_force(family):
    methods = (
        ["exact", "cuts", "enumeration"]
        + ["compact"] * (family in PATHS)
        + ["matroid"] * (family in MATROIDS)
    )
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        problem, solutions = family(rng)
        means, lower = means_and_bounds(rng, problem.n_items, seed % 4)
        least = least_regret(solutions, means, lower)
        greedy = optimality_cover(problem, means, lower, "greedy")
        check_cover(greedy, solutions, means, lower)
        assert greedy.regret >= least - 1e-9
        assert greedy.remaining_gap is None
        for method in methods:
            cover = optimality_cover(problem, means, lower, method)
            check_cover(cover, solutions, means, lower)
            assert cover.regret == pytest.approx(least, abs=1e-8), (seed, method)
            assert cover.remaining_gap == 0


@pytest.mark.parametrize(
    ("instance", "regret", "methods"),
    [
        (graphs.example_1(3), 0.51, ["cuts", "enumeration"]),
        (graphs.example_1(5), 0.85, ["enumeration"]),
        (graphs.example_2(), 0.02, ["cuts", "enumeration"]),
        (graphs.twin_layers(10), 0.40, []),
        (graphs.loop_trap(), 5.2, ["compact", "cuts", "greedy"]),
        (graphs.side_loops(), 5.2, ["compact", "cuts", "greedy"]),
    ],
)
def test_reference_values(instance, regret, methods):
    for method in ["exact", *methods]:
        assert optimality_cover(*instance, method=method).regret == pytest.approx(regret)


def test_the_detours_of_example_2_are_not_critical():
    assert optimality_cover(*graphs.example_2()).critical.tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", ["compact", "cuts", "enumeration"])
def test_paths_come_in_driving_order(method):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        problem, solutions = PATHS[seed % 2](rng)
        cover = optimality_cover(problem, rng.uniform(0.1, 1, problem.n_items), method=method)
        assert {tuple(path) for path in cover.solutions} <= set(solutions)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("method", ["compact", "cuts", "enumeration", "greedy"])
def test_units_do_not_matter(method, scale):
    problem, means = graphs.example_1(3)
    expected = optimality_cover(problem, means, method=method).regret
    assert optimality_cover(problem, means * scale, method=method).regret / scale == pytest.approx(expected)


@pytest.mark.parametrize("time_limit_s", [0, 0.2])
def test_at_the_time_limit_the_cover_is_valid_and_says_how_far_it_may_be_off(time_limit_s):
    problem, means = graphs.twin_layers(40)
    means *= np.random.default_rng(0).uniform(0.9, 1.1, len(means))
    cover = optimality_cover(problem, means, time_limit_s=time_limit_s)
    assert certifies(problem, cover.critical, means, np.zeros(len(means)))
    assert set(cover.critical) <= set(np.concatenate(cover.solutions))
    assert 0 < cover.remaining_gap <= cover.regret <= optimality_cover(problem, means, method="greedy").regret


def test_a_cover_stays_feasible_until_the_means_move_too_far():
    problem, means = graphs.example_2()
    critical, lower = optimality_cover(problem, means).critical, np.zeros(len(means))
    means[0] = 0.105
    assert certifies(problem, critical, means, lower)
    means[0] = 0.115
    assert not certifies(problem, critical, means, lower)


def test_items_at_their_bound_need_no_trial():
    cover = optimality_cover(TopK(3, 1), [1, 2, 3], [1, 2, 3])
    assert (cover.solutions, cover.critical.tolist(), cover.regret) == ([], [], 0)


def test_a_custom_problem_gets_the_methods_that_its_functions_allow():
    inner, means = graphs.example_1(3)
    bare = wl.CustomProblem(inner.n_items, inner.solve)
    assert optimality_cover(bare, means, method="greedy").regret >= 0.51 - 1e-9
    with pytest.raises(wl.InputError, match=r"formulation.*greedy"):
        optimality_cover(bare, means)
    for extra in ({"all_solutions": inner.all_solutions}, {"formulation": inner.formulation()}):
        problem = wl.CustomProblem(inner.n_items, inner.solve, **extra)
        assert optimality_cover(problem, means).regret == pytest.approx(0.51)


def test_greedy_ends_with_an_inexact_solve():
    rng = np.random.default_rng(0)
    problem = wl.CustomProblem(6, lambda costs: rng.choice(6, 2, replace=False))
    cover = optimality_cover(problem, np.arange(1.0, 7), method="greedy")
    assert len(cover.solutions) <= 6


@pytest.mark.parametrize("method", ["exact", "greedy", "cuts"])
def test_a_finder_can_be_pickled(method):
    find = pickle.loads(pickle.dumps(cover_finder(Knapsack([1, 1], 1), method)))
    assert find(np.array([-2.0, -1.0]), np.full(2, -3.0)).regret == pytest.approx(1)


def test_an_oversized_exact_cover_is_refused():
    rng = np.random.default_rng(0)
    problem = Knapsack(np.ones(900), 300)
    with pytest.raises(TooLarge, match="greedy"):
        optimality_cover(problem, -rng.random(900), -1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"means": [-1, 2]}, "below its lower bound"),
        ({"means": [1]}, "needs 2"),
        ({"lower": -np.inf}, "finite"),
        ({"method": "gredy"}, "Did you mean 'greedy'"),
        ({"method": "compact"}, "needs a ShortestPath"),
        ({"method": "matroid"}, "needs a Matroid"),
        ({"time_limit_s": -1}, "time_limit_s"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(wl.InputError, match=message):
        optimality_cover(Knapsack([1, 1], 1), **{"means": [1, 2], **arguments})


def test_bottlenecks_are_refused():
    with pytest.raises(wl.InputError, match="sum of their items"):
        optimality_cover(BottleneckPath([0, 0], [1, 1], 0, 1), [1, 2], method="greedy")


def test_a_mean_that_dwarfs_the_rest_is_named():
    problem, means = wl.ShortestPath([0, 0, 0], [1, 1, 1], 0, 1), [1, 2, 1e18]
    with pytest.raises(wl.InputError, match="Item 2 has a mean"):
        wl.optimality_cover(problem, means, [0, 0, 5])
    assert wl.optimality_cover(problem, means, [0, 0, 5], "greedy").regret == 1
