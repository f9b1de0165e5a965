import networkx as nx
import numpy as np
import pytest

import waylore as wl
from tests.problems.small import cheapest_cost, connected_edges, cyclic_path, simple_paths
from waylore.problems.base import TooLarge


def assert_walk(tail, head, items, source, target):
    assert [source, *head[items]] == [*tail[items], target]


def grid(side):
    return np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side).to_directed()).edges).T


@pytest.mark.parametrize("style", ["positive", "zeros", "negative"])
def test_it_agrees_with_networkx(style):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        tail, head = connected_edges(rng, 40, 160)
        costs = rng.integers(0, 2, 160) * 0.1 if style == "zeros" else rng.random(160)
        if style == "negative":  # A difference of heights adds nothing to any cycle.
            height = rng.normal(size=40)
            costs += height[head] - height[tail]
        graph = nx.MultiDiGraph()
        graph.add_weighted_edges_from(zip(tail, head, costs, strict=True))
        items = wl.ShortestPath(tail, head, 0, 39).solve(costs)
        assert_walk(tail, head, items, 0, 39)
        assert len(set(head[items])) == len(items)
        assert costs[items].sum() == pytest.approx(nx.bellman_ford_path_length(graph, 0, 39))


def test_signed_costs_give_the_best_path_or_name_a_negative_cycle():
    refused = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        problem, paths = cyclic_path(rng)
        costs = rng.normal(0.8, 1, problem.n_items)
        try:
            assert costs[problem.solve(costs)].sum() == pytest.approx(cheapest_cost(paths, costs))
        except wl.InputError:
            graph = nx.MultiDiGraph()
            graph.add_weighted_edges_from(zip(problem.tail, problem.head, costs, strict=True))
            assert nx.negative_edge_cycle(graph)
            refused += 1
    assert 10 < refused < 50


def test_the_message_lists_the_negative_cycle():
    with pytest.raises(wl.InputError, match=r"Edges (1, 2|2, 1) form a negative cycle \(total -1\)"):
        wl.ShortestPath([0, 1, 2, 2], [1, 2, 1, 3], 0, 3).solve([1, 1, -2, 1])


def test_a_negative_cycle_that_leads_nowhere_does_not_matter():
    assert wl.ShortestPath([0, 0, 2, 3], [1, 2, 3, 2], 0, 1).solve([1, 1, -2, 1]).tolist() == [0]


def test_a_cycle_of_zero_cost_is_not_negative():
    problem = wl.ShortestPath([0, 1, 2, 3, 1], [1, 2, 3, 1, 4], 0, 4)
    assert problem.solve([1, 0.3, -0.1, -0.2, 1]).tolist() == [0, 4]


def test_negative_cycles_on_a_large_graph_are_refused_by_covers():
    problem = wl.ShortestPath(*grid(12), 0, 143)
    with pytest.raises(wl.InputError, match="up to 300 edges"):
        problem.cheapest(np.full(problem.n_items, -1.0))


def test_parallel_edges_are_separate_items():
    problem = wl.ShortestPath([7, 7, 7], [10**12] * 3, 7, 10**12)
    assert problem.solve([3, -1, 2]).tolist() == [1]
    assert len(problem.all_solutions()) == 3


def test_the_same_node_twice_gives_the_empty_path():
    problem = wl.ShortestPath([0, 1], [1, 0], 0, 0)
    assert problem.solve([1, 1]).tolist() == []
    assert problem.usable_items().tolist() == []
    assert [path.tolist() for path in problem.all_solutions()] == [[]]


def test_no_route():
    problem = wl.ShortestPath([0, 2], [1, 1], 0, 2)
    for call in (lambda: problem.solve([1, 1]), problem.all_solutions, problem.formulation):
        with pytest.raises(wl.NoRoute, match="from node 0 to node 2"):
            call()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [1], 0, 1), "give both"),
        (([0], [-1], 0, 1), "0 or more"),
        (([0], [1.5], 0, 1), "whole numbers"),
        (([0], [1], 0, 5), "no edge touches"),
    ],
)
def test_bad_graphs(arguments, message):
    with pytest.raises(wl.InputError, match=message):
        wl.ShortestPath(*arguments)


def test_steering_gives_a_walk_no_dearer_than_any_path_over_the_edge():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        problem, paths = cyclic_path(rng)
        costs = rng.random(problem.n_items)
        assert set().union(*paths) <= set(problem.usable_items())
        for item in problem.usable_items():
            walk = problem.solve_containing(item, costs)
            assert item in walk
            assert_walk(problem.tail, problem.head, walk, 0, 4)
            assert all(costs[walk].sum() <= costs[list(path)].sum() + 1e-12 for path in paths if item in path)


def test_listing_agrees_with_networkx_on_a_grid():
    tail, head = grid(4)
    listed = wl.ShortestPath(tail, head, 5, 14).all_solutions()
    assert sorted(map(tuple, listed)) == sorted(simple_paths(tail, head, 5, 14))


def test_listing_is_not_lost_in_a_maze_of_dead_ends():
    tail, head = grid(15)
    problem = wl.ShortestPath([*tail, 500, 0], [*head, 0, 501], 500, 501)
    assert len(problem.all_solutions()) == 1


@pytest.mark.parametrize("target", [1, 899])
def test_listing_refuses_a_large_grid(target):
    with pytest.raises(TooLarge):
        wl.ShortestPath(*grid(30), 0, target).all_solutions()


def test_ends_may_come_from_a_table_of_floats():
    tail, head = np.array([[0.0, 1.0], [1.0, 2.0]])
    assert wl.ShortestPath(tail, head, tail[0], head[-1]).solve([1, 1]).tolist() == [0, 1]
    with pytest.raises(wl.InputError, match="whole number"):
        wl.ShortestPath(tail, head, 0.5, 2)
