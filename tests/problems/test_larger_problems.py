"""Sizes beyond brute force, against SciPy and NetworkX; limits; and bad arguments."""

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

import waylore as wl
from tests.problems.small import connected_edges, multigraph
from waylore.problems import knapsack
from waylore.problems.base import TooLarge
from waylore.problems.program import ProgramOracle


def scipy_optimum(costs, matrix, lower, upper):
    rows = LinearConstraint(matrix, lower, upper)
    return milp(costs, constraints=rows, integrality=1, bounds=(0, 1), options={"mip_rel_gap": 0}).fun


@pytest.mark.parametrize("max_states", [10**7, 0])
@pytest.mark.parametrize("seed", range(4))
def test_knapsacks_with_real_weights(seed, max_states, monkeypatch):
    monkeypatch.setattr(knapsack, "_MAX_STATES", max_states)  # At 0, hard ones go to the integer program.
    rng = np.random.default_rng(seed)
    weights = rng.uniform(1, 10, 24)
    costs = -weights - rng.normal(1, 0.05 if seed % 2 else 3, 24)
    items = wl.Knapsack(weights, 50).solve(costs)
    assert weights[items].sum() <= 50
    assert costs[items].sum() == pytest.approx(scipy_optimum(costs, weights, 0, 50))


def test_knapsack_corners():
    assert wl.Knapsack([0.1, 0.2], 0.3).solve([-1, -1]).tolist() == [0, 1]
    assert wl.Knapsack([0, 1], 0).solve([-1, -1]).tolist() == [0]
    assert wl.Knapsack([1, 1, 1], np.inf).solve([-1, 0, 1]).tolist() == [0]
    assert wl.Knapsack([10**11, 10**11 + 1], 2 * 10**11).solve([-1, -2]).tolist() == [1]


def test_a_kept_program_stays_right_over_many_solves():
    rng = np.random.default_rng(0)
    matrix = rng.integers(1, 20, (4, 20))
    problem = wl.BinaryProgram(matrix, upper=80)
    for turn in range(6):
        costs = -matrix.sum(axis=0) * rng.normal(1, 0.3 if turn % 2 else 0.05, 20)
        assert costs[problem.solve(costs)].sum() == pytest.approx(scipy_optimum(costs, matrix, 0, 80))


def test_a_huge_cost_does_not_drown_the_small_ones():
    problem = wl.SetCover([[0, 1], [0], [1], [0, 1]])
    assert problem.solve([1e9, 1.0, 1.0, 2.001]).tolist() == [1, 2]
    assert problem.solve([1e9, 1.0, 1.0, 1.999]).tolist() == [3]


@pytest.mark.parametrize("terminals", [[0, 5, 9, 14, 20, 29], [[0, 29], [3, 17, 8]]])
def test_both_steiner_solvers_agree(terminals):
    rng = np.random.default_rng(0)
    problem = wl.SteinerTree(*connected_edges(rng, 30, 70), terminals)
    program = ProgramOracle(problem.formulation(), 70)
    for _ in range(5):
        costs = rng.normal(1, 0.5, 70)
        assert problem.solve(costs).tolist() == program.solve(costs).tolist()


def test_a_steiner_tree_of_all_nodes_is_a_minimum_spanning_tree():
    rng = np.random.default_rng(0)
    tail, head = connected_edges(rng, 40, 120)
    costs, graph = rng.random(120), nx.MultiGraph()
    graph.add_weighted_edges_from(zip(tail, head, costs, strict=True))
    for problem in (wl.SteinerTree(tail, head, range(40)), wl.SpanningTree(tail, head)):
        assert costs[problem.solve(costs)].sum() == pytest.approx(
            nx.minimum_spanning_tree(graph).size("weight")
        )


@pytest.mark.parametrize("n_terminals", [4, 12])
def test_free_edges_do_not_turn_a_steiner_tree_into_a_mesh(n_terminals):
    tail, head = connected_edges(np.random.default_rng(0), 20, 60)
    items = wl.SteinerTree(tail, head, range(n_terminals)).solve(np.zeros(60))
    assert nx.is_forest(multigraph(tail, head, items))


def test_one_terminal_needs_no_edge():
    assert wl.SteinerTree([0, 1], [1, 2], [1]).solve([1, -1]).tolist() == [1]


def one_per_group_of_four(items):
    return len(np.unique(items // 4)) == len(items)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: wl.Knapsack(rng.random(5000), 100),
        lambda rng: wl.SetCover(rng.integers(200, size=(1000, 5))),
        lambda rng: wl.BinaryProgram(np.ones((1, 200)), lower=100, upper=100),
        lambda rng: wl.SteinerTree(*connected_edges(rng, 500, 1000), [0, 499]),
        lambda rng: wl.SpanningTree(*connected_edges(rng, 5000, 20_000)),
        lambda rng: wl.TopK(10**6, 10**5),
        lambda rng: wl.Matroid(200, one_per_group_of_four),
    ],
)
def test_large_problems_refuse_to_list_their_solutions(make):
    with pytest.raises(TooLarge):
        make(np.random.default_rng(0)).all_solutions()


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: wl.Knapsack([1, -1], 1), wl.InputError, "zero or more"),
        (lambda: wl.Knapsack([1], -1), wl.InputError, "capacity"),
        (lambda: wl.Knapsack([], 1), wl.InputError, "at least one item"),
        (lambda: wl.SetCover([[0], [2]], 3), wl.NoSolution, "element 1"),
        (lambda: wl.SetCover([0, 1]), wl.InputError, "list of elements"),
        (lambda: wl.SetCover(np.eye(3, dtype=bool)), wl.InputError, "whole numbers"),
        (lambda: wl.SteinerTree([0, 2], [1, 3], [0, 3]), wl.NoSolution, "terminal 0 to terminal 3"),
        (lambda: wl.SteinerTree([0], [1], [0, 7]), wl.NoSolution, "terminal 7"),
        (lambda: wl.SteinerTree([0], [1], []), wl.InputError, "terminals"),
        (lambda: wl.SteinerTree([0], [1], [0, [0, 1]]), wl.InputError, "terminals"),
        (lambda: wl.SpanningTree([0, 2], [1, 3]), wl.NoSolution, "node 0 to node 2"),
        (lambda: wl.TopK(3, 4), wl.InputError, "from 1 to 3"),
        (lambda: wl.BinaryProgram([[1, 1]], lower=3).solve([1, 1]), wl.NoSolution, "constraints"),
        (lambda: wl.BinaryProgram([[2, 2]], lower=1, upper=1).solve([1, 1]), wl.NoSolution, "constraints"),
        (lambda: wl.BinaryProgram([[1, 1]], lower=2, upper=1), wl.InputError, "Row 0"),
        (lambda: wl.BinaryProgram([[1, np.nan]]), wl.InputError, "finite"),
        (lambda: wl.BinaryProgram([1, 1], upper=1), wl.InputError, "a row per constraint"),
        (lambda: wl.BinaryProgram([[1, 1]], upper=[1, 1]), wl.InputError, "upper must be"),
        (lambda: wl.Matroid(3, lambda s: (s + 1).sum() <= 3).solve([3, 2, 1]), wl.InputError, "matroid"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make()
