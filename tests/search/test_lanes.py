import numpy as np
import pytest

from tests.search.cases import check_path, grid_graph, random_graph, random_trips
from waylore.beliefs.gaussian import Gaussian
from waylore.draws import MEAN, QUANTILE, SAMPLE, Draw, all_costs
from waylore.search import hierarchy
from waylore.search.graph import plain_graph
from waylore.search.hierarchy import contract
from waylore.search.lanes import LaneSearch
from waylore.search.lazy import LazySearch


@pytest.mark.parametrize("seed", range(40))
def test_both_searches_give_the_same_cost_for_the_same_draw(seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, int(rng.integers(2, 80)), restricted=seed % 2)
    mean = rng.lognormal(size=len(graph.twin))
    # So wide that a sixth of the draws are negative, and count as zero.
    table = Gaussian(mean, mean, 1.0).compiled
    lanes, lazy = LaneSearch(graph, contract(graph)), LazySearch(graph)
    for count in 16, int(rng.integers(1, 16)), 16:
        kinds = rng.choice([SAMPLE, SAMPLE, SAMPLE, MEAN, QUANTILE], count).tolist()
        draws = [Draw(kind, int(rng.integers(2**63)), rng.random() * (kind != MEAN)) for kind in kinds]
        trips = random_trips(rng, graph, count)
        for path, draw, *trip in zip(lanes.paths(table, draws, *trips), draws, *trips, strict=True):
            assert path[3] == pytest.approx(lazy.path(table, draw, *trip)[3], rel=1e-5)
            check_path(graph, all_costs(table, draw), *trip, path, rel=1e-5)


def test_a_graph_of_many_blocks():
    graph, rng = grid_graph(40), np.random.default_rng(0)
    table = Gaussian(rng.uniform(1, 2, len(graph.twin)), 0.2, 1.0).compiled
    draws, trips = [Draw(SAMPLE, key, 1.0) for key in range(16)], random_trips(rng, graph, 16)
    lazy = LazySearch(graph)
    paths = LaneSearch(graph, contract(graph)).paths(table, draws, *trips)
    for path, *request in zip(paths, draws, *trips, strict=True):
        assert path[0].tolist() == lazy.path(table, *request)[0].tolist()


def test_tangled_and_oversized_graphs_get_no_hierarchy(monkeypatch):
    assert contract(plain_graph(3000, *np.random.default_rng(0).integers(3000, size=(2, 12_000)))) is None
    monkeypatch.setattr(hierarchy, "MAX_TRIANGLES", 100)
    assert contract(grid_graph(10)) is None
