"""Each published baseline, decision for decision, against a short NumPy version of its paper's rule."""

import itertools

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

import waylore as wl
from waylore.kernels.keyed_random import normals, uniforms

N_ITEMS = 6
PAIRS = np.array([np.isin(range(N_ITEMS), pair) for pair in itertools.combinations(range(N_ITEMS), 2)])
MEANS = np.array([0.55, 0.3, 0.7, 0.4, 0.6, 0.8])


class Tally:
    def __init__(self):
        self.tries, self.sums = np.zeros((2, N_ITEMS))

    @property
    def means(self):
        return self.sums / self.tries

    def add(self, items, costs):
        self.tries[items] += 1
        self.sums[items] += costs


def decisions(policy, belief, rounds=400):
    """Yields the turn, its key, the tally so far, the pair played and its costs, after the first cover."""
    learner, tally, rng = (
        wl.Learner(wl.TopK(N_ITEMS, 2), belief, policy, seed=0),
        Tally(),
        np.random.default_rng(0),
    )
    for turn in range(1, rounds + 1):
        is_covering, state = learner.is_covering, learner.keys.getstate()
        key = learner.keys.getrandbits(63)
        learner.keys.setstate(state)
        decision = learner.ask()
        costs = rng.beta(4 * MEANS[decision.items], 4 - 4 * MEANS[decision.items])
        if not is_covering:
            yield turn, key, tally, np.isin(range(N_ITEMS), decision.items), costs
        learner.tell(decision, costs)
        tally.add(decision.items, costs)


def assert_plays_least(policy, belief, scores_of):
    """`scores_of(turn, key, tally)` scores every pair."""
    played = set()
    for turn, key, tally, pair, _ in decisions(policy, belief):
        scores = scores_of(turn, key, tally)
        assert scores[(pair == PAIRS).all(axis=1)] == pytest.approx(scores.min(), abs=1e-6), turn
        played.add(pair.tobytes())
    assert len(played) > 4


def test_cucb():
    def scores(turn, key, tally):
        return PAIRS @ np.maximum(tally.means - np.sqrt(1.5 * np.log(turn) / tally.tries), 0)

    assert_plays_least("cucb", wl.Empirical(N_ITEMS), scores)


@pytest.mark.parametrize(
    ("noise", "divergence"),
    [
        ("bernoulli", lambda p, q: rel_entr(p, q) + rel_entr(1 - p, 1 - q)),
        ("exponential", lambda p, q: p / q - 1 - np.log(p / q)),
        ("gaussian", lambda p, q: (p - q) ** 2 / 2),
    ],
)
def test_kl_cucb(noise, divergence):
    def bound(mean, budget):
        excess = lambda other: divergence(mean, other) - budget  # noqa: E731
        return brentq(excess, 1e-12, mean) if excess(1e-12) > 0 else 0.0

    def scores(turn, key, tally):
        return PAIRS @ list(map(bound, tally.means, np.log(turn) / tally.tries))

    assert_plays_least(wl.KLCUCB(noise), wl.Empirical(N_ITEMS), scores)


def escb_scores(turn, key, tally):
    return PAIRS @ tally.means - np.sqrt(np.log(turn) / 2 * (PAIRS @ (1 / tally.tries)))


def test_escb():
    assert_plays_least("escb", wl.Empirical(N_ITEMS), escb_scores)


def test_escb_without_a_list_misses_the_least_bound_by_a_trifle():
    for turn, key, tally, pair, _ in decisions(wl.ESCB(max_listed=0), wl.Empirical(N_ITEMS), 150):
        scores, bonus = escb_scores(turn, key, tally), np.sqrt(np.log(turn) / 2 * (pair @ (1 / tally.tries)))
        assert scores[(pair == PAIRS).all(axis=1)] <= scores.min() + 0.003 * bonus


def test_lin_ucb():
    features = np.column_stack([np.ones(N_ITEMS), np.linspace(-1, 1, N_ITEMS)])
    belief = wl.Pooled(
        features, 0, 1, 0.2, 0.5, learn_variances=False, resist_outliers=False, memory_rounds=None
    )
    precision = np.linalg.inv(features @ features.T + 0.2**2 * np.eye(N_ITEMS))
    for turn, _, tally, pair, _ in decisions("lin-ucb", belief):
        covariance = np.linalg.inv(precision + np.diag(tally.tries / 0.5**2))
        bounds = covariance @ tally.sums / 0.5**2 - 2 * np.sqrt(covariance.diagonal())
        assert pair @ bounds == pytest.approx((PAIRS @ bounds).min(), abs=1e-4), turn


