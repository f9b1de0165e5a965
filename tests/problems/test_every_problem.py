"""What all problems promise, against brute force."""

import copy
import pickle
from itertools import product

import numpy as np
import pytest

import waylore as wl
from tests.problems import small
from tests.problems.small import FAMILIES, as_set, cheapest_cost
from waylore.problems.base import TooLarge
from waylore.problems.program import ProgramOracle

pytestmark = pytest.mark.parametrize("family", FAMILIES)


def instances(family, count=12):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        yield *family(rng), rng


def varied_costs(rng, n):
    """Positive, signed, tied, all zero, tiny and huge."""
    signed = rng.normal(size=n)
    return [rng.random(n), signed, rng.integers(-1, 3, n) * 1.0, np.zeros(n), signed * 1e-12, signed * 1e12]


def test_the_solver_and_the_formulation_find_the_cheapest_solution(family):
    for problem, solutions, rng in instances(family):
        oracle = ProgramOracle(problem.formulation(), problem.n_items)
        for costs, solve in product(varied_costs(rng, problem.n_items), [problem.cheapest, oracle.solve]):
            items = solve(costs)
            assert as_set([items]) <= as_set(solutions)
            assert costs[items].sum() <= cheapest_cost(solutions, costs) + 1e-9 * np.abs(costs).max()


def test_all_solutions_lists_each_once_and_refuses_one_more(family):
    for problem, solutions, _ in instances(family):
        listed = problem.all_solutions(len(solutions))
        assert len(listed) == len(solutions)
        assert as_set(listed) == as_set(solutions)
        with pytest.raises(TooLarge):
            problem.all_solutions(len(solutions) - 1)


def test_solve_containing_is_cheapest_among_those_with_the_item(family):
    if family is small.cyclic_path:
        pytest.skip("steering gives walks here; see test_shortest_path.py")
    for problem, solutions, rng in instances(family):
        usable = set().union(*solutions)
        assert set(problem.usable_items()) == usable
        for item, costs in product(range(problem.n_items), varied_costs(rng, problem.n_items)[1:4]):
            if item not in usable:
                with pytest.raises(wl.NoSolution, match="usable_items"):
                    problem.solve_containing(item, costs)
                continue
            holding = [solution for solution in solutions if item in solution]
            items = problem.solve_containing(item, costs)
            assert as_set([items]) <= as_set(holding)
            assert costs[items].sum() == pytest.approx(cheapest_cost(holding, costs))


def test_a_tie_does_not_depend_on_earlier_solves(family):
    for problem, _, rng in instances(family, 5):
        for _ in range(10):
            costs = rng.integers(0, 2, problem.n_items) * rng.choice([1.0, -1.0])
            assert problem.cheapest(costs).tolist() == copy.deepcopy(problem).cheapest(costs).tolist()


def test_a_used_problem_can_be_pickled(family):
    if family is small.linear_matroid:
        pytest.skip("its independence test is a local function")
    problem, _, rng = next(instances(family))
    costs = rng.normal(size=problem.n_items)
    items = problem.cheapest(costs)
    assert pickle.loads(pickle.dumps(problem)).cheapest(costs).tolist() == items.tolist()


@pytest.mark.parametrize("policy", ["greedy", "epsilon-greedy", "thompson", "bayes-ucb"])
def test_a_learner_plays_solutions_under_gaussian_draws(family, policy):
    problem, solutions, rng = next(instances(family))
    learner = wl.Learner(problem, wl.Gaussian(np.zeros(problem.n_items), 1, 0.5), policy, seed=0)
    for _ in range(30):
        decision = learner.ask()
        if (family, policy) != (small.cyclic_path, "epsilon-greedy"):
            assert as_set([decision.items]) <= as_set(solutions)
        learner.tell(decision, rng.normal(size=len(decision.items)))


def test_wrong_costs_are_refused(family):
    problem, _, _ = next(instances(family))
    with pytest.raises(wl.InputError, match="needs"):
        problem.solve([1.0])
    with pytest.raises(wl.InputError, match="finite"):
        problem.solve(np.full(problem.n_items, np.nan))
    with pytest.raises(wl.InputError, match="item is -1"):
        problem.solve_containing(-1, np.ones(problem.n_items))


@pytest.mark.parametrize("never", [1e9, 1e18, 1e300])
def test_huge_costs_that_rule_items_out_leave_the_rest_exact(family, never):
    for problem, solutions, rng in instances(family):
        costs = np.where(rng.random(problem.n_items) < 0.4, never, rng.random(problem.n_items))
        assert costs[problem.solve(costs)].sum() == pytest.approx(cheapest_cost(solutions, costs), rel=1e-8)


def test_costs_whose_sums_would_overflow_are_refused(family):
    problem = family(np.random.default_rng(0))[0]
    with pytest.raises(wl.InputError, match="overflow"):
        problem.solve(np.full(problem.n_items, np.finfo(float).max))
