"""Changing means, contexts, missing items, other noise and other feedback."""

import numpy as np
import pytest
from scipy import stats

import waylore as wl

ARMS = wl.TopK(2, 1)
VAGUE = wl.Gaussian([0, 0], 1, 1)


class First(wl.Policy):
    def choose(self, turn, key):
        return [0]


class Swapping(wl.Environment):
    def advance(self, number, key):
        self.means = np.array([0.0, 1.0] if number <= 500 else [1.0, 0.0])


class SwappingInSample(wl.Environment):
    count = 0

    def sample(self, items, key):
        self.count += 1
        if self.count == 500:
            self.means = self.means[::-1].copy()
        return super().sample(items, key)


@pytest.mark.parametrize(
    "truth",
    [
        Swapping([0, 1]),
        SwappingInSample([0, 1]),
        wl.ChangingEnvironment([0, 1], switch_every=500, later_means=[[1, 0]]),
    ],
)
def test_regret_is_against_each_rounds_best(truth):
    # One that advances is copied, so that the next policy finds it as it was.
    for _ in range(1 if isinstance(truth, SwappingInSample) else 2):
        result = wl.simulate(ARMS, VAGUE, First(), truth, horizon=1000, seed=0)
        assert (result.total_regret, result.detours.tolist()) == (500, [500, 0])


def test_costs_that_move_behind_the_means_are_refused():
    class Secretive(wl.Environment):
        count = 0

        def sample(self, items, key):
            self.count += 1
            return super().sample(items, key) + 2.0 * (self.count > 500) * (items == 0)

    with pytest.raises(wl.InputError, match="regret would be wrong"):
        wl.simulate(ARMS, VAGUE, First(), Secretive([0, 1], sd=0.5), horizon=1000, seed=0)


def test_an_inexact_solver_gets_true_regret_or_a_refusal():
    def careless(costs):
        return [1] if costs[1] < 2 * costs[0] else [0]

    def regret(problem, **judge):
        return wl.simulate(problem, VAGUE, "thompson", [1, 1.5], horizon=200, seed=0, **judge).total_regret

    with pytest.raises(wl.InputError, match="inexact"):
        regret(wl.CustomProblem(2, careless))
    listed = regret(wl.CustomProblem(2, careless, all_solutions=lambda: [[0], [1]]))
    assert listed == regret(wl.CustomProblem(2, careless), judge=ARMS) > 0


def test_a_belief_that_sees_the_context_learns_each_rounds_best():
    slopes = [[1.0], [-1.0]]
    truth = wl.ChangingEnvironment([2, 2], sd=0.3, context_features=slopes, context_effects=0.7)
    seeing, blind = (
        wl.simulate(ARMS, belief, "thompson", truth, horizon=1000, delay=5, seed=0).total_regret
        for belief in (wl.Pooled(np.ones((2, 1)), context_features=slopes), wl.Pooled(np.ones((2, 1))))
    )
    assert blind == pytest.approx(1000 * 1.4 / 4, rel=0.15)
    assert seeing < blind / 15


@pytest.mark.parametrize("policy", ["thompson", "cucb", "escb", "ucb1", "epsilon-greedy", "perturbed-leader"])
def test_unavailable_items_are_never_played_and_cost_no_regret(policy):
    class NoBest(wl.Environment):
        def advance(self, number, key):
            self.unavailable = [0] if number % 10 else [0, 1, 2]

    result = wl.simulate(wl.TopK(3, 1), wl.Empirical(3), policy, NoBest([0, 0.2, 0.9]), horizon=300, seed=0)
    assert (result.tries[0], result.tries.sum()) == (0, 270)
    assert result.total_regret == pytest.approx(0.7 * result.tries[2])


def test_a_learner_without_any_available_solution_opens_nothing():
    learner = wl.Learner(ARMS, VAGUE, seed=0)
    with pytest.raises(wl.NoSolution, match="unavailable"):
        learner.ask(unavailable=[0, 1])
    assert learner.open_decisions == []


