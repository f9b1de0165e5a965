import numpy as np
import pytest

import waylore as wl
from tests.covers import graphs
from tests.problems.small import FAMILIES, as_set, cyclic_path


def assert_minimal_cover(cover, items):
    sets = [set(solution) for solution in cover]
    assert set().union(*sets) == set(items)
    assert all(sets[i] - set().union(*sets[:i], *sets[i + 1 :]) for i in range(len(sets)))


@pytest.mark.parametrize("family", FAMILIES)
def test_it_holds_every_usable_item_and_spares_no_solution(family):
    for seed in range(10):
        problem, solutions = family(np.random.default_rng(seed))
        only_solve = wl.CustomProblem(problem.n_items, problem.cheapest)
        for covered in [only_solve] if family is cyclic_path else [only_solve, problem]:
            cover = wl.solution_cover(covered)
            assert as_set(cover) <= as_set(solutions)
            assert_minimal_cover(cover, set().union(*solutions))


def test_with_cycles_it_is_made_of_walks():
    for seed in range(10):
        problem, _ = cyclic_path(np.random.default_rng(seed))
        cover = wl.solution_cover(problem)
        assert_minimal_cover(cover, problem.usable_items())
        assert all([0, *problem.head[walk]] == [*problem.tail[walk], 4] for walk in cover)


def test_example_2_needs_a_solution_per_detour_and_two_more():
    assert len(wl.solution_cover(graphs.example_2()[0])) == 22


def test_a_bare_problem_that_does_not_sum_its_costs_is_refused():
    class Widest(wl.CustomProblem):
        def value(self, items, costs):
            return costs[items].max()

    with pytest.raises(wl.InputError, match="sum of their items"):
        wl.solution_cover(Widest(2, lambda costs: [costs.argmin()]))
