"""How a policy reads a belief: at its mean, at a quantile, or at a random sample."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from waylore.arrays import Array, Floats
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import compiled_methods, default_method, inlined, kernel, lean_kernel
from waylore.kernels.keyed_random import normal
from waylore.kernels.vectorised import WIDTH, raw, wide_loop

MEAN, QUANTILE, SAMPLE = range(3)
LANES = WIDTH


class Draw(NamedTuple):
    """One reading of a belief. The same draw of the same belief always gives the same costs."""

    kind: int
    key: int = 0
    level: float = 0.0
    """For a quantile, its standard normal score. For a sample, its spread: 1 is the posterior's own."""
    lane: int = 0
    """Set by the searches: which of the `LANES` draws in progress this is. It never changes a cost."""


AT_MEAN = Draw(MEAN)


class CostTable(Protocol):
    """A belief as kernels see it: a named tuple with `compiled_methods`."""

    def size(self) -> int:
        """The number of items."""

    def prepare(self, draw: Draw) -> None:
        """Draw whatever the items share. Comes before any `cost` of that draw.

        The draws of all lanes are prepared first, so keep what is drawn apart by `draw.lane`.
        """

    def cost(self, draw: Draw, item: int) -> float: ...


@default_method
def announce(self: Any, item: int) -> None:
    """The item's cost will be asked for soon, so the table can start to fetch its row."""


# A loop inside `cost` keeps searches from drawing 16 costs at once. A table can move it out into
# `start_cost`, which leaves a number for `finish_cost`, by defining all three of these methods.


@default_method
def start_cost(self: Any, draw: Draw, item: int, out: Array, index: int) -> None:
    """Put the item's number into `out[index]`."""


@default_method
def start_costs_in_lanes(self: Any, item: int, out: Array, row: int) -> None:
    """The same for each lane's prepared draw, into the float32 `out[row * LANES + lane]`."""


@default_method
def finish_cost(self: Any, draw: Draw, item: int, started: float) -> float:
    return self.cost(draw, item)  # type: ignore[no-any-return]


@inlined
def score(draw: Draw, item: int) -> float:
    """How many posterior deviations from its mean this draw puts the item."""
    if draw.kind != SAMPLE:
        return draw.level
    return float(np.float64(np.float32(draw.level) * np.float32(normal(draw.key, item))))


@compiled_methods
class FixedCosts(NamedTuple):
    """Costs that no draw changes."""

    costs: Floats

    def size(self) -> int:
        return len(self.costs)

    def prepare(self, draw: Draw) -> None:
        pass

    def cost(self, draw: Draw, item: int) -> float:
        return float(self.costs[item])


@wide_loop
def _finish_costs(item: int, table: Any, draw: Draw, costs: Array) -> None:
    costs[item] = table.finish_cost(draw, unsigned(item), np.float64(costs[item]))


@lean_kernel
def fill_costs(table: Any, draw: Draw, costs: Array) -> None:
    table.prepare(draw)
    for item in range(table.size()):
        table.start_cost(draw, unsigned(item), raw(costs), item)
    _finish_costs(table.size(), (table, draw, raw(costs)))


@kernel
def all_costs(table: CostTable, draw: Draw) -> Floats:
    """The draw's cost for every item: the numbers that a lazy search would meet."""
    costs = np.empty(table.size())
    fill_costs(table, draw, costs)
    return costs
