"""Every policy with every problem and belief: it learns, or it is refused when the learner is made."""

import numpy as np
import pytest

import waylore as wl
from waylore.policies.registry import POLICIES

GRAPH = [0, 1, 0, 2, 1, 2], [1, 3, 2, 3, 2, 1]
MEANS = np.array([0.8, 0.9, 0.1, 0.2, 0.7, 0.6])
PROBLEMS = {
    "path with cycles": lambda: wl.ShortestPath(*GRAPH, 0, 3),
    "bottleneck": lambda: wl.BottleneckPath(*GRAPH, 0, 3, directed=False),
    "expected bottleneck": lambda: wl.ExpectedBottleneckPath(*GRAPH, 0, 3, 0.1),
    "steiner": lambda: wl.SteinerTree(*GRAPH, [0, 3]),
    "spanning tree": lambda: wl.SpanningTree(*GRAPH),
    "knapsack": lambda: wl.Knapsack([2] * 6, 5),
    "set cover": lambda: wl.SetCover([[0], [0, 1], [0, 1], [2], [2], [1]]),
    "top-k": lambda: wl.TopK(6, 2),
    "matroid": lambda: wl.Matroid(6, lambda items: len({item % 2 for item in items}) == len(items)),
    "binary program": lambda: wl.BinaryProgram([[1] * 6], lower=2, upper=2),
    "matching": lambda: wl.BipartiteMatching([0, 1, 0, 1, 0, 1], [0, 0, 1, 2, 2, 1]),
    "oracle": lambda: wl.CustomProblem(6, lambda costs: np.argsort(costs)[:2]),
}
NEED_SUMS = {"optimality-cover", "ucb1", "ucb-solution", "knowledge-gradient", "escb", "ossb", "clucb"}
REFUSED = {
    "bottleneck": NEED_SUMS,
    "expected bottleneck": NEED_SUMS,
    "oracle": {"epsilon-greedy", "ucb1", "ucb-solution", "ossb", "escb"},
}


def learns(learner, means):
    """Whether it knows the best solution after batches told out of order, with some cancelled."""
    rng = np.random.default_rng(0)
    for _ in range(15):
        dropped, *decisions = rng.permutation([learner.ask() for _ in range(4)])
        learner.cancel(dropped)
        for decision in decisions:
            learner.tell(decision, means[decision.items] + rng.uniform(-0.04, 0.04, len(decision.items)))
    return sorted(learner.best()) == sorted(learner.problem.solve(means))


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("kind", PROBLEMS)
def test_every_problem(kind, policy):
    problem, shift = PROBLEMS[kind](), -1.0 if kind == "knapsack" else 0.0
    if policy in REFUSED.get(kind, ()):
        with pytest.raises(wl.InputError, match=r"thompson|ucb"):
            wl.Learner(problem, wl.Empirical(6), policy)
    else:
        assert learns(wl.Learner(problem, wl.Empirical(6, shift), policy, seed=0), MEANS + shift)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    "make",
    [
        lambda: wl.Empirical(6),
        lambda: wl.GammaExponential(6),
        lambda: wl.NormalGamma(6, lower=0),
        lambda: wl.BetaBernoulli(6),
        lambda: wl.GammaExponential(6, shape=2, rate=0.3),
        lambda: wl.NormalGamma(6, mean=0.3, weight=0.5, rate=0.1, lower=0),
        lambda: wl.Gaussian(np.full(6, 0.3), 0.5, 0.1),
        lambda: wl.Rectified(np.full(6, 0.3), 0.5, 0.1),
        lambda: wl.LogGaussian(np.full(6, 0.3), 0.5, 0.1),
    ],
)
def test_every_belief(make, policy):
    configured = wl.OptimalityCover(lower=0) if policy == "optimality-cover" else policy
    assert learns(wl.Learner(PROBLEMS["path with cycles"](), make(), configured, seed=0), MEANS)


@pytest.mark.parametrize("policy", ["ucb1", "ucb-solution"])
def test_listing_too_many_solutions_is_refused(policy):
    with pytest.raises(wl.InputError, match=r"100,000 solutions.*ucb-item"):
        wl.Learner(wl.TopK(100, 50), wl.Empirical(100), policy)
