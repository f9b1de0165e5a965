"""Upper confidence bound baselines. Costs are minimised, so their bounds point down."""

import math

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.base import Belief
from waylore.checks import number_between
from waylore.draws import AT_MEAN, FixedCosts
from waylore.kernels.compiled import lean_kernel
from waylore.policies.base import Decision, Policy
from waylore.policies.counting import CountingPolicy, lower_bounds
from waylore.problems.base import Problem, incidence, list_solutions, require_summed_costs

_INSTEAD = "ucb-item or thompson"


def _log_turns(turn: int) -> float:
    return math.log(max(turn - 1, 1))


class UCB1(Policy):
    """Treats each solution as an arm: its mean total - scale sqrt(2 ln(n-1) / its tries).

    The bound suits totals between 0 and 1; `scale` is the width of their true range.
    """

    def __init__(self, scale: float = 1.0) -> None:
        self.scale = number_between(scale, "scale", 0, 1e100)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        require_summed_costs(problem, "ucb1")
        self._solutions = list_solutions(problem, "ucb1", _INSTEAD)
        self._tries, self._told, self._mean = np.zeros((3, len(self._solutions)))
        self._arms: dict[int, int] = {}

    def must_see(self) -> None:
        return None

    def choose(self, turn: int, key: int) -> Ints:
        if self._tries.all() and self._told.any():
            bounds = self._mean - self.scale * np.sqrt(2 * _log_turns(turn) / self._tries)
            self._chosen = int(np.where(self._told > 0, bounds, np.inf).argmin())
        else:
            self._chosen = int(self._tries.argmin())
        return self._solutions[self._chosen]

    def opened(self, decision: Decision) -> None:
        self._arms[decision.id] = self._chosen
        self._tries[self._chosen] += 1

    def learn(self, decision: Decision, costs: Floats) -> None:
        super().learn(decision, costs)
        arm = self._arms.pop(decision.id)
        self._told[arm] += 1
        self._mean[arm] += (costs.sum() - self._mean[arm]) / self._told[arm]

    def cancel(self, decision: Decision) -> None:
        self._tries[self._arms.pop(decision.id)] -= 1


class ItemBounds(CountingPolicy):
    def __init__(self, scale: float = 1.0) -> None:
        self.scale = number_between(scale, "scale", 0, 1e100)

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        self._lower = lower_bounds(belief)


@lean_kernel
def _most_hopeful(
    first: Ints, items: Ints, means: Floats, tries: Floats, floors: Floats, width: float
) -> int:
    best, best_bound = 0, np.inf
    for solution in range(len(floors)):
        total, fewest = 0.0, np.inf
        for index in range(first[solution], first[solution + 1]):
            total += means[items[index]]
            fewest = min(fewest, tries[items[index]])
        bound = max(total - width / math.sqrt(max(fewest, 1.0)), floors[solution])
        if bound < best_bound:
            best, best_bound = solution, bound
    return best


class UCBSolution(ItemBounds):
    """Minimises max(b(S) - scale sqrt(2 ln(n-1) / the fewest tries of an item of S), l(S)) over all S."""

    def start(self, problem: Problem, belief: Belief) -> None:
        super().start(problem, belief)
        require_summed_costs(problem, "ucb-solution")
        self._solutions = list_solutions(problem, "ucb-solution", _INSTEAD)
        holds = incidence(self._solutions, problem.n_items)
        self._rows = holds.indptr.astype(np.int64), holds.indices.astype(np.int64)
        self._floors = holds @ self._lower

    def choose(self, turn: int, key: int) -> Ints:
        means, width = self.belief.checked_costs(AT_MEAN), self.scale * math.sqrt(2 * _log_turns(turn))
        return self._solutions[_most_hopeful(*self._rows, means, self.tries, self._floors, width)]


class UCBItem(ItemBounds):
    """Solves with each item at max(b - scale sqrt((size + 1) ln(n-1) / its tries), l)."""

    def __init__(self, size: float = 1.0, scale: float = 1.0) -> None:
        super().__init__(scale)
        self.size = number_between(size, "size", 0, 1e9)

    def choose(self, turn: int, key: int) -> Ints:
        width = self.scale * math.sqrt((self.size + 1) * _log_turns(turn))
        bounds = self.belief.checked_costs(AT_MEAN) - width / np.sqrt(np.maximum(self.tries, 1.0))
        return self.problem.decide(FixedCosts(np.maximum(bounds, self._lower)), AT_MEAN)
