"""How a policy reads a belief: at its mean, at a quantile, or at a random sample."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from waylore.arrays import Array, Floats
from waylore.kernels.branchless import unsigned
from waylore.kernels.compiled import compiled_methods, default_method, inlined, kernel, lean_kernel
from waylore.kernels.keyed_random import normal
from waylore.kernels.vectorised import raw, wide_loop

MEAN, QUANTILE, SAMPLE = range(3)


class Draw(NamedTuple):
    """One reading of a belief. The same draw of the same belief always gives the same costs."""

    kind: int
    key: int = 0
    level: float = 0.0
    """For a quantile, its standard normal score. For a sample, its spread: 1 is the posterior's own."""


AT_MEAN = Draw(MEAN)


class CostTable(Protocol):
    """A belief as kernels see it: a named tuple with `compiled_methods`."""

    def size(self) -> int:
        """The number of items."""

    def prepare(self, draw: Draw) -> None:
        """Draw whatever the items share. Comes before any `cost` of that draw."""

    def cost(self, draw: Draw, item: int) -> float: ...


@default_method
def announce(self: Any, item: int) -> None:
    """The item's cost will be asked for soon, so the table can start to fetch its row."""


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
def _write_costs(item: int, table: Any, draw: Draw, costs: Array) -> None:
    costs[item] = table.cost(draw, unsigned(item))


@lean_kernel
def fill_costs(table: Any, draw: Draw, costs: Array) -> None:
    table.prepare(draw)
    _write_costs(table.size(), (table, draw, raw(costs)))


@kernel
def all_costs(table: CostTable, draw: Draw) -> Floats:
    """The draw's cost for every item: the numbers that a lazy search would meet."""
    costs = np.empty(table.size())
    fill_costs(table, draw, costs)
    return costs
