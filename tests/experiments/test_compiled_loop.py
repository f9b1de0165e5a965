"""The compiled loop makes the decisions that `ask` and `tell` make."""

import numpy as np
import pytest

import waylore as wl
from waylore.experiments.compiled_loop import CompiledLoop
from waylore.experiments.graphs import grid_graph

MEANS = np.random.default_rng(0).uniform(0.2, 0.8, 12)
PROBLEMS = {
    "top-k": lambda: wl.TopK(12, 3),
    "arms": lambda: wl.TopK(12, 1),
    "path": lambda: wl.ShortestPath(*grid_graph(2), 0, 8),
    "matching": lambda: wl.BipartiteMatching(*np.divmod(range(12), 4)),
    "tree": lambda: wl.SpanningTree(*grid_graph(2)),
    "knapsack": lambda: wl.Knapsack(np.arange(12) % 4 + 1, 7),
}
BELIEFS = {
    "gaussian": lambda: wl.Gaussian(np.full(12, 0.5), 0.3, 0.5),
    "log-gaussian": lambda: wl.LogGaussian(np.full(12, 0.5), 0.3, 0.5),
    "empirical": lambda: wl.Empirical(12, -1),
    "gamma": lambda: wl.GammaExponential(12),
    "beta": lambda: wl.BetaBernoulli(12),
    "pooled": lambda: wl.Pooled(np.ones((12, 1)), 0.5, 0.3, 0.3, 0.5),
}


@pytest.mark.parametrize(
    ("problem", "belief", "policy"),
    [
        ("top-k", "gaussian", "thompson"),
        ("arms", "gaussian", "bayes-ucb"),
        ("top-k", "gaussian", "epsilon-greedy"),
        ("top-k", "pooled", "thompson"),
        ("top-k", "gamma", "rising-thompson"),
        ("path", "log-gaussian", "thompson"),
        ("path", "empirical", "kl-cucb"),
        ("path", "empirical", "ucb1"),
        ("path", "empirical", "ucb-solution"),
        ("matching", "beta", "thompson"),
        ("matching", "empirical", "escb"),
        ("matching", "empirical", "cucb"),
        ("tree", "empirical", "perturbed-leader"),
        ("knapsack", "empirical", "boosted-thompson"),
    ],
)
@pytest.mark.parametrize("feedback", [{}, {"vehicles": 2, "batch": 3, "delay": 4, "random_delay": True}])
def test_same_decisions(problem, belief, policy, feedback, monkeypatch):
    truth = wl.Environment(-MEANS if problem == "knapsack" else MEANS, "bernoulli", correlation=0.2)
    assert_same_decisions(problem, belief, policy, truth, feedback, monkeypatch)


@pytest.mark.parametrize("changes", [{"drift_sd": 0.03}, {"switch_every": 40}])
@pytest.mark.parametrize("feedback", [{}, {"vehicles": 3, "delay": 1, "seen": 0.6}])
def test_same_decisions_as_means_move_and_costs_go_unseen(changes, feedback, monkeypatch):
    truth = wl.ChangingEnvironment(MEANS, "bernoulli", **changes)
    assert_same_decisions("matching", "empirical", "cucb", truth, feedback, monkeypatch)


def assert_same_decisions(problem, belief, policy, truth, feedback, monkeypatch):
    chunks, run = [], CompiledLoop.run

    def simulate():
        parts = PROBLEMS[problem](), BELIEFS[belief](), policy, truth
        return wl.simulate(*parts, horizon=300, seed=1, **feedback)

    monkeypatch.setattr(CompiledLoop, "run", lambda *arguments: chunks.append(run(*arguments)))
    monkeypatch.setattr("waylore.experiments.compiled_loop._CELLS_PER_CHUNK", 1)
    compiled = simulate()
    monkeypatch.setattr(CompiledLoop, "fits", lambda *_: False)
    plain = simulate()
    assert chunks
    assert compiled.tries.tolist() == plain.tries.tolist()
    assert compiled.detours.tolist() == plain.detours.tolist()
    assert compiled.regret == pytest.approx(plain.regret)


def test_a_cost_below_its_bound_is_refused_there_too():
    with pytest.raises(wl.InputError, match="below its lower bound"):
        wl.simulate(
            wl.TopK(2, 1), wl.Empirical(2), "greedy", wl.Environment([3, 4], sd=1), horizon=10**5, seed=0
        )


def test_a_subclass_is_not_bypassed():
    class Second(wl.Thompson):
        def choose(self, turn, key):
            return [1]

    result = wl.simulate(wl.TopK(2, 1), wl.Gaussian([0, 0], 1, 1), Second(), [0, 1], horizon=9, seed=0)
    assert result.total_regret == 9
