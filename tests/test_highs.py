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
