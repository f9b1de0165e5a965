"""The most valuable items that fit."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.checks import finite_vector, number_between, positive
from waylore.kernels.compiled import compiled_methods, kernel
from waylore.problems.base import unusable_item
from waylore.problems.binary_program import ROUNDING, BinaryProgram
from waylore.problems.oracle import RESOLUTION, keep_marked

_MAX_STATES = 10_000_000


@compiled_methods
class KnapsackOracle(NamedTuple):
    chosen: Ints
    weights: Floats
    room: float

    def find_cheapest(self, costs: Floats) -> int:
        return _pack(self.weights, costs, self.room, _MAX_STATES, self.chosen)


class Knapsack(BinaryProgram):
    """A solution is any set of items, the empty one too, that weighs at most `capacity`.

    An item's cost is minus its value. Weights need not be whole.
    """

    resolution = RESOLUTION

    def __init__(self, weights: ArrayLike, capacity: float) -> None:
        self.weights = positive(finite_vector(weights, "weights").copy(), "weights", or_zero=True)
        self.capacity = number_between(capacity, "capacity", 0, math.inf)
        total = float(self.weights.sum())
        self._room = min(self.capacity, total) * (1 + ROUNDING)
        # In units of the capacity, so that the solver's tolerance means the same for grams and tonnes.
        unit = min(self.capacity, total) / 1000 or 1.0
        shares = np.where(self.weights <= self._room, self.weights / unit, 2000.0)
        super().__init__(shares[None, :], upper=self._room / unit)
        # Whole weights bound the number of states, so the search cannot run out of them.
        if not (self.weights % 1).any() and 3 * self.n_items * (self._room + 1) < _MAX_STATES:
            self.oracle = KnapsackOracle(np.empty(self.n_items, dtype=np.int64), self.weights, self._room)

    def _solve(self, costs: Floats) -> Ints:
        items = self._packed(costs, self._room)
        return super()._solve(costs) if items is None else items

    def _packed(self, costs: Floats, room: float) -> Ints | None:
        chosen = np.empty(self.n_items, dtype=np.int64)
        count = _pack(self.weights, costs, room, _MAX_STATES, chosen)
        return chosen[:count] if count >= 0 else None

    def usable_items(self) -> Ints:
        return np.flatnonzero(self.weights <= self._room)

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        item, costs = self._check_steering(item, costs)
        if self.weights[item] > self._room:
            raise unusable_item(item)
        others = costs.copy()
        others[item] = 0.0
        items = self._packed(others, self._room - self.weights[item])
        return super().solve_containing(item, costs) if items is None else np.sort(np.append(items, item))


@kernel
def _pack(weights: Floats, costs: Floats, room: float, max_states: int, chosen: Ints) -> int:
    """Put the best items into `chosen` and count them, or return -1 past `max_states` states."""
    ranks, count = np.full(len(costs), np.inf), 0
    for item in range(len(costs)):
        if costs[item] < 0 and weights[item] <= room:
            ranks[item] = min(weights[item] / -costs[item], 1e308)
            count += 1
    order = np.argsort(ranks, kind="mergesort")
    sizes, values, sums = np.empty(count), np.empty(count), np.zeros((2, count + 1))
    for rank in range(count):
        sizes[rank], values[rank] = weights[order[rank]], -costs[order[rank]]
        sums[0, rank + 1], sums[1, rank + 1] = sums[0, rank] + sizes[rank], sums[1, rank] + values[rank]
    states, taken = 64 * count + 64, np.zeros(len(costs), dtype=np.bool_)
    while not _pareto_search(
        sizes, values, sums, room, np.empty((2, states)), np.empty((2, states), dtype=np.int32), order, taken
    ):
        if states >= max_states:
            return -1
        states = min(states * 8, max_states)
    return keep_marked(taken, chosen)


@kernel
def _pareto_search(
    weights: Floats,
    values: Floats,
    sums: Floats,
    room: float,
    frontier: Floats,
    links: Array,
    order: Ints,
    taken: Bools,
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
        taken[order[links[1, state]]] = True
        state = links[0, state]
    return True