def test_boosted_thompson():
    def scores(turn, key, tally):
        log, size, margin = np.log(turn), 2, 0.1
        boost = (1 + margin) * (log + (size + 2) * np.log(log) + size / 2 * np.log(1 + np.e / margin)) / log
        sd = np.sqrt(2 * boost * 0.5**2 / tally.tries)
        return PAIRS @ (tally.means + sd * normals(key, np.arange(N_ITEMS)))

    assert_plays_least("boosted-thompson", wl.Empirical(N_ITEMS), scores)


def test_perturbed_leader():
    rate, losses = 0.02, np.zeros(N_ITEMS)
    most = int(np.ceil(1 / (2 * np.e * 2 * rate)))
    for turn, key, _, pair, costs in decisions(wl.PerturbedLeader(rate=rate), wl.Empirical(N_ITEMS)):
        exponentials = -np.log(uniforms(key, np.arange(most * N_ITEMS))).reshape(most, N_ITEMS)
        leader, *again = PAIRS[((losses - exponentials / rate) @ PAIRS.T).argmin(axis=1)]
        assert (leader == pair).all(), turn
        waits = 1 + np.argmax([*again, np.ones(N_ITEMS, dtype=bool)], axis=0)
        losses[pair] += waits[pair] * costs


def test_ossb_on_arms():
    """With single arms the allocation is Lai and Robbins': 2 sd^2 / gap^2 plays per unit of ln t."""
    policy = wl.OSSB("gaussian", 0.3, epsilon=0.02, refresh=0)
    learner = wl.Learner(wl.TopK(N_ITEMS, 1), wl.Empirical(N_ITEMS, lower=None), policy, seed=0)
    tally, rng, explored, kinds = Tally(), np.random.default_rng(0), 0, set()
    for turn in range(1, 201):
        (item,) = (decision := learner.ask()).items
        if turn > N_ITEMS:
            gaps = tally.means - tally.means.min()
            progress = tally.tries * np.where(gaps > 0, gaps, np.inf) ** 2 / (2 * 0.3**2)
            if abs(progress.min() / np.log(turn) - 1) < 0.02:  # The allocation is solved to 1%.
                explored += gaps[item] > 0
            elif progress.min() > np.log(turn):
                assert gaps[item] == 0
                kinds.add("exploit")
            elif tally.tries.min() <= 0.02 * (explored := explored + 1):
                assert tally.tries[item] == tally.tries.min()
            else:
                assert progress[item] == pytest.approx(progress.min(), rel=0.02)
                kinds.add("track")
        costs = rng.normal(3 * MEANS[[item]], 0.3)
        learner.tell(decision, costs)
        tally.add([item], costs)
    assert kinds == {"exploit", "track"}


def test_clucb():
    stopped = None
    for turn, _, tally, pair, _ in decisions(wl.CLUCB(0.9, noise_sd=0.25), wl.Empirical(N_ITEMS), 3000):
        radii = 0.25 * np.sqrt(2 * np.log(4 * N_ITEMS * turn**3 / 0.1) / tally.tries)
        leader = PAIRS[(PAIRS @ tally.means).argmin()]
        rival = PAIRS[(PAIRS @ (tally.means + np.where(leader, radii, -radii))).argmin()]
        stopped = leader if stopped is None and (leader == rival).all() else stopped
        if stopped is not None:
            assert (pair == stopped).all()
        else:
            assert (pair == leader).all() or (pair == rival).all()
            assert (pair & (leader != rival) & (radii == radii[leader != rival].max())).any()
    assert np.flatnonzero(stopped).tolist() == [1, 3]


def test_a_simulation_records_where_a_stopping_rule_stopped():
    truth = wl.Environment(MEANS, "bernoulli")
    runs = [
        wl.simulate(wl.TopK(6, 2), wl.Empirical(6), wl.CLUCB(0.9), truth, horizon=12_000, seed=seed)
        for seed in range(3)
    ]
    assert all(500 < run.stopped_at < 12_000 and run.found_gap == 0 for run in runs)
    assert all(run.regret[-1] == pytest.approx(run.regret[run.stopped_at]) for run in runs)
