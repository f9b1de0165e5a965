import time
from itertools import product

import numpy as np
import pytest

from waylore import highs
from waylore.highs import Cut, Formulation, Solver


@pytest.fixture(params=[0, 3, 1000], autouse=True)
def quick_nodes(request, monkeypatch):
    """HiGHS alone, a handover to it, and our own branching alone must all agree."""
    monkeypatch.setattr(highs, "_QUICK_NODES", request.param)


def test_lazy_rows_cutoffs_and_forced_columns_against_brute_force():
    rng = np.random.default_rng(0)
    matrix, points = rng.integers(1, 9, (6, 6)).astype(float), np.array(list(product(range(3), repeat=6)))
    points = points[(points @ matrix.T >= 23).all(axis=1)]

    def separate(x):
        return [Cut(np.arange(6), row, 23) for row in matrix[1:] if row @ x < 23 - 1e-6]

    solver = Solver(Formulation(matrix[:1], lower=23, most=2, separate=separate))
    for turn in range(12):
        costs, forced = rng.uniform(1, 2, 6), turn % 6
        best, best_forced = (points @ costs).min(), (points[points[:, forced] > 0] @ costs).min()
        assert solver.minimise(costs, forced=forced).bound == pytest.approx(best_forced)
        assert solver.minimise(costs).values @ costs == pytest.approx(best)
        assert solver.minimise(costs, cutoff=best + 0.01).values @ costs == pytest.approx(best)
        assert solver.minimise(costs, cutoff=best - 0.01).values is None


def test_an_infeasible_program_has_an_infinite_bound():
    assert Solver(Formulation([[2, 2]], lower=1, upper=1)).minimise(np.ones(2)) == (None, np.inf, False)


def test_a_passed_deadline_stops_one_solve_only():
    solver = Solver(Formulation([[2, 2]], lower=1))
    assert solver.minimise(np.ones(2), deadline=time.monotonic()).timed_out
    assert solver.minimise(np.ones(2)).bound == pytest.approx(1)


def test_costs_on_which_the_dual_simplex_gives_up():
    rng, points = np.random.default_rng(1), np.array(list(product(range(2), repeat=8)))
    for _ in range(150):
        matrix = rng.integers(-2, 3, (2, 8))
        costs, sums = np.where(rng.random(8) < 0.6, 1e10, rng.random(8)), matrix @ rng.integers(0, 2, 8)
        best = (points[(points @ matrix.T == sums).all(axis=1)] @ costs).min()
        found = Solver(Formulation(matrix, lower=sums, upper=sums)).minimise(costs)
        assert np.rint(found.values) @ costs == pytest.approx(best)
