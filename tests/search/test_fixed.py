import numpy as np
import pytest

from tests.search.cases import check_path, grid_graph, random_costs, random_graph, random_trips, shares
from waylore.search.finder import PathFinder


@pytest.mark.parametrize("seed", range(30))
def test_paths_agree_with_networkx(seed):
    rng = np.random.default_rng(seed)
    for _ in range(4):
        graph = random_graph(rng, int(rng.integers(2, 60)), restricted=seed % 2)
        costs = random_costs(rng, graph)
        fixed = PathFinder(graph).fixed(costs, prepare=True)
        for trip in zip(*random_trips(rng, graph, 12), strict=True):
            check_path(graph, costs, *trip, fixed.path(*trip))


@pytest.mark.parametrize("prepare", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_a_matrix_holds_what_its_paths_add_up_to(seed, prepare):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, 40)
    costs, energy = rng.lognormal(size=len(graph.twin)), rng.normal(size=len(graph.twin))
    costs[rng.random(len(costs)) < 0.05] = np.inf
    origins, destinations = random_trips(rng, graph, 12)
    found = PathFinder(graph).fixed(costs, prepare=prepare).matrix(origins[:9], destinations, [energy])
    lazy = PathFinder(graph).fixed(costs)
    assert found.shape == (2, 9, 12)
    for row, column in np.ndindex(9, 12):
        path = lazy.path(origins[row], destinations[column])
        assert found[:, row, column] == pytest.approx([path[3], shares(path) @ energy[path[0]]])


def test_a_large_matrix_changes_search_on_the_way():
    graph = grid_graph(40)
    nodes = np.arange(0, 1600, 7)
    places = [(node, 0.0) for node in nodes]
    finder = PathFinder(graph)
    [steps] = finder.fixed(np.ones(len(graph.twin))).matrix(places, places)
    assert np.array_equal(steps, sum(abs(axis - axis[:, None]) for axis in np.divmod(nodes, 40)))
    assert finder._investment.hierarchy is not None


def test_later_changes_to_the_costs_do_not_reach_it():
    graph = grid_graph(3)
    costs = np.ones(len(graph.twin))
    fixed = PathFinder(graph).fixed(costs)
    costs[:] = 5
    assert fixed.path((0, 0.0), (8, 0.0))[3] == 4
