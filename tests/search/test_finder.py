import pickle

import numpy as np
import pytest

from tests.search.cases import grid_graph, random_graph, random_trips
from waylore.beliefs.gaussian import Gaussian, LogGaussian, Rectified
from waylore.draws import AT_MEAN, FixedCosts, all_costs
from waylore.policies.posterior import BayesUCB, EpsilonGreedy, Greedy, Thompson
from waylore.search.finder import PathFinder


def belief_on(graph, family=Gaussian):
    mean = np.random.default_rng(0).lognormal(0, 0.5, len(graph.twin))
    return family(mean, mean / 3, mean / 2)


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


def test_a_used_finder_can_go_to_another_process():
    graph = grid_graph(5)
    finder, request = PathFinder(graph), (FixedCosts(np.ones(len(graph.twin))), AT_MEAN, (0, 0.0), (24, 0.0))
    assert finder.path(*request)[3] == pickle.loads(pickle.dumps(finder)).path(*request)[3] == 8
