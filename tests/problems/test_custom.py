import itertools
import pickle

import numpy as np
import pytest

import waylore as wl
from waylore.highs import Formulation
from waylore.problems.base import Enumerable, Formulated, Steerable, TooLarge, list_solutions


def cheapest_two(costs):
    return np.argsort(costs)[:2]


def with_item(item, costs):
    costs[item] = -np.inf
    return cheapest_two(costs)


def offers(problem):
    return [isinstance(problem, protocol) for protocol in (Steerable, Enumerable, Formulated)]


def test_it_offers_only_what_it_was_given():
    assert offers(wl.CustomProblem(4, cheapest_two)) == [False, False, False]
    assert offers(wl.CustomProblem(4, cheapest_two, solve_containing=with_item)) == [True, False, False]
    assert offers(wl.CustomProblem(4, cheapest_two, all_solutions=list)) == [False, True, False]
    formulation = Formulation(np.ones((1, 4)), lower=2, upper=2)
    assert offers(wl.CustomProblem(4, cheapest_two, formulation=formulation)) == [False, False, True]


def test_a_missing_extra_is_named():
    problem = wl.CustomProblem(4, cheapest_two)
    with pytest.raises(wl.InputError, match="solve_containing"):
        wl.Learner(problem, wl.Gaussian(np.ones(4), 1, 1), "epsilon-greedy")
    with pytest.raises(wl.InputError, match=r"ucb1 needs .*all_solutions.* use thompson"):
        list_solutions(problem, "ucb1", "thompson")


def test_functions_may_change_their_costs_and_survive_pickling():
    problem = pickle.loads(pickle.dumps(wl.CustomProblem(4, cheapest_two, solve_containing=with_item)))
    costs = np.array([1.0, 2, 3, 4])
    assert problem.solve_containing(3, costs).tolist() == [3, 0]
    assert costs.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(("result", "items"), [({2, 0}, [0, 2]), ((2, 0), [2, 0]), ([], [])])
def test_results_may_be_sets_tuples_or_empty(result, items):
    assert wl.CustomProblem(3, lambda costs: result).solve([1, 2, 3]).tolist() == items


@pytest.mark.parametrize("result", [[3], [-1], [0.5], None, [True, False, True]])
def test_a_wrong_result_blames_the_function(result):
    with pytest.raises(wl.InputError, match="your solve function"):
        wl.CustomProblem(3, lambda costs: result).solve([1, 2, 3])


def test_steering_must_hold_the_item():
    problem = wl.CustomProblem(3, cheapest_two, solve_containing=lambda item, costs: [0])
    with pytest.raises(wl.InputError, match="lacks it"):
        problem.solve_containing(2, np.ones(3))


def test_an_endless_listing_is_cut_off():
    with pytest.raises(TooLarge):
        wl.CustomProblem(3, cheapest_two, all_solutions=lambda: itertools.repeat([0])).all_solutions()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solve": [0]}, "must be a function"),
        ({"usable_items": [0]}, "give that too"),
        ({"formulation": Formulation(np.ones((1, 2)))}, "at least 3 columns"),
        ({"formulation": Formulation(np.ones((1, 3)), most=2)}, "binary"),
        ({"formulation": Formulation(np.ones((1, 4)), most=[1, 1, 1, np.inf])}, "finite"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(wl.InputError, match=message):
        wl.CustomProblem(3, **{"solve": cheapest_two, **options})
