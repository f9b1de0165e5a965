"""Microseconds per step of `wl.simulate`, on one core. Prints Markdown tables.

The first table sets Thompson sampling on 20 Gaussian arms beside NumPy, which advances 50 runs at once.
Each of our 50 runs is a call of its own, with its setting up. The second table times every policy.
"""

import sys
import time

import numpy as np
from harness import print_table

import waylore as wl
from waylore.experiments.graphs import grid_graph
from waylore.policies.registry import POLICIES

RUNS, ARMS = 50, 20


def numpy_thompson(means, horizon):
    rng, runs = np.random.default_rng(0), np.arange(RUNS)
    centres, sds, precisions = np.zeros((RUNS, ARMS)), np.ones((RUNS, ARMS)), np.ones((RUNS, ARMS))
    played = np.empty((horizon, RUNS), dtype=np.int64)
    for turn, noise in enumerate(rng.standard_normal((horizon, RUNS))):
        arms = played[turn] = (centres + sds * rng.standard_normal((RUNS, ARMS))).argmin(axis=1)
        precision = precisions[runs, arms] = precisions[runs, arms] + 1
        centres[runs, arms] += (means[arms] + noise - centres[runs, arms]) / precision
        sds[runs, arms] = precision**-0.5
    return np.cumsum(means[played] - means.min(), axis=0)[-1].mean()


def our_thompson(means, horizon):
    parts = wl.TopK(ARMS, 1), wl.Gaussian(np.zeros(ARMS), 1, 1), "thompson", wl.Environment(means, sd=1)
    return np.mean([wl.simulate(*parts, horizon=horizon, seed=seed).total_regret for seed in range(RUNS)])


def timed(function, *arguments, **keywords):
    start = time.process_time()
    result = function(*arguments, **keywords)
    return (time.process_time() - start) * 1e6, result


def against_numpy():
    means, rows = np.random.default_rng(1).normal(size=ARMS), []
    our_thompson(means, 10)
    for horizon in 1_000, 2_000, 10_000:
        rounds = [[timed(run, means, horizon) for run in (our_thompson, numpy_thompson)] for _ in range(5)]
        (ours, our_regret), (theirs, their_regret) = np.median(rounds, axis=0)
        steps = horizon * RUNS
        figures = f"{ours / steps:.2f}", f"{theirs / steps:.2f}", f"{theirs / ours:.1f}"
        rows.append([f"{horizon:,}", *figures, f"{our_regret:.0f} and {their_regret:.0f}"])
    print_table(["Rounds", "waylore", "NumPy", "Times as fast", "Mean regrets"], rows)


def per_step(problem, belief, policy, truth, **feedback):
    """A run of at least 2,000 steps, or a longer one if that takes under 20 ms."""
    try:
        wl.simulate(problem, belief, policy, truth, horizon=150, seed=0, **feedback)
    except wl.InputError:
        return "-"
    for horizon in 2_000, 20_000:
        taken, _ = timed(wl.simulate, problem, belief, policy, truth, horizon=horizon, seed=1, **feedback)
        if taken > 20_000:
            break
    return f"{taken / horizon:,.{1 if taken < 100 * horizon else 0}f}"


def every_policy():
    problems = {
        "20 arms": wl.TopK(ARMS, 1),
        "5 by 5 matching": wl.BipartiteMatching(*np.divmod(np.arange(25), 5)),
        "Grid, 40 edges": wl.ShortestPath(*grid_graph(4), 0, 24),
    }
    rows = []
    for policy in POLICIES:
        rows.append([f"`{policy}`"])
        for problem in problems.values():
            count = problem.n_items
            belief = wl.Empirical(count)
            if POLICIES[policy].default_belief != "empirical":
                belief = wl.Gaussian(np.full(count, 0.5), 0.3, 0.5)
            truth = wl.Environment(np.random.default_rng(0).uniform(0.1, 0.9, count), "bernoulli")
            rows[-1].append(per_step(problem, belief, policy, truth))
    print_table(["Policy", *problems], rows)


def every_belief():
    problem, means = wl.TopK(ARMS, 1), np.random.default_rng(0).uniform(0.1, 0.9, ARMS)
    truth, gaussian = wl.Environment(means, "bernoulli"), wl.Gaussian(np.full(ARMS, 0.5), 0.3, 0.5)
    beliefs = [gaussian, wl.LogGaussian(np.full(ARMS, 0.5), 0.3, 0.5), wl.Pooled(np.ones((ARMS, 1)))]
    beliefs += [kind(ARMS) for kind in (wl.BetaBernoulli, wl.GammaExponential, wl.NormalGamma)]
    policies = ["thompson", "bayes-ucb"]
    rows = [[f"`{type(b).__name__}`", *(per_step(problem, b, p, truth) for p in policies)] for b in beliefs]
    drifting = wl.ChangingEnvironment(means, "bernoulli", drift_sd=0.01)
    rows.append(["`Gaussian`, drifting means", *(per_step(problem, gaussian, p, drifting) for p in policies)])
    for name, feedback in {"totals": {"total": True}, "half seen": {"seen": 0.5}}.items():
        rows.append(
            [f"`Gaussian`, {name}", *(per_step(problem, gaussian, p, truth, **feedback) for p in policies)]
        )
    print_table(["Belief, on 20 arms", *(f"`{policy}`" for policy in policies)], rows)


if __name__ == "__main__":
    for table in against_numpy, every_belief, every_policy:
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            table()
            print(flush=True)
