import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tests.search.cases import check_path, grid_graph, random_costs, random_graph, random_trips
from waylore.draws import AT_MEAN, FixedCosts
from waylore.search.finder import PathFinder
from waylore.search.graph import plain_graph


@pytest.mark.parametrize("seed", range(40))
def test_paths_agree_with_networkx(seed):
    rng = np.random.default_rng(seed)
    for _ in range(4):
        graph = random_graph(rng, int(rng.integers(2, 60)), restricted=seed % 2)
        search, costs = PathFinder(graph), random_costs(rng, graph)
        for trip in zip(*random_trips(rng, graph, 12), strict=True):
            check_path(graph, costs, *trip, search.path(FixedCosts(costs), AT_MEAN, *trip))


def test_ends_in_dead_ends_of_any_depth():
    nodes = np.arange(39)
    graph = plain_graph(40, np.concatenate([nodes, nodes + 1]), np.concatenate([nodes + 1, nodes]))
    search, table = PathFinder(graph), FixedCosts(np.ones(78))
    for origin, destination in np.ndindex(40, 40):
        assert search.path(table, AT_MEAN, (origin, 0.0), (destination, 0.0))[3] == abs(origin - destination)


def test_a_graph_without_arcs():
    none = np.empty(0, dtype=np.int64)
    search = PathFinder(plain_graph(2, none, none))
    assert search.path(FixedCosts(np.empty(0)), AT_MEAN, (0, 0.0), (1, 0.0))[3] == np.inf


@pytest.mark.parametrize("spread", [0.0, 0.3, 2.0, 10.0])
@pytest.mark.parametrize("shape", ["grid", "random"])
def test_corrections_stay_few_whatever_the_costs(shape, spread):
    rng = np.random.default_rng(0)
    graph = grid_graph(100)
    if shape == "random":
        graph = plain_graph(2000, *np.divmod(rng.choice(2000**2, 40_000, replace=False), 2000))
    costs = rng.lognormal(0, spread, len(graph.twin))
    search, last = PathFinder(graph), graph.n_nodes - 1
    cost = search.path(FixedCosts(costs), AT_MEAN, (0, 0.0), (last, 0.0))[3]
    matrix = csr_array((costs, (graph.arc_tail, graph.arc_head)))
    assert cost == pytest.approx(dijkstra(matrix, indices=0)[last], rel=1e-12)
    assert search.n_drawn < 3 * len(costs)


def test_a_short_trip_draws_few_costs_on_a_large_graph():
    graph = grid_graph(300)
    search = PathFinder(graph)
    search.path(FixedCosts(np.ones(len(graph.twin))), AT_MEAN, (45_150, 0.0), (45_160, 0.0))
    assert search.n_drawn < 400
