import itertools

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import waylore as wl


@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (7, 12), (60, 60)])
def test_complete_graphs_equal_scipy(shape):
    problem = wl.BipartiteMatching(*np.indices(shape).reshape(2, -1))
    for seed in range(5):
        costs = np.random.default_rng(seed).normal(size=shape).round(seed)
        best = costs[linear_sum_assignment(costs)].sum()
        assert costs.ravel()[problem.solve(costs.ravel())].sum() == pytest.approx(best)


@pytest.mark.parametrize("seed", range(25))
def test_sparse_graphs_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    left, right, costs = np.arange(8) % 3 * 10, rng.integers(0, 3 + seed % 2, 8), rng.normal(size=8)
    matchings = [
        list(edges)
        for edges in itertools.combinations(range(8), 3)
        if len(set(left[list(edges)])) == len(set(right[list(edges)])) == 3
    ]
    if not matchings:
        with pytest.raises(wl.NoSolution, match="left nodes"):
            wl.BipartiteMatching(left, right)
        return
    problem = wl.BipartiteMatching(left, right)
    assert sorted(items.tolist() for items in problem.all_solutions()) == matchings
    assert problem.solve(costs).tolist() == min(matchings, key=lambda edges: costs[edges].sum())
    assert problem.usable_items().tolist() == np.unique(matchings).tolist()
    for item in problem.usable_items():
        holding = [edges for edges in matchings if item in edges]
        assert problem.solve_containing(item, costs).tolist() == min(holding, key=lambda e: costs[e].sum())
    covers = [
        wl.optimality_cover(problem, np.abs(costs), method=method) for method in ("cuts", "enumeration")
    ]
    assert covers[0].regret == pytest.approx(covers[1].regret)
