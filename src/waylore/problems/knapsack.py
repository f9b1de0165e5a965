"""The most valuable items that fit."""

import math

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.checks import finite_vector, number_between, positive
from waylore.kernels.compiled import kernel
from waylore.problems.base import unusable_item
from waylore.problems.binary_program import ROUNDING, BinaryProgram

_MAX_STATES = 10_000_000


class Knapsack(BinaryProgram):
    """A solution is any set of items, the empty one too, that weighs at most `capacity`.

    An item's cost is minus its value. Weights need not be whole.
    """

    def __init__(self, weights: ArrayLike, capacity: float) -> None:
        self.weights = positive(finite_vector(weights, "weights").copy(), "weights", or_zero=True)
        self.capacity = number_between(capacity, "capacity", 0, math.inf)
        total = float(self.weights.sum())
        self._room = min(self.capacity, total) * (1 + ROUNDING)
        # In units of the capacity, so that the solver's tolerance means the same for grams and tonnes.
        unit = min(self.capacity, total) / 1000 or 1.0
        shares = np.where(self.weights <= self._room, self.weights / unit, 2000.0)
        super().__init__(shares[None, :], upper=self._room / unit)

    def _solve(self, costs: Floats) -> Ints:
        items, finished = _pack(self.weights, costs, self._room, _MAX_STATES)
        return items if finished else super()._solve(costs)

    def usable_items(self) -> Ints:
        return np.flatnonzero(self.weights <= self._room)

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        item, costs = self._check_steering(item, costs)
        if self.weights[item] > self._room:
            raise unusable_item(item)
        others = costs.copy()
        others[item] = 0.0
        items, finished = _pack(self.weights, others, self._room - self.weights[item], _MAX_STATES)
        return np.sort(np.append(items, item)) if finished else super().solve_containing(item, costs)


def _pack(weights: Floats, costs: Floats, room: float, max_states: int) -> tuple[Ints, bool]:
    """The best items and True, or False if that takes more than `max_states` states."""
    worthwhile = np.flatnonzero((costs < 0) & (weights <= room))
    order = worthwhile[np.argsort(weights[worthwhile] / -costs[worthwhile], kind="stable")]
    weights, values = weights[order], -costs[order]
    states, taken = 64 * len(order) + 64, np.zeros(len(order), dtype=np.bool_)
    sums = np.zeros((2, len(order) + 1))
    np.cumsum((weights, values), axis=1, out=sums[:, 1:])
    while True:
        frontier, links = np.empty((2, states)), np.empty((2, states), dtype=np.int32)
        if _pareto_search(weights, values, sums, room, frontier, links, taken):
            return np.sort(order[taken]), True
        if states >= max_states:
            return order[:0], False
        states = min(states * 8, max_states)


@kernel
def _pareto_search(
    weights: Floats, values: Floats, sums: Floats, room: float, frontier: Floats, links: Array, taken: Bools
) -> bool:
    """Nemhauser and Ullmann's lists of undominated packings, pruned by the fractional bound.

    Items come best value per weight first, with their running `sums`. A state has a weight and a value in
    `frontier`, and in `links` the state that it extends and the item that it adds. False: out of states.
    """
    count = len(weights)
    floor, load = 0.0, 0.0
    for item in range(count):
        if load + weights[item] <= room:
            load, floor = load + weights[item], floor + values[item]
    rounding = 1e-12 * sums[1, count]
    frontier[0, 0], frontier[1, 0], links[0, 0], links[1, 0] = 0.0, 0.0, -1, -1
    first, end = 0, 1
    for item in range(count):
        if 3 * end - 2 * first > frontier.shape[1]:
            return False
        # Merge the list with its copy that takes the item. Both rise in weight.
        leave, take, written, most, split = first, first, end, -1.0, count
        while leave < end or take < end:
            heavier = frontier[0, take] + weights[item] if take < end else np.inf
            if leave < end and frontier[0, leave] <= heavier:
                weight, value = frontier[0, leave], frontier[1, leave]
                parent, added = links[0, leave], links[1, leave]
                leave += 1
            else:
                weight, value, parent, added = heavier, frontier[1, take] + values[item], take, item
                take += 1
            if weight > room:
                break
            if value <= most:
                continue
            most, reach = value, sums[0, item + 1] + (room - weight)
            while sums[0, split] > reach:
                split -= 1
            bound = value + sums[1, split] - sums[1, item + 1]
            floor = max(floor, bound)
            if split < count:
                bound += (reach - sums[0, split]) * values[split] / weights[split]
            if bound >= floor - rounding:
                frontier[0, written], frontier[1, written] = weight, value
                links[0, written], links[1, written] = parent, added
                written += 1
        if written == end:  # Rounding let the floor count a packing that just fails to fit.
            return False
        first, end = end, written
    state = end - 1
    while links[1, state] >= 0:
        taken[links[1, state]] = True
        state = links[0, state]
    return True
