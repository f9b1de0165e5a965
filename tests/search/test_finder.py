import pickle

import numpy as np
import pytest

from tests.search.cases import grid_graph, random_graph, random_trips
from waylore.beliefs.gaussian import Gaussian, LogGaussian, Rectified
from waylore.draws import AT_MEAN, SAMPLE, Draw, FixedCosts, all_costs
from waylore.policies.posterior import BayesUCB, EpsilonGreedy, Greedy, Thompson
from waylore.search.finder import PathFinder


def belief_on(graph, family=Gaussian):
    mean = np.random.default_rng(0).lognormal(0, 0.5, len(graph.twin))
    return family(mean, mean / 3, mean / 2)


def fleet(count, origin, destination):
    return (
        [Draw(SAMPLE, key, 1.0) for key in range(count)],
        [(origin, 0.0)] * count,
        [(destination, 0.0)] * count,
    )


@pytest.mark.parametrize("policy", [Greedy(), EpsilonGreedy(), Thompson(), Thompson(0.5), BayesUCB()])
@pytest.mark.parametrize("family", [Gaussian, Rectified, LogGaussian])
def test_lazy_and_eager_draws_give_the_same_path(family, policy):
    rng = np.random.default_rng(1)
    for graph in random_graph(rng, 80), grid_graph(15):
        finder, table = PathFinder(graph), belief_on(graph, family).compiled
        for turn, trip in enumerate(zip(*random_trips(rng, graph, 40), strict=True), 1):
            draw = policy.draw(turn, int(rng.integers(2**63)))
            lazy = finder.path(table, draw, *trip)
            eager = finder.path(FixedCosts(all_costs(table, draw)), AT_MEAN, *trip)
            assert (lazy[0].tolist(), *lazy[1:]) == (eager[0].tolist(), *eager[1:])


def test_long_trips_move_to_the_hierarchy_and_short_ones_move_back():
    graph = grid_graph(30)
    finder, table = PathFinder(graph), belief_on(graph).compiled
    requests = fleet(70, 0, 899)
    for path, *request in zip(finder.paths(table, *requests), *requests, strict=True):
        assert path[0].tolist() == finder.path(table, *request)[0].tolist()
    assert finder.n_passes >= 3
    finder.paths(table, *fleet(5000, 400, 401))
    before = finder.n_passes
    finder.paths(table, *fleet(64, 400, 401))
    assert finder.n_passes == before


def test_short_trips_on_a_large_graph_never_pay_for_a_hierarchy():
    graph = grid_graph(200)
    finder = PathFinder(graph)
    finder.paths(belief_on(graph).compiled, *fleet(2000, 20_100, 20_110))
    assert not finder._investment.is_settled


def test_a_used_finder_can_go_to_another_process():
    graph = grid_graph(5)
    finder, request = PathFinder(graph), (FixedCosts(np.ones(len(graph.twin))), AT_MEAN, (0, 0.0), (24, 0.0))
    assert finder.path(*request)[3] == pickle.loads(pickle.dumps(finder)).path(*request)[3] == 8
