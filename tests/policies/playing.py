"""Runs of a learner on an instance, through `ask` and `tell`."""

import numpy as np


def run(learner, means, rounds, *, seed=None, batch=1):
    """The solutions played. With a seed, costs are exponential; without, they are the means."""
    rng, played = np.random.default_rng(seed), []
    for _ in range(rounds // batch):
        decisions = [learner.ask() for _ in range(batch)]
        played += [decision.items for decision in decisions]
        for decision in reversed(decisions):
            costs = means[decision.items]
            learner.tell(decision, costs if seed is None else rng.exponential(costs))
    return played


def regret(instance, played):
    best = instance.means[instance.problem.solve(instance.means)].sum()
    return instance.means[np.concatenate(played)].sum() - len(played) * best
