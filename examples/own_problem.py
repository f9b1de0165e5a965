"""Your own problem: learn which of four workers should do which of four jobs."""

import numpy as np
from scipy.optimize import linear_sum_assignment

import waylore as wl


def assign(costs):
    """Item 4 w + j is worker w doing job j. Returns the items of a cheapest assignment."""
    workers, jobs = linear_sum_assignment(costs.reshape(4, 4))
    return 4 * workers + jobs


rng = np.random.default_rng(0)
true_minutes = rng.uniform(5, 60, 16)  # The learner never sees these.
learner = wl.Learner(wl.CustomProblem(16, assign), wl.GammaExponential(16), "thompson", seed=0)
for _day in range(500):
    decision = learner.ask()
    learner.tell(decision, rng.exponential(true_minutes[decision.items]))

print("Learned jobs:", learner.best() % 4)
print("Best jobs:   ", assign(true_minutes) % 4)
