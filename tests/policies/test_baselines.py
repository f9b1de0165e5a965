"""Each baseline against its formula, worked out the slow way."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import waylore as wl
from tests.policies.playing import regret, run
from waylore.experiments.instances import example_1, layered
from waylore.policies.knowledge_gradient import expected_drops


@pytest.mark.parametrize("name", ["ucb1", "ucb-solution", "ucb-item"])
def test_ucb_minimises_its_bound(name):
    instance, rng = example_1(2), np.random.default_rng(0)
    solutions = [tuple(items) for items in instance.problem.all_solutions()]
    seen, totals = [[] for _ in instance.means], {solution: [] for solution in solutions}

    def bound(solution, log):
        means, tries = (np.array([f(seen[item]) for item in solution]) for f in (np.mean, len))
        if name == "ucb1":
            return np.mean(totals[solution]) - math.sqrt(2 * log / len(totals[solution]))
        if name == "ucb-solution":
            return max(means.sum() - math.sqrt(2 * log / tries.min()), 0.2 * len(solution))
        return np.maximum(means - np.sqrt(2 * log / tries), 0.2).sum()

    learner = wl.Learner(instance.problem, wl.Empirical(len(seen), lower=0.2), name)
    for turn in range(1, 200):
        decision = learner.ask()
        solution, costs = tuple(decision.items), 0.2 + rng.exponential(10 * instance.means[decision.items])
        if turn > len(solutions):
            log = math.log(turn - 1)
            assert bound(solution, log) == pytest.approx(min(bound(other, log) for other in solutions))
        learner.tell(decision, costs)
        totals[solution].append(costs.sum())
        for item, cost in zip(solution, costs, strict=True):
            seen[item].append(cost)


def exact_index_score(weight, rounds):
    """The one-armed bandit with unit noise, by dynamic programming over single samples."""
    leads, value = np.linspace(-6, 6, 2401) / math.sqrt(weight), 0.0
    scores = stats.norm.ppf((np.arange(400) + 0.5) / 400)
    for seen in range(weight + rounds - 1, weight - 1, -1):
        moved = leads[:, None] + scores / math.sqrt(seen * (seen + 1))
        keep = leads + np.interp(moved, leads, value + 0 * leads).mean(axis=1)
        value = np.maximum(keep, 0)
    return -np.interp(0, keep, leads) * math.sqrt(weight)


@pytest.mark.parametrize(("weight", "rounds"), [(1, 2), (100, 25), (30, 30), (5, 60)])
def test_gittins_index_is_the_exact_one(weight, rounds):
    for error, expected in (-0.05, 0), (0.05, 1):
        known = (error - exact_index_score(weight, rounds)) / math.sqrt(weight)
        belief = wl.Gaussian([known, 0], [0, 1 / math.sqrt(weight)], 1)
        assert wl.Learner(wl.TopK(2, 1), belief, wl.Gittins(rounds)).ask().items[0] == expected


@pytest.mark.parametrize("policy", [wl.Gittins, wl.KnowledgeGradient])
def test_exploring_needs_time_left(policy):
    def first_pick(horizon):
        belief = wl.Gaussian([1, 1.5], [0, 1], 1)
        return wl.Learner(wl.TopK(2, 1), belief, policy(horizon), seed=0).ask().items[0]

    assert [first_pick(horizon) for horizon in (1, 2, 100, None)] == [0, 0, 1, 1]


def test_expected_drops_match_the_definition():
    rng = np.random.default_rng(1)
    holds, totals, half = rng.random((6, 5)) < 0.5, rng.random(6), rng.normal(size=(5, 50))
    shifts = np.hstack([half, -half])
    expected = [totals.min() - (totals[:, None] + (holds & row) @ shifts).min(axis=0).mean() for row in holds]
    assert expected_drops(holds, totals, shifts) == pytest.approx(expected)


def test_knowledge_gradient_turns_where_the_integral_says():
    """One all but known cost of 1, against an exponential one with mean 1.2 under Gamma(3, 2.4)."""
    drop = integrate.quad(lambda cost: (1 - (2.4 + cost) / 3) * stats.lomax.pdf(cost, 3, scale=2.4), 0, 0.6)[
        0
    ]
    for share, expected in (0.8, 0), (1.25, 1):
        policy = wl.KnowledgeGradient(1 + round(share * 0.2 / drop) - (share < 1), samples=20_000)
        belief = wl.GammaExponential(2, [1e6, 3], [1e6, 2.4])
        assert wl.Learner(wl.TopK(2, 1), belief, policy, seed=0).ask().items[0] == expected


def test_knowledge_gradient_works_from_a_shortlist():
    instance = layered()
    regrets = [
        regret(
            instance, run(wl.Learner(instance.problem, belief, policy, seed=0), instance.means, 400, seed=0)
        )
        for policy in (wl.KnowledgeGradient(400, shortlist=16), "ucb-item")
        for belief in [wl.GammaExponential(instance.problem.n_items)]
    ]
    assert regrets[0] < regrets[1] / 2
