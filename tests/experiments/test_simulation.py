import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import waylore as wl
from waylore.experiments.environments import Environment
from waylore.experiments.graphs import chain_graph, social_graph
from waylore.experiments.rounds import Play, checkpoints, play
from waylore.experiments.schedule import Schedule
from waylore.experiments.simulation import simulate


def two_roads(means=(1.0, 2.0), prior=(2.0, 1.0), sd=1.0):
    return wl.ShortestPath([0, 0], [1, 1], 0, 1), wl.Gaussian(prior, 1.0, 1.0), Environment(means, sd=sd)


def chain(seed):
    """A chain whose truth is drawn from the prior."""
    tail, head = chain_graph(12, 0.4, seed)
    prior = 11.0 * (head - tail)
    truth = Environment(np.random.default_rng(seed).normal(prior, 8**0.5), sd=2.0)
    return wl.ShortestPath(tail, head, 0, 11), wl.Gaussian(prior, 8**0.5, 2.0), truth


class Diary:
    """A player that notes in which round each answer came."""

    tries = detours = np.zeros(0, dtype=np.int64)
    stop = None

    def __init__(self, vehicles):
        self.vehicles, self.made, self.answered, self.keys = vehicles, 0, {}, {}

    def decide(self, first, keys):
        assert first == self.made
        self.made += len(keys)
        return [Play(decision, 3.0, 1.0) for decision in enumerate(keys, first)]

    def learn(self, decision):
        number, key = decision
        assert number not in self.answered
        self.answered[number], self.keys[number] = self.made / self.vehicles, key

    def speed_up(self, open_decisions):
        return None


def test_regret_is_the_sum_of_true_gaps():
    # Greedy takes the road that looks cheaper, sees 2 without noise, and is then at 1.5, 1.67, ... < 2.
    problem, belief, truth = two_roads(sd=0.0)
    result = simulate(problem, belief, "greedy", truth, horizon=5, seed=0)
    assert result.regret.tolist() == [1, 2, 3, 4, 5]
    assert result.tries.tolist() == result.detours.tolist() == [0, 5]
    assert belief.mean.tolist() == [2, 1]


