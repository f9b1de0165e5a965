"""The solution cover: a few solutions that between them hold every usable item."""

from collections.abc import Sequence

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.checks import whole_number
from waylore.kernels.keyed_random import uniforms
from waylore.problems.base import Problem, Steerable, require_summed_costs


def solution_cover(problem: Problem, seed: int | None = None) -> list[Ints]:
    """Solutions that hold every item that any solution holds. None of them can be left out.

    On a graph with cycles they are walks, since whether an edge lies on any simple path is NP-hard.
    Which cover it is depends on the order of the items, unless a `seed` picks one at random.
    """
    # A new item outweighs any number of old ones, and among equals the smaller solution wins.
    costs, price_of_old = np.full(problem.n_items, -1.0), 0.5 / problem.n_items
    luck = np.zeros(problem.n_items)
    if seed is not None:
        luck = uniforms(whole_number(seed, "seed", 0, 2**63 - 1), np.arange(problem.n_items))
    trifles, solutions = luck * price_of_old / 4, []
    if isinstance(problem, Steerable):
        usable = np.asarray(problem.usable_items(), dtype=np.int64)
        for item in usable[np.argsort(luck[usable], kind="stable")].tolist():
            if costs[item] < 0:
                solutions.append(problem.solve_containing(item, costs + trifles))
                costs[solutions[-1]] = price_of_old
    else:
        require_summed_costs(problem, "A solution cover")
        while (costs[solution := problem.cheapest(costs + trifles)] < 0).any():
            solutions.append(solution)
            costs[solution] = price_of_old
    return drop_needless(solutions, costs > 0)


def drop_needless(solutions: Sequence[Ints], wanted: Bools) -> list[Ints]:
    """Leave out, from the last to the first, each solution whose wanted items the remaining ones hold."""
    holders = np.zeros(len(wanted), dtype=np.int64)
    for solution in solutions:
        holders[solution] += 1
    kept = []
    for solution in reversed(solutions):
        if (wanted[solution] & (holders[solution] == 1)).any():
            kept.append(solution)
        else:
            holders[solution] -= 1
    return kept[::-1]
