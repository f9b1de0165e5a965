import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import rel_entr

import waylore as wl


@pytest.mark.parametrize("size", [1, 2, 5])
def test_two_disjoint_solutions(size):
    sides = [np.arange(size), np.arange(size, 2 * size)]
    problem = wl.CustomProblem(
        2 * size, lambda costs: min(sides, key=lambda side: costs[side].sum()), all_solutions=lambda: sides
    )
    means, noise = np.repeat([0, 1 / size], size), {"noise": "gaussian", "noise_sd": 1}
    assert wl.graves_lai_bound(problem, means, **noise).value == pytest.approx(2 * size, rel=1e-4)
    assert wl.regret_lower_bound(problem, means, -100, **noise).value == pytest.approx(2, rel=1e-4)


@pytest.mark.parametrize("bound", [wl.graves_lai_bound, wl.regret_lower_bound])
def test_bernoulli_rewards_on_top_k_give_the_bound_of_multiple_plays(bound):
    expected = 2 * 0.2 / (rel_entr(0.4, 0.6) + rel_entr(0.6, 0.4))
    found = bound(wl.TopK(4, 2), [-0.6, -0.6, -0.4, -0.4], noise="bernoulli")
    assert (found.value, expected) == (pytest.approx(4.9326, abs=1e-4),) * 2


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_matchings_equal_the_convex_program(seed):
    """With unit noise, a rival is ruled out once the sum of 1 / samples over its own items <= gap^2 / 2."""
    means = np.random.default_rng(seed).uniform(0, 3, 9)
    holds = np.array([np.eye(3)[list(order)].ravel() for order in itertools.permutations(range(3))])
    holds = holds[np.argsort(holds @ means)]
    gaps, own = (holds[1:] - holds[0]) @ means, (holds[1:] * (1 - holds[0]))[:, holds[0] == 0]

    def slack(logs):
        return np.log(gaps**2 / 2) - np.log(own @ (1 / (np.exp(logs) @ own)))

    solved = minimize(
        lambda logs: np.log(gaps @ np.exp(logs)),
        np.log(8 / gaps**2),
        constraints={"type": "ineq", "fun": slack},
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    found = wl.graves_lai_bound(
        wl.BipartiteMatching(*np.divmod(range(9), 3)), means, noise="gaussian", noise_sd=1
    )
    assert found.is_exact
    assert found.value == pytest.approx(np.exp(solved.fun), rel=1e-3)


def test_too_many_solutions_are_refused():
    with pytest.raises(wl.TooLarge, match="Graves-Lai"):
        wl.graves_lai_bound(wl.TopK(60, 30), np.linspace(1, 2, 60))