@given(st.integers(1, 40), st.integers(1, 5), st.integers(1, 7), st.integers(0, 9))
def test_answers_arrive_when_the_schedule_says(horizon, vehicles, batch, delay):
    diary = Diary(vehicles)
    result = play(diary, Schedule(horizon, vehicles, batch, delay), 0, None)
    expected = {}
    for number in range(horizon * vehicles):
        due = [r for r in range(number // vehicles + 1 + delay, horizon + 1) if r % batch == 0]
        expected |= {number: due[0]} if due else {}
    assert diary.answered == expected
    assert result.regret.tolist() == [2 * vehicles * r for r in range(1, horizon + 1)]


def test_a_batch_beyond_the_chunk_size_still_waits_for_its_end():
    diary = Diary(3)
    play(diary, Schedule(2000, 3, 1000), 0, 10)
    assert diary.answered == {number: 1000 if number < 3000 else 2000 for number in range(6000)}


def test_random_delays_have_their_mean_and_reorder_answers_but_not_noise():
    late, prompt = Diary(1), Diary(1)
    play(late, Schedule(20_000, delay=6.5, random_delay=True), 0, 10)
    play(prompt, Schedule(20_000), 0, 10)
    assert np.mean([due - number - 1 for number, due in late.answered.items()]) == pytest.approx(6.5, abs=0.2)
    assert list(late.answered) != sorted(late.answered)
    assert late.keys.items() <= prompt.keys.items()


@pytest.mark.parametrize("policy", ["thompson", "epsilon-greedy", "bayes-ucb"])
def test_a_fleet_of_k_equals_batches_of_k(policy):
    problem, belief, truth = chain(0)
    fleet = simulate(problem, belief, policy, truth, horizon=30, vehicles=5, seed=3)
    batches = simulate(problem, belief, policy, truth, horizon=150, batch=5, seed=3)
    alone = simulate(problem, belief, policy, truth, horizon=150, seed=3)
    assert fleet.regret.tolist() == batches.regret[4::5].tolist()
    assert fleet.total_regret != alone.total_regret


def test_policies_meet_the_same_noise():
    seen = {}

    class Recording(Environment):
        def sample(self, items, key):
            costs = super().sample(items, key)
            for item, cost in zip(items.tolist(), costs.tolist(), strict=True):
                seen.setdefault((key, item), []).append(cost)
            return costs

    problem, belief, truth = chain(1)
    for policy in ("thompson", "epsilon-greedy"):
        simulate(problem, belief, policy, Recording(truth.means, sd=2.0), horizon=300, seed=5)
    assert len({key for key, _ in seen}) == 300
    shared = [costs for costs in seen.values() if len(costs) == 2]
    assert len(shared) > 50
    assert all(one == other for one, other in shared)


def test_thompson_grows_slower_than_the_square_root_and_gains_from_a_fleet():
    alone, fleet = (
        np.mean(
            [
                simulate(
                    problem, belief, "thompson", truth, horizon=horizon, vehicles=vehicles, seed=seed
                ).regret
                for seed, (problem, belief, truth) in enumerate(map(chain, range(12)))
            ],
            axis=0,
        )
        for horizon, vehicles in ((1000, 1), (100, 8))
    )
    assert alone[999] / alone[99] < 10**0.5
    assert fleet[99] / 8 < alone[99] / 2


def test_memory_does_not_grow_with_the_horizon():
    problem, belief, truth = two_roads()

    def peak(horizon):
        tracemalloc.start()
        simulate(problem, belief, "thompson", truth, horizon=horizon, delay=3, seed=0, points=50)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    peak(10)
    assert peak(500_000) < 1.05 * peak(50_000)


@given(st.integers(1, 10**9), st.integers(2, 500))
def test_checkpoints_rise_to_the_horizon(horizon, points):
    rounds = checkpoints(horizon, points)
    assert (rounds[-1], rounds[0] >= 1, (np.diff(rounds) > 0).all()) == (horizon, True, True)
    assert len(rounds) <= points


@pytest.mark.parametrize(
    ("environment", "law"),
    [
        (Environment([3.0], sd=2.0), stats.norm(3, 2)),
        (Environment([3.0], "exponential", lower=1.0), stats.expon(1, 2)),
        (Environment([3.0], "uniform", lower=1.0), stats.uniform(1, 4)),
        (Environment([-1.0], "uniform", lower=-5.0), stats.uniform(-2, 2)),
        (Environment([-4.0], "uniform", lower=-5.0), stats.uniform(-5, 2)),
    ],
)
def test_noise_follows_its_law(environment, law):
    keys = np.random.default_rng(0).integers(2**63, size=3000).tolist()
    assert stats.kstest([environment.sample(np.array([0]), key)[0] for key in keys], law.cdf).pvalue > 0.01


def test_bernoulli_costs_and_rewards():
    costs = Environment([0.3, -0.8] * 5000, "bernoulli").sample(np.arange(10_000), 7).reshape(-1, 2)
    assert set(costs.ravel()) == {-1, 0, 1}
    assert costs.mean(axis=0) == pytest.approx([0.3, -0.8], abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "horizon"),
        ({"horizon": 5, "delay": 1.5}, "whole"),
        ({"horizon": 5, "seed": -1}, "seed"),
    ],
)
def test_bad_schedules_are_refused(options, message):
    problem, belief, truth = two_roads()
    with pytest.raises(wl.InputError, match=message):
        simulate(problem, belief, "greedy", truth, **options)


@given(st.integers(2, 25), st.floats(0, 1), st.integers(0, 99))
def test_chain_graphs_hold_the_chain_and_distinct_skips(nodes, density, seed):
    edges = list(zip(*map(np.ndarray.tolist, chain_graph(nodes, density, seed)), strict=True))
    assert edges[: nodes - 1] == [(node, node + 1) for node in range(nodes - 1)]
    assert all(tail >= 0 and tail + 1 < head < nodes for tail, head in edges[nodes - 1 :])
    assert len(set(edges)) == nodes - 1 + round(density * ((nodes - 1) * (nodes - 2) // 2))


def test_social_graphs_have_hubs_and_no_double_links():
    tail, head = social_graph(500, 2, 0)
    assert len(set(zip(tail, head, strict=True))) == len(tail) == 2 * 498
    assert np.bincount(np.concatenate([tail, head])).max() > 25
