"""Published figures, and results that were once silently wrong."""

from pathlib import Path

import numpy as np
import pytest

import waylore as wl
from waylore.experiments.experiment import plan_experiment
from waylore.experiments.instances import example_2
from waylore.experiments.runner import gather
from waylore.experiments.statistics import margin


def regrets(kind, name, horizon, runs):
    document = {"horizon": horizon, "runs": runs, "problem": {"kind": kind}, "policy": [{"name": name}]}
    (outcome,) = gather(plan_experiment(document, Path(), "", kind), None)
    return outcome.regret[:, -1]


@pytest.mark.parametrize(
    ("name", "reference", "half_width"), [("thompson", 122, 12), ("cucb", 992, 27), ("escb", 177, 33)]
)
def test_a_five_by_five_matching(name, reference, half_width):
    assert regrets("matching", name, 10_000, 100).mean() == pytest.approx(reference, abs=half_width)


def test_the_binomial_bridge():
    assert regrets("binomial-bridge", "thompson", 500, 100).mean() == pytest.approx(309, abs=47)


def test_bayes_ucb_counts_the_doubt_about_pooled_effects():
    def regret(belief):
        truths = (wl.Environment(np.random.default_rng(seed).normal(size=10), sd=1) for seed in range(10))
        runs = [wl.simulate(wl.TopK(10, 1), belief, "bayes-ucb", t, horizon=2000, seed=0) for t in truths]
        return np.mean([run.total_regret for run in runs])

    pooled, gaussian = regret(wl.Pooled(np.eye(10), 0, 1, 1e-3, 1)), regret(wl.Gaussian(np.zeros(10), 1, 1))
    assert pooled == pytest.approx(gaussian, rel=0.15)
    plain = wl.Pooled(
        np.eye(10), 0, 1, 1e-3, 1, learn_variances=False, resist_outliers=False, memory_rounds=None
    )
    assert regret(plain) == pytest.approx(gaussian, rel=0.02)


@pytest.mark.parametrize("policy", ["ucb-solution", "ucb-item", "greedy"])
def test_the_order_of_the_items_does_not_change_the_regret(policy):
    instance, finals = example_2(), []
    problem, n_items = instance.problem, instance.problem.n_items
    belief = wl.Gaussian(np.zeros(n_items), 1, 1) if policy == "greedy" else wl.Empirical(n_items)
    for order in np.arange(n_items), np.arange(n_items)[::-1]:
        renumbered = wl.ShortestPath(problem.tail[order], problem.head[order], problem.source, problem.target)
        truth = wl.Environment(instance.means[order], "exponential")
        runs = [wl.simulate(renumbered, belief, policy, truth, horizon=2000, seed=seed) for seed in range(30)]
        finals.append(np.array([run.total_regret for run in runs]))
    assert abs(finals[0].mean() - finals[1].mean()) <= 1.5 * np.hypot(*map(margin, finals))
