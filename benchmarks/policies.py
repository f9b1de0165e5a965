"""Microseconds for one `ask` and one `tell`, for a policy of each kind on each problem.

The first row is the problem's bare `solve`; a policy's figure over that is its overhead. A dash marks a
pair that the learner refuses. The first cover and compiling are left out.
"""

import time

import numpy as np

import waylore as wl
from waylore.experiments import instances
from waylore.experiments.beliefs import BELIEFS
from waylore.policies.registry import POLICIES

NAMES = [
    "greedy",
    "thompson",
    "bayes-ucb",
    "cucb",
    "kl-cucb",
    "optimality-cover",
    "ucb1",
    "knowledge-gradient",
    "gittins",
]
WARM_UP, ROUNDS, SECONDS = 60, 2_000, 0.3


def grid(side):
    nodes = np.arange(side * side).reshape(side, side)
    tail = np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()])
    return tail, np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()])


def cases():
    """Names, problems, true means and lower bounds."""
    for name in "twin-layers", "layers", "steiner", "knapsack", "set-cover":
        instance = instances.GENERATORS[name]()
        yield name, instance.problem, instance.means, instance.lower
    for name, problem in {
        "spanning tree": wl.SpanningTree(*grid(6)),
        "bottleneck": wl.BottleneckPath(*grid(6), 0, 35, directed=False),
        "expected bottleneck": wl.ExpectedBottleneckPath(*grid(6), 0, 35, 0.1, directed=False),
        "larger layers": instances.layered(16, 12, 3).problem,
    }.items():
        yield name, problem, np.random.default_rng(0).uniform(0.1, 1, problem.n_items), 0.0


def microseconds(step):
    for _ in range(WARM_UP):
        step()
    start, count = time.process_time(), 0
    while count < ROUNDS and time.process_time() - start < SECONDS:
        for _ in range(20):
            step()
        count += 20
    return f"{(time.process_time() - start) / count * 1e6:,.0f}"


def time_policy(policy, problem, means, lower):
    belief = BELIEFS[POLICIES[policy].default_belief or "gamma-exponential"](problem.n_items, lower=lower)
    belief.update(np.arange(problem.n_items), means)
    try:
        learner = wl.Learner(problem, belief, policy, seed=0)
    except wl.InputError:
        return "-"
    noise = iter(np.random.default_rng(0).uniform(0, 2, (WARM_UP + ROUNDS, len(means))) * means)

    def step():
        decision = learner.ask()
        learner.tell(decision, next(noise)[decision.items])

    return microseconds(step)


def main():
    columns = {"Policy": ["`solve` alone", *NAMES]}
    for name, problem, means, lower in cases():
        columns[f"{name} ({problem.n_items})"] = [
            microseconds(lambda problem=problem, means=means: problem.solve(means)),
            *(time_policy(policy, problem, means, lower) for policy in NAMES),
        ]
    for row in [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
