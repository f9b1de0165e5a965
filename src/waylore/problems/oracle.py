"""A problem's solver as compiled loops call it, and the breaking of ties."""

from typing import Any, Protocol

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.kernels.compiled import default_method, lean_kernel
from waylore.kernels.keyed_random import uniform

RESOLUTION = 2.0**-40
"""Costs that agree to this share count as a tie."""
TIE_ITEMS = 1 << 50
"""From here on, a key's random numbers are kept for breaking ties."""


class Oracle(Protocol):
    """Usually a named tuple with `compiled_methods` and a method `find_cheapest(costs)`."""

    @property
    def chosen(self) -> Ints:
        """Starts with the items of the latest solution."""

    def cheapest_at_random(self, costs: Floats, key: int) -> int:
        """Put a cheapest solution into `chosen` and return its size. `costs` may be overwritten."""


@lean_kernel
def break_ties(costs: Floats, key: int, resolution: float) -> None:
    """Raise each cost by a random trifle, so that the order of the items decides nothing."""
    least = np.inf
    for cost in costs:
        least = min(least, abs(cost) if cost else np.inf)
    least = least if least < np.inf else 1.0
    for item in range(len(costs)):
        costs[item] += resolution * max(abs(costs[item]), least) * uniform(key, TIE_ITEMS + item)


@default_method
def cheapest_at_random(self: Any, costs: Floats, key: int) -> int:
    break_ties(costs, key, RESOLUTION)
    return self.find_cheapest(costs)  # type: ignore[no-any-return]


@lean_kernel
def keep(items: Ints, chosen: Ints) -> int:
    """Copy a solution into an oracle's `chosen`."""
    for index in range(len(items)):
        chosen[index] = items[index]
    return len(items)


@lean_kernel
def keep_marked(is_chosen: Bools, chosen: Ints) -> int:
    count = 0
    for item in range(len(is_chosen)):
        if is_chosen[item]:
            chosen[count] = item
            count += 1
    return count


def solved_by(oracle: Any, costs: Floats) -> Ints:
    items: Ints = oracle.chosen[: oracle.find_cheapest(costs)].copy()
    return items