def test_drift_is_a_random_walk_that_every_policy_meets():
    truth = wl.ChangingEnvironment(np.zeros(2000), drift_sd=0.1)
    for number in range(1, 102):
        truth.advance(number, number)
    assert truth.means.std() == pytest.approx(1, rel=0.05)
    drifting = wl.ChangingEnvironment([5, 5], sd=1, drift_sd=0.1)
    one, other = (
        wl.simulate(ARMS, VAGUE, name, drifting, horizon=50, seed=0) for name in ("greedy", "thompson")
    )
    assert one.best_cost.tolist() == other.best_cost.tolist()


@pytest.mark.parametrize(
    ("noise", "law"),
    [
        ("gaussian", stats.norm(2, 0.5)),
        ("exponential", stats.expon(1, 1)),
        ("uniform", stats.uniform(1, 2)),
        ("log-normal", stats.lognorm(0.5, 1, np.exp(-0.125))),
    ],
)
@pytest.mark.parametrize("correlation", [0.6, [[1, -0.5], [-0.5, 1]]])
def test_correlated_noise_keeps_each_items_law(noise, law, correlation):
    truth = wl.Environment([2, 2], noise, sd=0.5, lower=1, correlation=correlation)
    costs = np.array([truth.sample([0, 1], key) for key in range(3000)])
    assert stats.kstest(costs[:, 1], law.cdf).pvalue > 1e-3
    scores = stats.norm.ppf(law.cdf(costs))
    assert np.corrcoef(scores.T)[0, 1] == pytest.approx(np.min(correlation), abs=0.04)


def test_totals_give_the_joint_gaussian_posterior():
    rng, belief = np.random.default_rng(0), wl.Gaussian(np.zeros(5), 2, 0.5)
    precision, information = np.eye(5) / 4, np.zeros(5)
    learner = wl.Learner(wl.TopK(5, 2), belief, seed=0)
    for _ in range(30):
        decision, total = learner.ask(), rng.normal()
        learner.tell(decision, total=total)
        held = np.isin(range(5), decision.items)
        precision, information = precision + np.outer(held, held) / 0.5, information + held * total / 0.5
    covariance = np.linalg.inv(precision)
    assert belief.mean == pytest.approx(covariance @ information)
    draws = np.array([belief.costs(wl.Draw(wl.SAMPLE, key, 1.0)) for key in range(3000)])
    assert np.cov(draws.T) == pytest.approx(covariance, abs=0.08 * covariance.max())


@pytest.mark.parametrize("feedback", [{"total": True}, {"seen": 0.3}])
@pytest.mark.parametrize(
    "belief",
    [wl.Gaussian(np.full(6, 3), 2, 1), wl.LogGaussian(np.full(6, 3), 2, 1), wl.Pooled(np.ones((6, 1)), 3)],
)
def test_less_feedback_costs_more_but_still_teaches(belief, feedback):
    truth = wl.Environment([2, 2.5, 3, 3.5, 4, 4.5], "log-normal", sd=0.3)
    full, less = (
        np.mean(
            [
                wl.simulate(wl.TopK(6, 2), belief, "thompson", truth, horizon=800, seed=seed, **given).regret
                for seed in range(5)
            ],
            axis=0,
        )
        for given in ({}, feedback)
    )
    assert full[-1] < less[-1] < 1.5 * less[399]


def test_only_seen_items_are_learned_and_bad_feedback_changes_nothing():
    learner = wl.Learner(wl.TopK(2, 2), wl.Empirical(2), "cucb", seed=0)
    decision = learner.ask()
    for bad in (
        {"total": 3.0},
        {"costs": [1, 2], "total": 3.0},
        {"costs": [1, np.nan]},
        {"costs": [1, 2], "seen": [0, 1]},
    ):
        with pytest.raises(wl.InputError):
            learner.tell(decision, **bad)
    learner.tell(decision, [np.nan, 2], seen=[False, True])
    assert (learner.belief.samples.tolist(), learner.policy.tries.tolist()) == ([0, 1], [0, 1])
